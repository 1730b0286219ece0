// Arrays whose element type is known only when the program runs.
#pragma once

#include <cutejit/core/element_type.hpp>
#include <cutejit/runtime/array.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// An `Array` of any element type, which shares its memory. It is what an `AnyTensor` parameter takes.
class AnyArray : public detail::ArrayStorage {
 public:
  template <Element T>
  AnyArray(const Array<T>& typed) : ArrayStorage(typed), read_only_(std::is_const_v<T>) {}

  /// The type of its elements.
  [[nodiscard]] ElementType type() const { return detail::name_of_type(info_.element); }
  /// Whether this was made from an array of `const` elements.
  [[nodiscard]] bool is_read_only() const { return read_only_; }
  /// The extent of each mode.
  [[nodiscard]] const Extents& shape() const { return info_.shape; }
  /// The step of each mode, in elements.
  [[nodiscard]] const Extents& strides() const { return info_.strides; }
  /// The number of elements.
  [[nodiscard]] std::int64_t size() const { return info_.size; }
  /// The device that holds the memory.
  [[nodiscard]] Device device() const { return info_.device; }

  /// The same array with its type restored. Throws ArgumentError if its elements are of another type, or if it is
  /// read-only and `T` is not `const`.
  template <Element T>
  [[nodiscard]] Array<T> as(const Where& where = Where::current()) const {
    detail::at(where);
    expect(detail::type_of<T>, !std::is_const_v<T>);
    return Array<T>{{owner_, info_}};
  }

 private:
  friend struct detail::Insider;

  void expect(detail::Type element, bool writable) const;
  [[nodiscard]] const detail::ArrayInfo& inside() const { return info_; }

  bool read_only_;
};

/// Allocates a row-major array of `type` on the current device, and does not initialise it.
AnyArray empty(ElementType type, const Extents& shape, const Where& where = Where::current());

/// Allocates a row-major array of zeros of `type` on the current device.
AnyArray zeros(ElementType type, const Extents& shape, const Where& where = Where::current());

/// A row-major copy on the current device of the elements whose bytes are `host`.
AnyArray to_device(ElementType type, std::span<const std::byte> host, const Extents& shape,
                   const Where& where = Where::current());

}  // namespace cutejit
#pragma GCC visibility pop

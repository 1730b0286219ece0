// Host memory that a device copies to and from while the host goes on.
#pragma once

#include <cutejit/runtime/array.hpp>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {

/// The index of an element of a PinnedBuffer, with the line that names it.
struct PinnedIndex {
  template <std::convertible_to<std::size_t> Number>
  PinnedIndex(const Number& number, const Where& line = Where::current())
      : value(static_cast<std::size_t>(number)), where(line) {}

  std::size_t value;
  Where where;
};

/// Throws EmulationError if a copy that the host has not waited for writes this element.
void check_host_access(const ArrayInfo& pinned, const PinnedIndex& index);

}  // namespace detail

/// Page-locked host memory, as a range of elements. `Array::copy_from` and `Array::copy_to` do not wait when they are
/// given one, and can be captured. Copies share the memory, as those of an array do. It is freed only after the last
/// copy has gone and every stream has finished with it, and dropping it never waits.
template <Element T>
class PinnedBuffer {
  static_assert(!std::is_const_v<T>, "the elements of a PinnedBuffer cannot be const");

 public:
  /// Allocates `count` zeros, for copies with arrays of the current device. Pinning memory is slow, so keep a buffer
  /// and reuse it.
  explicit PinnedBuffer(std::int64_t count, const Where& where = Where::current()) : memory_(allocate(count, where)) {}

  /// Points to the first element, or is null if there is none.
  [[nodiscard]] T* data() const { return const_cast<T*>(static_cast<const T*>(inside().data)); }
  /// The number of elements.
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(memory_.size()); }
  /// Points to the first element, for a range-based `for`.
  [[nodiscard]] T* begin() const { return data(); }
  /// Points just past the last element.
  [[nodiscard]] T* end() const { return data() + size(); }
  /// The element `i`. On the emulator it throws EmulationError if a copy that the host has not waited for writes it.
  T& operator[](const detail::PinnedIndex& i) const {
    if (is_emulated_) detail::check_host_access(inside(), i);
    return data()[i.value];
  }

  /// The elements from `begin` to just before `end`, in the same memory. Throws ArgumentError if they lie outside.
  [[nodiscard]] PinnedBuffer slice(std::int64_t begin, std::int64_t end, const Where& where = Where::current()) const {
    return PinnedBuffer{memory_.slice(0, begin, end, 1, where)};
  }

 private:
  friend struct detail::Insider;

  explicit PinnedBuffer(const Array<T>& memory) : memory_(memory) {}

  static Array<T> allocate(std::int64_t count, const Where& where) {
    detail::at(where);
    return Array<T>{detail::allocate_pinned(detail::type_of<T>, count)};
  }

  [[nodiscard]] const detail::ArrayInfo& inside() const { return detail::info_of(memory_); }

  Array<T> memory_;
  bool is_emulated_ = inside().device.is_emulator();
};

}  // namespace cutejit
#pragma GCC visibility pop

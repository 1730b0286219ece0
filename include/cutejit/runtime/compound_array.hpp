// Arrays of structs, small arrays and complex numbers.
#pragma once

#include <cutejit/runtime/composites.hpp>
#include <cutejit/tensor/compound_tensor.hpp>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {

template <class T>
using WordOf = std::conditional_t<std::is_const_v<T>, const typename ValueOf<word_type<T>>::value_type,
                                  typename ValueOf<word_type<T>>::value_type>;

/// `numbers`, and then `last`.
Extents appended(const Extents& numbers, std::int64_t last);

/// The shape and strides in whole compounds of an array whose last mode counts their words. It is an array of bytes at
/// the same address, so that a specialisation can treat it as any other. Throws ArgumentError if `words` has no such
/// form.
ArrayInfo geometry_of_compounds(const ArrayInfo& words, int words_in_each);

/// Throws ArgumentError unless `count` elements make an array of this shape.
void check_count(std::size_t count, const Extents& shape);

}  // namespace detail

/// An array of compounds, which has at most 7 modes. It is an array of their words, which has one more.
template <CompoundElement T>
class Array<T> {
 public:
  /// Views `words` as compounds. `words` has a last mode of stride 1 that holds one compound.
  explicit Array(const Array<detail::WordOf<T>>& words)
      : words_(words), geometry_(detail::geometry_of_compounds(detail::info_of(words), detail::words_in<T>)) {}
  template <class U>
    requires std::same_as<const U, T>
  Array(const Array<U>& writable) : Array(writable.words()) {}

  /// The same memory as unsigned integers of the alignment of `T`, up to 8 bytes, with a last mode for those of one
  /// element. All that an array of numbers has, such as further views and asynchronous copies, goes through this.
  [[nodiscard]] const Array<detail::WordOf<T>>& words() const { return words_; }

  /// The address on the device, which any stream may be given until the last copy goes. The memory is then kept until
  /// the whole device has been waited for.
  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(words_.data()); }
  /// The extent of each mode.
  [[nodiscard]] const Extents& shape() const { return geometry_.shape; }
  /// The step of each mode, in elements.
  [[nodiscard]] const Extents& strides() const { return geometry_.strides; }
  /// The number of elements.
  [[nodiscard]] std::int64_t size() const { return geometry_.size; }
  /// The device that holds the memory.
  [[nodiscard]] Device device() const { return geometry_.device; }

  /// Waits for the device, and returns a copy of the elements, last mode fastest.
  [[nodiscard]] std::vector<std::remove_const_t<T>> to_host() const {
    std::vector<std::remove_const_t<T>> host(size());
    detail::info_of(words_).download(host.data(), words_.size());
    return host;
  }

 private:
  friend struct detail::Insider;

  [[nodiscard]] const detail::ArrayInfo& inside() const { return geometry_; }

  Array<detail::WordOf<T>> words_;
  detail::ArrayInfo geometry_;
};

/// Allocates a row-major array of compounds on the current device, and does not initialise it.
template <CompoundElement T>
Array<T> empty(const Extents& shape, const Where& where = Where::current()) {
  return Array<T>{empty<detail::WordOf<T>>(detail::appended(shape, detail::words_in<T>), where)};
}

/// Allocates a row-major array of compounds on the current device, with all bytes zero.
template <CompoundElement T>
Array<T> zeros(const Extents& shape, const Where& where = Where::current()) {
  return Array<T>{zeros<detail::WordOf<T>>(detail::appended(shape, detail::words_in<T>), where)};
}

/// A row-major array of compounds that has no memory, to compile for.
template <CompoundElement T>
Array<T> describe(const Extents& shape, const Where& where = Where::current()) {
  return Array<T>{describe<detail::WordOf<T>>(detail::appended(shape, detail::words_in<T>), {}, where)};
}

/// A row-major array of compounds over memory of the current device that someone else owns, and keeps alive.
template <CompoundElement T>
Array<T> borrow(T* data, const Extents& shape, const Where& where = Where::current()) {
  return Array<T>{
      borrow(reinterpret_cast<detail::WordOf<T>*>(data), detail::appended(shape, detail::words_in<T>), where)};
}

/// Copies the compounds of `host` into a new row-major array of `shape` on the current device.
template <std::ranges::contiguous_range R>
  requires CompoundElement<std::ranges::range_value_t<R>>
auto to_device(const R& host, const Extents& shape, const Where& where = Where::current()) {
  using T = std::ranges::range_value_t<R>;
  detail::at(where);
  detail::check_count(std::ranges::size(host), shape);
  const std::span<const std::byte> bytes = std::as_bytes(std::span{host});
  return Array<T>{Array<detail::WordOf<T>>{
      detail::allocate_array(detail::word_type<T>, detail::appended(shape, detail::words_in<T>), &bytes, false)}};
}

/// Copies the compounds of `host` into a new array of one mode on the current device.
template <std::ranges::contiguous_range R>
  requires CompoundElement<std::ranges::range_value_t<R>>
auto to_device(const R& host, const Where& where = Where::current()) {
  return to_device(host, {std::ranges::size(host)}, where);
}

namespace detail {

/// An array of compounds is passed as a pointer to its words, and the layout of its `geometry_of_compounds`.
template <class T>
struct CompoundBinding {
  struct Passed {
    const ArrayInfo* words;
    const ArrayInfo* geometry;

    template <class U>
      requires(std::same_as<U, T> || std::same_as<const U, T>)
    Passed(const Array<U>& given) : words(&info_of(given.words())), geometry(&Insider::inside(given)) {}
  };

  static ArgumentParts erase(Passed passed) {
    ArgumentParts parts{Argument::Kind::Compounds, 2};
    parts.add_erased(Argument{.kind = Argument::Kind::Pointer, .type = word_type<T>, .array = passed.words});
    parts.add_erased(Argument{.kind = Argument::Kind::Tensor, .type = Type::U8, .array = passed.geometry});
    return parts;
  }
};

template <CompoundElement T>
class Binding<Tensor<T>> : public CompoundBinding<T> {
 public:
  static Tensor<T> receive(const Parameter& parameter) {
    return {Pointer<T>{parameter.parts[0].address}, parameter.parts[1].layout};
  }
};

template <CompoundElement T>
class Binding<Pointer<T>> : public CompoundBinding<T> {
 public:
  static Pointer<T> receive(const Parameter& parameter) { return Pointer<T>{parameter.parts[0].address}; }
};

}  // namespace detail
}  // namespace cutejit
#pragma GCC visibility pop

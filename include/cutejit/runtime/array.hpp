// Memory on a device: what a jit function's tensors are given.
#pragma once

#include <cutejit/core/compound_element.hpp>
#include <cutejit/runtime/device.hpp>

#include <optional>
#include <ranges>
#include <span>

#pragma GCC visibility push(default)
namespace cutejit {

/// A list of at most 8 extents or strides, in elements: `{rows, columns}`.
class Extents {
 public:
  /// The most modes that an array can have. More throw ArgumentError.
  static constexpr std::size_t max_rank = 8;

  /// Any integer, so that braces take `size_t` and `int` alike.
  struct Number {
    std::int64_t value;  ///< The integer, widened to 64 bits.
    Number(std::integral auto n) : value(static_cast<std::int64_t>(n)) {}
  };

  Extents() = default;
  Extents(std::initializer_list<Number> numbers) {
    for (const Number n : numbers) push_back(n.value);
  }
  template <std::ranges::input_range R>
    requires std::integral<std::ranges::range_value_t<R>>
  Extents(const R& numbers) {
    for (const Number n : numbers) push_back(n.value);
  }

  /// The number of modes.
  [[nodiscard]] std::size_t size() const { return size_; }
  /// Points to the first mode's number.
  [[nodiscard]] const std::int64_t* begin() const { return numbers_.data(); }
  /// Points just past the last mode's number.
  [[nodiscard]] const std::int64_t* end() const { return begin() + size_; }
  std::int64_t operator[](std::size_t i) const { return numbers_.at(i); }

  friend bool operator==(const Extents&, const Extents&) = default;

 private:
  void push_back(std::int64_t number);

  std::array<std::int64_t, max_rank> numbers_{};
  std::size_t size_ = 0;
};

/// What an array can hold: an Element, or a struct, small array or complex number made of those.
template <class T>
concept ArrayElement = Element<T> || CompoundElement<T>;

template <ArrayElement T>
class Array;

template <Element T>
class PinnedBuffer;

/// Elements that lie side by side on the host, such as a `std::vector`.
template <class R>
concept HostElements = std::ranges::contiguous_range<R> && Element<std::ranges::range_value_t<R>>;

namespace detail {

class Lease;

/// What the user has said that code may assume of an array.
struct Steering {
  /// For each mode: 0 if nothing, `fixed` for constants, or else what its extent is a multiple of.
  static constexpr std::int32_t fixed = -1;
  std::array<std::int32_t, Extents::max_rank> modes{};
  std::int32_t alignment = 0;
  bool any = false;
};

/// What follows from a shape, its strides and the width of an element. Every call asks, so an array keeps it.
struct LayoutTraits {
  std::uint8_t unit_mode = Extents::max_rank;  ///< The mode of stride 1; `max_rank` for none.
  bool narrow = false;                         ///< The size, the span and each number fit 31 bits.
  std::uint8_t whole_extents = 0;              ///< A bit for each mode where it is a multiple of 16 bytes.
  std::uint8_t whole_strides = 0;
};

/// An array with its type erased.
struct ArrayInfo {
  /// Throws ArgumentError for negative numbers, ranks that differ, and sizes that overflow.
  ArrayInfo(const void* pointer, Type type, const Extents& extents, const Extents& steps, Device owner);

  /// Copies the first `count` elements to `host`, last mode fastest.
  void download(void* host, std::int64_t count) const;

  /// `data`, for someone outside the library. From now on the memory counts as used by every stream.
  [[nodiscard]] const void* exposed_data() const noexcept;

  /// These give the array with one more assumption, and throw ArgumentError unless it holds.
  [[nodiscard]] ArrayInfo with_static(std::optional<int> mode) const;
  [[nodiscard]] ArrayInfo with_dynamic(int mode, int divisibility) const;
  [[nodiscard]] ArrayInfo with_alignment(int bytes) const;

  const void* data;
  Lease* lease = nullptr;  ///< Notes the streams that use the memory. Null if it is borrowed.
  Type element;
  Extents shape;
  Extents strides;
  Device device;
  std::int64_t size = 1;
  std::int64_t span = 1;  ///< The elements from the first to the last in memory.
  LayoutTraits traits{};
  Steering steering{};
  bool described = false;  ///< The array is only described, and has no memory.
};

Extents row_major(const Extents& shape);

/// The numbers as text for messages, such as "(2,3)".
std::string text_of(const Extents& numbers);

/// Throws ArgumentError unless `array`'s device can use its pointer.
ArrayInfo checked_foreign(const ArrayInfo& array);

/// Part of `whole`, `offset` elements in. Throws ArgumentError if it reaches outside.
ArrayInfo part_of(const ArrayInfo& whole, const Extents& shape, const Extents& strides, std::int64_t offset);

// The views of `Array`, which says what each is. They throw ArgumentError if there is no such view.
ArrayInfo sliced(const ArrayInfo& array, int mode, std::int64_t begin, std::int64_t end, std::int64_t step);
ArrayInfo reshaped(const ArrayInfo& array, const Extents& shape);
ArrayInfo permuted(const ArrayInfo& array, const Extents& order);
ArrayInfo broadcasted(const ArrayInfo& array, const Extents& shape);
ArrayInfo retyped(const ArrayInfo& array, Type element);

struct Allocation {
  std::shared_ptr<const void> owner;
  ArrayInfo array;
};

/// Allocates a row-major array. If `contents` is given, it must have as many elements as `shape`.
Allocation allocate_array(Type element, const Extents& shape, const std::span<const std::byte>* contents, bool clear);

/// `count` zeros in pinned host memory, as an array of the current device.
Allocation allocate_pinned(Type element, std::int64_t count);

/// Makes `borrowed` own its memory. `give_back(owner)` is called once the last copy has gone and the device has
/// finished with the memory. If this throws, that never happens.
Allocation adopt_array(const ArrayInfo& borrowed, void (*give_back)(void*), void* owner);

template <class T>
const ArrayInfo& info_of(const Array<T>& array) {
  return Insider::inside(array);
}

/// The host's side of a copy.
struct HostSide {
  template <HostElements R>
  explicit HostSide(const R& host) : data(std::ranges::data(host)), count(std::ranges::ssize(host)) {}
  template <class T>
  explicit HostSide(const PinnedBuffer<T>& host)
      : data(host.data()), count(std::ranges::ssize(host)), pinned(&Insider::inside(host)) {}

  const void* data;
  std::int64_t count;
  const ArrayInfo* pinned = nullptr;  ///< Null for ordinary memory.
};

// The copies of `Array`, which says what each does.
void copy_array(const ArrayInfo& to, const ArrayInfo& from, Stream stream);
void copy_from_host(const ArrayInfo& to, const HostSide& from, Stream stream);
void copy_to_host(const HostSide& to, const ArrayInfo& from, Stream stream);
void fill_array(const ArrayInfo& to, std::uint64_t bits, Stream stream);

class ArrayStorage {
 protected:
  explicit ArrayStorage(Allocation allocation) : owner_(std::move(allocation.owner)), info_(allocation.array) {}

  std::shared_ptr<const void> owner_;
  ArrayInfo info_;
};

template <class T>
using ArrayBase = std::conditional_t<std::is_const_v<T>, ArrayStorage, Array<const T>>;

}  // namespace detail

/// Memory on a device, with a shape and strides. Copies share the memory. If the library allocated it, it is reused
/// only after the last copy has gone and every stream has finished with it, so a temporary may be passed to a call.
/// Dropping an array never waits. An `Array<T>` is also an `Array<const T>`.
///
/// A view shares its array's memory and keeps it alive. It never copies: where no such view exists, the function that
/// would make it throws ArgumentError. `mark_static`, `mark_dynamic` and `assume_aligned` tell `jit` and `compile` what
/// to assume, and every call is still checked against that. A view has none of those marks.
///
/// Like a launch, a copy or a fill takes its turn on its stream, and keeps the memory that it uses from being reused.
/// Its arrays may have any strides. It throws ArgumentError if the sizes or devices differ, or if the destination
/// overlaps itself or the source.
template <ArrayElement T>
class Array : public detail::ArrayBase<T> {
 public:
  explicit Array(detail::Allocation allocation) : detail::ArrayBase<T>(std::move(allocation)) {}

  /// The address on the device, which any stream may be given until the last copy goes. The memory is then kept until
  /// the whole device has been waited for. It is null for an array that is only described.
  [[nodiscard]] T* data() const { return const_cast<T*>(static_cast<const T*>(info_.exposed_data())); }
  /// The extent of each mode.
  [[nodiscard]] const Extents& shape() const { return info_.shape; }
  /// The step of each mode, in elements.
  [[nodiscard]] const Extents& strides() const { return info_.strides; }
  /// The number of elements.
  [[nodiscard]] std::int64_t size() const { return info_.size; }
  /// The device that holds the memory.
  [[nodiscard]] Device device() const { return info_.device; }

  /// A view of the same memory with another shape and strides, starting `offset` elements in.
  [[nodiscard]] Array view(const Extents& shape, const Extents& strides, std::int64_t offset = 0,
                           const Where& where = Where::current()) const {
    detail::at(where);
    return Array{{owner_, detail::part_of(info_, shape, strides, offset)}};
  }

  /// A view of every `step`th index of `mode`, from `begin` to just before `end`. It has as many modes as this array.
  [[nodiscard]] Array slice(int mode, std::int64_t begin, std::int64_t end, std::int64_t step = 1,
                            const Where& where = Where::current()) const {
    detail::at(where);
    return Array{{owner_, detail::sliced(info_, mode, begin, end, step)}};
  }

  /// A view of the same elements in the same order, last mode fastest, with another shape. One extent may be -1, and is
  /// then worked out. Modes can be joined only where they continue each other in memory.
  [[nodiscard]] Array reshape(const Extents& shape, const Where& where = Where::current()) const {
    detail::at(where);
    return Array{{owner_, detail::reshaped(info_, shape)}};
  }

  /// A view whose mode `i` is this array's mode `order[i]`. So `permute({1, 0})` transposes a matrix.
  [[nodiscard]] Array permute(const Extents& order, const Where& where = Where::current()) const {
    detail::at(where);
    return Array{{owner_, detail::permuted(info_, order)}};
  }

  /// A view that repeats this array to fill `shape`, as NumPy does: the last modes are lined up, and an extent of 1 or
  /// a missing mode stretches, with stride 0. Its elements share addresses, so it is for reading.
  [[nodiscard]] Array broadcast_to(const Extents& shape, const Where& where = Where::current()) const {
    detail::at(where);
    return Array{{owner_, detail::broadcasted(info_, shape)}};
  }

  /// A view of the same bytes as elements of type `U`, which is const if `T` is. If `U` has another width, the last
  /// mode must have stride 1, and grows or shrinks; its length, the other strides and the address must be whole in `U`.
  template <Element U>
  [[nodiscard]] auto view_as(const Where& where = Where::current()) const {
    detail::at(where);
    using Viewed = std::conditional_t<std::is_const_v<T>, const U, U>;
    return Array<Viewed>{{owner_, detail::retyped(info_, detail::type_of<U>)}};
  }

  /// The same array, marked so that the extent and stride of `mode`, or of all modes, are constants in compiled code.
  [[nodiscard]] Array mark_static(std::optional<int> mode = {}, const Where& where = Where::current()) const {
    detail::at(where);
    return Array{{owner_, info_.with_static(mode)}};
  }

  /// The same array, marked so that the extent of `mode` is a run-time multiple of `divisibility`. So are those strides
  /// that are such multiples now.
  [[nodiscard]] Array mark_dynamic(int mode, int divisibility = 1, const Where& where = Where::current()) const {
    detail::at(where);
    return Array{{owner_, info_.with_dynamic(mode, divisibility)}};
  }

  /// The same array, marked so that compiled code assumes its address to be a multiple of `bytes`, and no more. Without
  /// this mark, code assumes the alignment that the address has now, up to 16 bytes.
  [[nodiscard]] Array assume_aligned(int bytes, const Where& where = Where::current()) const {
    detail::at(where);
    return Array{{owner_, info_.with_alignment(bytes)}};
  }

  /// Copies the elements of `source`, which has the same shape, into this array. It does not wait.
  template <Element U>
  void copy_from(const Array<U>& source, Stream stream = {}, const Where& where = Where::current()) const {
    static_assert(!std::is_const_v<T>, "copy_from writes the array, so its elements cannot be const");
    static_assert(detail::type_of<U> == detail::type_of<T>, "a copy does not convert: both sides need one type");
    detail::at(where);
    detail::copy_array(info_, detail::info_of(source), stream);
  }

  /// Copies the host's elements into this array, last mode fastest. A `PinnedBuffer` is read when the stream gets
  /// there. Any other memory has been read when this returns, so it may be a temporary; the driver may wait for the
  /// stream.
  template <HostElements R>
  void copy_from(const R& host, Stream stream = {}, const Where& where = Where::current()) const {
    static_assert(!std::is_const_v<T>, "copy_from writes the array, so its elements cannot be const");
    static_assert(detail::type_of<std::ranges::range_value_t<R>> == detail::type_of<T>,
                  "a copy does not convert: both sides need one type");
    detail::at(where);
    detail::copy_from_host(info_, detail::HostSide{host}, stream);
  }

  /// Copies the elements into the caller's memory, last mode fastest. A `PinnedBuffer` is written when the stream gets
  /// there, so wait before reading it. For any other memory, this waits for `stream`, and for nothing else.
  template <HostElements R>
  void copy_to(R&& host, Stream stream = {}, const Where& where = Where::current()) const {
    static_assert(!std::is_const_v<std::remove_reference_t<std::ranges::range_reference_t<R>>>,
                  "copy_to writes the host's elements, so they cannot be const");
    static_assert(detail::type_of<std::ranges::range_value_t<R>> == detail::type_of<T>,
                  "a copy does not convert: both sides need one type");
    detail::at(where);
    detail::copy_to_host(detail::HostSide{host}, info_, stream);
  }

  /// Sets every element to `value`. It does not wait.
  void fill(std::remove_const_t<T> value, Stream stream = {}, const Where& where = Where::current()) const {
    static_assert(!std::is_const_v<T>, "fill writes the array, so its elements cannot be const");
    detail::at(where);
    detail::fill_array(info_, detail::constant(value).bits, stream);
  }

  /// Waits for the device, and returns a copy of the elements, last mode fastest.
  [[nodiscard]] std::vector<std::remove_const_t<T>> to_host() const {
    std::vector<std::conditional_t<detail::type_of<T> == detail::Type::Bool, char, std::remove_const_t<T>>> host(
        size());
    info_.download(host.data(), size());
    if constexpr (detail::type_of<T> == detail::Type::Bool) {
      return {host.begin(), host.end()};
    } else {
      return host;
    }
  }

 protected:
  friend struct detail::Insider;
  using detail::ArrayBase<T>::owner_;
  using detail::ArrayBase<T>::info_;

  [[nodiscard]] const detail::ArrayInfo& inside() const { return info_; }
};

/// Allocates a row-major array on the current device, and does not initialise it.
template <Element T>
Array<T> empty(const Extents& shape, const Where& where = Where::current()) {
  detail::at(where);
  return Array<T>{detail::allocate_array(detail::type_of<T>, shape, nullptr, false)};
}

/// Allocates a row-major array of zeros on the current device.
template <Element T>
Array<T> zeros(const Extents& shape, const Where& where = Where::current()) {
  detail::at(where);
  return Array<T>{detail::allocate_array(detail::type_of<T>, shape, nullptr, true)};
}

/// Copies `host` into a new row-major array of `shape` on the current device. The two must have as many elements.
template <HostElements R>
auto to_device(const R& host, const Extents& shape, const Where& where = Where::current()) {
  using T = std::ranges::range_value_t<R>;
  detail::at(where);
  const std::span<const std::byte> bytes = std::as_bytes(std::span{host});
  return Array<T>{detail::allocate_array(detail::type_of<T>, shape, &bytes, false)};
}

/// Copies `host` into a new array of one mode on the current device.
template <HostElements R>
auto to_device(const R& host, const Where& where = Where::current()) {
  return to_device(host, {std::ranges::size(host)}, where);
}

/// An array over memory of the current device that someone else owns, and keeps alive. Strides are in elements.
template <Element T>
Array<T> borrow(T* data, const Extents& shape, const Extents& strides, const Where& where = Where::current()) {
  detail::at(where);
  return Array<T>{{nullptr, detail::checked_foreign({data, detail::type_of<T>, shape, strides, Device::current()})}};
}

/// A row-major array over memory of the current device that someone else owns, and keeps alive.
template <Element T>
Array<T> borrow(T* data, const Extents& shape, const Where& where = Where::current()) {
  return borrow(data, shape, detail::row_major(shape), where);
}

/// An array with no memory, to compile for: aligned to 16 bytes, and by default row-major. A function that is compiled
/// for one gets its GPU code even where there is no GPU. A call refuses it.
template <Element T>
Array<T> describe(const Extents& shape, const Extents& strides = {}, const Where& where = Where::current()) {
  detail::at(where);
  detail::ArrayInfo array{nullptr, detail::type_of<T>, shape, strides.size() == 0 ? detail::row_major(shape) : strides,
                          detail::device_to_compile_for()};
  array.described = true;
  return Array<T>{{nullptr, array}};
}

}  // namespace cutejit
#pragma GCC visibility pop

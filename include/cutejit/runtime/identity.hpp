// What tells one trace-time constant from another. Its operator== cannot: 0.0 equals -0.0, a NaN does not equal itself,
// a pointer hides what it points to, and a user's operator may skip a member that a trace reads.
#pragma once

#include <cutejit/core/members.hpp>
#include <cutejit/layout/swizzle.hpp>
#include <cutejit/runtime/array.hpp>

#include <cstring>
#include <optional>

#pragma GCC visibility push(default)
namespace cutejit::detail {

/// Values, written out as words. Two values of one type that give the same words give the same trace, provided that
/// the identity `is_complete`.
class Identity {
 public:
  Identity() {}  // NOLINT(modernize-use-equals-default): `Identity{}` must not clear the buffer.
  Identity(const Identity&) = delete;
  Identity& operator=(const Identity&) = delete;
  ~Identity() = default;

  [[nodiscard]] std::span<const std::uint64_t> words() const { return {begin_, next_}; }

  /// False once part of a value could not be seen, such as the target of a pointer.
  [[nodiscard]] bool is_complete() const { return complete_; }

  void add_word(std::uint64_t word) {
    if (next_ == end_) grow(1);
    *next_++ = word;
  }

  /// Adds all that a trace can read of `value`.
  template <class P>
  void add(const P& value);

 private:
  /// Views may form a cycle, so what lies deeper than this counts as unseen.
  static constexpr int deepest = 512;

  template <class P>
  void add_object(const P& value);
  template <class... Members>
  void add_members(const Members&... members);
  template <class P>
  void add_standard(const P& value);
  template <class P>
  void add_sealed(const P& value);
  template <class R>
  void add_elements(const R& range);

  void add_bytes(const void* bytes, std::size_t count);
  /// As `add_bytes`, unless a word of them may be a pointer.
  void add_unless_pointers(const void* bytes, std::size_t count);
  void add_tuple(const Tuple& tuple);
  void grow(std::size_t more);

  std::array<std::uint64_t, 128> few_;  ///< A call allocates nothing while its identity fits here.
  std::vector<std::uint64_t> many_;
  std::uint64_t* begin_ = few_.data();
  std::uint64_t* next_ = begin_;
  std::uint64_t* end_ = begin_ + few_.size();
  int depth_ = 0;
  bool complete_ = true;
};

template <class P>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;

/// A number that fits a word, and has no padding.
template <class P>
concept SmallNumber = (std::is_arithmetic_v<P> || std::is_enum_v<P> || Element<P>) && sizeof(P) <= 8;

/// The bytes of `value`, and zeros above them.
template <class P>
std::uint64_t word_with(P value) {
  std::uint64_t word = 0;
  std::memcpy(&word, static_cast<const void*>(&value), sizeof value);
  return word;
}

template <class P>
void Identity::add(const P& value) {
  if constexpr (std::is_function_v<P>) {
    add(&value);
  } else if constexpr (!requires { sizeof(P); }) {
    complete_ = false;
  } else if constexpr (SmallNumber<P> || (std::is_pointer_v<P> && std::is_function_v<std::remove_pointer_t<P>>)) {
    add_word(word_with(value));
  } else if constexpr (std::is_pointer_v<P>) {
    complete_ = complete_ && value == nullptr;
  } else if constexpr (!std::is_empty_v<P>) {
    complete_ = complete_ && depth_ < deepest;
    if (depth_ >= deepest) return;
    // Once it is that deep, it stays so: a cycle with branches would otherwise take exponential time.
    ++depth_;
    add_object(value);
    if (depth_ < deepest) --depth_;
  }
}

template <class P>
void Identity::add_object(const P& value) {
  if constexpr (std::is_array_v<P> || std::same_as<P, Extents>) {
    add_elements(value);
  } else if constexpr (requires { value.jit_key(); }) {
    add(value.jit_key());
  } else if constexpr (std::same_as<P, Tuple> || std::same_as<P, SliceCoord> || std::same_as<P, Index>) {
    add_tuple(value);
  } else if constexpr (std::same_as<P, Layout>) {
    add_tuple(value.shape());
    add_tuple(value.stride());
  } else if constexpr (std::same_as<P, ComposedLayout>) {
    add(std::tie(value.swizzle, value.layout));
  } else if constexpr (std::same_as<P, Dim3>) {
    add(std::tie(value.x, value.y, value.z));
  } else if constexpr (is_standard<P>) {
    add_standard(value);
  } else if constexpr (visible_members<P>() > 0) {
    visit_members(value, [this](const auto&... members) { this->add_members(members...); });
  } else {
    add_sealed(value);
  }
}

/// Small members share words, so that a config struct makes a short identity.
template <class... Members>
void Identity::add_members(const Members&... members) {
  std::uint64_t word = 0;
  std::size_t used_bytes = 0;
  const auto pack = [&]<class M>(const M& member) {
    if constexpr (SmallNumber<M>) {
      if (used_bytes + sizeof(M) > sizeof word) {
        add_word(word);
        word = used_bytes = 0;
      }
      word |= word_with(member) << 8 * used_bytes;
      used_bytes += sizeof(M);
    } else {
      add(member);
    }
  };
  (pack(members), ...);
  if (used_bytes != 0) add_word(word);
}

template <class P>
void Identity::add_standard(const P& value) {
  if constexpr (is_optional<P>) {
    add_word(value.has_value() ? 1 : 0);
    if (value.has_value()) add(*value);
  } else if constexpr (std::ranges::forward_range<const P> && std::ranges::sized_range<const P>) {
    add_elements(value);
  } else if constexpr (requires { value.valueless_by_exception(); }) {
    add_word(value.index());
    if (!value.valueless_by_exception()) visit([this](const auto& held) { this->add(held); }, value);
  } else if constexpr (HasTupleSize<P>) {
    [&]<std::size_t... i>(std::index_sequence<i...>) {
      (this->add(get<i>(value)), ...);
    }(std::make_index_sequence<std::tuple_size_v<P>>{});
  } else {
    add_sealed(value);
  }
}

/// Adds a value whose members cannot be visited, by its bytes.
template <class P>
void Identity::add_sealed(const P& value) {
  if constexpr (std::is_trivially_copyable_v<P> && !std::is_volatile_v<P>) {
    alignas(P) std::array<unsigned char, sizeof(P)> bytes;
    std::memcpy(bytes.data(), static_cast<const void*>(std::addressof(value)), sizeof(P));
#if __has_builtin(__builtin_clear_padding)
    // Where padding stays, equal values may differ here. That costs a trace, and the code is still right.
    __builtin_clear_padding(reinterpret_cast<P*>(bytes.data()));
#endif
    if constexpr (alignof(P) < alignof(void*) || std::is_arithmetic_v<P>) {
      add_bytes(bytes.data(), sizeof(P));
    } else {
      add_unless_pointers(bytes.data(), sizeof(P));
    }
  } else {
    complete_ = false;
  }
}

template <class R>
void Identity::add_elements(const R& range) {
  using Item = std::ranges::range_value_t<const R>;
  add_word(std::ranges::size(range));
  if constexpr (std::ranges::contiguous_range<const R> && SmallNumber<Item> &&
                std::convertible_to<std::ranges::range_reference_t<const R>, const Item&>) {
    add_bytes(std::ranges::data(range), std::ranges::size(range) * sizeof(Item));
  } else {
    for (const auto& item : range) add(item);
  }
}

}  // namespace cutejit::detail
#pragma GCC visibility pop

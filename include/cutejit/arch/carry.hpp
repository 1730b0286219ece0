// Arithmetic on unsigned integers of several words, through the GPU's carry flag. The lowest word comes first.
#pragma once

#include <cutejit/lang/value.hpp>

#include <array>
#include <utility>

#pragma GCC visibility push(default)
namespace cutejit {

/// What a long integer is made of: `uint32_t` or `uint64_t`.
template <class T>
concept CarryWord = std::same_as<T, std::uint32_t> || std::same_as<T, std::uint64_t>;

/// The words of a result, and what did not fit in them.
template <CarryWord T, std::size_t count, class Carry>
struct WithCarry {
  std::array<Value<T>, count> words;  ///< The words of the result, the lowest first.
  Carry carry;                        ///< The carry out of the highest word.
};

namespace detail {

// Each gives the words of the result, and then the carry.
Refs add_words(const Refs& a, const Refs& b, const Boolean& carry);
Refs subtract_words(const Refs& a, const Refs& b, const Boolean& borrow);
Refs multiply_add_words(const Refs& a, Ref factor, const Refs& b, Ref carry);

template <class T, std::size_t count>
Refs refs_of_words(const std::array<Value<T>, count>& words) {
  static_assert(count > 0, "a long integer has at least one word");
  Refs refs;
  for (const Value<T>& word : words) refs.push_back(ref_of(word));
  return refs;
}

template <class T, class Carry, std::size_t... i>
WithCarry<T, sizeof...(i), Carry> with_carry(const Refs& results, std::index_sequence<i...> /*words*/) {
  return {{Value<T>{results[i]}...}, Carry{results.back()}};
}

}  // namespace detail

/// `a + b + carry`, in a kernel: `auto [sum, carried] = add_with_carry(a, b)`.
template <CarryWord T, std::size_t count>
WithCarry<T, count, Boolean> add_with_carry(const std::array<Value<T>, count>& a, const std::array<Value<T>, count>& b,
                                            const Boolean& carry = false, const Where& where = Where::current()) {
  using namespace detail;
  at(where);
  return with_carry<T, Boolean>(add_words(refs_of_words(a), refs_of_words(b), carry),
                                std::make_index_sequence<count>{});
}

/// `a - b - borrow`, in a kernel. The result's `carry` is the borrow: whether the difference is below zero.
template <CarryWord T, std::size_t count>
WithCarry<T, count, Boolean> sub_with_borrow(const std::array<Value<T>, count>& a, const std::array<Value<T>, count>& b,
                                             const Boolean& borrow = false, const Where& where = Where::current()) {
  using namespace detail;
  at(where);
  return with_carry<T, Boolean>(subtract_words(refs_of_words(a), refs_of_words(b), borrow),
                                std::make_index_sequence<count>{});
}

/// `a * factor + b + carry`, in a kernel: one row of a long multiplication. Both carries are whole words, so nothing is
/// lost.
template <CarryWord T, std::size_t count>
WithCarry<T, count, Value<T>> mad_with_carry(const std::array<Value<T>, count>& a,
                                             const std::type_identity_t<Value<T>>& factor,
                                             const std::array<Value<T>, count>& b,
                                             const std::type_identity_t<Value<T>>& carry = 0,
                                             const Where& where = Where::current()) {
  using namespace detail;
  at(where);
  return with_carry<T, Value<T>>(multiply_add_words(refs_of_words(a), ref_of(factor), refs_of_words(b), ref_of(carry)),
                                 std::make_index_sequence<count>{});
}

}  // namespace cutejit
#pragma GCC visibility pop

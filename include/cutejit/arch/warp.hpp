// What the lanes of a warp do together. Every lane of the mask that has not exited must make the same call.
#pragma once

#include <cutejit/lang/value.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// Who takes part in a warp operation.
struct Lanes {
  UInt32 mask = 0xffffffffU;  ///< A bit for each lane that takes part.
  int width = 32;             ///< A shuffle stays within groups of this many lanes: a power of two.
};

namespace detail {

Ref shuffle(ShuffleMode mode, Ref value, const Index& lane, const Lanes& lanes);
UInt32 match(const Operand& value, bool all, const UInt32& mask);
Ref reduce_lanes(Reduction reduction, Ref value, const UInt32& mask);

template <Traced X>
using Like = ValueFor<typename X::value_type>;

}  // namespace detail

/// The `value` of lane `source`.
template <Traced X>
auto shuffle(const X& value, const Index& source, const Lanes& lanes = {}, const Where& where = Where::current()) {
  return detail::Like<X>{detail::shuffle(detail::ShuffleMode::Index, detail::Operand{value, where}.ref, source, lanes)};
}

/// The `value` of the lane `distance` below this one, or its own if there is none.
template <Traced X>
auto shuffle_up(const X& value, const Index& distance, const Lanes& lanes = {}, const Where& where = Where::current()) {
  return detail::Like<X>{detail::shuffle(detail::ShuffleMode::Up, detail::Operand{value, where}.ref, distance, lanes)};
}

/// The `value` of the lane `distance` above this one, or its own if there is none.
template <Traced X>
auto shuffle_down(const X& value, const Index& distance, const Lanes& lanes = {},
                  const Where& where = Where::current()) {
  return detail::Like<X>{
      detail::shuffle(detail::ShuffleMode::Down, detail::Operand{value, where}.ref, distance, lanes)};
}

/// The `value` of the lane whose number differs from this one's in `bits`.
template <Traced X>
auto shuffle_xor(const X& value, const Index& bits, const Lanes& lanes = {}, const Where& where = Where::current()) {
  return detail::Like<X>{detail::shuffle(detail::ShuffleMode::Xor, detail::Operand{value, where}.ref, bits, lanes)};
}

/// Whether `condition` holds in all lanes of `mask`.
Boolean vote_all(const Boolean& condition, const UInt32& mask = 0xffffffffU, const Where& where = Where::current());
/// Whether `condition` holds in any lane of `mask`.
Boolean vote_any(const Boolean& condition, const UInt32& mask = 0xffffffffU, const Where& where = Where::current());
/// Whether `condition` is the same in all lanes of `mask`.
Boolean vote_uniform(const Boolean& condition, const UInt32& mask = 0xffffffffU, const Where& where = Where::current());
/// The lanes of `mask` in which `condition` holds.
UInt32 ballot(const Boolean& condition, const UInt32& mask = 0xffffffffU, const Where& where = Where::current());

/// The lanes of `mask` whose `value` has the same bits as this one's.
UInt32 match_any(const Traced auto& value, const UInt32& mask = 0xffffffffU, const Where& where = Where::current()) {
  return detail::match({value, where}, false, mask);
}

/// Whether `value` has the same bits in all lanes of `mask`.
Boolean match_all(const Traced auto& value, const UInt32& mask = 0xffffffffU, const Where& where = Where::current()) {
  return detail::match({value, where}, true, mask) != 0;
}

/// Combines the 32-bit integers of the lanes of `mask`, in one instruction. `warp_reduce` takes any type.
template <Traced X>
  requires(Integer<X> && sizeof(typename X::value_type) == 4)
auto redux(Reduction reduction, const X& value, const UInt32& mask = 0xffffffffU,
           const Where& where = Where::current()) {
  return detail::Like<X>{detail::reduce_lanes(reduction, detail::Operand{value, where}.ref, mask)};
}

/// Combines the low halves of 64-bit integers across the lanes of `mask`, and warns that the rest is dropped.
template <detail::MaybeWidened X>
auto redux(Reduction reduction, const X& value, const UInt32& mask = 0xffffffffU,
           const Where& where = Where::current()) {
  using Half = std::conditional_t<std::same_as<X, Int64>, Int32, UInt32>;
  return redux(reduction, Half{detail::low_bits(detail::Operand{value, where}.ref, 4, "redux")}, mask, where);
}

/// The lanes that happen to be here together with this one. It synchronises nothing.
UInt32 active_mask(const Where& where = Where::current());

/// Waits for the lanes of `mask`, and orders their accesses to memory.
void sync_warp(const UInt32& mask = 0xffffffffU, const Where& where = Where::current());

/// True in exactly one lane of the warp, the same one each time.
Boolean elect_one(const Where& where = Where::current());

}  // namespace cutejit
#pragma GCC visibility pop

// What the lanes of a warp do together. Every lane of the mask that has not exited must make the same call.
#pragma once

#include <cutejit/lang/value.hpp>

namespace cutejit {

/// Who takes part in a warp operation.
struct Lanes {
  UInt32 mask = 0xffffffffU;
  int width = 32;  ///< A shuffle stays within groups of this many lanes: a power of two.
};

namespace detail {

Ref shuffle(ShuffleMode mode, const Operand& value, const Index& lane, const Lanes& lanes);

template <Traced X>
using Like = ValueFor<typename X::value_type>;

}  // namespace detail

/// The `value` of lane `source`.
template <Traced X>
auto shuffle(const X& value, const Index& source, const Lanes& lanes = {}, const Where& where = Where::current()) {
  return detail::Like<X>{detail::shuffle(detail::ShuffleMode::Index, {value, where}, source, lanes)};
}

/// The `value` of the lane `distance` below this one, or its own if there is none.
template <Traced X>
auto shuffle_up(const X& value, const Index& distance, const Lanes& lanes = {}, const Where& where = Where::current()) {
  return detail::Like<X>{detail::shuffle(detail::ShuffleMode::Up, {value, where}, distance, lanes)};
}

/// The `value` of the lane `distance` above this one, or its own if there is none.
template <Traced X>
auto shuffle_down(const X& value, const Index& distance, const Lanes& lanes = {},
                  const Where& where = Where::current()) {
  return detail::Like<X>{detail::shuffle(detail::ShuffleMode::Down, {value, where}, distance, lanes)};
}

/// The `value` of the lane whose number differs from this one's in `bits`.
template <Traced X>
auto shuffle_xor(const X& value, const Index& bits, const Lanes& lanes = {}, const Where& where = Where::current()) {
  return detail::Like<X>{detail::shuffle(detail::ShuffleMode::Xor, {value, where}, bits, lanes)};
}

/// Waits for the lanes of `mask`, and orders their accesses to memory.
void sync_warp(const UInt32& mask = 0xffffffffU, const Where& where = Where::current());

/// True in exactly one lane of the warp, the same one each time.
Boolean elect_one(const Where& where = Where::current());

}  // namespace cutejit

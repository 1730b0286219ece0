// The common shape of instructions on integers and bits.
#pragma once

#include "instructions/table.hpp"

namespace ptx_runner {

/// The next type, which must not be a floating-point one.
inline Type integer_type(Decoder& in) {
  const Type type = in.type();
  require(type.format == nullptr, "it is not supported for floating-point types");
  return type;
}

/// Reads a target and `arity` sources. `operation` is given the registers as they are, since a count or an addend may
/// have another type than the instruction's, and its result is cut to size by whatever reads it.
template <std::size_t arity, class Operation>
Action integer_operation(Decoder& in, Operation operation) {
  const Slot d = in.target();
  std::array<Slot, arity> sources{};
  for (Slot& source : sources) source = in.source();
  return per_thread(
      [=](Thread t) { t[d] = std::apply([&](auto... source) { return operation(t[source]...); }, sources); });
}

}  // namespace ptx_runner

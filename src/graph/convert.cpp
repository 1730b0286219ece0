// Conversions between element types. Each rounds at most once.
#include "core/float_mode.hpp"
#include "graph/facts.hpp"
#include "graph/fold.hpp"

namespace cutejit::detail {
namespace {

/// A long double holds every value of every element type.
long double exact_value(Ref c) {
  const auto low = static_cast<std::uint32_t>(c.bits);
  if (!is_float(c.type)) return is_signed(c.type) ? static_cast<long double>(c.integer()) : c.bits;
  if (c.type == Type::F64) return std::bit_cast<double>(c.bits);
  return c.type == Type::F32 ? std::bit_cast<float>(low) : widen_float(low, c.type);
}

Ref convert_constant(Ref c, Type to) {
  if (!is_float(to)) return integer(to, c.bits);
  const DefaultFloatMode mode;
  if (to == Type::F64) return constant(static_cast<double>(exact_value(c)));
  if (to == Type::F32) return constant(static_cast<float>(exact_value(c)));
  return {narrow_float(rounded_to_odd(exact_value(c)), to), 0, to};
}

/// Whether converting `value` to `float` can change what it becomes in the narrow `format`.
bool would_round_twice(Ref value, Type format) {
  constexpr std::int64_t exact_integers = std::int64_t{1} << std::numeric_limits<float>::digits;
  if (is_float(value.type)) return value.type == Type::F64;
  const Facts facts = facts_of(value);
  const bool is_exact = is_ordered(facts, value.type) && facts.within(-exact_integers, exact_integers);
  // The other formats overflow below the first integer that a float must round.
  return !is_exact && TypeSet{Type::BF16, Type::TF32, Type::UE8M0}.contains(format);
}

/// What `rounded_to_odd` computes, for a run-time value.
Ref record_rounded_to_odd(Ref value) {
  const Ref near = convert(value, Type::F32);
  const Ref back = convert(near, value.type);
  const Ref is_lower = binary(Op::Lt, back, value);
  const Ref is_higher = binary(Op::Lt, value, back);
  const Ref went_outwards = choose(binary(Op::Lt, value, Ref{0, 0, value.type}), is_lower, is_higher);
  const Ref towards_zero = binary(Op::Sub, bitcast(near, Type::U32), convert(went_outwards, Type::U32));
  return bitcast(binary(Op::Or, towards_zero, convert(binary(Op::Or, is_lower, is_higher), Type::U32)), Type::F32);
}

}  // namespace

Ref convert(Ref value, Type to) {
  const Type from = value.type;
  if (from == to) return value;
  if (to == Type::Bool) return binary(Op::Ne, value, Ref{0, 0, from});
  if (value.is_constant() && (is_float(to) || !is_float(from))) return convert_constant(value, to);
  if (is_narrow_float(from) && to != Type::F32) return convert(convert(value, Type::F32), to);
  if (is_narrow_float(to) && from != Type::F32)
    return convert(would_round_twice(value, to) ? record_rounded_to_odd(value) : convert(value, Type::F32), to);
  const Facts facts = is_float(from) || is_float(to) ? Facts{} : wrap_facts(facts_of(value), to);
  return emit_unless_known(inst::Convert{to, value}, facts);
}

Ref bitcast(Ref value, Type to) {
  if (value.type == to) return value;
  if (is_integer(value.type) && is_integer(to)) return convert(value, to);
  if (value.is_constant()) return integer(to, value.bits);
  return emit(inst::Bitcast{to, value});
}

}  // namespace cutejit::detail

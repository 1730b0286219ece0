// Scalar operations, simplified as they are recorded. No rule here changes a result, except the documented one that
// fuses a product into the sum that uses it. Floating-point arithmetic is never folded, so that rule cannot depend on
// which operands happen to be constant.
#include "graph/fold.hpp"

#include "core/format.hpp"
#include "graph/builder.hpp"
#include "graph/division.hpp"
#include "graph/facts.hpp"

#include <algorithm>
#include <utility>

namespace cutejit::detail {
namespace {

__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;

bool is(Ref value, std::int64_t number) { return value.is_constant() && value.integer() == number; }

bool commutes(Op op) {
  constexpr EnumSet<Op> commuting{Op::Add, Op::Mul, Op::Min, Op::Max, Op::And, Op::Or, Op::Xor, Op::Eq, Op::Ne};
  return commuting.contains(op);
}

Wide number_in(Ref c) { return is_signed(c.type) ? Wide{c.integer()} : Wide{c.bits}; }

Ref evaluate(Op op, Ref a, Ref b) {
  const Wide x = number_in(a);
  const Wide y = number_in(b);
  const int width = bits_of(a.type);
  const int shift = y < 0 || y > width ? width : static_cast<int>(y);
  const auto wrapped = [&](auto exact) { return integer(a.type, static_cast<std::uint64_t>(exact)); };
  switch (op) {
    case Op::Add: return wrapped(x + y);
    case Op::Sub: return wrapped(x - y);
    case Op::Mul: return wrapped(a.bits * b.bits);
    case Op::MulHigh: return wrapped((static_cast<UnsignedWide>(x) * static_cast<UnsignedWide>(y)) >> width);
    case Op::Div: return wrapped(y == 0 ? 0 : x / y);
    case Op::Rem: return wrapped(y == 0 ? x : x % y);
    case Op::Min: return wrapped(std::min(x, y));
    case Op::Max: return wrapped(std::max(x, y));
    case Op::And: return wrapped(x & y);
    case Op::Or: return wrapped(x | y);
    case Op::Xor: return wrapped(x ^ y);
    case Op::Shl: return wrapped(static_cast<UnsignedWide>(x) << shift);
    case Op::Shr: return wrapped(x >> shift);
    case Op::Eq: return constant(x == y);
    case Op::Ne: return constant(x != y);
    case Op::Lt: return constant(x < y);
    case Op::Le: return constant(x <= y);
  }
  fail<InternalError>("there is no such binary operation.");
}

/// The operands of `value`, if it is the result of `op`.
std::optional<std::pair<Ref, Ref>> match(Op op, Ref value) {
  if (value.is_constant()) return std::nullopt;
  Builder& builder = Builder::current();
  const NodeId id = builder.use(value);
  const auto found = as_binary(builder.graph()[id], op);
  if (!found) return std::nullopt;
  return std::pair{builder.ref(found->left), builder.ref(found->right)};
}

std::optional<std::pair<Ref, Ref>> match_with_constant(Op op, Ref value) {
  const auto parts = match(op, value);
  return parts && parts->second.is_constant() ? parts : std::nullopt;
}

/// Constants move outwards through sums and products, so that addresses become a register plus an immediate.
std::optional<Ref> reassociate(Op op, Ref a, Ref b) {
  const auto sum = match_with_constant(Op::Add, a);
  if (op == Op::Add) {
    if (sum && b.is_constant()) return binary(Op::Add, sum->first, evaluate(Op::Add, sum->second, b));
    if (sum) return binary(Op::Add, binary(Op::Add, sum->first, b), sum->second);
    if (match_with_constant(Op::Add, b)) return reassociate(Op::Add, b, a);
  } else if (b.is_constant()) {
    if (sum) return binary(Op::Add, binary(Op::Mul, sum->first, b), evaluate(Op::Mul, sum->second, b));
    if (const auto product = match_with_constant(Op::Mul, a)) {
      return binary(Op::Mul, product->first, evaluate(Op::Mul, product->second, b));
    }
  }
  return std::nullopt;
}

std::optional<Ref> apply_identities(Op op, Ref a, Ref b) {
  const Ref zero = integer(a.type, 0);
  const Ref ones = integer(a.type, ~std::uint64_t{0});
  switch (op) {
    case Op::Add: return is(b, 0) ? a : reassociate(op, a, b);
    case Op::Mul: return is(b, 1) ? a : reassociate(op, a, b);
    case Op::Sub:
      if (a == b) return zero;
      if (b.is_constant()) return binary(Op::Add, a, evaluate(Op::Sub, zero, b));
      break;
    case Op::Div:
      if (is(b, 1)) return a;
      break;
    case Op::And:
      if (a == b || b == ones) return a;
      break;
    case Op::Or:
      if (b == ones) return b;
      [[fallthrough]];
    case Op::Xor:
    case Op::Shr:
      if (is(b, 0)) return a;
      break;
    case Op::Shl:
      if (b.is_constant()) return binary(Op::Mul, a, evaluate(Op::Shl, integer(a.type, 1), b));
      break;
    default:
      if (is_comparison(op) && a == b) return constant(op == Op::Eq || op == Op::Le);
  }
  return std::nullopt;
}

std::optional<Ref> apply_facts(Op op, Ref a, const Facts& x, Ref b, const Facts& y) {
  if (!is_ordered(x, a.type) || !is_ordered(y, a.type)) return std::nullopt;
  switch (op) {
    case Op::Rem:
      if (b.is_constant() && y.min > 0 && x.multiple_of(y.min)) return integer(a.type, 0);
      if (x.min >= 0 && x.max < y.min) return a;
      break;
    case Op::Min:
    case Op::Max:
      if (x.max <= y.min || a == b) return op == Op::Min ? a : b;
      if (y.max <= x.min) return op == Op::Min ? b : a;
      break;
    case Op::Eq:
    case Op::Ne:
      if (x.max < y.min || y.max < x.min) return constant(op == Op::Ne);
      break;
    case Op::Lt:
      if (x.max < y.min || x.min >= y.max) return constant(x.max < y.min);
      break;
    case Op::Le:
      if (x.max <= y.min || x.min > y.max) return constant(x.max <= y.min);
      break;
    default: break;
  }
  return std::nullopt;
}

Ref integer_binary(Op op, Ref a, Ref b) {
  if (a.is_constant() && b.is_constant()) return evaluate(op, a, b);
  if (commutes(op) && (a.is_constant() || (!b.is_constant() && a.bits > b.bits))) std::swap(a, b);
  const Facts x = facts_of(a);
  const Facts y = facts_of(b);
  if (const auto simpler = apply_identities(op, a, b)) return *simpler;
  if (const auto known = apply_facts(op, a, x, b, y)) return *known;
  if (is_comparison(op)) return emit(inst::Binary{op, a, b});
  if (op == Op::Div || op == Op::Rem) {
    if (const auto fast = divide_by_reciprocal(op, a, b)) return *fast;
  }
  return emit_unless_known(inst::Binary{op, a, b}, facts_of_binary(op, a.type, x, y));
}

Ref float_binary(Op op, Ref a, Ref b) {
  if (is_narrow_float(a.type)) {
    // Not through `binary`: a product of narrow floats is rounded before it is used.
    const Ref result = emit(inst::Binary{op, convert(a, Type::F32), convert(b, Type::F32)});
    return is_comparison(op) ? result : convert(result, a.type);
  }
  if ((op == Op::Add || op == Op::Sub) && !Builder::current().settings().no_fma_contraction) {
    const auto with_sign = [&](Ref term) { return op == Op::Sub ? negate(term) : term; };
    if (const auto left = match(Op::Mul, a)) return fused_multiply_add(left->first, left->second, with_sign(b));
    if (const auto right = match(Op::Mul, b)) return fused_multiply_add(with_sign(right->first), right->second, a);
  }
  return emit(inst::Binary{op, a, b});
}

}  // namespace

Ref integer(Type type, std::uint64_t bits) {
  const int unused = 64 - bits_of(type);
  const std::uint64_t high = bits << unused;
  return {is_signed(type) ? static_cast<std::uint64_t>(static_cast<std::int64_t>(high) >> unused) : high >> unused, 0,
          type};
}

Ref binary(Op op, Ref a, Ref b) {
  // A short cut for the constants that the layout algebra mostly computes with.
  if (a.type == Type::Index && b.type == Type::Index && a.is_constant() && b.is_constant()) {
    if (op == Op::Add || op == Op::Mul) return {op == Op::Add ? a.bits + b.bits : a.bits * b.bits, 0, Type::Index};
    if ((op == Op::Div || op == Op::Rem) && b.integer() > 0)
      return index_constant(op == Op::Div ? a.integer() / b.integer() : a.integer() % b.integer());
  }
  if (a.type != b.type) fail<InternalError>("{} of {} and {}", name_of(op), a.type, b.type);
  return is_float(a.type) ? float_binary(op, a, b) : integer_binary(op, a, b);
}

Sum split_sum(Ref index) {
  if (index.is_constant()) return {index_constant(0), index.integer()};
  const auto sum = match_with_constant(Op::Add, index);
  return sum ? Sum{sum->first, sum->second.integer()} : Sum{index, 0};
}

Ref negate(Ref a) {
  if (is_narrow_float(a.type)) return convert(negate(convert(a, Type::F32)), a.type);
  if (!is_float(a.type)) return binary(Op::Sub, integer(a.type, 0), a);
  if (a.is_constant()) return {a.bits ^ (std::uint64_t{1} << (bits_of(a.type) - 1)), 0, a.type};
  return emit(inst::Negate{a});
}

Ref fused_multiply_add(Ref a, Ref b, Ref c) {
  if (!is_narrow_float(a.type)) return emit(inst::Fma{a, b, c});
  return convert(fused_multiply_add(convert(a, Type::F32), convert(b, Type::F32), convert(c, Type::F32)), a.type);
}

Ref choose(Ref condition, Ref if_true, Ref if_false) {
  const Facts facts = either(facts_of(if_true), facts_of(if_false));
  if (condition.is_constant() && !is_float(if_true.type)) return condition.bits != 0 ? if_true : if_false;
  return emit_unless_known(inst::Select{condition, if_true, if_false}, facts);
}

Ref math(MathFunction function, Refs arguments) {
  const Type type = arguments.front().type;
  const Type computed = is_narrow_float(type) ? Type::F32 : type;
  for (Ref& argument : arguments) argument = convert(argument, computed);
  return convert(emit(inst::Math{function, computed, arguments}), type);
}

}  // namespace cutejit::detail

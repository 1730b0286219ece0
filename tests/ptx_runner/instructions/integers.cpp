// Integer arithmetic.
#include "instructions/integer_operation.hpp"

#include <algorithm>

namespace ptx_runner {
namespace {

/// It holds any product of two registers, and any quotient.
__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;

Wide widened(const Type& type, Bits value) {
  return type.is_signed ? Wide{static_cast<std::int64_t>(type.extend(value))} : Wide{type.extend(value)};
}

/// The part of a product that `.lo`, `.hi` or `.wide` asks for.
struct Product {
  explicit Product(Decoder& in) : is_high(in.one_of({"lo", "hi", "wide"}) == "hi"), type(integer_type(in)) {}

  Bits operator()(Bits a, Bits b) const {
    if (!is_high) return type.extend(a) * type.extend(b);
    return static_cast<Bits>(static_cast<UnsignedWide>(widened(type, a)) * widened(type, b) >> type.bits());
  }

  bool is_high;
  Type type;
};

/// A step of a sum that is wider than a register. For a difference, the flag is a borrow.
template <class Operation>
Action with_carry(Decoder& in, const Type& type, bool reads_flag, const std::optional<Product>& product = {}) {
  const Slot flag_in = reads_flag ? in.carry() : in.constant(0);
  const auto flag_out = in.has("cc") ? std::optional{in.carry()} : std::nullopt;
  const Slot d = in.target();
  const Slot a = in.source();
  const Slot factor = product ? in.source() : a;
  const Slot b = in.source();
  return per_thread([=, mask = low_bits(type.bits())](Thread t) {
    const Wide first = (product ? (*product)(t[a], t[factor]) : t[a]) & mask;
    const Wide result = Operation{}(first, Wide{t[b] & mask} + (t[flag_in] & 1));
    t[d] = static_cast<Bits>(result);
    if (flag_out) t[*flag_out] = Bits{result < 0 || result > mask};
  });
}

bool sets_carry(const Decoder& in) { return std::ranges::count(in.modifiers(), "cc") > 0; }

template <class Operation, bool reads_carry>
Action sum(Decoder& in) {
  const Type type = integer_type(in);
  if (reads_carry || sets_carry(in)) return with_carry<Operation>(in, type, reads_carry);
  return integer_operation<2>(in, Operation{});
}

Action negate(Decoder& in) {
  integer_type(in);
  return integer_operation<1>(in, std::negate{});
}

Action multiply(Decoder& in) { return integer_operation<2>(in, Product{in}); }

template <bool reads_carry>
Action multiply_add(Decoder& in) {
  const Product product{in};
  if (reads_carry || sets_carry(in)) return with_carry<std::plus<>>(in, product.type, reads_carry, product);
  return integer_operation<3>(in, [=](Bits a, Bits b, Bits c) { return product(a, b) + c; });
}

/// Division by zero does not trap on a GPU. Its result is not specified.
template <class Operation>
Action divide(Decoder& in) {
  return integer_operation<2>(in, [type = integer_type(in)](Bits a, Bits b) {
    return type.extend(b) == 0 ? poison : static_cast<Bits>(Operation{}(widened(type, a), widened(type, b)));
  });
}

Action absolute(Decoder& in) {
  return integer_operation<1>(in, [type = integer_type(in)](Bits a) { return widened(type, a) < 0 ? -a : a; });
}

template <bool is_maximum>
Action extreme(Decoder& in) {
  return integer_operation<2>(in, [type = integer_type(in), relu = in.has("relu")](Bits a, Bits b) {
    const Bits chosen = type.less(type.extend(a), type.extend(b)) == is_maximum ? b : a;
    return relu && widened(type, chosen) < 0 ? 0 : chosen;
  });
}

}  // namespace

Instructions integer_instructions() {
  return {{"add", sum<std::plus<>, false>},
          {"addc", sum<std::plus<>, true>},
          {"sub", sum<std::minus<>, false>},
          {"subc", sum<std::minus<>, true>},
          {"neg", negate},
          {"mul", multiply},
          {"mad", multiply_add<false>},
          {"madc", multiply_add<true>},
          {"div", divide<std::divides<>>},
          {"rem", divide<std::modulus<>>},
          {"abs", absolute},
          {"min", extreme<false>},
          {"max", extreme<true>}};
}

}  // namespace ptx_runner

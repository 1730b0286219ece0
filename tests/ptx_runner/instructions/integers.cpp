// Integer arithmetic.
#include "instructions/integer_operation.hpp"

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

Action add(Decoder& in) {
  integer_type(in);
  return integer_operation<2>(in, std::plus{});
}

Action subtract(Decoder& in) {
  integer_type(in);
  return integer_operation<2>(in, std::minus{});
}

Action negate(Decoder& in) {
  integer_type(in);
  return integer_operation<1>(in, std::negate{});
}

Action multiply(Decoder& in) { return integer_operation<2>(in, Product{in}); }

Action multiply_add(Decoder& in) {
  return integer_operation<3>(in, [product = Product{in}](Bits a, Bits b, Bits c) { return product(a, b) + c; });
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
  return {{"add", add}, {"sub", subtract}, {"neg", negate}, {"mul", multiply}, {"mad", multiply_add},
          {"div", divide<std::divides<>>}, {"rem", divide<std::modulus<>>}, {"abs", absolute},
          {"min", extreme<false>}, {"max", extreme<true>}};
}

}  // namespace ptx_runner

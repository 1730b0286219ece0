#include "instructions/reduction.hpp"

#include "instructions/floats.hpp"

namespace ptx_runner {

Reduction::Reduction(Decoder& in) {
  // In the order of `Operation`.
  const Decoder::Words names{"add", "min", "max", "and", "or", "xor", "inc", "dec", "exch"};
  operation_ = static_cast<Operation>(std::ranges::find(names, in.one_of(names)) - names.begin());
  in.ignore({"noftz"});
}

Bits Reduction::of_floats(const Type& type, Bits old, Bits operand) const {
  require(operation_ <= Operation::max, "floats can only be added and compared");
  Bits result = 0;
  for (int i = 0; i < type.elements; ++i) {
    const double a = type.value_of(type.element(old, i));
    const double b = type.value_of(type.element(operand, i));
    const double value = operation_ == Operation::add   ? a + b
                         : operation_ == Operation::min ? minimum(a, b)
                                                        : maximum(a, b);
    result |= type.format->encode(value) << i * type.element_bits;
  }
  return result;
}

Bits Reduction::operator()(const Type& type, Bits old, Bits operand) const {
  if (type.format != nullptr) return of_floats(type, old, operand);
  const Bits a = type.extend(old);
  const Bits b = type.extend(operand);
  switch (operation_) {
    case Operation::add: return a + b;
    case Operation::min: return type.less(a, b) ? a : b;
    case Operation::max: return type.less(a, b) ? b : a;
    case Operation::bit_and: return a & b;
    case Operation::bit_or: return a | b;
    case Operation::bit_xor: return a ^ b;
    case Operation::increment: return a >= b ? 0 : a + 1;
    case Operation::decrement: return a == 0 || a > b ? b : a - 1;
    case Operation::exchange: break;
  }
  return b;
}

void Reduction::apply(const Type& type, Byte* to, const Byte* from, std::size_t bytes) const {
  const int size = type.bytes();
  for (std::size_t i = 0; i < bytes; i += size)
    store_bytes(to + i, size, (*this)(type, load_bytes(to + i, size), load_bytes(from + i, size)));
}

}  // namespace ptx_runner

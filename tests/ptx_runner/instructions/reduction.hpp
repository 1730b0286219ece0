// The operations of atomics, bulk reductions and `redux`.
#pragma once

#include "decoder.hpp"

namespace ptx_runner {

class Reduction {
 public:
  /// Takes the modifier that names the operation.
  explicit Reduction(Decoder& in);

  /// What takes the place of `old`.
  [[nodiscard]] Bits operator()(const Type& type, Bits old, Bits operand) const;

  /// Reduces `bytes` bytes of elements from `from` into those at `to`.
  void apply(const Type& type, Byte* to, const Byte* from, std::size_t bytes) const;

 private:
  enum class Operation : Byte { add, min, max, bit_and, bit_or, bit_xor, increment, decrement, exchange };

  [[nodiscard]] Bits of_floats(const Type& type, Bits old, Bits operand) const;

  Operation operation_;
};

}  // namespace ptx_runner

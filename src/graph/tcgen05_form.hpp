// The shapes and types that Blackwell's MMA has.
#pragma once

#include "graph/instructions/tcgen05.hpp"

#include <climits>

namespace cutejit::detail {

/// All that a tcgen05.mma and its descriptor say, beside where the operands are.
struct Tcgen05Form {
  /// The rule of the hardware that it breaks, or else nothing.
  [[nodiscard]] std::optional<std::string> problem() const;

  [[nodiscard]] int blocks() const { return paired ? 2 : 1; }
  /// The elements of K in one instruction.
  [[nodiscard]] int k() const { return inst::Tcgen05Mma::k_bytes * CHAR_BIT / bits_of(types.a); }

  inst::MmaKind kind{};
  inst::ProductTypes types;
  Type scale = Type::Void;
  int scale_run = 0;
  int m = 0;  ///< Of the whole pair, as `n` is.
  int n = 0;
  bool paired = false;
  bool a_in_tensor_memory = false;
  bool a_is_mn_major = false;
  bool b_is_mn_major = false;
  bool negate_a = false;
  bool negate_b = false;
  bool saturate = false;
};

}  // namespace cutejit::detail

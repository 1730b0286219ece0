// Issuing matrix instructions.
#pragma once

#include <cutejit/atom/mma.hpp>

#include "graph/emit.hpp"

#include <algorithm>

namespace cutejit::detail {

/// One thread's partitions, which are known to multiply: (V,M,N), (V,M,K) and (V,N,K).
struct MmaOperands {
  View c;
  View a;
  View b;
  Boolean accumulate;
  std::span<const View> extras;  ///< One for each of the instruction's `extra_types`.

  /// Calls `step(m, n, k)` for each instruction. Consecutive ones have different accumulators where they can.
  template <class Step>
  void for_each_step(const Step& step) const {
    for (int k = 0; k < size<2>(a.layout); ++k) {
      for (int m = 0; m < size<1>(c.layout); ++m) {
        for (int n = 0; n < size<2>(c.layout); ++n) step(m, n, k);
      }
    }
  }
};

/// The values of instruction (i, j), out of all those of a partition.
inline std::span<Ref> values_at(Refs& values, const View& partition, int i, int j) {
  const std::size_t each = values.size() / (size<1>(partition.layout) * size<2>(partition.layout)).value();
  return std::span{values}.subspan(each * (i + j * size<1>(partition.layout).value()), each);
}

/// Records an mma.sync like `form` for each step of `operands`, and leaves the last sums in `c`. `a`, `b` and `c` are
/// the registers of the three partitions. `complete(step, m, n, k)` gives an instruction its further operands.
template <class Form, class Complete>
void emit_warp_steps(const MmaOperands& operands, const Form& form, Refs& a, Refs& b, Refs& c,
                     const Complete& complete) {
  operands.for_each_step([&](int m, int n, int k) {
    const std::span<Ref> sums = values_at(c, operands.c, m, n);
    Form step = form;
    step.a = {values_at(a, operands.a, m, k)};
    step.b = {values_at(b, operands.b, n, k)};
    step.c = {sums};
    complete(step, m, n, k);
    std::ranges::copy(results_of(emit(std::move(step))), sums.begin());
  });
}

/// The values of C, or zeros where the product is to replace them.
inline Refs starting_sums(const MmaOperands& operands) {
  Refs sums = load_all(operands.c);
  if (ref_of(operands.accumulate) == constant(true)) return sums;
  for (Ref& value : sums) value = choose(ref_of(operands.accumulate), value, {0, 0, value.type});
  return sums;
}

}  // namespace cutejit::detail

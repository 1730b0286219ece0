// Blackwell's MMA, which one thread starts and whose sums lie in tensor memory.
#pragma once

#include "graph/instructions/matrix.hpp"
#include "graph/instructions/tensor_memory.hpp"

namespace cutejit::detail::inst {

/// Starts `D += A * B`. Its shape and its types are in `descriptor`, which only the hardware reads.
struct Tcgen05Mma {
  static constexpr Traits traits = on_tensor_memory("tcgen05_mma");
  static constexpr int k_bytes = 32;
  Input d;
  Input a;  ///< A descriptor of shared memory, or a place in tensor memory.
  Input b;
  Input descriptor;
  Input accumulate;  ///< Where it is false, the product replaces D.
  MmaKind kind{};
  bool paired = false;
  int scale_run = 0;  ///< For the kinds with scales: the elements of K that share one.
  std::optional<Input> a_scales{};
  std::optional<Input> b_scales{};

  void describe(auto& it) {
    it.attribute("kind", kind);
    it.attribute("paired", paired);
    it.attribute("scale_run", scale_run);
    it.operand("d", d, Type::TmemPtr);
    it.operand("a", a, TypeSet{Type::U64, Type::TmemPtr}, Use::Reads);
    it.operand("b", b, Type::U64, Use::Reads);
    it.operand("descriptor", descriptor, Type::U32);
    it.operand("accumulate", accumulate, Type::Bool);
    it.operand("a_scales", a_scales, Type::TmemPtr);
    it.operand("b_scales", b_scales, Type::TmemPtr);
    it.expect(a_scales.has_value() == has_scales(kind) && b_scales.has_value() == has_scales(kind) &&
                  is_scale_run(kind, scale_run),
              "it has the scales of its kind");
    if (kind == MmaKind::I8) it.needs(Feature::Tcgen05Integers, "tcgen05.mma on integers");
  }
};

/// Arrives on an mbarrier once all MMAs and copies that this thread has started are complete.
struct Tcgen05Commit {
  static constexpr Traits traits = on_tensor_memory("tcgen05_commit");
  Input barrier;
  std::optional<Input> receivers{};  ///< A bit for each block of the cluster whose twin of `barrier` gets an arrival.
  bool paired = false;

  void describe(auto& d) {
    d.attribute("paired", paired);
    d.operand("barrier", barrier, types::own_shared, Use::Writes);
    d.operand("receivers", receivers, Type::U16);
  }
};

using Tcgen05Families = FamilyList<Tcgen05Mma, Tcgen05Commit>;

}  // namespace cutejit::detail::inst

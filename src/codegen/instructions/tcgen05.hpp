// Blackwell's MMA, on the GPU. LLVM's intrinsic claims only to write D, so the first of two equal MMAs that accumulate
// would be deleted as a dead store. Hence inline PTX.
#pragma once

#include "codegen/instructions/tensor_memory.hpp"

namespace cutejit::detail::lowered {

inline void lower(GpuLowering& gpu, const inst::Tcgen05Mma& mma) {
  Values arguments{gpu.value(mma.d), gpu.value(mma.a), gpu.value(mma.b), gpu.value(mma.descriptor),
                   gpu.value(mma.accumulate)};
  const bool is_scaled = mma.a_scales && mma.b_scales;
  if (is_scaled) arguments.append({gpu.value(*mma.a_scales), gpu.value(*mma.b_scales)});
  gpu.ptx(fmt::format("tcgen05.mma.{}.kind::{}{} [$0], {}, $2, $3, {}$4;", cta_group(mma.paired), name_of(mma.kind),
                      is_scaled ? fmt::format(".block_scale.block{}", mma.scale_run) : "",
                      gpu.graph()[mma.a].type == Type::TmemPtr ? "[$1]" : "$1", is_scaled ? "[$5], [$6], " : ""),
          {}, arguments);
}

inline void lower(GpuLowering& gpu, const inst::Tcgen05Commit& commit) {
  Values arguments{gpu.value(commit.barrier)};
  if (commit.receivers) arguments.push_back(gpu.value(*commit.receivers));
  gpu.ptx(fmt::format("tcgen05.commit.{}.mbarrier::arrive::one.shared::cluster{};", cta_group(commit.paired),
                      commit.receivers ? ".multicast::cluster.b64 [$0], $1" : ".b64 [$0]"),
          {}, arguments);
}

}  // namespace cutejit::detail::lowered

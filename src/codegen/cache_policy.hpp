// The L2 cache's policies, which many instructions for the GPU take.
#pragma once

#include "codegen/gpu.hpp"

namespace cutejit::detail {

/// Whether `hint` is given as a policy.
inline bool needs_policy(CacheHint hint) { return hint == CacheHint::EvictFirst || hint == CacheHint::EvictLast; }

/// The two arguments in which the intrinsics that copy take a policy.
struct CachePolicy {
  llvm::Value* bits;
  llvm::Value* is_given;
};

inline CachePolicy cache_policy(GpuLowering& gpu, CacheHint hint) {
  llvm::IRBuilder<>& ir = gpu.ir();
  if (!needs_policy(hint)) return {ir.getInt64(0), ir.getFalse()};
  return {gpu.pure_ptx(fmt::format("createpolicy.fractional.L2::{}.b64 $0;", name_of(hint)), ir.getInt64Ty()),
          ir.getTrue()};
}

}  // namespace cutejit::detail

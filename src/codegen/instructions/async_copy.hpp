// cp.async, on the GPU.
#pragma once

#include "codegen/gpu.hpp"

namespace cutejit::detail::lowered {

inline void lower(GpuLowering& gpu, const inst::AsyncCopy& copy) {
  // Only the widest copy can bypass the L1 cache.
  const std::string_view level = copy.bytes == inst::widest_access && copy.hint != CacheHint::ReadOnly ? "cg" : "ca";
  llvm::Value* destination = gpu.value(copy.destination);
  llvm::Value* source = gpu.value(copy.source);
  llvm::Value* bytes_read = gpu.value(copy.bytes_read);
  // It gets no policy of eviction. The assembler may read that from a register that it never wrote, and the GPU then
  // stops at an illegal instruction.
  if (gpu.graph()[copy.bytes_read].facts.min == copy.bytes) {
    gpu.nvvm(fmt::format("cp.async.{}.shared.global.{}", level, copy.bytes), {destination, source});
  } else {
    gpu.nvvm(fmt::format("cp.async.{}.shared.global.{}.s", level, copy.bytes), {destination, source, bytes_read});
  }
}

inline void lower(GpuLowering& gpu, inst::AsyncCommit /*commit*/) { gpu.nvvm("cp.async.commit.group"); }

inline void lower(GpuLowering& gpu, const inst::AsyncWait& wait) {
  gpu.nvvm("cp.async.wait.group", {gpu.ir().getInt32(wait.pending)});
}

inline void lower(GpuLowering& gpu, const inst::AsyncArrive& arrival) {
  gpu.nvvm("cp.async.mbarrier.arrive.noinc.shared", {gpu.value(arrival.barrier)});
}

}  // namespace cutejit::detail::lowered

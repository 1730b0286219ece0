// Tensor memory, on the GPU. All is inline PTX that counts as touching any memory: LLVM's own intrinsics for the waits
// and fences do not claim to touch tensor memory, so loads and stores could move across them.
#pragma once

#include "codegen/gpu.hpp"

namespace cutejit::detail::lowered {

inline std::string_view cta_group(bool paired) { return paired ? "cta_group::2" : "cta_group::1"; }

inline void lower(GpuLowering& gpu, const inst::TmemAllocate& allocation) {
  gpu.ptx(fmt::format("tcgen05.alloc.{}.sync.aligned.shared::cta.b32 [$0], {};", cta_group(allocation.paired),
                      allocation.columns),
          {}, {gpu.value(allocation.slot)});
}

inline void lower(GpuLowering& gpu, const inst::TmemFree& freeing) {
  gpu.ptx(fmt::format("tcgen05.dealloc.{}.sync.aligned.b32 $0, {};", cta_group(freeing.paired), freeing.columns), {},
          {gpu.value(freeing.start)});
}

inline void lower(GpuLowering& gpu, const inst::TmemRelinquish& promise) {
  gpu.ptx(fmt::format("tcgen05.relinquish_alloc_permit.{}.sync.aligned;", cta_group(promise.paired)));
}

/// The address of `access`, which is operand number `position`, with what follows it.
inline std::string place_of(const inst::TmemAccess& access, int position) {
  const bool has_split = access.shape == inst::TmemAccessShape::L16B32Twice;
  return fmt::format("[${}]{}", position, has_split ? fmt::format(", {}", access.split) : "");
}

inline Values lower(GpuLowering& gpu, const inst::TmemLoad& load) {
  const inst::TmemAccess& access = load.access;
  return gpu.ptx(fmt::format("tcgen05.ld.sync.aligned.{}.x{}{}.b32 {{{}}}, {};", name_of(access.shape), access.repeats,
                             access.halves ? ".pack::16b" : "", placeholders(0, access.registers()),
                             place_of(access, access.registers())),
                 Types(access.registers(), gpu.ir().getInt32Ty()), {gpu.value(access.start)});
}

inline void lower(GpuLowering& gpu, const inst::TmemStore& store) {
  const inst::TmemAccess& access = store.access;
  Values arguments{gpu.value(access.start)};
  arguments.append(gpu.values(store.registers));
  gpu.ptx(fmt::format("tcgen05.st.sync.aligned.{}.x{}{}.b32 {}, {{{}}};", name_of(access.shape), access.repeats,
                      access.halves ? ".unpack::16b" : "", place_of(access, 0), placeholders(1, access.registers())),
          {}, arguments);
}

inline void lower(GpuLowering& gpu, const inst::TmemWait& wait) {
  gpu.ptx(fmt::format("tcgen05.wait::{}.sync.aligned;", wait.for_stores ? "st" : "ld"));
}

inline void lower(GpuLowering& gpu, const inst::TmemFence& fence) {
  gpu.ptx(fmt::format("tcgen05.fence::{}_thread_sync;", fence.after_sync ? "after" : "before"));
}

inline void lower(GpuLowering& gpu, const inst::TmemCopy& copy) {
  gpu.ptx(fmt::format("tcgen05.cp.{}.{} [$0], $1;", cta_group(copy.paired), name_of(copy.shape)), {},
          {gpu.value(copy.destination), gpu.value(copy.descriptor)});
}

}  // namespace cutejit::detail::lowered

// The tensor memory accelerator, on the GPU.
//
// A load that stays in its block must say so: on sm_120 the form for clusters is a slow call into the driver's code.
#pragma once

#include "codegen/cache_policy.hpp"

namespace cutejit::detail::lowered {

/// The intrinsics for a box take some arguments, then its map, coordinates and offsets, and then some more.
inline void move_box(GpuLowering& gpu, std::string_view direction, Values arguments, const inst::TensorBox& box,
                     const Values& after) {
  arguments.push_back(gpu.value(box.map));
  arguments.append(gpu.values(box.coordinates));
  arguments.append(gpu.values(box.offsets));
  arguments.append(after);
  gpu.nvvm(fmt::format("cp.async.bulk.tensor.{}.{}.{}d", direction, box.offsets.empty() ? "tile" : "im2col",
                       box.coordinates.size()),
           arguments);
}

inline void lower(GpuLowering& gpu, const inst::TensorMapPrefetch& prefetch) {
  gpu.nvvm("prefetch.tensormap", {gpu.value(prefetch.map)});
}

inline void lower(GpuLowering& gpu, const inst::TmaLoad& load) {
  llvm::IRBuilder<>& ir = gpu.ir();
  const auto [policy, has_policy] = cache_policy(gpu, load.source.hint);
  const bool leaves_block = load.receivers || gpu.is_peer(load.destination) || gpu.is_peer(load.barrier);
  const Values places{gpu.in_space(load.destination, leaves_block ? ClusterSpace : SharedSpace),
                      gpu.in_space(load.barrier, SharedSpace)};
  if (!leaves_block) return move_box(gpu, "g2s.cta", places, load.source, {policy, has_policy});
  llvm::Value* receivers = load.receivers ? gpu.value(*load.receivers) : ir.getInt16(0);
  llvm::Value* cta_group = ir.getInt32(load.for_pair ? 2 : 0);
  move_box(gpu, "g2s", places, load.source,
           {receivers, policy, ir.getInt1(load.receivers.has_value()), has_policy, cta_group});
}

inline void lower(GpuLowering& gpu, const inst::TmaStore& store) {
  const auto [policy, has_policy] = cache_policy(gpu, store.destination.hint);
  move_box(gpu, store.reduction ? fmt::format("reduce.{}", *store.reduction) : "s2g", {gpu.value(store.source)},
           store.destination, {policy, has_policy});
}

inline void lower(GpuLowering& gpu, const inst::TmaPrefetch& prefetch) {
  const auto [policy, has_policy] = cache_policy(gpu, prefetch.box.hint);
  move_box(gpu, "prefetch", {}, prefetch.box, {policy, has_policy});
}

inline void lower(GpuLowering& gpu, const inst::BulkLoad& load) {
  const auto [policy, has_policy] = cache_policy(gpu, load.hint);
  const bool leaves_block = gpu.is_peer(load.destination) || gpu.is_peer(load.barrier);
  Values arguments{gpu.in_space(load.destination, leaves_block ? ClusterSpace : SharedSpace),
                   gpu.in_space(load.barrier, SharedSpace), gpu.value(load.source), gpu.value(load.bytes)};
  if (gpu.graph()[load.source].type == Type::SharedPtr)
    return gpu.nvvm("cp.async.bulk.shared.cta.to.cluster", arguments);
  llvm::Value* no_receivers = gpu.ir().getInt16(0);
  llvm::Value* is_multicast = gpu.ir().getFalse();
  arguments.append(leaves_block ? Values{no_receivers, policy, is_multicast, has_policy} : Values{policy, has_policy});
  gpu.nvvm(leaves_block ? "cp.async.bulk.global.to.shared.cluster" : "cp.async.bulk.global.to.shared.cta", arguments);
}

inline void lower(GpuLowering& gpu, const inst::BulkStore& store) {
  const auto [policy, has_policy] = cache_policy(gpu, store.hint);
  gpu.nvvm("cp.async.bulk.shared.cta.to.global",
           {gpu.value(store.destination), gpu.value(store.source), gpu.value(store.bytes), policy, has_policy});
}

inline void lower(GpuLowering& gpu, const inst::BulkPrefetch& prefetch) {
  const auto [policy, has_policy] = cache_policy(gpu, prefetch.hint);
  gpu.nvvm("cp.async.bulk.prefetch.L2", {gpu.value(prefetch.pointer), gpu.value(prefetch.bytes), policy, has_policy});
}

inline void lower(GpuLowering& gpu, inst::BulkCommit /*commit*/) { gpu.nvvm("cp.async.bulk.commit.group"); }

inline void lower(GpuLowering& gpu, const inst::BulkWait& wait) {
  gpu.nvvm(wait.until_read ? "cp.async.bulk.wait.group.read" : "cp.async.bulk.wait.group",
           {gpu.ir().getInt32(wait.pending)});
}

}  // namespace cutejit::detail::lowered

// Adding the sums of the blocks of a cluster that have split a tile's K, through their shared memory.
#pragma once

#include <cutejit/blocks/warp_roles.hpp>
#include <cutejit/kernels/gemm.hpp>

namespace cutejit::kernels {

/// Adds a tile's sums across the blocks of a cluster. Each consumer warp's rows belong to one of the `config.split_k`
/// blocks. Returns whether that is this block, and if so leaves the total in `sums`. All consumers of the cluster call
/// it, once.
template <Element Sum>
Condition sum_in_cluster(const Tensor<Sum>& sums, const Index& warp, const GemmConfig& config) {
  constexpr int vector = 4;
  const int blocks = config.split_k;
  const int own_warps = warps_per_warpgroup * config.consumers / blocks;
  // (a thread's sums, lane, sender, warp). Neighbouring lanes have neighbouring vectors.
  const Layout layout =
      make_ordered_layout({{vector, size(sums) / vector}, warp_size, blocks, own_warps}, {{0, 2}, 1, 3, 4});
  const auto inbox = make_smem_tensor<Sum>(layout)(_, lane_idx(), _, warp / blocks);
  const Index block = block_rank_in_cluster();
  copy(sums, make_tensor(map_shared_rank(inbox.data(), warp % blocks), inbox.layout())(_, block));
  cluster_sync();  // It does not wait for the producers, which exit.
  const Condition is_mine = warp % blocks == block;
  if_(is_mine, [&] {
    const auto total = make_tensor(sums.data(), make_layout(inbox(_, 0).shape()));
    copy(inbox(_, 0), total);
    for (int sender = 1; sender < blocks; ++sender) total += inbox(_, sender);
  });
  return is_mine;
}

}  // namespace cutejit::kernels

#include "machine.hpp"

#include <algorithm>

namespace ptx_runner {
namespace {

constexpr std::size_t most_threads = 1024;
constexpr std::size_t largest_cluster = 16;

Bits start_of(std::span<Byte> bytes) { return std::bit_cast<Bits>(bytes.data()); }

Extents clusters_of(const Launch& launch) {
  return {launch.grid[0] / launch.cluster[0], launch.grid[1] / launch.cluster[1], launch.grid[2] / launch.cluster[2]};
}

void check_launch(const Kernel& kernel, const Launch& launch) {
  const Entry& entry = *kernel.source;
  const auto check = [&](bool holds, std::string_view broken) {
    require(holds, "launching ", entry.name, ": ", broken);
  };
  check(volume(launch.grid) > 0, "the grid is empty");
  check(volume(launch.block) > 0 && volume(launch.block) <= most_threads, "a block must have 1 to 1024 threads");
  check(volume(launch.cluster) > 0 && volume(launch.cluster) <= largest_cluster, "a cluster must have 1 to 16 blocks");
  check(volume(clusters_of(launch)) * volume(launch.cluster) == volume(launch.grid), "the grid is not whole clusters");
  check(entry.required_block.value_or(launch.block) == launch.block, "the block is not that of .reqntid");
  check(volume(entry.largest_block.value_or(launch.block)) >= volume(launch.block), "the block exceeds .maxntid");
  check(entry.required_cluster.value_or(launch.cluster) == launch.cluster,
        "the cluster is not that of .reqnctapercluster");
  check(!launch.is_cooperative || volume(launch.grid) <= launch.resident_blocks, "a cooperative grid must fit at once");
  check(launch.parameters.size() == kernel.parameter_bytes, "the parameters have the wrong size");
}

}  // namespace

Grid::Grid(const Kernel& code, const Launch& shape) : kernel(code), launch(shape) {
  if (volume(launch.cluster) == 1) launch.cluster = kernel.source->required_cluster.value_or(launch.cluster);
  check_launch(kernel, launch);
  end_cluster = volume(clusters_of(launch));
  launch.memory.insert(launch.memory.end(), kernel.globals.begin(), kernel.globals.end());
  launch.memory.emplace_back(workspace);
  std::ranges::sort(launch.memory, {}, start_of);
}

Byte* Grid::global(Bits address, std::size_t count) {
  const auto after = std::ranges::upper_bound(launch.memory, address, {}, start_of);
  require(after != launch.memory.begin(), "the global address ", Hex{address},
          " is out of bounds, below all allocations");
  const std::span<Byte> allocation = *std::prev(after);
  const Bits offset = address - start_of(allocation);
  require(offset <= allocation.size() && count <= allocation.size() - offset, count, " bytes of global memory at ",
          Hex{address}, " are out of bounds, at offset ", offset, " of an allocation of ", allocation.size());
  return allocation.data() + offset;
}

std::optional<Extents> Grid::cancel_cluster() {
  if (next_cluster == end_cluster) return std::nullopt;
  // No order is promised, so a kernel that counts on one should fail: they are taken from either end in turn.
  const bool from_the_end = statistics.cancelled_clusters++ % 2 == 1;
  return first_block(from_the_end ? --end_cluster : next_cluster++);
}

Extents Grid::first_block(std::size_t cluster) const {
  const auto [x, y, z] = coordinates(cluster, clusters_of(launch));
  return {x * launch.cluster[0], y * launch.cluster[1], z * launch.cluster[2]};
}

Block::Block(Cluster& owner, int cluster_rank, const Extents& grid_index)
    : cluster(owner),
      rank(cluster_rank),
      index(grid_index),
      shared_memory(owner.grid.kernel.dynamic_shared_offset + owner.grid.launch.shared_bytes, poison_byte) {
  for (auto threads = static_cast<int>(volume(owner.grid.launch.block)); threads > 0; threads -= warp_size)
    warps.emplace_back(*this, living_warps++, static_cast<Mask>(low_bits(std::min(threads, warp_size))));
}

Byte* Block::shared(Bits offset, std::size_t count, std::size_t alignment) {
  require(offset >= reserved_shared_bytes && offset + count <= shared_memory.size(), count,
          " bytes of shared memory at ", offset, " are out of bounds: the block has those from ", reserved_shared_bytes,
          " to ", shared_memory.size());
  require(offset % alignment == 0, "the shared address ", offset, " is not a multiple of ", alignment);
  return shared_memory.data() + offset;
}

void Block::retire_warp() {
  if (living_warps == 1) {
    cluster.drain();
    require(tensor_memory.is_all_free(), "the block exits with tensor memory that it has not freed");
  }
  --living_warps;
}

Cluster::Cluster(Grid& owner, const Extents& first_block, std::size_t sm) : grid(owner), first_sm(sm) {
  for (std::size_t rank = 0; rank < volume(grid.launch.cluster); ++rank) {
    const auto [x, y, z] = coordinates(rank, grid.launch.cluster);
    blocks.emplace_back(*this, static_cast<int>(rank),
                        Extents{first_block[0] + x, first_block[1] + y, first_block[2] + z});
  }
}

void Cluster::take_turn() {
  has_progressed = false;
  for (Block& member : blocks) {
    for (Warp& warp : member.warps) warp.take_turn();
  }
  if (!has_progressed) drain();
}

void Cluster::drain() {
  for (; !in_flight.empty(); in_flight.pop_front()) in_flight.front()();
}

Block& Cluster::block(Bits rank) {
  require(rank < blocks.size(), "there is no block of rank ", rank, " in a cluster of ", blocks.size());
  require(blocks[rank].living_warps > 0, "the block of rank ", rank, " has exited");
  return blocks[rank];
}

bool Cluster::has_ended() const {
  return std::ranges::all_of(blocks, [](const Block& member) { return member.living_warps == 0; });
}

}  // namespace ptx_runner

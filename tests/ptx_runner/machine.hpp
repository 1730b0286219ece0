// The state of a running grid, its clusters and their blocks.
#pragma once

#include "mbarrier.hpp"
#include "runner.hpp"
#include "tensor_memory.hpp"
#include "warp.hpp"

#include <deque>

namespace ptx_runner {

constexpr std::size_t volume(const Extents& extents) { return std::size_t{extents[0]} * extents[1] * extents[2]; }

/// The coordinates of the point at `index`, where x runs fastest.
constexpr Extents coordinates(std::size_t index, const Extents& extents) {
  return {static_cast<unsigned>(index % extents[0]), static_cast<unsigned>(index / extents[0] % extents[1]),
          static_cast<unsigned>(index / extents[0] / extents[1])};
}

/// An address of shared memory has its block's rank in the cluster from this bit up, as it has on a GPU.
inline constexpr int rank_shift = 24;

struct Grid {
  Grid(const Kernel& code, const Launch& shape);

  /// The host's pointer to `count` bytes of global memory, which must lie in one allocation.
  Byte* global(Bits address, std::size_t count);

  /// Takes a cluster that has not started, so that it never will, and gives the index of its first block.
  std::optional<Extents> cancel_cluster();

  /// The index of the first block of the cluster with this number.
  [[nodiscard]] Extents first_block(std::size_t cluster) const;

  /// The driver gives a cooperative grid some zeroed memory for its barrier. For any other grid this is 0.
  [[nodiscard]] Bits workspace_address() const { return launch.is_cooperative ? std::bit_cast<Bits>(&workspace) : 0; }

  const Kernel& kernel;
  Launch launch;
  std::size_t next_cluster = 0;  ///< The clusters from this one up to `end_cluster` have not started.
  std::size_t end_cluster = 0;
  Statistics statistics;
  alignas(Bits) std::array<Byte, sizeof(Bits)> workspace{};
};

/// A barrier of `bar` and `barrier`. It counts whole warps.
struct NamedBarrier {
  struct Votes {
    int all;
    int in_favour;
  };

  std::uint64_t completions = 0;
  int arrived_warps = 0;
  std::optional<int> expected_warps{};  ///< Without a count, it expects all warps that have not exited.
  Votes votes{};
  Votes last_votes{};
};

struct Block {
  static constexpr int named_barriers = 16;

  Block(Cluster& owner, int cluster_rank, const Extents& grid_index);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  [[nodiscard]] Bits shared_address(Bits offset) const { return (static_cast<Bits>(rank) << rank_shift) + offset; }

  /// The host's pointer to `count` bytes of this block's shared memory.
  Byte* shared(Bits offset, std::size_t count, std::size_t alignment = 1);

  /// Notes that the last lane of a warp has exited.
  void retire_warp();

  Cluster& cluster;
  int rank;
  Extents index;
  int living_warps = 0;
  std::vector<Byte> shared_memory;
  std::array<NamedBarrier, named_barriers> barriers;
  std::map<Bits, Mbarrier> mbarriers;  ///< By their offsets in shared memory.
  TensorMemory tensor_memory;
  bool saw_cancel_fail = false;
  std::deque<Warp> warps;
};

struct Cluster {
  Cluster(Grid& owner, const Extents& first_block, std::size_t sm);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  /// Gives each warp a turn. Work in flight is finished only if none of them gets anywhere without it.
  void take_turn();

  /// Finishes the work in flight, in the order of its issue.
  void drain();

  /// The block of this rank, which must not have exited.
  Block& block(Bits rank);

  [[nodiscard]] bool has_ended() const;

  Grid& grid;
  std::size_t first_sm;
  bool has_progressed = false;     ///< In this turn, something has happened that another thread could be waiting for.
  std::deque<Deferred> in_flight;  ///< Work whose end is learnt through an mbarrier.
  std::deque<Block> blocks;
};

}  // namespace ptx_runner

// One launch of a kernel: its arguments, and what its clusters have in common.
#pragma once

#include "driver/access_totals.hpp"
#include "emulator/allocations.hpp"
#include "emulator/doubts.hpp"
#include "emulator/global_records.hpp"
#include "emulator/held_race.hpp"
#include "emulator/kernel.hpp"

#include <list>
#include <random>
#include <unordered_map>

namespace cutejit::detail {

/// What one of a kernel's `arrays` is in a launch.
struct LaunchArray {
  // Accesses inside these bytes need no further check of their bounds. There are none behind a loose pointer.
  std::uint64_t start = 0;
  std::uint64_t bytes = 0;
  bool is_loose = false;
  bool may_be_written = false;      ///< By this launch, through any pointer.
  WrittenBytes* written = nullptr;  ///< Null if all of it has been written, or if it is loose.

  [[nodiscard]] bool holds(std::uint64_t address, std::uint64_t count) const {
    return address - start < bytes && count <= bytes - (address - start);
  }
};

/// What the releases on one place pass on to a thread that reads it, by the scope that both must have.
struct Publication {
  Clock to_device;
  std::map<ClusterNumber, Clock> to_cluster;
  std::map<std::pair<ClusterNumber, std::uint32_t>, Clock> to_block;
  std::uint64_t last_releaser = 0;  ///< Its number in the grid.
};
using Publications = std::unordered_map<std::uint64_t, Publication>;

/// The clusters of a launch that have neither started nor been cancelled.
class UnstartedClusters {
 public:
  UnstartedClusters() = default;
  UnstartedClusters(std::int64_t count, std::uint64_t seed) : end_(count), random_(seed + 1) {}

  [[nodiscard]] std::int64_t count() const { return end_ - first_; }
  /// There must be one.
  std::int64_t start() { return first_++; }
  /// The first or the last, or now and then none.
  std::optional<std::int64_t> cancel() {
    constexpr int one_refusal_in = 5;
    if (count() == 0 || random_() % one_refusal_in == 0) return std::nullopt;
    return random_() % 2 == 0 ? first_++ : --end_;
  }

 private:
  std::int64_t first_ = 0;
  std::int64_t end_ = 0;
  std::minstd_rand random_;  // NOLINT(bugprone-random-generator-seed): a run is to be repeatable.
};

struct Launch {
  Launch(const EmulatedKernel& the_kernel, const LaunchRequest& the_request);

  /// Undoes a run that has found new `doubts`, for the next to start afresh.
  void restart();

  /// The memory that a Parameter or a Scratch node stands for.
  [[nodiscard]] const Buffer& buffer_of(const Node& origin) const;

  /// The marks of the memory at `address`, which was reached through `array`. Null if all of it has been written.
  [[nodiscard]] WrittenBytes* written_at(const LaunchArray& array, std::uint64_t address) const {
    return array.is_loose ? look_up_written(address) : array.written;
  }
  [[nodiscard]] WrittenBytes* look_up_written(std::uint64_t address) const;

  /// Whether `allow_races` has been given the memory at this global address, or at this offset in shared memory.
  [[nodiscard]] bool is_racy_global(std::uint64_t address) const { return lies_in(racy_global, address); }
  [[nodiscard]] bool is_racy_shared(std::uint32_t offset) const { return lies_in(racy_shared, offset); }

  /// The size of a shared allocation in this launch.
  [[nodiscard]] std::int64_t allocated_bytes(const inst::SharedAlloc& allocation) const {
    return allocation.takes_the_rest ? request.shape.shared_bytes - allocation.offset : allocation.bytes;
  }

  const EmulatedKernel& kernel;
  const LaunchRequest& request;
  std::uint64_t seed;    ///< 0 runs threads in order.
  std::int64_t workers;  ///< How many run its clusters.
  KnownMemory memory;    ///< Empty unless the kernel has loose pointers.
  std::vector<LaunchArray> arrays;
  std::vector<std::shared_ptr<EmulatedAllocation>> allocations;  ///< Those that hold its buffers.
  std::vector<KnownMemory::Stretch> racy_global;
  std::vector<KnownMemory::Stretch> racy_shared;

  std::unique_ptr<AccessTotals> accesses = std::make_unique<AccessTotals>();  ///< Those of its present run.
  std::unique_ptr<GlobalRecords> records;                                     ///< Null without checks.
  std::unique_ptr<HeldRace> held_race = std::make_unique<HeldRace>();
  bool can_restart = false;  ///< It loads from memory that it writes, and all its writes can be undone.
  Doubts doubts;
  UnstartedClusters unstarted;  ///< Only for a kernel whose clusters take turns.
  Publications publications;    ///< In global memory. Only a kernel that has one worker uses them.
  // If some thread waits for the kernel ahead, and none lets the next start before that, the next cannot overlap both.
  std::atomic<bool> waits_for_prior_grid = false;
  std::atomic<bool> starts_next_early = false;

 private:
  static bool lies_in(const std::vector<KnownMemory::Stretch>& stretches, std::uint64_t address) {
    for (const auto& [start, end] : stretches) {
      if (start <= address && address < end) return true;
    }
    return false;
  }
  void place_arrays();
  void make_records();
};

/// The bytes of `buffer` that exist: fewer than it claims, if it has borrowed more than an array holds.
std::uint64_t held_bytes(const Buffer& buffer);

/// Makes the shapes and strides of `buffers` views of copies in `numbers`, so that they outlive their call.
void own_shapes(std::span<Buffer> buffers, std::list<std::vector<std::int64_t>>& numbers);

inline std::int64_t cluster_count(const LaunchShape& shape) { return volume(shape.grid) / volume(shape.cluster); }
inline std::int64_t cluster_threads(const LaunchShape& shape) { return volume(shape.cluster) * volume(shape.block); }

/// The coordinates of item `number` of `dims`, x fastest.
std::array<std::uint32_t, 3> unflatten(std::int64_t number, const LaunchShape::Dims& dims);
/// The coordinates of a cluster in the grid, and those of its block `rank`.
std::array<std::uint32_t, 3> cluster_index(const LaunchShape& shape, std::int64_t cluster);
std::array<std::uint32_t, 3> block_index(const LaunchShape& shape, std::int64_t cluster, std::int64_t rank);

}  // namespace cutejit::detail

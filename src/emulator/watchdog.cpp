#include "emulator/watchdog.hpp"

#include "emulator/deadlock.hpp"

namespace cutejit::detail {
namespace {

// Two spells like this, with the same memory after each, make a deadlock. If all loops only wait, a spell can be short.
constexpr std::uint64_t waiting_rounds = 1 << 6;
constexpr std::uint64_t waiting_steps = 1 << 20;
// A loop that counts may be about to give up, so then a spell lasts until either of these is reached.
constexpr std::uint64_t counting_rounds = 1 << 22;
constexpr std::uint64_t counting_steps = 1 << 27;

/// A hash of the memory that the clusters can write, since ordinary stores do not announce their progress.
std::size_t hash_of_memory(std::span<Cluster* const> clusters) {
  constexpr std::size_t odd_factor = 0x100000001b3;
  std::size_t hash = 0;
  const auto add = [&](const void* start, std::size_t bytes) {
    hash = hash * odd_factor + std::hash<std::string_view>{}({static_cast<const char*>(start), bytes});
  };
  const Launch& launch = clusters.front()->launch;
  for (const LaunchArray& array : launch.arrays) {
    if (array.may_be_written) add(std::bit_cast<const void*>(array.start), array.bytes);
  }
  for (const Cluster* cluster : clusters) {
    for (const Block& block : cluster->blocks)
      add(cluster->shared(in_block(block.rank, 0)), launch.request.shape.shared_bytes);
  }
  return hash;
}

}  // namespace

bool Watchdog::has_waited_long() const {
  return counted_ ? rounds_ >= counting_rounds || steps_ >= counting_steps
                  : rounds_ >= waiting_rounds && steps_ >= waiting_steps;
}

void Watchdog::after_round(std::span<Cluster* const> clusters, std::int64_t unstarted) {
  bool progressed = false;
  for (Cluster* cluster : clusters) {
    const Cluster::Activity activity = cluster->take_activity();
    progressed = progressed || activity.progressed;
    counted_ = counted_ || activity.counted;
    steps_ += activity.steps;
  }
  ++rounds_;
  if (progressed) return note_progress();
  if (!has_waited_long()) return;
  const std::size_t memory = hash_of_memory(clusters);
  if (memory_ == memory) report_deadlock({clusters.begin(), clusters.end()}, unstarted);
  note_progress();
  memory_ = memory;
}

}  // namespace cutejit::detail

#include "emulator/grid.hpp"

#include "core/format.hpp"
#include "emulator/cluster.hpp"
#include "emulator/deadlock.hpp"
#include "emulator/ordering.hpp"
#include "emulator/watchdog.hpp"

#include <atomic>
#include <list>
#include <mutex>
#include <thread>

namespace cutejit::detail {
namespace {

/// The clusters that an H100 holds at once, registers aside.
std::int64_t resident_limit(const LaunchShape& shape) {
  constexpr std::int64_t multiprocessors = 132;
  constexpr std::int64_t blocks_per_sm = 32;
  constexpr std::int64_t warps_per_sm = 64;
  constexpr std::int64_t shared_bytes_per_sm = 228 << 10;
  constexpr std::int64_t shared_bytes_reserved = 1 << 10;  // For each block.
  const std::int64_t warps = (volume(shape.block) + warp_threads - 1) / warp_threads;
  const std::int64_t blocks = std::min(
      {blocks_per_sm, warps_per_sm / warps, shared_bytes_per_sm / (shape.shared_bytes + shared_bytes_reserved)});
  return multiprocessors * blocks / volume(shape.cluster);
}

void open_grid_barrier(std::list<Cluster>& clusters) {
  Clock all;
  for (Cluster& cluster : clusters) {
    if (cluster.launch.kernel.checked) all.join(publish_to_grid(cluster, cluster.grid_barrier.release.clock));
  }
  for (Cluster& cluster : clusters) {
    Clock known = std::exchange(cluster.grid_barrier.release, {}).clock;
    known.join(all);
    cluster.wake_all(cluster.grid_barrier.waiting, known);
  }
}

/// For kernels whose clusters may wait for each other. Another starts only when those that are there cannot end.
void run_in_turns(Launch& launch) {
  const std::int64_t clusters = cluster_count(launch.request.shape);
  const std::int64_t limit = resident_limit(launch.request.shape);
  if (launch.kernel.cooperative && clusters > limit) {
    throw DriverError(fmt::format("a cooperative launch needs all its blocks resident at once, and only {} of this "
                                  "size fit. Size the grid from sm_count().",
                                  limit * volume(launch.request.shape.cluster)),
                      launch.kernel.launch.where);
  }
  std::list<Cluster> resident;
  std::list<Cluster> spare;
  Watchdog watchdog;
  UnstartedClusters& unstarted = launch.unstarted = {clusters, launch.seed};
  while (unstarted.count() > 0 || !resident.empty()) {
    const std::int64_t wanted =
        std::min({limit, 2 * std::ssize(resident) + 1, unstarted.count() + std::ssize(resident)});
    while (std::ssize(resident) < wanted) {
      if (spare.empty()) spare.emplace_back(launch);
      resident.splice(resident.end(), spare, spare.begin());
      resident.back().begin(unstarted.start());
    }
    std::vector<Cluster*> waiting;
    for (auto next = resident.begin(); next != resident.end();) {
      const auto cluster = next++;
      cluster->advance() ? spare.splice(spare.end(), resident, cluster) : waiting.push_back(&*cluster);
    }
    const bool some_ended = std::ssize(resident) < wanted;
    if (some_ended || (unstarted.count() > 0 && std::ssize(resident) < limit)) {
      watchdog.note_progress();
    } else if (!std::ranges::all_of(resident, &Cluster::at_grid_barrier)) {
      watchdog.after_round(waiting, unstarted.count());
    } else if (std::ssize(resident) < clusters) {
      report_deadlock({waiting.begin(), waiting.end()}, unstarted.count());
    } else {
      open_grid_barrier(resident);
    }
  }
}

/// Hands the clusters of a launch out to workers, and keeps the failure of the earliest.
class Grid {
 public:
  explicit Grid(Launch& launch)
      : launch_(launch), clusters_(cluster_count(launch.request.shape)), failed_at_(clusters_) {}

  void run() {
    const std::int64_t workers = launch_.workers;
    batch_ = std::clamp<std::int64_t>(clusters_ / (workers * 64), 1, 64);
    {
      std::vector<std::jthread> helpers;
      for (std::int64_t i = 1; i < workers; ++i) helpers.emplace_back([this] { work(); });
      work();
    }
    launch_.held_race->report(failure_);
  }

 private:
  void work() noexcept {
    std::int64_t number = 0;
    try {
      Cluster cluster{launch_};
      for (std::int64_t first = 0; (first = next_.fetch_add(batch_)) < failed_at_;) {
        for (number = first; number < std::min(first + batch_, clusters_); ++number) {
          cluster.begin(number);
          for (Watchdog watchdog; !cluster.advance();) watchdog.after_round(std::array{&cluster}, 0);
        }
      }
    } catch (...) {
      const std::scoped_lock lock{mutex_};
      if (number >= failed_at_) return;
      failed_at_ = number;
      failure_ = std::current_exception();
    }
  }

  Launch& launch_;
  std::int64_t clusters_;
  std::int64_t batch_ = 1;
  std::atomic<std::int64_t> next_ = 0;
  std::atomic<std::int64_t> failed_at_;
  std::mutex mutex_;
  std::exception_ptr failure_;
};

}  // namespace

void run_grid(Launch& launch) {
  for (;; launch.restart()) {
    try {
      launch.kernel.waits_across_blocks ? run_in_turns(launch) : Grid{launch}.run();
      if (!launch.doubts.adopt_new()) return;
    } catch (const EmulationError&) {
      // The fault may come from a doubtful load, which the next run then reports.
      if (!launch.doubts.adopt_new()) throw;
    }
  }
}

}  // namespace cutejit::detail

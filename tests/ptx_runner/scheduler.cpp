// Starts a grid's clusters as room is freed, and notices when none of them can go on.
#include "machine.hpp"

#include <algorithm>
#include <memory>

namespace ptx_runner {
namespace {

/// A thread that polls looks busy. So it is a deadlock when, for this many turns, all wait and nothing is written.
constexpr int most_idle_turns = 10'000;

/// The room for one cluster each. It is null while it is free.
using Places = std::vector<std::unique_ptr<Cluster>>;

std::string describe_deadlock(const Kernel& kernel, const Places& places) {
  struct Waiters {
    std::string first;
    int warps = 0;
  };
  std::map<const Statement*, Waiters> waiting;
  for (const auto& cluster : places) {
    if (!cluster) continue;
    for (const Block& block : cluster->blocks) {
      for (const Warp& warp : block.warps) {
        for (const Statement* statement : warp.waits())
          ++waiting.try_emplace(statement, Waiters{warp.name()}).first->second.warps;
      }
    }
  }
  std::string text = join("deadlock in ", kernel.source->name, ":");
  for (const auto& [statement, waiters] : waiting) {
    text += join("\n  at ", describe(*statement), " waits ", waiters.first);
    if (waiters.warps > 1) text += join(", and ", waiters.warps - 1, " more");
  }
  return text;
}

}  // namespace

Statistics run(const Kernel& kernel, const Launch& launch) {
  Grid grid{kernel, launch};
  const std::size_t cluster_blocks = volume(grid.launch.cluster);
  Places places(std::clamp<std::size_t>(launch.resident_blocks / cluster_blocks, 1, grid.end_cluster));
  for (int idle_turns = 0; idle_turns < most_idle_turns; ++idle_turns) {
    bool any_ran = false;
    for (std::size_t place = 0; place < places.size(); ++place) {
      auto& cluster = places[place];
      if (!cluster && grid.next_cluster < grid.end_cluster)
        cluster = std::make_unique<Cluster>(grid, grid.first_block(grid.next_cluster++), place * cluster_blocks);
      if (!cluster) continue;
      any_ran = true;
      cluster->take_turn();
      if (cluster->has_progressed) idle_turns = 0;
      if (cluster->has_ended()) cluster.reset();
    }
    if (!any_ran) return grid.statistics;
  }
  throw Error{describe_deadlock(kernel, places)};
}

}  // namespace ptx_runner

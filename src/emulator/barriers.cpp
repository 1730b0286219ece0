#include "emulator/barriers.hpp"

#include "core/format.hpp"
#include "emulator/cluster.hpp"
#include "emulator/divergence.hpp"
#include "emulator/memory.hpp"
#include "emulator/ordering.hpp"
#include "emulator/report.hpp"

namespace cutejit::detail {
namespace {

void end_phase_if_complete(Cluster& cluster, EmulatedMbarrier& barrier) {
  if (barrier.pending_arrivals != 0 || barrier.pending_bytes != 0) return;
  barrier.pending_arrivals = barrier.arrivals;
  ++barrier.phase;
  cluster.note_progress();
  if (cluster.launch.kernel.checked)
    barrier.arriving.clock.edit(Knowledge::Ordered).raise(barrier.actor, barrier.time++);
  barrier.completed = barrier.arriving.clock;
  cluster.wake_all(barrier.waiting, barrier.completed);
}

}  // namespace

void open_if_complete(Block& block, BlockBarrier& barrier) {
  if (barrier.arrived == 0 ||
      barrier.arrived < (barrier.expected != 0 ? barrier.expected : block.live_warps * warp_threads))
    return;
  // A thread that has exited has arrived for good.
  if (barrier.expected == 0) {
    check_leavers(block, *barrier.waiting.front());
    barrier.release.clock.join(block.exits.clock);
  }
  for (Thread* thread : barrier.waiting) thread->set_result(barrier.count);
  block.cluster->wake_all(barrier.waiting, barrier.release.clock);
  barrier = {};
}

void open_if_complete(Cluster& cluster) {
  Cluster::Barrier& barrier = cluster.barrier;
  if (barrier.arrived == 0 || barrier.arrived < cluster.live_threads) return;
  barrier.arrived = 0;
  ++barrier.phase;
  barrier.completed = std::exchange(barrier.arriving, {}).clock;
  for (const Block& block : cluster.blocks)
    barrier.completed.edit(Knowledge::Ordered).raise(cluster.start_of_block(block.rank), 1);
  cluster.wake_all(barrier.waiting, barrier.completed);
}

void leave_barriers(Thread& thread) {
  Cluster& cluster = *thread.block->cluster;
  if (cluster.launch.kernel.checked) note_leaver(thread);
  if (thread.cluster_phase > cluster.barrier.phase) --cluster.barrier.arrived;
  open_if_complete(cluster);
  open_if_complete(*thread.block, thread.block->barriers[0]);
}

EmulatedMbarrier& mbarrier_at(Thread& thread, NodeId pointer, std::uint32_t address) {
  Block& owner = check_shared(thread, pointer, address, mbarrier_bytes, mbarrier_bytes);
  const auto found = owner.mbarriers.find(address);
  const Cluster& cluster = *owner.cluster;
  if (found == owner.mbarriers.end()) {
    fault(thread, fmt::format("the mbarrier at {} has not been initialised. Call init in one thread, then "
                              "mbarrier_init_fence and a barrier, before any other use.",
                              describe_shared(cluster, address)));
  }
  if (const Access& init = found->second.initialised;
      cluster.launch.kernel.checked && !thread.knows_end_of(init.moment())) {
    fault(thread,
          fmt::format(
              "the mbarrier at {} may not have been initialised yet: no barrier orders this after the init at {}.",
              describe_shared(cluster, address), file_and_line(cluster.launch.kernel.graph[init.node].where)));
  }
  return found->second;
}

void arrive(Thread& thread, const Node& node, EmulatedMbarrier& barrier, std::uint32_t address) {
  const bool is_own = address / ThreadState::shared_window == thread.block->rank;
  if (is_own) thread.release(barrier.arriving);
  const bool tells_peer = !is_own && thread.block->cluster->launch.kernel.checked;
  arrive_knowing(thread, node, barrier, address, tells_peer ? arrival_from_peer(thread) : Clock{});
}

void arrive_knowing(const Thread& thread, const Node& node, EmulatedMbarrier& barrier, std::uint32_t address,
                    const Clock& known) {
  Cluster& cluster = *thread.block->cluster;
  if (barrier.pending_arrivals == 0) {
    fault_at(
        thread, node,
        fmt::format("one arrival too many: phase {} of the mbarrier at {} has had all {}, and waits only for {} bytes.",
                    barrier.phase, describe_shared(cluster, address), barrier.arrivals, barrier.pending_bytes));
  }
  barrier.arriving.clock.join(known);
  --barrier.pending_arrivals;
  end_phase_if_complete(cluster, barrier);
}

void complete_bytes(Cluster& cluster, EmulatedMbarrier& barrier, std::int64_t bytes) {
  barrier.pending_bytes -= bytes;
  end_phase_if_complete(cluster, barrier);
}

}  // namespace cutejit::detail

#include "emulator/async.hpp"

#include "core/format.hpp"
#include "emulator/cluster.hpp"
#include "emulator/report.hpp"

#include <numeric>
#include <ranges>

namespace cutejit::detail {

void enqueue(Thread& thread, AsyncQueue& queue, std::function<void()> complete) {
  Cluster& cluster = *thread.block->cluster;
  if (cluster.launch.kernel.checked && queue.actor == 0) {
    queue.actor = cluster.new_actor();
    queue.global_actor = cluster.new_actor();
  }
  queue.operations.push_back({thread.node, queue.open_group, std::move(complete)});
}

void drain(AsyncQueue& queue, std::int64_t pending, Group waiters, Until until) {
  const std::int64_t done = queue.open_group - 1 - pending;
  for (; !queue.operations.empty() && queue.operations.front().group <= done; queue.operations.pop_front()) {
    queue.operations.front().complete();
  }
  if (queue.actor == 0 || done <= 0) return;
  Clock finished;
  finished.edit(Knowledge::Ordered).raise(queue.actor, static_cast<Time>(done));
  if (until == Until::Complete) finished.edit(Knowledge::Ordered).raise(queue.global_actor, static_cast<Time>(done));
  for (Thread* thread : waiters) thread->block->cluster->acquire(*thread, finished);
}

void finish_block(Block& block) {
  const Cluster& cluster = *block.cluster;
  const Graph& graph = cluster.launch.kernel.graph;
  for (Thread& thread : block.threads) {
    AsyncQueue* stores = thread.bulk_stores.queue.get();
    if (stores == nullptr || stores->operations.empty()) continue;
    if (cluster.launch.kernel.checked) {
      thread.node = stores->operations.front().node;
      fault(thread,
            "the block exits while this store may still be reading its shared memory. Call tma_store_commit and "
            "tma_store_wait before the end.");
    }
    ++stores->open_group;
    drain(*stores, 0, {});
  }

  if (const Node* leak = block.used_tensor_memory ? block.tensor_memory().leak() : nullptr)
    fault_at(block.threads.front(), *leak, "the block exits, and this tensor memory has not been freed.");

  const std::int64_t registers = std::reduce(block.registers.begin(), block.registers.end());
  if (registers > block.register_budget) {
    block.threads.front().node = block.register_request;
    fault(block.threads.front(),
          fmt::format(
              "this would wait for ever: the warpgroups end up with {} registers a thread, and the block has only {}.",
              join(block.registers, " + "), block.register_budget));
  }

  for (const Access& visit : std::views::values(block.visitors)) {
    const auto has_ended = [&](Knowledge kind) {
      return block.exits.clock[kind].first_unknown(cluster.number, visit.moment()) == visit.end();
    };
    if (has_ended(Knowledge::Ordered) || has_ended(Knowledge::Ended)) continue;
    const Thread& visitor = cluster.threads[visit.thread()];
    fault_at(
        visitor, graph[visit.node],
        fmt::format("this uses the shared memory of {}, which may exit first. {}", describe(block),
                    &block == visitor.block ? "Wait for it before the end." : "End the kernel with cluster_sync."));
  }
}

}  // namespace cutejit::detail

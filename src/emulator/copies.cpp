// Asynchronous copies that need no tensor map: cp.async and bulk copies.
#include "emulator/cluster.hpp"
#include "emulator/instructions.hpp"
#include "emulator/memory.hpp"
#include "emulator/report.hpp"

#include <cstring>

namespace cutejit::detail {
namespace {

constexpr std::uint32_t bulk_alignment = 16;

}  // namespace

void async_copy(Thread& thread) {
  Cluster& cluster = *thread.block->cluster;
  const auto bytes = thread.node->attribute<std::uint32_t>(0);
  const std::uint32_t address = thread.word(0);
  const std::byte* source = thread.word(2) == 0 ? nullptr : global_memory(thread, 1, thread.operands[1], bytes, bytes);
  check_shared(thread, 0, address, bytes, bytes);
  const NodeId id = cluster.id_of(*thread.node);
  if (cluster.races) cluster.races->record(thread, {cluster.races->in_flight(), 1, id}, address, bytes, true);
  AsyncQueue& queue = thread.copies.get();
  queue.operations.push_back({thread.node, queue.open_group, [&thread, source, address, bytes, id] {
                                Cluster& own = *thread.block->cluster;
                                source == nullptr ? std::memset(own.shared(address), 0, bytes)
                                                  : std::memcpy(own.shared(address), source, bytes);
                                if (own.races) own.races->land({thread.actor, thread.time, id}, address, bytes);
                              }});
  ++thread.copies_started;
}

void async_commit(Thread& thread) { ++thread.copies.get().open_group; }
void async_wait(Thread& thread) { drain(thread.copies.get(), thread.node->attributes[0], {}); }

void async_arrive(Thread& thread) {
  EmulatedMbarrier& barrier = mbarrier_at(thread, 0, thread.word(0));
  thread.block->cluster->transfers.push_back(
      {&barrier, [&thread, &barrier, node = thread.node, address = thread.word(0), started = thread.copies_started] {
         auto& operations = thread.copies.get().operations;
         for (; operations.size() > thread.copies_started - started; operations.pop_front())
           operations.front().complete();
         arrive(thread, *node, barrier, address);
       }});
}

void start_load(Thread& thread, const BulkTarget& target, std::function<void()> copy) {
  Cluster& cluster = *thread.block->cluster;
  Block& owner = check_shared(thread, target.operand, target.address, target.bytes, target.alignment);
  EmulatedMbarrier& barrier = mbarrier_at(thread, target.barrier_operand, target.barrier);
  if (target.barrier / ThreadState::shared_window != owner.rank)
    fault(thread, "the mbarrier of a copy must lie in the block that receives it.");
  if (cluster.races) {
    const Access access{barrier.actor, barrier.phase + 1, cluster.id_of(*thread.node)};
    cluster.races->record(thread, access, target.address, target.bytes, true);
    owner.visitors[barrier.actor] = access;
  }
  cluster.transfers.push_back({&barrier, [&cluster, &barrier, copy = std::move(copy), bytes = target.bytes] {
                                 copy();
                                 complete_bytes(cluster, barrier, bytes);
                               }});
}

void start_store(Thread& thread, std::uint32_t bytes, std::uint32_t alignment, std::function<void()> copy) {
  Cluster& cluster = *thread.block->cluster;
  check_shared(thread, 1, thread.word(1), bytes, alignment);
  AsyncQueue& queue = thread.bulk_stores.get();
  enqueue(thread, queue, std::move(copy));
  if (cluster.races)
    cluster.races->record(thread, {queue.actor, queue.open_group, cluster.id_of(*thread.node)}, thread.word(1), bytes,
                          false);
}

void bulk_load(Thread& thread) {
  Cluster& cluster = *thread.block->cluster;
  const std::uint32_t bytes = thread.word(2);
  const bool from_shared = cluster.launch.kernel.graph.operand(*thread.node, 1).type == Type::SharedPtr;
  if (from_shared) check_shared(thread, 1, thread.word(1), bytes, bulk_alignment);
  const std::byte* source = from_shared ? cluster.shared(thread.word(1))
                                        : global_memory(thread, 1, thread.operands[1], bytes, bulk_alignment);
  start_load(thread, {0, thread.word(0), bytes, bulk_alignment, 3, thread.word(3)},
             [to = cluster.shared(thread.word(0)), source, bytes] { std::memcpy(to, source, bytes); });
  if (!from_shared || !cluster.races) return;
  const EmulatedMbarrier& barrier = mbarrier_at(thread, 3, thread.word(3));
  const Access access{barrier.actor, barrier.phase + 1, cluster.id_of(*thread.node)};
  cluster.races->record(thread, access, thread.word(1), bytes, false);
  thread.block->visitors[barrier.actor] = access;
}

void bulk_store(Thread& thread) {
  const std::uint32_t bytes = thread.word(2);
  std::byte* to = global_memory(thread, 0, thread.operands[0], bytes, bulk_alignment);
  start_store(thread, bytes, bulk_alignment,
              [to, from = thread.block->cluster->shared(thread.word(1)), bytes] { std::memcpy(to, from, bytes); });
}

void bulk_commit(Thread& thread) { ++thread.bulk_stores.get().open_group; }
void bulk_wait(Thread& thread) { drain(thread.bulk_stores.get(), thread.node->attributes[0], std::array{&thread}); }

}  // namespace cutejit::detail

// Atomic operations, fences, and the loops that wait on them.
#include "emulator/cluster.hpp"
#include "emulator/instructions.hpp"
#include "emulator/memory.hpp"
#include "emulator/numbers.hpp"

#include <atomic>

namespace cutejit::detail {
namespace {

/// Replaces what is at `place` by `change(old)`, unless that is the same, and returns both.
template <class Bits, class Change>
std::pair<std::uint64_t, std::uint64_t> update_as(std::byte* place, const Change& change) {
  const std::atomic_ref<Bits> word{*reinterpret_cast<Bits*>(place)};
  for (Bits old = word.load();;) {
    const auto next = static_cast<Bits>(change(old));
    if (next == old || word.compare_exchange_weak(old, next)) return {old, next};
  }
}

template <class Change>
std::pair<std::uint64_t, std::uint64_t> update(std::byte* place, Type type, const Change& change) {
  if (bytes_of(type) == 2) return update_as<std::uint16_t>(place, change);
  return bytes_of(type) == 4 ? update_as<std::uint32_t>(place, change) : update_as<std::uint64_t>(place, change);
}

std::uint64_t flushed(std::uint64_t bits) { return (bits & 0x7f800000) == 0 ? bits & 0x80000000 : bits; }

bool acquires(MemoryOrder order) { return order != MemoryOrder::Relaxed && order != MemoryOrder::Release; }
bool releases(MemoryOrder order) { return order >= MemoryOrder::Release; }

/// Passes on what the threads know, for the race detector.
void synchronise(Thread& thread, AtomicKind kind, MemoryOrder order) {
  Cluster& cluster = *thread.block->cluster;
  const bool publishes = kind != AtomicKind::Load && (releases(order) || !thread.fenced.shares({}));
  if (const auto found = cluster.published.find(thread.operands[0]);
      found != cluster.published.end() && kind != AtomicKind::Store) {
    acquires(order) ? cluster.acquire(thread, found->second.clock) : thread.observed.join(found->second.clock);
  }
  if (!publishes) return;
  Release& published = cluster.published[thread.operands[0]];
  releases(order) ? thread.release(published) : published.clock.join(thread.fenced);
}

}  // namespace

void reduce_into(std::byte* place, Reduction reduction, Type type, std::uint64_t value) {
  update(place, type, [&](std::uint64_t old) { return combined(reduction, type, old, value); });
}

void atomic(Thread& thread) {
  const Node& node = *thread.node;
  const auto kind = node.attribute<AtomicKind>(AtomicAttribute::Kind);
  const bool in_global = thread.block->cluster->launch.kernel.graph.operand(node, 0).type == Type::GlobalPtr;
  const bool flushes = in_global && node.type == Type::F32;
  const std::uint64_t value = thread.operands[1];
  std::byte* place = access(thread, 0, thread.operands[0], bytes_of(node.type), kind != AtomicKind::Load);
  const auto [old, next] = update(place, node.type, [&]<class Bits>(Bits held) -> std::uint64_t {
    if (kind == AtomicKind::Load) return held;
    if (kind == AtomicKind::CompareExchange) return held == static_cast<Bits>(thread.operands[2]) ? value : held;
    if (kind > AtomicKind::Xor) return value;
    if (flushes) return flushed(combined(Reduction::Add, node.type, flushed(held), flushed(value)));
    return combined(static_cast<Reduction>(kind), node.type, held, value);
  });
  thread.results[0] = old;
  if (thread.block->cluster->races) synchronise(thread, kind, node.attribute<MemoryOrder>(AtomicAttribute::Order));
  if (old == next) return poll(thread, old);
  thread.block->cluster->note_progress();
}

void memory_fence(Thread& thread) {
  Cluster& cluster = *thread.block->cluster;
  if (!cluster.races) return;
  const auto order = thread.node->attribute<MemoryOrder>(0);
  if (acquires(order)) cluster.acquire(thread, thread.observed);
  if (!releases(order)) return;
  thread.fenced = thread.known;
  thread.fenced.raise(thread.actor, thread.time++);
}

void poll(Thread& thread, std::uint64_t seen) {
  Cluster& cluster = *thread.block->cluster;
  if (!cluster.launch.kernel.graph.is_inside(*thread.node, Op::Loop)) return;
  const Thread::Poll present{thread.node, thread.operands[0], seen};
  if (std::ranges::find(thread.polls, present) != thread.polls.end()) return cluster.yield(thread);
  std::shift_right(thread.polls.begin(), thread.polls.end(), 1);
  thread.polls.front() = present;
  cluster.note_progress();
}

}  // namespace cutejit::detail

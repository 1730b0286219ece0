#include "emulator/deadlock.hpp"

#include "core/format.hpp"
#include "emulator/cluster.hpp"
#include "emulator/report.hpp"

namespace cutejit::detail {
namespace {

/// Rising `ranks` as runs, such as "0-31, 40".
std::string runs_text(const std::vector<int>& ranks) {
  constexpr std::size_t most_runs = 6;
  std::vector<std::string> runs;
  for (std::size_t first = 0, last = 0; first < ranks.size() && runs.size() <= most_runs; first = ++last) {
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    runs.push_back(runs.size() == most_runs ? "..."
                   : first == last          ? fmt::to_string(ranks[first])
                                            : fmt::format("{}-{}", ranks[first], ranks[last]));
  }
  return join(runs, ", ");
}

/// The phase of an mbarrier that the thread waits for or tests, if it does.
std::optional<inst::MbarrierPhase> awaited_phase(const Thread& thread) {
  if (const auto wait = try_as<inst::MbarrierWait>(*thread.node)) return wait;
  return try_as<inst::MbarrierTest>(*thread.node);
}

std::string awaited_at_mbarrier(const Thread& thread, const inst::MbarrierPhase& phase) {
  const std::uint32_t address = thread.word(phase.barrier);
  const EmulatedMbarrier& barrier = thread.block->mbarriers.at(address);
  const std::string bytes = barrier.pending_bytes < 0
                                ? fmt::format(", and {} bytes more than expected have come", -barrier.pending_bytes)
                                : fmt::format(" and {} bytes", barrier.pending_bytes);
  return fmt::format("for parity {} of the mbarrier at {}: phase {} still lacks {} of {} arrivals{}",
                     thread.word(phase.parity), describe_shared(*thread.block->cluster, address), barrier.phase,
                     barrier.pending_arrivals, barrier.arrivals, bytes);
}

std::string what_is_awaited(const Thread& thread) {
  const Block& block = *thread.block;
  const Cluster& cluster = *block.cluster;
  const Node& node = *thread.node;
  if (thread.status == Thread::Status::Gathering) {
    return fmt::format("in {}, which only some threads of the {} have reached", traits_of(node).name,
                       traits_of(node).party == Party::Warpgroup ? "warpgroup" : "warp");
  }
  if (const auto phase = awaited_phase(thread)) return awaited_at_mbarrier(thread, *phase);
  if (const auto allocation = try_as<inst::TmemAllocate>(node))
    return allocation->paired ? "for tensor memory, or for the other block of the pair to ask too"
                              : "for tensor memory that nothing frees";
  if (isa<inst::GridBarrier>(node)) return "in grid_sync, which only some threads of the grid have reached";
  if (isa<inst::ClusterWait>(node))
    return fmt::format("at the cluster barrier: {} of {} threads have arrived", cluster.barrier.arrived,
                       cluster.live_threads);
  if (!isa<inst::Barrier, inst::BarrierCount>(node)) return "in a loop, for a value that no running thread will change";
  const std::uint32_t number = isa<inst::Barrier>(node) ? thread.word(as<inst::Barrier>(node).number) : 0;
  const BlockBarrier& barrier = block.barriers[number];
  return fmt::format("at barrier {}: {} of {} threads have arrived", number, barrier.arrived,
                     barrier.expected != 0 ? barrier.expected : block.live_warps * warp_threads);
}

/// The address of the mbarrier that the thread is blocked on, if it is.
std::optional<std::uint32_t> blocking_mbarrier(const Thread& thread) {
  const auto wait = try_as<inst::MbarrierWait>(*thread.node);
  return wait ? std::optional{thread.word(wait->barrier)} : std::nullopt;
}

/// Kinds of wait, from the likeliest cause of a deadlock to the likeliest effect of one.
enum class Suspicion : std::uint8_t { Collective, MissingBytes, MissingSignal, BlockBarrier, WiderBarrier };

Suspicion suspicion_of(const Thread& thread) {
  if (thread.status == Thread::Status::Gathering || isa<inst::TmemAllocate>(*thread.node)) return Suspicion::Collective;
  if (thread.status == Thread::Status::Polling) return Suspicion::MissingSignal;
  if (const auto address = blocking_mbarrier(thread))
    return thread.block->mbarriers.at(*address).pending_bytes != 0 ? Suspicion::MissingBytes : Suspicion::MissingSignal;
  return isa<inst::ClusterWait, inst::GridBarrier>(*thread.node) ? Suspicion::WiderBarrier : Suspicion::BlockBarrier;
}

}  // namespace

void report_deadlock(const std::vector<const Cluster*>& clusters, std::int64_t unstarted) {
  struct Waiters {
    const Thread* first;
    std::string awaited;
    std::vector<int> ranks;
  };
  constexpr std::size_t most_shown = 4;
  std::vector<const Thread*> threads;
  for (const Cluster* cluster : std::span{clusters}.first(std::min(clusters.size(), most_shown))) {
    for (const Thread& thread : cluster->threads) {
      if (thread.status != Thread::Status::Exited) threads.push_back(&thread);
    }
  }
  std::vector<Waiters> parties;
  for (const Thread* waiter : threads) {
    const Thread& thread = *waiter;
    const auto same_wait = [&](const Waiters& p) {
      return p.first->block == thread.block && p.first->node == thread.node && p.first->status == thread.status &&
             blocking_mbarrier(*p.first) == blocking_mbarrier(thread);
    };
    auto party = std::ranges::find_if(parties, same_wait);
    if (party == parties.end()) party = parties.insert(party, {&thread, what_is_awaited(thread), {}});
    party->ranks.push_back(thread.rank);
  }
  // Those at the earlier of two collectives were left behind. Otherwise many wait for few, as consumers for a producer.
  std::ranges::stable_sort(parties, {}, [](const Waiters& p) {
    const bool gathers = p.first->status == Thread::Status::Gathering;
    return std::pair{suspicion_of(*p.first), gathers ? p.first->block->cluster->id_of(*p.first->node) : p.ranks.size()};
  });

  std::string message =
      fmt::format("deadlock in kernel {}: no thread can go on.", quote(clusters.front()->launch.kernel.source->name));
  for (const auto& [first, awaited, ranks] : parties) {
    message += fmt::format("\n  {}: {}, {} {} {} {}.", file_and_line(first->node->where), describe(*first->block),
                           ranks.size() == 1 ? "thread" : "threads", runs_text(ranks),
                           ranks.size() == 1 ? "waits" : "wait", awaited);
  }
  if (clusters.size() > most_shown)
    message +=
        fmt::format("\n  {} more blocks wait too.", (clusters.size() - most_shown) * clusters.front()->blocks.size());
  if (unstarted > 0)
    message += fmt::format("\n  {} blocks cannot start until one of those has ended.",
                           unstarted * clusters.front()->blocks.size());
  throw EmulationError(message, parties.front().first->node->where);
}

}  // namespace cutejit::detail

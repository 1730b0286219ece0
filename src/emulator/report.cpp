#include "emulator/report.hpp"

#include <cutejit/layout/swizzle.hpp>

#include "core/format.hpp"
#include "emulator/cluster.hpp"

#include <numeric>

namespace cutejit::detail {
namespace {

template <class Range>
std::string tuple_text(const Range& numbers) {
  return fmt::format("({})", join(numbers, ","));
}

std::int64_t floor_quotient(std::int64_t a, std::int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

/// "0-31, 40".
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

std::string describe(const Block& block) { return fmt::format("block {}", tuple_text(block.index)); }

std::string describe(const Thread& thread) {
  std::vector<std::uint32_t> index;
  for (const inst::PositionRegister axis : inst::thread_axes)
    index.push_back(thread.position[static_cast<std::size_t>(axis)]);
  return fmt::format("thread {} of {}", tuple_text(index), describe(*thread.block));
}

std::string describe_thread(const LaunchShape& shape, std::int64_t number) {
  const std::int64_t block = number / volume(shape.block);
  const std::int64_t blocks = volume(shape.cluster);
  return fmt::format("thread {} of block {}", tuple_text(unflatten(number % volume(shape.block), shape.block)),
                     tuple_text(block_index(shape, block / blocks, block % blocks)));
}

std::string in_kernel(std::string_view problem, const KernelSource& kernel, std::string_view thread) {
  return fmt::format("{}\n  in kernel {}, {}", problem, quote(kernel.name), thread);
}

void fault_at(const Thread& thread, const Node& node, std::string_view problem) {
  throw EmulationError(in_kernel(problem, *thread.block->cluster->launch.kernel.source, describe(thread)), node.where);
}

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

std::string describe_element(const Node& allocation, std::int64_t offset) {
  const auto allocated = as<inst::SharedAlloc>(allocation);
  if (allocated.takes_the_rest) return fmt::format("byte {} of shared memory", allocated.offset + offset);
  const Layout layout = Layout::parse(allocated.layout);
  const Swizzle swizzle{allocated.swizzle_bits, allocated.swizzle_base, allocated.swizzle_shift};
  const std::int64_t element = floor_quotient(offset, bytes_of(allocated.element));
  const Shape shape = layout.shape().is_leaf() ? layout.shape() : product_each(layout.shape());
  const std::string tensor =
      fmt::format(" of the shared tensor of shape {} declared at {}", shape, file_and_line(allocation.where));
  const Index plain = swizzle(element);  // A swizzle is its own inverse.
  for (int i = 0; element >= 0 && i < size(layout); ++i) {
    if (layout(i) == plain) return fmt::format("element {}{}", idx2crd(i, shape), tensor);
  }
  return fmt::format("offset {}{}", element, tensor);
}

std::string describe_shared(const Cluster& cluster, std::uint32_t address) {
  const std::int64_t offset = address % ThreadState::shared_window;
  for (const Node* allocation : cluster.launch.kernel.allocations) {
    const auto allocated = as<inst::SharedAlloc>(*allocation);
    const std::int64_t inside = offset - allocated.offset;
    if (inside >= 0 && inside < allocated.bytes) return describe_element(*allocation, inside);
  }
  return fmt::format("byte {} of shared memory", offset);
}

std::string describe_global(const Buffer& buffer, std::int64_t offset) {
  // The mode with the largest stride takes whatever is out of range.
  std::vector<std::size_t> modes(buffer.shape.size());
  std::iota(modes.begin(), modes.end(), 0);
  std::ranges::stable_sort(modes, std::greater{}, [&](std::size_t mode) { return buffer.strides[mode]; });
  const std::int64_t element = floor_quotient(offset, bytes_of(buffer.element));
  std::vector<std::int64_t> coordinate(modes.size());
  std::int64_t rest = element;
  for (const std::size_t mode : modes) {
    if (buffer.strides[mode] == 0) continue;
    coordinate[mode] = floor_quotient(rest, buffer.strides[mode]);
    rest -= coordinate[mode] * buffer.strides[mode];
  }
  const std::string place =
      rest != 0 ? fmt::format("offset {}", element)
                : fmt::format("element {}", modes.size() == 1 ? fmt::to_string(coordinate[0]) : tuple_text(coordinate));
  return fmt::format("{} of {}, which has the shape {}", place, buffer.name, tuple_text(buffer.shape));
}

std::optional<std::string> describe_global(std::span<const Buffer> buffers, std::uint64_t address) {
  for (const Buffer& buffer : buffers) {
    const std::uint64_t offset = address - buffer.address;
    if (offset < buffer.bytes) return describe_global(buffer, static_cast<std::int64_t>(offset));
  }
  return std::nullopt;
}

std::string describe_global(const Launch& launch, NodeId node, std::uint64_t address) {
  const std::uint32_t array = launch.kernel.sites[node].array;
  const std::span<const Buffer> candidates = launch.arrays[array].bytes == 0
                                                 ? launch.request.buffers
                                                 : std::span{&launch.buffer_of(*launch.kernel.arrays[array].origin), 1};
  return describe_global(candidates, address).value_or(fmt::format("address {:#x}", address));
}

}  // namespace cutejit::detail

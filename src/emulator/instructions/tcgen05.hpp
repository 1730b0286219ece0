// Blackwell's MMA and its commit, on the emulator.
#pragma once

#include "emulator/barriers.hpp"
#include "emulator/instructions/tensor_memory.hpp"
#include "emulator/tcgen05_product.hpp"

namespace cutejit::detail::emulated {

inline void emulate(Thread& thread, const inst::Tcgen05Mma& mma) {
  const std::span<Block> blocks = blocks_for_work(thread, mma.paired);
  const Tcgen05Product product{thread, mma, blocks};
  const Access started = start_in(thread, thread.tcgen05.get(), product);
  product.check(started);
  for (Block& block : blocks) {
    if (started.actor != 0) block.visitors[started.actor] = started;
  }
}

/// A commit lands once no thread can go on without it, and after the thread's earlier commits.
inline void emulate(Thread& thread, const inst::Tcgen05Commit& commit) {
  Cluster& cluster = *thread.block->cluster;
  AsyncQueue& queue = thread.tcgen05.get();
  const std::uint32_t receivers = commit.receivers ? thread.word(*commit.receivers) : 1U << thread.block->rank;
  if (receivers == 0 || receivers >> cluster.blocks.size() != 0)
    fault(thread, fmt::format("this commit is for the blocks {:#b}, and the cluster has {}.", receivers,
                              cluster.blocks.size()));

  // Whoever sees the arrival knows that the thread's MMAs and copies have ended, and what it did before.
  const auto known = std::make_shared<Clock>(thread.known.publishing(Knowledge::Ended, thread.past()));
  std::vector<EmulatedMbarrier*> barriers;
  for (std::uint32_t left = receivers; left != 0; left &= left - 1) {
    const std::uint32_t address = in_block(std::countr_zero(left), thread.word(commit.barrier));
    EmulatedMbarrier& barrier = *barriers.emplace_back(&mbarrier_at(thread, commit.barrier, address));
    const Access started = start_in(thread, queue, [&thread, node = thread.node, &barrier, address, known] {
      arrive_knowing(thread, *node, barrier, address, *known);
    });
    if (started.actor == 0) continue;
    known->edit(Knowledge::Ordered).raise(started.actor, started.time);
    Block& receiver = cluster.blocks[std::countr_zero(left)];
    if (&receiver != thread.block) receiver.visitors[started.actor] = started;
  }
  const std::uint32_t group = queue.open_group++;
  for (EmulatedMbarrier* barrier : barriers)
    cluster.transfers.push_back({barrier, [&queue, group] { drain(queue, queue.open_group - 1 - group, {}); }});
}

}  // namespace cutejit::detail::emulated

// Allocating tensor memory, and moving data to and from it, on the emulator.
#pragma once

#include "core/format.hpp"
#include "emulator/async.hpp"
#include "emulator/cluster.hpp"
#include "emulator/memory.hpp"
#include "emulator/report.hpp"
#include "emulator/tcgen05_operands.hpp"

namespace cutejit::detail::emulated {

/// The blocks whose memory an instruction of `thread` uses: its own, or both of its pair.
inline std::span<Block> blocks_for(const Thread& thread, bool paired) {
  std::vector<Block>& all = thread.block->cluster->blocks;
  if (!paired) return {thread.block, 1};
  if (all.size() % 2 != 0) fault(thread, "this is for a pair of blocks, so the cluster needs an even number of them.");
  const std::span<Block> pair = std::span{all}.subspan(thread.block->rank & ~1U, 2);
  for (const Block& block : pair) {
    if (block.live_warps == 0)
      fault(thread, fmt::format("this is for a pair of blocks, and {} has exited. End the kernel with cluster_sync.",
                                describe(block)));
  }
  return pair;
}

/// The operand that all threads of a warp must agree on.
inline std::uint32_t common_word(Group group, const Thread& any, Input operand) {
  for (const Thread* thread : group) {
    if (thread->word(operand) == any.word(operand)) continue;
    fault(*thread,
          fmt::format("all threads of a warp must give {} the same address, and this one's differs from that of {}.",
                      traits_of(*any.node).name, describe(any)));
  }
  return any.word(operand);
}

/// Stores `address` in the slot that `warp` has asked for it in, and lets the warp go on.
inline void answer_request(std::vector<Thread*>& warp, std::uint32_t address) {
  Thread& first = *warp.front();
  const Input slot = as<inst::TmemAllocate>(*first.node).slot;
  std::memcpy(access(first, slot, first.word(slot), sizeof address, Deed::Write), &address, sizeof address);
  Release stored;
  for (Thread* thread : warp) thread->release(stored);
  first.block->cluster->wake_all(warp, stored.clock);
}

/// Serves the requests of `blocks` in their order, for as long as each has one and there is room.
inline void serve_requests(std::span<Block> blocks) {
  const auto oldest = [](Block& block) -> Thread& { return *block.tensor_memory().requests.front().front(); };
  while (std::ranges::none_of(blocks, [](Block& block) { return block.tensor_memory().requests.empty(); })) {
    const Thread& first = oldest(blocks.front());
    const Thread& last = oldest(blocks.back());
    const auto request = as<inst::TmemAllocate>(*first.node);
    const auto other = as<inst::TmemAllocate>(*last.node);
    if (request.columns != other.columns || first.rank != last.rank ||
        in_block(0, first.word(request.slot)) != in_block(0, last.word(other.slot))) {
      fault(last,
            fmt::format("the blocks of a pair must allocate alike: the same columns, by the same warp, into the same "
                        "slot. This asks for {}, and {} for {} at {}.",
                        other.columns, describe(first), request.columns, file_and_line(first.node->where)));
    }
    for (Block& block : blocks) {
      EmulatedTensorMemory& memory = block.tensor_memory();
      const std::optional<std::uint32_t> address = memory.allocate(*oldest(block).node, request.columns);
      if (!address && &block == &blocks.front()) return;
      if (!address) fault(last, "the blocks of a pair must free alike, and only the other one has room for this.");
      answer_request(memory.requests.front(), *address);
      memory.requests.pop_front();
    }
  }
}

inline void emulate(Group group, Thread& any, const inst::TmemAllocate& allocation) {
  common_word(group, any, allocation.slot);
  EmulatedTensorMemory& memory = any.block->tensor_memory();
  memory.note_request(any, allocation.columns);
  for (Thread* thread : group) thread->status = Thread::Status::Waiting;
  memory.requests.emplace_back(group.begin(), group.end());
  serve_requests(blocks_for(any, allocation.paired));
}

inline void emulate(Group group, Thread& any, const inst::TmemFree& freeing) {
  EmulatedTensorMemory& memory = any.block->tensor_memory();
  memory.free(*group.front(), common_word(group, any, freeing.start), freeing.columns);
  if (!memory.requests.empty()) serve_requests(blocks_for(any, freeing.paired));
}

inline void emulate(Group /*group*/, Thread& any, const inst::TmemRelinquish& /*promise*/) {
  any.block->tensor_memory().relinquish(*any.node);
}

/// A warp's load or store.
class WarpCells {
 public:
  WarpCells(Group group, const Thread& any, const inst::TmemAccess& access)
      : access_(access), start_(common_word(group, any, access.start)), memory_(any.block->tensor_memory()) {
    const std::uint32_t own = any.rank % warpgroup_threads / warp_threads * warp_threads;
    if (start_.lane >= own && start_.lane + lanes() <= own + warp_threads) return;
    fault(any,
          fmt::format("this uses lanes {} to {} of tensor memory, and warp {} can reach only lanes {} to {}.",
                      start_.lane, start_.lane + lanes() - 1, any.rank / warp_threads, own, own + warp_threads - 1));
  }

  /// The cells that it uses. Only 16x32bx2 has two areas.
  [[nodiscard]] std::vector<TmemArea> areas() const {
    const std::uint32_t columns = access_.registers() * warp_threads / lanes() * (access_.halves ? 2 : 1);
    if (access_.shape != inst::TmemAccessShape::L16B32Twice) return {{start_.lane, lanes(), start_.column, columns}};
    return {{start_.lane, lanes(), start_.column, columns / 2},
            {start_.lane, lanes(), start_.column + access_.split, columns / 2}};
  }

  [[nodiscard]] std::uint32_t load(int thread, int number) const {
    const std::uint32_t* cell = &cell_of(thread, number);
    return access_.halves ? (cell[0] & half_mask) | cell[1] << half_bits : cell[0];
  }

  /// The upper halves of cells keep their bits.
  void store(int thread, int number, std::uint32_t value) const {
    std::uint32_t* cell = &cell_of(thread, number);
    if (!access_.halves) {
      cell[0] = value;
      return;
    }
    cell[0] = (cell[0] & ~half_mask) | (value & half_mask);
    cell[1] = (cell[1] & ~half_mask) | value >> half_bits;
  }

 private:
  static constexpr int half_bits = 16;
  static constexpr std::uint32_t half_mask = 0xffff;

  [[nodiscard]] std::uint32_t lanes() const { return access_.shape == inst::TmemAccessShape::L32B32 ? 32 : 16; }

  /// The cell of register `j` of thread `t`, or the first of its two.
  [[nodiscard]] std::uint32_t& cell_of(int t, int j) const {
    const auto at = [&](int lane, int column, int further = 0) -> std::uint32_t& {
      return memory_.cell(start_.lane + lane, start_.column + column * (access_.halves ? 2 : 1) + further);
    };
    switch (access_.shape) {
      case inst::TmemAccessShape::L32B32: return at(t, j);
      case inst::TmemAccessShape::L16B32Twice: return at(t % 16, j, t / 16 * access_.split);
      case inst::TmemAccessShape::L16B64: return at(t / 4 + t % 2 * 8, 2 * j + t / 2 % 2);
      case inst::TmemAccessShape::L16B128: return at(t / 4 + j % 2 * 8, j / 2 * 4 + t % 4);
      case inst::TmemAccessShape::L16B256: break;
    }
    return at(t / 4 + j / 2 % 2 * 8, j / 4 * 8 + t % 4 * 2 + j % 2);
  }

  inst::TmemAccess access_;
  TmemPlace start_;
  EmulatedTensorMemory& memory_;
};

/// Puts the thread's instruction into `queue`, and returns it as the checks know it.
inline Access start_in(Thread& thread, AsyncQueue& queue, std::function<void()> complete) {
  enqueue(thread, queue, std::move(complete));
  return thread.async_access_at(thread.block->cluster->id_of(*thread.node), queue.actor, queue.open_group);
}

// A warp's queues are those of its first thread. That thread stands for the whole warp in the checks, and for a load so
// does the last one.

inline void emulate(Group group, Thread& any, const inst::TmemLoad& load) {
  const WarpCells cells{group, any, load.access};
  const Access started = start_in(*group.front(), group.front()->tmem_loads.get(), [] {});
  for (const TmemArea& area : cells.areas()) {
    for (const Thread* thread : {group.front(), group.back()})
      any.block->tensor_memory().read(*thread, area, {started});
  }
  for (const Thread* thread : group) {
    for (int j = 0; j < load.access.registers(); ++j) thread->results[j] = cells.load(thread->lane(), j);
  }
}

inline void emulate(Group group, Thread& any, const inst::TmemStore& store) {
  const WarpCells cells{group, any, store.access};
  const int count = store.access.registers();
  std::vector<std::uint32_t> words;
  for (const Thread* thread : group) {
    for (int j = 0; j < count; ++j) words.push_back(thread->word(store.registers[j]));
  }
  const Access started =
      start_in(*group.front(), group.front()->tmem_stores.get(), [cells, count, words = std::move(words)] {
        for (int i = 0; i < std::ssize(words); ++i) cells.store(i / count, i % count, words[i]);
      });
  for (const TmemArea& area : cells.areas()) any.block->tensor_memory().write(*group.front(), area, {started});
}

inline void emulate(Group group, Thread& /*any*/, const inst::TmemWait& wait) {
  AsyncQueue& queue = (wait.for_stores ? group.front()->tmem_stores : group.front()->tmem_loads).get();
  ++queue.open_group;
  drain(queue, 0, group);
}

/// CUTLASS and Triton get by without these fences, so no check asks for one.
inline void emulate(Thread& /*thread*/, const inst::TmemFence& /*fence*/) {}

/// As `blocks_for`, for an MMA or a copy. Such work keeps its blocks' shared memory in use.
inline std::span<Block> blocks_for_work(const Thread& thread, bool paired) {
  if (paired && thread.block->rank % 2 != 0)
    fault(thread, "the MMAs and copies of a pair are started by its even block.");
  return blocks_for(thread, paired);
}

inline void emulate(Thread& thread, const inst::TmemCopy& copy) {
  using Shape = inst::TmemCopyShape;
  constexpr std::uint32_t quarter = inst::TensorMemory::lanes / 4;
  const std::uint32_t quarters = copy.shape == Shape::R32ToAll ? 1 : copy.shape <= Shape::R128B128 ? 4 : 2;
  const std::uint32_t columns = copy.shape == Shape::R128B256 ? 8 : 4;
  const TmemPlace to{thread.word(copy.destination)};
  for (Block& block : blocks_for_work(thread, copy.paired)) {
    const SharedTile tile{thread,    block, thread.operand(copy.descriptor), quarters * quarter, columns,
                          Type::U32, false};
    EmulatedTensorMemory& memory = block.tensor_memory();
    const Access started = start_in(thread, thread.tcgen05.get(), [=, &memory, shape = copy.shape] {
      tile.for_each_element([&](std::uint32_t row, std::uint32_t column, std::uint32_t word) {
        for (std::uint32_t receiver = 0; receiver < 4; ++receiver) {
          const std::uint32_t source = shape == Shape::R64ToNeighbours ? receiver / 2 : receiver % quarters;
          if (source == row / quarter) memory.cell(receiver * quarter + row % quarter, to.column + column) = word;
        }
      });
    });
    memory.write(thread, {to.lane, inst::TensorMemory::lanes, to.column, columns}, {started});
    tile.check(thread, started);
    if (started.actor != 0) block.visitors[started.actor] = started;
  }
}

}  // namespace cutejit::detail::emulated

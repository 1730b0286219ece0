// What each instruction does on the emulator.
#pragma once

#include "emulator/machine.hpp"

namespace cutejit::detail {

/// One of the two is set: `together` where the op table gives the instruction a party. A thread goes on after it,
/// unless it changes the thread's status.
struct Instruction {
  void (*alone)(Thread& thread) = nullptr;
  void (*together)(Group group, Thread& any) = nullptr;
};

const Instruction& instruction_for(Op op);

// warp.cpp
void sync_lanes(Group group, Thread& any);
void shuffle_lanes(Group group, Thread& any);
void elect_lane(Group group, Thread& any);
void vote_lanes(Group group, Thread& any);
void match_lanes(Group group, Thread& any);
void reduce_lanes(Group group, Thread& any);

// barriers.cpp
void block_barrier(Group group, Thread& any);
void grid_barrier(Group group, Thread& any);
void cluster_arrive(Thread& thread);
void cluster_wait(Thread& thread);
void mbarrier_init(Thread& thread);
void mbarrier_arrive(Thread& thread);
void mbarrier_wait(Thread& thread);
void mbarrier_expect(Thread& thread);
void mbarrier_test(Thread& thread);
/// The arrival that `node` of `thread` makes.
void arrive(Thread& thread, const Node& node, EmulatedMbarrier& barrier, std::uint32_t address);

/// Opens the barriers that waited only for this thread, which has exited.
void leave_barriers(Thread& thread);

/// The mbarrier that `operand` of the thread's instruction names, at `address`. Faults if there is none.
EmulatedMbarrier& mbarrier_at(Thread& thread, std::size_t operand, std::uint32_t address);
void complete_bytes(Cluster& cluster, EmulatedMbarrier& barrier, std::int64_t bytes);

// async.cpp
void enqueue(Thread& thread, AsyncQueue& queue, std::function<void()> complete);

/// Carries out all but the newest `pending` groups, and lets `waiters` know.
void drain(AsyncQueue& queue, std::int64_t pending, Group waiters);

/// Checks that nothing still needs the memory of a block whose last thread has exited.
void finish_block(Block& block);

// atomics.cpp
void atomic(Thread& thread);
void memory_fence(Thread& thread);
/// Atomically.
void reduce_into(std::byte* place, Reduction reduction, Type type, std::uint64_t value);
/// The thread's instruction has changed nothing, and has `seen` this. If it is going round a loop, it yields.
void poll(Thread& thread, std::uint64_t seen);

// copies.cpp
void async_copy(Thread& thread);
void async_commit(Thread& thread);
void async_wait(Thread& thread);
void async_arrive(Thread& thread);
void bulk_load(Thread& thread);
void bulk_store(Thread& thread);
void bulk_commit(Thread& thread);
void bulk_wait(Thread& thread);
/// Where a copy lands and where it counts its bytes, each with the operand that it was derived from.
struct BulkTarget {
  std::size_t operand;
  std::uint32_t address;
  std::uint32_t bytes;
  std::uint32_t alignment;
  std::size_t barrier_operand;
  std::uint32_t barrier;
};
/// Checks a copy into shared memory, or out of it at operand 1, and has `copy` run as late as it may.
void start_load(Thread& thread, const BulkTarget& target, std::function<void()> copy);
void start_store(Thread& thread, std::uint32_t bytes, std::uint32_t alignment, std::function<void()> copy);

// tma.cpp
void tma_load(Thread& thread);
void tma_store(Thread& thread);

// matrix.cpp
void load_matrix(Group group, Thread& any);
void store_matrix(Group group, Thread& any);
void mma(Group group, Thread& any);

// wgmma.cpp
void wgmma(Group group, Thread& any);
void wgmma_commit(Group group, Thread& any);
void wgmma_wait(Group group, Thread& any);
void touch_accumulator(Thread& thread);

}  // namespace cutejit::detail

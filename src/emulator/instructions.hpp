// What each instruction does on the emulator.
#pragma once

#include "emulator/machine.hpp"

namespace cutejit::detail {

/// Who must reach an instruction before it executes.
enum class Scope : std::uint8_t {
  Thread,
  Mask,  ///< The lanes that its first operand names.
  Warp,
  Warpgroup,
};

/// A thread goes on after its instruction, unless that sets its status to `Waiting`.
struct Instruction {
  Scope scope = Scope::Thread;
  bool needs_all = false;  ///< No thread of the scope may have exited.
  void (*alone)(Thread& thread) = nullptr;
  void (*together)(Group group, Thread& any) = nullptr;
};

const Instruction& instruction_for(Op op);

// warp.cpp
void sync_lanes(Group group, Thread& any);
void shuffle_lanes(Group group, Thread& any);
void elect_lane(Group group, Thread& any);

// barriers.cpp
void block_barrier(Group group, Thread& any);
void cluster_arrive(Thread& thread);
void cluster_wait(Thread& thread);
void mbarrier_init(Thread& thread);
void mbarrier_arrive(Thread& thread);
void mbarrier_wait(Thread& thread);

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

// tma.cpp
void tma_load(Thread& thread);
void tma_store(Thread& thread);
void bulk_commit(Thread& thread);
void bulk_wait(Thread& thread);

// matrix.cpp
void load_matrix(Group group, Thread& any);
void store_matrix(Group group, Thread& any);

// wgmma.cpp
void wgmma(Group group, Thread& any);
void wgmma_commit(Group group, Thread& any);
void wgmma_wait(Group group, Thread& any);
void touch_accumulator(Thread& thread);

}  // namespace cutejit::detail

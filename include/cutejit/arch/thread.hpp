// Where a thread is in its launch, and how many SMs there are.
#pragma once

#include <cutejit/lang/launch.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// The thread's place in its block.
Dim3 thread_idx(const Where& where = Where::current());
/// The block's place in the grid.
Dim3 block_idx(const Where& where = Where::current());
/// The block's size in threads.
Dim3 block_dim(const Where& where = Where::current());
/// The grid's size in blocks.
Dim3 grid_dim(const Where& where = Where::current());

/// The cluster's place in the grid.
Dim3 cluster_idx(const Where& where = Where::current());
/// The grid's size in clusters.
Dim3 cluster_dim(const Where& where = Where::current());

/// The block's place in its cluster.
Dim3 block_in_cluster_idx(const Where& where = Where::current());
/// The cluster's size in blocks.
Dim3 block_in_cluster_dim(const Where& where = Where::current());
/// The block's number in its cluster, x fastest.
Index block_rank_in_cluster(const Where& where = Where::current());

/// The thread's number in its block, x fastest.
Index thread_rank(const Where& where = Where::current());
/// The thread's number in its warp.
Index lane_idx(const Where& where = Where::current());

/// The warp's number in its block. Unlike `thread_rank() / 32`, it tells the assembler that the branches and addresses
/// made from it are the same in a whole warp.
Index warp_idx(const Where& where = Where::current());
/// The number of the warp's group of four. Like `warp_idx`, it is known to be the same in a whole warp.
Index warpgroup_idx(const Where& where = Where::current());

/// The mask of this lane alone.
UInt32 lanemask_eq(const Where& where = Where::current());
/// The mask of the lanes below this one.
UInt32 lanemask_lt(const Where& where = Where::current());
/// The mask of this lane and those below it.
UInt32 lanemask_le(const Where& where = Where::current());
/// The mask of the lanes above this one.
UInt32 lanemask_gt(const Where& where = Where::current());
/// The mask of this lane and those above it.
UInt32 lanemask_ge(const Where& where = Where::current());

/// The SM that the thread is on just now. It may change while the thread runs.
UInt32 sm_idx(const Where& where = Where::current());
/// The warp's slot on its SM. It may change while the thread runs.
UInt32 physical_warp_idx(const Where& where = Where::current());

/// The bytes of shared memory that the launch reserved.
UInt32 dynamic_smem_size(const Where& where = Where::current());

/// The SM's counter of cycles. On the emulator it counts the host's nanoseconds.
UInt64 clock64(const Where& where = Where::current());
/// The device's clock, in nanoseconds.
UInt64 global_timer(const Where& where = Where::current());

/// Suspends this thread for up to twice `nanoseconds`, so that other threads can run.
void nanosleep(const UInt32& nanoseconds, const Where& where = Where::current());

/// The compute capability that the running trace compiles for, such as 90.
int target_sm();

/// The number of SMs of the device that the function runs on.
Index sm_count(const Where& where = Where::current());

/// Gives registers back to the block's pool, until each thread has `count`: a multiple of 8 from 24 to 256. A whole
/// warpgroup must call it, and the launch must set `min_blocks`.
void release_registers(int count, const Where& where = Where::current());
/// Takes registers from the block's pool until each thread has `count`, and waits until they are free. `count` is a
/// multiple of 8 from 24 to 256. A whole warpgroup must call it, and the launch must set `min_blocks`.
void acquire_registers(int count, const Where& where = Where::current());

}  // namespace cutejit
#pragma GCC visibility pop

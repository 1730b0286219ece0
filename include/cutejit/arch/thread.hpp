// Where a thread is in its launch, and how many SMs there are.
#pragma once

#include <cutejit/lang/launch.hpp>

namespace cutejit {

Dim3 thread_idx(const Where& where = Where::current());
Dim3 block_idx(const Where& where = Where::current());
Dim3 block_dim(const Where& where = Where::current());
Dim3 grid_dim(const Where& where = Where::current());

/// The cluster's place in the grid, and the grid's size in clusters.
Dim3 cluster_idx(const Where& where = Where::current());
Dim3 cluster_dim(const Where& where = Where::current());

/// The block's place in its cluster, and the cluster's size in blocks.
Dim3 block_in_cluster_idx(const Where& where = Where::current());
Dim3 block_in_cluster_dim(const Where& where = Where::current());
Index block_rank_in_cluster(const Where& where = Where::current());

/// The thread's number in its block, x fastest.
Index thread_rank(const Where& where = Where::current());
Index lane_idx(const Where& where = Where::current());

/// The warp's number in its block, and that of its group of four warps. The whole warp must call them: they are
/// broadcast, which tells the assembler that branches and addresses made from them are uniform.
Index warp_idx(const Where& where = Where::current());
Index warpgroup_idx(const Where& where = Where::current());

/// The masks of the lanes whose number is equal to this one's, less than it, and so on.
UInt32 lanemask_eq(const Where& where = Where::current());
UInt32 lanemask_lt(const Where& where = Where::current());
UInt32 lanemask_le(const Where& where = Where::current());
UInt32 lanemask_gt(const Where& where = Where::current());
UInt32 lanemask_ge(const Where& where = Where::current());

/// The SM that the thread is on just now, and its warp's slot there. Both may change while it runs.
UInt32 sm_idx(const Where& where = Where::current());
UInt32 physical_warp_idx(const Where& where = Where::current());

/// The bytes of shared memory that the launch reserved.
UInt32 dynamic_smem_size(const Where& where = Where::current());

/// The SM's cycles, and the device's nanoseconds. On the emulator both are the host's nanoseconds.
UInt64 clock64(const Where& where = Where::current());
UInt64 global_timer(const Where& where = Where::current());

/// Lets other threads run, for up to twice this long.
void nanosleep(const UInt32& nanoseconds, const Where& where = Where::current());

/// The compute capability that the running trace compiles for, such as 90.
int target_sm();

/// The number of SMs of the device that the function runs on.
Index sm_count(const Where& where = Where::current());

/// Gives registers back to the block's pool, or waits to take more, until each thread has `count`: a multiple of 8 from
/// 24 to 256. A whole warpgroup must call it, and the launch must set `min_blocks`.
void release_registers(int count, const Where& where = Where::current());
void acquire_registers(int count, const Where& where = Where::current());

}  // namespace cutejit

// The constants of the model of a GEMM's time on an H100. `cutejit-gemm-model fit` rewrites their values from timings;
// see docs/performance.md. Times are in cycles of an SM. They are a fit, so a rate need not be the hardware's own.
#pragma once

namespace cutejit::detail::ready {

// NOLINTBEGIN(modernize-use-std-numbers): a fit may land near one by chance.

/// Every member is a positive double, and stands on a line of its own. The fitting tool relies on both.
struct GemmConstants {
  // What all kernels share.
  double dram_bytes_per_cycle = 2203;      ///< For the whole GPU.
  double sm_bytes_per_cycle = 258.8;       ///< What one SM can draw from DRAM.
  double written_byte_weight = 1.18;       ///< A byte that is written, beside one that is read.
  double straddling_read_weight = 0.9787;  ///< A byte that is read from a row that starts inside a cache line.
  double unhidden_share = 0.4337;          ///< Of the shorter of arithmetic and memory, what the longer does not hide.

  // The Hopper kernel's start, and each step of its main loop.
  double hopper_start = 1869;             ///< Until its first loads have landed, and after its last store.
  double first_step_weight = 1.116;       ///< More, in steps.
  double consumer_start = 311.5;          ///< More, for each consumer.
  double cluster_start = 621.7;           ///< More, if it has clusters.
  double l2_bytes_per_cycle = 13784.1;    ///< For the whole GPU.
  double straddling_factor = 2.689;       ///< On the traffic in L2, if rows start inside cache lines.
  double l2_share_in_memory = 0.05964;    ///< Of that traffic's time, what adds to the time of DRAM.
  double l2_share_in_step = 0.02423;      ///< Of that traffic's time, what adds to each step.
  double consumer_issue = 0.09047;        ///< One consumer's time for each column of a wgmma.
  double consumer_step = 397;             ///< Its time for each step, beside that.
  double adding_column = 0.7572;          ///< Its time to add each column of a step's sums, for 8-bit floats.
  double adding_start = 54.99;            ///< Its wait before it can add them.
  double shared_weight = 0.5861;          ///< On the time that shared memory needs at its peak rate.
  double shared_share_in_step = 0.00674;  ///< Of that time, what adds to each step.
  double tma_bytes_per_cycle = 65.66;     ///< Of one SM.
  double straddling_tma_weight = 1.13;    ///< On a row that starts inside a cache line.
  double zero_row_weight = 1.048;         ///< What filling a row with zeros adds, in rows.
  double load_latency = 1634;             ///< From asking for a stage until it can be used.
  double idle_bonus = 0.09266;            ///< How much of an idle SM's time the others gain, through its power.
  double l2_throttle = 0.0823;            ///< How much a long kernel slows through the power that L2 draws.

  // The end of each of its tiles.
  double store_start = 584.2;           ///< For each tile.
  double store_element = 0.06062;       ///< For each element.
  double store_by_columns = 0.06669;    ///< More for each, if C is contiguous along the kernel's rows.
  double store_odd_width = 0.02576;     ///< More for each, if the tile's width is no multiple of 16.
  double store_by_threads = 0.04886;    ///< More for each, if TMA cannot store C.
  double threads_by_columns = 0.09666;  ///< More again, if that C is contiguous along the kernel's rows.
  double fused_element = 0.07821;       ///< More for each, for the user's lambda.
  double exposed_share = 1.262;         ///< Of the time of storing, what the next tile has to wait for.
  double queued_piece = 129.2;          ///< For each piece that finds no free buffer.
  double turn_weight = 2.599;           ///< On the end of a tile, while the other consumer takes its turn.
  double cluster_sum_start = 136.2;     ///< For adding the sums of a cluster's blocks.
  double cluster_sum_element = 0.1249;  ///< For each of those sums.

  // Tiles that are cut into parts.
  double part_element = 0.2814;          ///< For storing each sum of a part.
  double adding_kernel_start = 3817;     ///< For the kernel that adds the parts.
  double adding_round = 1201;            ///< For each round of its loads.
  double adding_bytes_per_cycle = 2731;  ///< For the whole GPU.

  // Padded copies.
  double copy_start = 1749;                 ///< For each.
  double copy_bytes_per_cycle = 1794;       ///< Read and written together.
  double transpose_bytes_per_cycle = 1100;  ///< The same, if the copy changes the contiguous mode.

  // The portable kernel.
  double portable_start = 2085;         ///< For the launch.
  double portable_latency = 617.9;      ///< From asking for a stage until it can be used.
  double portable_step = 13.29;         ///< An SM's time for each step of a block, beside what follows.
  double vector_byte = 0.03359;         ///< For each byte of a stage that comes by cp.async.
  double single_element = 0.266;        ///< For each element of a stage that is loaded by itself.
  double fragment_byte = 0.002664;      ///< For each byte that its warps read from a stage.
  double mma_sync_per_cycle = 4891;     ///< Multiply-adds of 16 bits, by one SM.
  double portable_store = 0.4362;       ///< An SM's time for each element of a tile that lies inside C.
  double portable_tile = 0.1851;        ///< Its time for each element of a tile, inside C or not.
  double portable_dram_weight = 1.432;  ///< On the time of DRAM.
  double portable_l2_per_cycle = 4404;  ///< Bytes, for the whole GPU.

  // The direct kernel.
  double direct_start = 1900;       ///< For the launch.
  double direct_latency = 900;      ///< From asking for a step's elements until they are there.
  double direct_line = 8;           ///< An SM's time for each cache line that one load of each warp touches.
  double direct_load = 8;           ///< Its time for one load of each warp, beside that.
  double direct_product = 2.2;      ///< Its time for one multiply-add of each thread.
  double direct_tile = 150;         ///< Its time for each tile.
  double direct_row = 50;           ///< More, for each row of the tile.
  double direct_store = 0.2;        ///< More, for each element that lies inside C.
  double direct_sharer = 6;         ///< A block's wait for each share of a sum that it adds.
  double direct_dram_weight = 1.2;  ///< On the time of DRAM.
};

// NOLINTEND(modernize-use-std-numbers)

}  // namespace cutejit::detail::ready

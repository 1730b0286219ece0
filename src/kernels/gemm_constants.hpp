// The constants of the model of a GEMM's time on an H100. `cutejit-gemm-model fit` rewrites their values from timings;
// see docs/contributing.md. Times are in cycles of an SM. They are a fit, so a rate need not be the hardware's own.
#pragma once

namespace cutejit::detail::ready {

// NOLINTBEGIN(modernize-use-std-numbers): a fit may land near one by chance.

/// Every member is a positive double, and stands on a line of its own. The fitting tool relies on both.
struct GemmConstants {
  // What all kernels share.
  double dram_bytes_per_cycle = 2017;     ///< For the whole GPU.
  double sm_bytes_per_cycle = 265.9;      ///< What one SM can draw from DRAM.
  double written_byte_weight = 0.9923;    ///< A byte that is written, beside one that is read.
  double straddling_read_weight = 1.104;  ///< A byte that is read from a row that starts inside a cache line.
  double splitting_read_weight = 0.9502;  ///< One from a row that starts inside a sector.
  double unhidden_share = 0.2054;         ///< Of the shorter of arithmetic and memory, what the longer does not hide.

  // The Hopper kernel's start, and each step of its main loop.
  double hopper_start = 1853;             ///< Until its first loads have landed, and after its last store.
  double first_step_weight = 1.846;       ///< More, in steps.
  double consumer_start = 182.6;          ///< More, for each consumer.
  double cluster_start = 1017;            ///< More, if it has clusters.
  double sharer_start = 41.1;             ///< More, for each other block that a block shares its loads with.
  double l2_bytes_per_cycle = 8694;       ///< For the whole GPU.
  double straddling_factor = 0.8662;      ///< On the traffic in L2, if rows start inside cache lines.
  double splitting_factor = 2.504;        ///< On that traffic, if rows start inside sectors.
  double l2_share_in_memory = 0.2856;     ///< Of that traffic's time, what adds to the time of DRAM.
  double l2_share_in_step = 0.009954;     ///< Of that traffic's time, what adds to each step.
  double consumer_issue = 0.7467;         ///< One consumer's time for each column of a wgmma.
  double consumer_step = 213.3;           ///< Its time for each step, beside that.
  double adding_column = 1.338;           ///< Its time to add each column of a step's sums, for 8-bit floats.
  double adding_start = 47.5;             ///< Its wait before it can add them.
  double shared_weight = 0.7463;          ///< On the time that shared memory needs at its peak rate.
  double shared_share_in_step = 0.0028;   ///< Of that time, what adds to each step.
  double tma_bytes_per_cycle = 68.02;     ///< Of one SM.
  double straddling_tma_weight = 0.4862;  ///< On a row that starts inside a cache line.
  double splitting_tma_weight = 1.231;    ///< On a row that starts inside a sector.
  double received_row_weight = 1.076;     ///< On a row that another block of the cluster has asked for.
  double zero_row_weight = 1.471;         ///< What filling a row with zeros adds, in rows.
  double load_latency = 1599;             ///< From asking for a stage until it can be used.
  double sharer_latency = 59.28;          ///< More, for each other block that shares the stage.
  double idle_bonus = 0.4202;             ///< How much of an idle SM's time the others gain, through its power.
  double l2_throttle = 0.07221;           ///< How much a long kernel slows through the power that L2 draws.

  // The end of each of its tiles.
  double store_start = 1016;            ///< For each tile.
  double store_element = 0.05745;       ///< For each element.
  double store_by_columns = 0.0862;     ///< More for each, if C is contiguous along the kernel's rows.
  double store_odd_width = 0.02319;     ///< More for each, if the tile's width is no multiple of 16.
  double store_by_threads = 0.08982;    ///< More for each, if TMA cannot store C.
  double threads_by_columns = 0.07009;  ///< More again, if that C is contiguous along the kernel's rows.
  double fused_element = 0.04115;       ///< More for each, for the user's lambda.
  double exposed_share = 0.8959;        ///< Of the time of storing, what the next tile has to wait for.
  double queued_piece = 74.24;          ///< For each piece that finds no free buffer.
  double turn_weight = 2.191;           ///< On the end of a tile, while the other consumer takes its turn.
  double cluster_sum_start = 47.9;      ///< For adding the sums of a cluster's blocks.
  double cluster_sum_element = 0.1973;  ///< For each of those sums.

  // Tiles that are cut into parts.
  double part_element = 0.2763;          ///< For storing each sum of a part.
  double adding_kernel_start = 3960;     ///< For the kernel that adds the parts.
  double adding_round = 1590;            ///< For each round of its loads.
  double adding_bytes_per_cycle = 2930;  ///< For the whole GPU.

  // Padded copies.
  double copy_start = 2839;                 ///< For each.
  double copy_bytes_per_cycle = 1629;       ///< Read and written together.
  double transpose_bytes_per_cycle = 1100;  ///< The same, if the copy changes the contiguous mode.

  // The portable kernel.
  double portable_start = 2300;         ///< For the launch.
  double portable_latency = 372.9;      ///< From asking for a stage until it can be used.
  double portable_step = 13.97;         ///< An SM's time for each step of a block, beside what follows.
  double vector_byte = 0.03865;         ///< For each byte of a stage that comes by cp.async.
  double single_element = 0.3094;       ///< For each element of a stage that is loaded by itself.
  double fragment_byte = 0.00141;       ///< For each byte that its warps read from a stage.
  double mma_sync_per_cycle = 7691;     ///< Multiply-adds of 16 bits, by one SM.
  double portable_store = 0.3638;       ///< An SM's time for each element of a tile that lies inside C.
  double portable_tile = 0.3756;        ///< Its time for each element of a tile, inside C or not.
  double portable_dram_weight = 1.756;  ///< On the time of DRAM.
  double portable_l2_per_cycle = 4643;  ///< Bytes, for the whole GPU.

  // The direct kernel.
  double direct_start = 1921;         ///< For the launch.
  double direct_latency = 210.3;      ///< From asking for a step's elements until they are there.
  double direct_line = 3.76;          ///< An SM's time for each cache line that one load of each warp touches.
  double direct_load = 15.74;         ///< Its time for one load of each warp, beside that.
  double direct_product = 1.055;      ///< Its time for one multiply-add of each thread.
  double direct_tile = 350.2;         ///< Its time for each tile.
  double direct_row = 116.4;          ///< More, for each row of the tile.
  double direct_store = 0.1643;       ///< More, for each element that lies inside C.
  double direct_sharer = 8.85;        ///< A block's wait for each share of a sum that it adds.
  double direct_dram_weight = 1.601;  ///< On the time of DRAM.
};

// NOLINTEND(modernize-use-std-numbers)

}  // namespace cutejit::detail::ready

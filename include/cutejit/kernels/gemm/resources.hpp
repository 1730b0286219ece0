// How a config shares out shared memory and registers. The kernels and the model of their time both go by this.
#pragma once

#include <cutejit/blocks/accumulator_store.hpp>
#include <cutejit/kernels/gemm.hpp>

namespace cutejit::kernels {

/// The bytes of a cache line. A stage on Hopper holds a whole number of lines along K.
inline constexpr int line_bytes = 128;

/// The rows of each consumer on Hopper.
inline int consumer_rows(const GemmConfig& config) {
  return config.pingpong ? config.tile_m : config.tile_m / config.consumers;
}

/// What a main loop on Hopper needs.
struct MainLoopNeeds {
  int stage_bytes = 0;  ///< The shared memory of each stage.
  int registers = 0;    ///< The registers of each consumer thread, beside its sums.
};

/// The needs of a loop that multiplies straight from shared memory. If it sums `in_steps`, it keeps the sums of one
/// wgmma apart.
inline MainLoopNeeds wgmma_loop_needs(const GemmConfig& config, bool in_steps) {
  return {(config.tile_m + config.tile_n) * config.tile_k_bytes,
          in_steps ? wgmma_rows * config.tile_n / warpgroup_size : 0};
}

/// The needs of a loop of tcgen05, whose stages may have `scale_bytes` too. Its epilogue runs beside the next tile, so
/// it gains nothing by holding pieces of C, and gets no registers for that.
inline MainLoopNeeds tcgen05_loop_needs(const GemmConfig& config, int scale_bytes = 0) {
  constexpr int all_registers = 256;
  return {(config.tile_m + config.tile_n / config.cluster_m) * config.tile_k_bytes + scale_bytes, all_registers};
}

/// The needs of the plainest loop that a config with `tma` can have.
inline MainLoopNeeds plain_loop_needs(const GemmConfig& config) {
  return config.tcgen05 ? tcgen05_loop_needs(config) : wgmma_loop_needs(config, false);
}

/// What is left for the stages and for the epilogue of the kernels with `tma`.
class HopperBudget {
 public:
  /// A tile at the lower edge moves back by multiples of this many rows, which are those of a warp.
  static constexpr int row_unit = rows_per_warp;
  /// A tile at the right edge moves back by multiples of this many columns, those of a store's widest piece.
  static constexpr int column_unit = 64;

  /// Divides what a block has. It does not refuse a config, so check `stages` and `spare_registers`.
  HopperBudget(const GemmConfig& config, const MainLoopNeeds& needs) : config_(config) {
    constexpr int sum_bytes = 4;
    const int room = hopper_tile_bytes - (config.split_k > 1 ? config.tile_m * config.tile_n * sum_bytes : 0);
    const int all_buffers = warps_per_warpgroup * config.consumers * StorePieces::buffer_bytes;
    const int buffer = config.aligned || room - all_buffers >= 2 * needs.stage_bytes ? all_buffers : 0;
    const auto stages_beside = [&](int buffers) { return (room - buffers * buffer) / needs.stage_bytes; };
    // A second buffer is worth more than any stage beyond the first few. What is left over goes to buffers too.
    stages = std::min(std::max(stages_beside(2), std::min(stages_beside(1), stages_before_second_buffer)), most_stages);
    store_buffers = buffer > 0 ? std::min((room - stages * needs.stage_bytes) / buffer, most_buffers) : 0;
    spare_registers = (config.consumers == 3 ? usable_registers_of_three : usable_registers) - needs.registers -
                      (config.split_waves > 0 ? registers_for_parts : 0) -
                      consumer_rows(config) * config.tile_n / warpgroup_size;
  }

  /// The registers that the producer keeps. A schedule of parts, of groups or of large clusters takes more arithmetic
  /// than the fewest allow.
  static int producer_registers(const GemmConfig& config, bool has_groups) {
    constexpr int roomy = 40;
    const bool is_busy = config.split_waves > 0 || has_groups || config.cluster_m * config.cluster_n > 2;
    return config.consumers == 2 && is_busy ? roomy : WarpRoles::fewest_registers;
  }

  /// How many of a warp's pieces of C leave as their tile ends. The rest wait in spare registers: see TileWriter. With
  /// turns or with K split in a cluster, the tensor cores never wait for stores.
  [[nodiscard]] int pieces_sent_at_once(const StorePieces& pieces) const {
    const int per_strip = pieces.count();
    int count = consumer_rows(config_) / wgmma_rows * per_strip;
    if (!config_.aligned || config_.pingpong || config_.split_k > 1) return count;
    for (int spare = spare_registers; count > store_buffers; --count) {
      spare -= pieces.registers((count - 1) % per_strip);
      if (spare < 0) break;
    }
    return count;
  }

  int stages;         ///< The stages of the ring of operands.
  int store_buffers;  ///< The store buffers of each consumer warp. With 0, threads store straight from their registers.
  /// The registers that each consumer thread has left. It is negative if the main loop does not fit.
  int spare_registers;

 private:
  static constexpr int stages_before_second_buffer = 5;
  static constexpr int most_stages = 16;
  static constexpr int most_buffers = 8;
  // What a consumer thread has, less 32 for addresses and counters.
  static constexpr int usable_registers = 208;
  static constexpr int usable_registers_of_three = 128;
  static constexpr int registers_for_parts = 24;  ///< For the place of a part, and for what the producer keeps.

  GemmConfig config_;
};

/// The tile that the portable kernel takes for a config.
struct PortableTile {
  /// The shortest side.
  static constexpr int least_side = 16;
  /// The longest side.
  static constexpr int most_side = 128;

  /// Rounds the config's tile to one that the kernel has. `products` is 2 for a gated GEMM, and else 1.
  PortableTile(const GemmConfig& config, int element_bytes, int products)
      : rows(side(config.tile_m, least_side)),
        columns(side(config.tile_n, std::max(least_side * products, least_area / rows))) {
    // With wide elements the arithmetic is the limit. So few warps each take a large part, which saves loads from
    // shared memory, and two blocks share an SM, so that one computes while the other is at its barrier.
    const bool is_wide = config.aligned && element_bytes > 2;
    if (element_bytes == sizeof(double) && rows == most_side) columns = std::min(columns, most_side / 2);
    const int warps = is_wide ? most_warps / 2 : most_warps;
    warps_n = std::min(columns / products / least_side, warps / 2);
    warps_m = std::min(rows / least_side, warps / warps_n);
    warps_n = std::min(columns / products / least_side, warps / warps_m);

    const bool is_large = rows + columns > most_side + most_side / 4;
    depth = (is_large && element_bytes <= 2 ? line_bytes / 2 : line_bytes) / element_bytes;
    const auto is_too_deep = [&] {
      return depth * element_bytes > config.tile_k_bytes ||
             (!config.aligned && (rows + columns) * depth > most_held * threads());
    };
    while (depth > least_depth(element_bytes) && is_too_deep()) depth /= 2;
    stages = !config.aligned ? 2 : is_large && element_bytes > 2 ? 3 : 4;
    if (config.aligned) {
      blocks_per_sm = is_large ? 2 : 3;
    } else {
      blocks_per_sm = is_large ? 1 : 2 * most_warps / (warps_m * warps_n);
    }
  }

  /// The threads of the block.
  [[nodiscard]] int threads() const { return warps_m * warps_n * warp_size; }

  int rows;           ///< The rows of a tile of C.
  int columns;        ///< The columns of a tile's sums.
  int warps_m;        ///< Warps along the rows.
  int warps_n;        ///< Warps along the columns.
  int depth;          ///< The elements of K in each step.
  int stages;         ///< The stages of the ring of operands.
  int blocks_per_sm;  ///< About how many blocks fit on an SM.

 private:
  static constexpr int most_warps = 8;
  static constexpr int least_area = 1024;
  static constexpr int most_held = 40;  ///< Single elements of a thread, each of which waits in a register.

  /// The K of one instruction, or for `double` the K that StageProduct reorders at a time.
  static int least_depth(int element_bytes) { return element_bytes == 1 ? 32 : 16; }

  static int side(int most, int least) {
    return static_cast<int>(std::bit_floor<unsigned>(std::clamp(most, least, most_side)));
  }
};

/// The tile that the direct kernel takes for a config. The narrower it is, the more threads share each column's K.
struct DirectTile {
  /// The threads of the block.
  static constexpr int threads = 256;
  /// The columns of each thread. They share its loads of A.
  static constexpr int own_columns = 4;
  /// The rows of the tallest tile.
  static constexpr int most_rows = 8;
  /// The columns of the widest tile.
  static constexpr int most_columns = threads * own_columns;

  /// Rounds the config's sides down to powers of two.
  explicit DirectTile(const GemmConfig& config)
      : rows(static_cast<int>(std::bit_floor<unsigned>(std::clamp(config.tile_m, 1, most_rows)))),
        columns(static_cast<int>(std::bit_floor<unsigned>(std::clamp(config.tile_n, own_columns, most_columns)))),
        column_threads(columns / own_columns),
        depth_threads(threads / column_threads),
        own_depth(rows > 2 ? 4 : 8),
        depth(own_depth * depth_threads),
        blocks_per_sm(rows > 2 ? 2 : 3) {}

  int rows;            ///< The rows of a tile of C. Every thread has them all.
  int columns;         ///< The columns of a tile of C.
  int column_threads;  ///< Threads along the columns.
  int depth_threads;   ///< Threads along K.
  int own_depth;       ///< The elements of K that a thread loads at once, each into a register of its own.
  int depth;           ///< The elements of K in each step.
  int blocks_per_sm;   ///< About how many blocks fit on an SM.
};

}  // namespace cutejit::kernels

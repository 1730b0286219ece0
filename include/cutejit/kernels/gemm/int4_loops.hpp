// The main loops for 4-bit weights. The weights are the A operand, which the tensor cores take from registers, so they
// are expanded there and never stored. The activations are B, whose rows may be as few as 8.
#pragma once

#include <cutejit/blocks/tile_loader.hpp>
#include <cutejit/kernels/gemm/hopper_main_loop.hpp>
#include <cutejit/kernels/gemm/int4_format.hpp>
#include <cutejit/kernels/gemm/portable.hpp>

namespace cutejit::kernels {

/// What the main loops for 4-bit weights multiply.
template <Int4Activation T>
struct Int4Inputs {
  Tensor<std::uint32_t> packed;  ///< The weights, as (words, lines, blocks of K, blocks of rows).
  Int4Block block;               ///< How the weights lie in each block.
  Tensor<T> activations;         ///< The activations, as (tokens, K, 1).
};

/// A HopperMainLoop that expands one block of weights while the tensor cores multiply the one before.
template <Int4Activation T>
class Int4WgmmaLoop {
 public:
  /// The type of the accumulators.
  using Sum = float;
  /// The ring in shared memory.
  using Stages = OperandStages<std::uint32_t, T>;

  /// Makes the tensor maps, in the host part. `config.tile_k_bytes` counts the activations, and is a whole number of
  /// blocks.
  Int4WgmmaLoop(const Int4Inputs<T>& inputs, const GemmConfig& config)
      : block_(inputs.block),
        config_(config),
        budget_(config, needs(config, block_)),
        tile_{Int4Block::line_words, block_.lines(), blocks_of_k(config), config.tile_m / Int4Block::rows},
        weights_(make_tma_copy(inputs.packed, make_layout(tile_), Multicast{config.cluster_n, 1})),
        activations_(inputs.activations, config.tile_n, depth(config), Multicast{config.cluster_m, 0}) {}

  /// The elements of K in each step.
  static int depth(const GemmConfig& config) { return config.tile_k_bytes / static_cast<int>(sizeof(T)); }

  /// The shared memory and registers that this loop needs under `config`.
  static MainLoopNeeds needs(const GemmConfig& config, const Int4Block& block) {
    constexpr int registers_for_two_blocks = 80;
    const int block_bytes = block.lines() * Int4Block::line_words * static_cast<int>(sizeof(std::uint32_t));
    return {blocks_of_k(config) * config.tile_m / Int4Block::rows * block_bytes + config.tile_n * config.tile_k_bytes,
            registers_for_two_blocks};
  }

  /// How shared memory and registers are divided between this loop and the epilogue.
  [[nodiscard]] const HopperBudget& budget() const { return budget_; }
  /// The instruction of one consumer.
  [[nodiscard]] TiledMma mma() const {
    return make_tiled_mma(make_wgmma_atom<T>(config_.tile_n, OperandSource::Registers));
  }

  /// Fetches the tensor maps ahead of their first use. One thread calls it.
  void prefetch_descriptors() const {
    weights_.prefetch_descriptor();
    activations_.tma().prefetch_descriptor();
  }

  /// Allocates the ring in shared memory, and sets up its barriers. Every thread calls it.
  [[nodiscard]] Stages make_stages() const {
    return {make_layout(append(tile_, budget_.stages)), activations_.stages_layout(budget_.stages), config_};
  }

  /// Loads all steps of `work`.
  void load(Stages& stages, const GemmWork& work) const {
    for (auto k : range(work.first_step, work.first_step + work.steps).unroll(1)) {
      const auto [stage, barrier] = stages.pipeline.producer_acquire();
      copy(weights_.with(barrier),
           local_tile(weights_.coordinates(), tile_, {0, 0, k, work.rows.start / config_.tile_m}),
           stages.a(_, _, _, _, stage));
      TmaOperand<T>::load(activations_.tma(), work.columns.start, k, 0, barrier, stages.b(_, _, stage));
    }
  }

  /// Sums all steps of `work`.
  void multiply(Stages& stages, const GemmWork& work, const ConsumerPart& part, const Tensor<float>& sums) const {
    const int strips = consumer_rows(config_) / wgmma_rows;
    const int blocks = strips * blocks_of_k(config_);
    // Blocks take turns at two sets of registers, which works round the loop only if a step has an even number.
    const int in_flight = blocks % 2 == 0 ? 1 : 0;
    clear(sums);
    for (auto step : range(work.steps).unroll(1)) {
      const Index stage = stages.pipeline.consumer_wait();
      std::vector<Int4Block::Share> shares;
      for (int i = 0; i < blocks; ++i) {
        const auto block = stages.a(_, _, i / strips, part.share * strips + i % strips, stage);
        block_.load(block.data(), part.thread, shares.emplace_back(block_.make_share()));
      }
      for (int i = 0; i < blocks; ++i) {
        const auto tokens = local_tile(stages.b(_, _, stage), {config_.tile_n, Int4Block::depth}, {0, i / strips});
        gemm(mma(), local_tile(sums, {_, 1, _}, {0, i % strips, 0}), block_.template expand<T>(shares[i]),
             mma().get_slice(part.thread).partition_B(tokens));
        wgmma_commit();
        wgmma_wait(in_flight);
        if (i == 0) if_(step > 0, [&] { stages.pipeline.consumer_release(); });
      }
      part.during_step(step, work.steps);
    }
    part.all_started();
    wgmma_wait(0);
    stages.pipeline.consumer_release();
  }

 private:
  static int blocks_of_k(const GemmConfig& config) { return depth(config) / Int4Block::depth; }

  Int4Block block_;
  GemmConfig config_;
  HopperBudget budget_;
  Shape tile_;  ///< The shape of the packed weights in one stage.
  TmaCopy<std::uint32_t> weights_;
  TmaOperand<T> activations_;
};

/// A PortableMainLoop whose threads load their weights straight from global memory, a step ahead.
template <Int4Activation T>
class Int4PortableLoop {
 public:
  /// The rows of weights in a tile.
  static constexpr int rows = 2 * Int4Block::rows;

  /// Prepares the loop, in the host part.
  Int4PortableLoop(const Int4Inputs<T>& inputs, const GemmConfig& config)
      : inputs_(inputs), tokens_(tokens(config)), vectors_(config.aligned) {}

  /// The rows of activations in a tile.
  static int tokens(const GemmConfig& config) {
    return static_cast<int>(std::bit_floor<unsigned>(std::clamp(config.tile_n, PortableTile::least_side, 64)));
  }

  /// How the threads share a tile: each warp has 16 rows of weights.
  [[nodiscard]] static TiledMma mma() {
    return make_tiled_mma(make_mma_atom<T>(), make_layout({rows / rows_per_warp, 1}),
                          {rows, PortableTile::least_side, _});
  }
  /// The rows and columns of a tile's sums.
  [[nodiscard]] Shape shape() const { return {rows, tokens_}; }
  /// The launch's `min_blocks`.
  [[nodiscard]] static int min_blocks() { return 1; }

  /// Sums all steps of `work`.
  [[nodiscard]] Tensor<float> multiply(const GemmWork& work) const {
    constexpr int stages = 2;
    const auto& [packed, block, activations] = inputs_;
    const Major major = major_of(activations);
    const auto ring = make_smem_tensor<T>(swizzled_layout<T>(major, {tokens_, Int4Block::depth, stages}));
    const TileLoader<T> loader{activations(_, _, 0), {tokens_, Int4Block::depth}, {2 * warpgroup_size, vectors_}};
    const Index own_rows =
        min(work.rows.start / Int4Block::rows + thread_idx().x / warpgroup_size, size<3>(packed) - 1);
    const auto weights = packed(_, _, _, own_rows);
    const Int4Block::Share arriving = block.make_share();
    const Int4Block::Share present = block.make_share();
    const auto sums = partition_fragment_C(mma(), shape());

    const auto start = [&](const Index& step, const Condition& is_wanted, const Index& stage) {
      loader.start({work.columns.start, select(is_wanted, step, size<2>(weights)) * Int4Block::depth},
                   ring(_, _, stage));
      if_(is_wanted && step < size<2>(weights),
          [&] { inputs_.block.load(weights(_, _, step).data(), thread_idx().x % warpgroup_size, arriving); });
    };
    const auto finish = [&](const Index& stage) {
      loader.finish(ring(_, _, stage));
      copy(arriving.weights, present.weights);
      copy(arriving.scales, present.scales);
    };
    const auto multiply = [&](const Index& /*step*/, const Index& stage) {
      gemm(mma(), sums, inputs_.block.template expand<T>(present),
           load_fragment(mma(), MmaOperand::B, ring(_, _, stage), major));
    };
    run_ring(stages, work, {start, finish, multiply});
    return sums;
  }

 private:
  Int4Inputs<T> inputs_;
  int tokens_;
  bool vectors_;
};

}  // namespace cutejit::kernels

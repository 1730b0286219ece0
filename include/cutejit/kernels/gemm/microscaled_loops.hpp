// The main loops of `microscaled_gemm`: one for the sm_100 family, and one for sm_120. Their tiles start at whole
// blocks of scales.
#pragma once

#include <cutejit/blocks/tile_loader.hpp>
#include <cutejit/kernels/gemm/portable.hpp>
#include <cutejit/kernels/gemm/tcgen05_loop.hpp>
#include <cutejit/kernels/microscaled_gemm.hpp>

namespace cutejit::kernels {

/// The (`rows`, `count`) scales whose blocks lie side by side in `blocks`.
template <ScaleElement S, Element T>
Tensor<S> scales_in(const Tensor<T>& blocks, int rows, int count) {
  return make_tensor(recast_ptr<S>(blocks.data()), scale_layout(rows, count));
}

/// A BlackwellMainLoop. TMA loads the scales beside the numbers, and the issuer copies them on to tensor memory.
template <Microscaling F>
class MicroscaledTcgen05Loop {
  using Number = F::Number;
  using Stored = F::Stored;
  using Scale = F::Scale;
  using Word = std::uint32_t;  ///< A side of TMA's box has at most 256 elements, so it takes the scales in fours.

 public:
  /// The type of the accumulators.
  using Sum = float;
  /// The elements of K in each step.
  static constexpr int depth = line_bytes * numbers_per_stored<F>;

  /// The ring in shared memory, and one step's scales in tensor memory.
  struct Stages {
    Tensor<Stored> a;              ///< The tiles of A.
    Tensor<Stored> b;              ///< This block's part of the tiles of B.
    Tensor<Word> a_scales;         ///< The scales of A, as (words, blocks along K, blocks of rows, stages).
    Tensor<Word> b_scales;         ///< The scales of all rows of the tile of B.
    Tcgen05Scales<Scale> scales;   ///< One step's scales in tensor memory, which the MMAs read.
    Tcgen05LoadPipeline pipeline;  ///< Says whose turn it is at each stage.
  };

  /// Makes the tensor maps, in the host part.
  MicroscaledTcgen05Loop(const MicroscaledTensors<F>& a, const MicroscaledTensors<F>& b, const GemmConfig& config)
      : config_(config),
        budget_(config, tcgen05_loop_needs(config, (config.tile_m + config.tile_n) * per_step)),
        mma_(tcgen05_shape(config)),
        loads_(batches_last(a.numbers), {batches_last(b.numbers)}, config),
        a_scales_(make_tma_copy(select(recast<Word>(a.scales), {2, 1, 0}), make_layout(box(config.tile_m)))),
        b_scales_(make_tma_copy(select(recast<Word>(b.scales), {2, 1, 0}), make_layout(box(config.tile_n)))) {}

  /// How shared memory and registers are divided between this loop and the epilogue.
  [[nodiscard]] const HopperBudget& budget() const { return budget_; }
  /// The MMA that each step starts.
  [[nodiscard]] const Tcgen05Mma<Number>& mma() const { return mma_; }
  /// The columns of tensor memory that the loop takes, for the scales.
  [[nodiscard]] int own_columns() const {
    return TensorMemory::columns_of<Scale>(tmem_scale_layout(config_.tile_m + config_.tile_n, per_step));
  }

  /// Fetches the tensor maps ahead of their first use. One thread calls it.
  void prefetch_descriptors() const {
    loads_.prefetch_descriptors();
    a_scales_.prefetch_descriptor();
    b_scales_.prefetch_descriptor();
  }

  /// Allocates the ring in shared memory, and the scales in `memory`. Every thread calls it.
  [[nodiscard]] Stages make_stages(TensorMemory& memory) const {
    const auto ring = [&](int rows) {
      return make_smem_tensor<Word>(make_layout(append(box(rows), budget_.stages)), line_bytes);
    };
    const auto held = [&](int rows) { return memory.make_tensor<Scale>(tmem_scale_layout(rows, per_step)); };
    const Tensor<Stored> a = loads_.make_a(budget_.stages);
    const Tensor<Stored> b = loads_.make_b(budget_.stages);
    const Tensor<Word> of_a = ring(config_.tile_m);
    const Tensor<Word> of_b = ring(config_.tile_n);
    return {a, b, of_a, of_b, {held(config_.tile_m), held(config_.tile_n)}, Tcgen05LoadPipeline{a, b, of_a, of_b}};
  }

  /// Loads all steps of `work`.
  void load(Stages& stages, const GemmWork& work) const {
    for (auto k : range(work.first_step, work.first_step + work.steps).unroll(1)) {
      const TmaLoadPipeline::Slot slot = stages.pipeline.producer_acquire();
      const auto load_scales = [&](const TmaCopy<Word>& tma, const Index& row, int rows, const Tensor<Word>& ring) {
        copy(tma.with(slot.barrier), local_tile(tma.coordinates(), box(rows), {0, k, row / rows}),
             ring(_, _, _, slot.stage));
      };
      loads_.load(work, k, slot.barrier, stages.a(_, _, slot.stage), stages.b(_, _, slot.stage));
      load_scales(a_scales_, work.rows.start, config_.tile_m, stages.a_scales);
      load_scales(b_scales_, work.columns.start, config_.tile_n, stages.b_scales);
    }
  }

  /// Starts the MMAs of all steps of `work`.
  void multiply(Stages& stages, const GemmWork& work, const Tensor<float>& sums) const {
    for (auto k : range(work.steps).unroll(1)) {
      const Index stage = stages.pipeline.consumer_wait();
      copy_scales(scales_in<Scale>(stages.a_scales(_, _, _, stage), config_.tile_m, per_step), stages.scales.a);
      copy_scales(scales_in<Scale>(stages.b_scales(_, _, _, stage), config_.tile_n, per_step), stages.scales.b);
      gemm(mma_, sums, recast<Number>(stages.a(_, _, stage)), recast<Number>(stages.b(_, _, stage)), stages.scales,
           {.accumulate = k > 0});
      stages.pipeline.consumer_release();
    }
  }

 private:
  static constexpr int per_step = depth / usual_scale_run<Scale>;  ///< The scales of a row.

  static Shape box(int rows) {
    return {scale_block_bytes / sizeof(Word), per_step / scale_block_columns, rows / scale_block_rows};
  }

  GemmConfig config_;
  HopperBudget budget_;
  Tcgen05Mma<Number> mma_;
  PairLoads<Stored> loads_;
  TmaCopy<Word> a_scales_;
  TmaCopy<Word> b_scales_;
};

/// A PortableMainLoop on sm_120's mma.sync, which takes the scales from registers.
template <Microscaling F>
class MicroscaledWarpLoop {
  using Stored = F::Stored;
  using Scale = F::Scale;

 public:
  /// The rows, and the columns, of a tile.
  static constexpr int side = scale_block_rows;
  /// The elements of K in each step.
  static constexpr int depth = 128;

  /// Prepares the loop, in the host part.
  MicroscaledWarpLoop(const MicroscaledTensors<F>& a, const MicroscaledTensors<F>& b) : a_(a), b_(b) {}

  /// How the threads share a tile. Each warp has 32 rows by 64 columns.
  [[nodiscard]] static TiledMma mma() {
    using Number = F::Number;
    return make_tiled_mma(make_scaled_mma_atom<Number, Number, Scale>(), make_layout({4, 2}), {_, 32, _});
  }
  /// The rows and columns of a tile's sums.
  [[nodiscard]] static Shape shape() { return {side, side}; }
  /// The launch's `min_blocks`. It is 1, since the stages fill an SM's shared memory.
  [[nodiscard]] static int min_blocks() { return 1; }

  /// Sums all steps of `work`.
  [[nodiscard]] Tensor<float> multiply(const GemmWork& work) const {
    // The tiles of both come first, so that no room is lost to their alignment.
    const auto tiles = make_smem_tensor<Stored>(swizzled_layout<Stored>(Major::K, {side, step_bytes, 2 * stages}));
    const Ring a{a_, work.rows.start, local_tile(tiles, {_, _, stages}, {0, 0, 0})};
    const Ring b{b_, work.columns.start, local_tile(tiles, {_, _, stages}, {0, 0, 1})};
    const auto sums = partition_fragment_C(mma(), shape());
    const auto start = [&](const Index& step, const Condition& is_wanted, const Index& stage) {
      const Index past_k = ceil_div(size<1>(a_.numbers), step_bytes);
      for (const Ring* ring : {&a, &b}) ring->start(select(is_wanted, step, past_k), stage);
    };
    const auto multiply = [&](const Index& /*step*/, const Index& stage) {
      gemm(mma().with(a.scales(MmaOperand::A, stage), b.scales(MmaOperand::B, stage)), sums,
           a.numbers(MmaOperand::A, stage), b.numbers(MmaOperand::B, stage));
    };
    run_ring(stages, work, {start, [](const Index& /*stage*/) {}, multiply});
    return sums;
  }

 private:
  static constexpr int step_bytes = depth / numbers_per_stored<F>;
  static constexpr int step_blocks = depth / numbers_per_scale_block<F>;
  static constexpr int stages = step_bytes == line_bytes ? 3 : 5;  ///< As many as fit in 99 KiB.

  /// The stages of one operand, whose tile starts at `row`.
  class Ring {
   public:
    Ring(const MicroscaledTensors<F>& x, const Index& row, const Tensor<Stored>& tiles)
        : row_(row),
          load_numbers_(x.numbers, {side, step_bytes}, loading()),
          load_scales_(x.scales(row / side, _, _), {step_blocks, scale_block_bytes}, loading()),
          numbers_(tiles) {}

    void start(const Index& step, const Index& stage) const {
      load_numbers_.start({row_, step * step_bytes}, numbers_(_, _, stage));
      load_scales_.start({step * step_blocks, 0}, scales_(stage, _, _));
    }

    [[nodiscard]] Tensor<Stored> numbers(MmaOperand operand, const Index& stage) const {
      return load_fragment(mma(), operand, numbers_(_, _, stage), Major::K);
    }

    [[nodiscard]] Tensor<Scale> scales(MmaOperand operand, const Index& stage) const {
      const auto all = scales_in<Scale>(scales_(stage, _, _), side, step_blocks * scale_block_columns);
      const auto own = mma().get_slice(thread_idx().x).partition_scales(operand, all);
      const auto held = make_fragment_like(own);
      copy(own, held);
      return held;
    }

   private:
    static TileLoaderConfig loading() { return {static_cast<int>(size(mma()).value()), true}; }

    Index row_;
    TileLoader<Stored> load_numbers_;
    TileLoader<Scale> load_scales_;
    Tensor<Stored> numbers_;
    Tensor<Scale> scales_ =
        make_smem_tensor<Scale>(make_layout({stages, step_blocks, scale_block_bytes}, LayoutRight{}));
  };

  MicroscaledTensors<F> a_;
  MicroscaledTensors<F> b_;
};

}  // namespace cutejit::kernels

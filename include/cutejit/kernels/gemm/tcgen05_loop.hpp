// The main loop of the GEMM for the sm_100 family, on operands without scales.
#pragma once

#include <cutejit/kernels/gemm/blackwell.hpp>
#include <cutejit/kernels/gemm/hopper_main_loop.hpp>

namespace cutejit::kernels {

/// The shape of the MMA of a config that has `tcgen05`.
inline Tcgen05Config tcgen05_shape(const GemmConfig& config) {
  return {config.tile_m * config.cluster_m, config.tile_n, config.cluster_m == 2 ? BlockGroup::Pair : BlockGroup::One};
}

/// Loads a block's tiles of A and B. In a pair, each block has half of the rows of B, or one of the two of a gated
/// GEMM.
template <Element T>
class PairLoads {
 public:
  /// Makes the tensor maps, in the host part. The tensors are (rows, K, batches).
  PairLoads(const Tensor<T>& a, const std::vector<Tensor<T>>& b, const GemmConfig& config)
      : blocks_(config.cluster_m),
        depth_(config.tile_k_bytes / static_cast<int>(sizeof(T))),
        width_(config.tile_n / std::max(blocks_, static_cast<int>(b.size()))),
        a_(a, config.tile_m, depth_, {}) {
    for (const Tensor<T>& one : b) b_.emplace_back(one, width_, depth_, Multicast{});
  }

  /// Fetches the tensor maps ahead of their first use. One thread calls it.
  void prefetch_descriptors() const {
    a_.tma().prefetch_descriptor();
    for (const TmaOperand<T>& b : b_) b.tma().prefetch_descriptor();
  }

  /// Allocates the tiles of A.
  [[nodiscard]] Tensor<T> make_a(int stages) const { return make_smem_tensor<T>(a_.stages_layout(stages)); }
  /// Allocates the tiles of B.
  [[nodiscard]] Tensor<T> make_b(int stages) const {
    return make_smem_tensor<T>(b_.front().stages_layout(stages, blocks_ == 2 ? 1 : static_cast<int>(b_.size())));
  }

  /// Starts loading step `k` of `work` into one stage of each.
  void load(const GemmWork& work, const Index& k, const Mbarrier& barrier, const Tensor<T>& a,
            const Tensor<T>& b) const {
    const auto load_b = [&](int which, const Index& skipped, const Tensor<T>& to) {
      TmaOperand<T>::load(b_[which].tma(), work.columns.start + skipped, k, work.batch, barrier, to);
    };
    TmaOperand<T>::load(a_.tma(), work.rows.start, k, work.batch, barrier, a);
    if (blocks_ == 1) {
      for (int i = 0; i < std::ssize(b_); ++i) load_b(i, 0, local_tile(b, {width_, depth_}, {i, 0}));
    } else if (b_.size() == 1) {
      load_b(0, block_rank_in_cluster() * width_, b);
    } else {
      if_(is_issuing_block(), [&] { load_b(0, 0, b); }).else_([&] { load_b(1, 0, b); });
    }
  }

 private:
  int blocks_;
  int depth_;
  int width_;  ///< The rows of B in one load.
  TmaOperand<T> a_;
  std::vector<TmaOperand<T>> b_;
};

/// A BlackwellMainLoop for operands of one type.
template <GemmInput T>
class Tcgen05Loop {
 public:
  /// The type of the accumulators.
  using Sum = Accumulator<T>;

  /// The ring in shared memory.
  struct Stages {
    Tensor<T> a;                   ///< The tiles of A.
    Tensor<T> b;                   ///< This block's part of the tiles of B.
    Tcgen05LoadPipeline pipeline;  ///< Says whose turn it is at each stage.
  };

  /// Makes the tensor maps, in the host part.
  Tcgen05Loop(const GemmInputs<T>& inputs, const GemmConfig& config)
      : budget_(config, tcgen05_loop_needs(config)), mma_(tcgen05_shape(config)), loads_(inputs.a, inputs.b, config) {}

  /// How shared memory and registers are divided between this loop and the epilogue.
  [[nodiscard]] const HopperBudget& budget() const { return budget_; }
  /// The MMA that each step starts.
  [[nodiscard]] const Tcgen05Mma<T, T, Sum>& mma() const { return mma_; }
  /// The columns of tensor memory that the loop takes, which are none.
  [[nodiscard]] static int own_columns() { return 0; }
  /// Fetches the tensor maps ahead of their first use. One thread calls it.
  void prefetch_descriptors() const { loads_.prefetch_descriptors(); }

  /// Allocates the ring in shared memory, and sets up its barriers. Every thread calls it.
  [[nodiscard]] Stages make_stages(TensorMemory& /*memory*/) const {
    const Tensor<T> a = loads_.make_a(budget_.stages);
    const Tensor<T> b = loads_.make_b(budget_.stages);
    return {a, b, Tcgen05LoadPipeline{a, b}};
  }

  /// Loads all steps of `work`.
  void load(Stages& stages, const GemmWork& work) const {
    for (auto k : range(work.first_step, work.first_step + work.steps).unroll(1)) {
      const auto [stage, barrier] = stages.pipeline.producer_acquire();
      loads_.load(work, k, barrier, stages.a(_, _, stage), stages.b(_, _, stage));
    }
  }

  /// Starts the MMAs of all steps of `work`.
  void multiply(Stages& stages, const GemmWork& work, const Tensor<Sum>& sums) const {
    for (auto k : range(work.steps).unroll(1)) {
      const Index stage = stages.pipeline.consumer_wait();
      gemm(mma_, sums, stages.a(_, _, stage), stages.b(_, _, stage), {.accumulate = k > 0});
      stages.pipeline.consumer_release();
    }
  }

 private:
  HopperBudget budget_;
  Tcgen05Mma<T, T, Sum> mma_;
  PairLoads<T> loads_;
};

}  // namespace cutejit::kernels

// What a main loop of the Hopper GEMM is, and the parts that all such loops have.
#pragma once

#include <cutejit/kernels/gemm/operands.hpp>
#include <cutejit/kernels/gemm/resources.hpp>

namespace cutejit::kernels {

/// What a consumer tells its main loop.
struct ConsumerPart {
  Index thread;  ///< The thread's place in its warpgroup.
  Index share;   ///< Which of the tile's equal sets of rows is its own.
  /// The loop calls it in each step, while the tensor cores are busy.
  std::function<void(const Index& step, const Index& steps)> during_step;
  /// The loop calls it once it has started its last wgmma.
  std::function<void()> all_started;
};

/// A main loop of the GEMM for Hopper. It is made in the host part. In the kernel, all threads call `make_stages`. Then
/// for each piece of work the producer calls `load`, and each consumer `multiply`, which overwrites its accumulators.
template <class L>
concept HopperMainLoop = requires(const L& loop, L::Stages& stages, const GemmWork& work, const ConsumerPart& part,
                                  const Tensor<typename L::Sum>& sums) {
  { loop.budget() } -> std::convertible_to<HopperBudget>;
  { loop.mma() } -> std::same_as<TiledMma>;
  loop.prefetch_descriptors();
  { loop.make_stages() } -> std::same_as<typename L::Stages>;
  { stages.pipeline } -> std::same_as<TmaLoadPipeline&>;
  loop.load(stages, work);
  loop.multiply(stages, work, part, sums);
};

/// A ring of stages in shared memory. The last mode of each tensor counts the stages.
template <Element A, Element B>
struct OperandStages {
  /// Allocates the stages, and sets up their barriers. Every thread of the cluster calls it.
  OperandStages(const ComposedLayout& a_layout, const ComposedLayout& b_layout, const GemmConfig& config)
      : a(make_smem_tensor<A>(a_layout)),
        b(make_smem_tensor<B>(b_layout)),
        pipeline({.consumer_threads = (config.pingpong ? 1 : config.consumers) * warpgroup_size,
                  .multicast = config.split_k == 1},
                 a, b) {}

  Tensor<A> a;               ///< The tiles of A.
  Tensor<B> b;               ///< The tiles of B.
  TmaLoadPipeline pipeline;  ///< Says whose turn it is at each stage.
};

/// An operand of (rows, K, batches) whose tiles TMA loads for wgmma. TMA fills zeros at ragged edges, so no main loop
/// needs predicates.
template <Element T>
class TmaOperand {
 public:
  /// Makes the tensor map, in the host part. A tile has `rows` rows and `depth` elements of K.
  TmaOperand(const Tensor<T>& x, int rows, int depth, Multicast multicast)
      : major_(major_of(x)), rows_(rows), depth_(depth), tma_(make_tma_copy(x, layout_of({rows, depth}), multicast)) {}

  /// The layout of `stages` stages, each of which holds `tiles` tiles side by side.
  [[nodiscard]] ComposedLayout stages_layout(int stages, int tiles = 1) const {
    return layout_of({rows_ * tiles, depth_, stages});
  }

  /// The copy that loads its tiles.
  [[nodiscard]] const TmaCopy<T>& tma() const { return tma_; }

  /// Starts loading the tile that begins at `row` in step `k`. It goes `through` `tma()` or a copy modelled on that.
  static void load(const TmaCopy<T>& through, const Index& row, const Index& k, const Index& batch,
                   const Mbarrier& barrier, const Tensor<T>& to) {
    const auto rest = domain_offset({row, 0}, through.coordinates()(_, _, batch));
    copy(through.with(barrier), local_tile(rest, product_each(to.shape()), {0, k}), to);
  }

 private:
  [[nodiscard]] ComposedLayout layout_of(const Shape& shape) const {
    return swizzled_layout<T>(major_, shape, major_ == Major::K ? depth_ : rows_);
  }

  Major major_;
  int rows_;
  int depth_;
  TmaCopy<T> tma_;
};

}  // namespace cutejit::kernels

// The rings on either side of a Tcgen05Mma: stages that TMA loads for it, and stages of its sums.
//
// Make them after the kernel's TensorMemory, which says whether the blocks work in pairs. Every thread of the cluster
// makes them, before the threads branch into their roles. The issuer is the thread that starts the MMAs. In a pair, it
// is a thread of the even block.
#pragma once

#include <cutejit/pipeline/tma_pipeline.hpp>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {

/// The barriers of a ring that a block, or a pair of blocks, goes round.
class PairRing {
 public:
  /// Each stage is empty once `releases` have arrived from each block.
  PairRing(int stages, const Index& releases, bool releases_from_both);

  [[nodiscard]] bool is_paired() const { return is_paired_; }
  [[nodiscard]] Mbarrier full(const Index& stage) const { return Mbarrier{barriers_ + stage}; }
  [[nodiscard]] Mbarrier empty(const Index& stage) const { return Mbarrier{barriers_ + (stages_ + stage)}; }
  /// The twin of `barrier` in the block that starts the MMAs.
  [[nodiscard]] Mbarrier at_issuer(const Mbarrier& barrier) const;

  Index wait_until_empty(const Where& where);
  Index wait_until_full(const Where& where);
  /// The oldest stage that has been waited for as empty, or as full, and not yet passed on.
  Index pass_on_filled() { return next(filled_); }
  Index pass_on_used() { return next(released_); }

 private:
  static Index next(RingPosition& position);

  int stages_;
  bool is_paired_;
  Pointer<std::uint64_t> barriers_;
  RingPosition produced_;
  RingPosition filled_;
  RingPosition consumed_;
  RingPosition released_;
};

}  // namespace detail

/// Whether this block starts the MMAs. It is true except in the odd block of a pair.
Condition is_issuing_block(const Where& where = Where::current());

/// One producer thread in each block fills stages with TMA loads, and the issuer's MMAs use them.
class Tcgen05LoadPipeline {
 public:
  /// Sets up the barriers for `buffers`, which lie in shared memory. The last mode of each buffer counts the stages,
  /// and each acquired stage of each must be loaded whole.
  template <Element... Ts>
    requires(sizeof...(Ts) > 0)
  explicit Tcgen05LoadPipeline(const Tensor<Ts>&... buffers)
      : Tcgen05LoadPipeline(detail::StageSizes{{detail::view_of(buffers)...}, detail::here()}) {}

  /// For the producer: waits until the next stage is free, and returns it with the barrier for its loads. In a pair,
  /// the barrier is that of the even block, which counts the bytes of both.
  TmaLoadPipeline::Slot producer_acquire(const Where& where = Where::current());
  /// For the issuer: waits until the next stage is loaded, in both blocks of a pair, and returns it.
  Index consumer_wait(const Where& where = Where::current());
  /// For the issuer: frees the oldest stage that it holds, once the MMAs that it has started are complete.
  void consumer_release(const Where& where = Where::current());

 private:
  explicit Tcgen05LoadPipeline(const detail::StageSizes& sizes);

  std::int64_t bytes_;
  detail::PairRing ring_;
};

/// The issuer's MMAs fill stages of tensor memory, and consumer warps use them. With one stage the two take turns.
class AccumulatorPipeline {
 public:
  /// Sets up the barriers of `stages` stages. `consumer_threads` counts the consumers of each block, in whole warps.
  AccumulatorPipeline(int stages, int consumer_threads, const Where& where = Where::current());

  /// For the issuer: waits until the consumers have released the next stage, and returns it.
  Index producer_acquire(const Where& where = Where::current());
  /// For the issuer: hands the oldest stage that it holds to the consumers, once its MMAs are complete.
  void producer_commit(const Where& where = Where::current());
  /// For a consumer: waits until the next stage is complete, and returns it.
  Index consumer_wait(const Where& where = Where::current());
  /// Waits for this warp's loads and stores of tensor memory, and frees its oldest stage. The whole warp calls it.
  void consumer_release(const Where& where = Where::current());

 private:
  detail::PairRing ring_;
};

}  // namespace cutejit
#pragma GCC visibility pop

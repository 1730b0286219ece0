// Rings of shared-memory stages that TMA fills or drains.
#pragma once

#include <cutejit/arch/barrier.hpp>
#include <cutejit/lang/control.hpp>
#include <cutejit/pipeline/ring.hpp>
#include <cutejit/tensor/tensor.hpp>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {

/// The stages and bytes that buffers imply, whose last mode counts stages.
struct StageSizes {
  explicit StageSizes(std::initializer_list<View> buffers, const Where& where);

  int stages = 0;
  std::int64_t bytes = 0;
};

}  // namespace detail

/// Who uses a TmaLoadPipeline.
struct TmaLoadPipelineConfig {
  int consumer_threads = 0;  ///< The consumer threads of each block, in whole warps.
  /// Whether any load multicasts. If none does, the blocks of a cluster need not wait for each other.
  bool multicast = true;
  Where where = Where::current();  ///< The line that errors name.
};

/// One producer thread fills stages with TMA loads while consumer warps use them. In a cluster, a stage is free once
/// the consumers of every block have released it, so loads may multicast; end such a kernel with `cluster_sync`.
class TmaLoadPipeline {
 public:
  /// Sets up the barriers for `buffers`, and waits for all threads of the cluster. Each of them calls it, before the
  /// threads branch into their roles. The last mode of each buffer counts the stages, and each acquired stage of each
  /// must be loaded whole.
  template <Element... Ts>
    requires(sizeof...(Ts) > 0)
  explicit TmaLoadPipeline(const TmaLoadPipelineConfig& config, const Tensor<Ts>&... buffers)
      : TmaLoadPipeline(config, detail::StageSizes{{detail::view_of(buffers)...}, config.where}) {}

  /// A stage that is free to be loaded.
  struct Slot {
    Index stage;       ///< The index into the buffers' last mode.
    Mbarrier barrier;  ///< The barrier on which the loads into this stage count their bytes.
  };

  /// For the producer: waits until the next stage is free, and returns it with the barrier for its loads.
  Slot producer_acquire(const Where& where = Where::current());

  /// For a consumer: waits until the next stage is loaded, and returns it.
  Index consumer_wait(const Where& where = Where::current());

  /// Frees the oldest stage that this warp still holds. The whole warp calls it.
  void consumer_release(const Where& where = Where::current());

  /// Passes over `count` stages that other consumers use. The caller must hold no stage, and must not wait again before
  /// they have waited for all of those.
  void consumer_skip(const Index& count, const Where& where = Where::current());

 private:
  TmaLoadPipeline(const TmaLoadPipelineConfig& config, const detail::StageSizes& sizes);

  [[nodiscard]] Mbarrier full(const Index& stage) const { return Mbarrier{barriers_ + stage}; }
  [[nodiscard]] Mbarrier empty(const Index& stage) const { return Mbarrier{barriers_ + (sizes_.stages + stage)}; }

  detail::StageSizes sizes_;
  std::int64_t sharers_;  ///< The blocks that must release a stage.

  Pointer<std::uint64_t> barriers_;
  detail::RingPosition produced_;
  detail::RingPosition consumed_;
  detail::RingPosition released_;
};

/// A group of warps writes stages that TMA then stores, each while the next is being written.
class TmaStorePipeline {
 public:
  /// Tracks `stages` stages. The group of warps synchronises on `barrier`. `leader` is true in one of its threads.
  TmaStorePipeline(int stages, NamedBarrier barrier, const Boolean& leader, const Where& where = Where::current());

  /// Waits until the stage that was committed `stages` commits ago may be written again.
  void producer_acquire(const Where& where = Where::current()) const;

  /// Waits for the group's writes, then runs `store`, which starts the TMA copies, in the leader.
  void producer_commit(Body auto&& store, const Where& where = Where::current()) const {
    commit([&] { store(); }, where);
  }

  /// Waits for the last stores. Call it before the kernel ends.
  void producer_tail(const Where& where = Where::current()) const;

 private:
  void commit(detail::Trace store, const Where& where) const;

  int stages_;
  NamedBarrier barrier_;
  Boolean leader_;
};

}  // namespace cutejit
#pragma GCC visibility pop

#include <cutejit/arch/thread.hpp>
#include <cutejit/arch/warp.hpp>
#include <cutejit/pipeline/tcgen05_pipeline.hpp>
#include <cutejit/tensor/allocate.hpp>

#include "arch/tensor_memory.hpp"
#include "graph/emit.hpp"
#include "graph/timeline.hpp"
#include "pipeline/thread_groups.hpp"

namespace cutejit {
namespace detail {

PairRing::PairRing(int stages, const Index& releases, bool releases_from_both)
    : stages_(stages),
      is_paired_(works_in_pairs("a pipeline for tcgen05")),
      barriers_(make_smem_tensor<std::uint64_t>(make_layout(2 * std::max(stages, 1))).data()),
      produced_(stages),
      filled_(stages),
      consumed_(stages),
      released_(stages) {
  if_(thread_rank() == 0, [&] {
    for (int stage = 0; stage < stages; ++stage) {
      full(stage).init(1);
      empty(stage).init(releases * (is_paired_ && releases_from_both ? 2 : 1));
    }
    mbarrier_init_fence();
  });
  is_paired_ ? cluster_sync() : sync_threads();
}

Mbarrier PairRing::at_issuer(const Mbarrier& barrier) const {
  return is_paired_ ? Mbarrier{map_shared_rank(barrier.storage(), block_rank_in_cluster() / 2 * 2)} : barrier;
}

Index PairRing::next(RingPosition& position) {
  const Index stage = position.stage();
  position.advance();
  return stage;
}

Index PairRing::wait_until_empty(const Where& where) {
  at(where);
  const Mbarrier barrier = empty(produced_.stage());
  name_next_wait(inst::producer_wait, where);
  barrier.wait(produced_.lap() ^ 1);  // The first lap passes at once.
  return next(produced_);
}

Index PairRing::wait_until_full(const Where& where) {
  at(where);
  const Mbarrier barrier = full(consumed_.stage());
  name_next_wait(inst::consumer_wait, where);
  barrier.wait(consumed_.lap());
  tmem_fence_after_sync();
  return next(consumed_);
}

}  // namespace detail

Condition is_issuing_block(const Where& where) {
  detail::at(where);
  return detail::works_in_pairs("is_issuing_block") ? block_rank_in_cluster() % 2 == 0 : Condition{true};
}

Tcgen05LoadPipeline::Tcgen05LoadPipeline(const detail::StageSizes& sizes)
    : bytes_(sizes.bytes), ring_(sizes.stages, 1, false) {}

TmaLoadPipeline::Slot Tcgen05LoadPipeline::producer_acquire(const Where& where) {
  const Index stage = ring_.wait_until_empty(where);
  const Mbarrier full = ring_.full(stage);
  if_(is_issuing_block(), [&] { full.arrive_and_expect_tx(bytes_ * (ring_.is_paired() ? 2 : 1)); });
  return {stage, ring_.at_issuer(full)};
}

Index Tcgen05LoadPipeline::consumer_wait(const Where& where) { return ring_.wait_until_full(where); }

void Tcgen05LoadPipeline::consumer_release(const Where& where) {
  detail::at(where);
  tcgen05_commit(ring_.empty(ring_.pass_on_used()));
}

AccumulatorPipeline::AccumulatorPipeline(int stages, int consumer_threads, const Where& where)
    : ring_(stages, (detail::at(where), detail::consumer_warps(consumer_threads)), true) {}

Index AccumulatorPipeline::producer_acquire(const Where& where) {
  const Index stage = ring_.wait_until_empty(where);
  tmem_fence_after_sync();
  return stage;
}

void AccumulatorPipeline::producer_commit(const Where& where) {
  detail::at(where);
  tcgen05_commit(ring_.full(ring_.pass_on_filled()));
}

Index AccumulatorPipeline::consumer_wait(const Where& where) { return ring_.wait_until_full(where); }

void AccumulatorPipeline::consumer_release(const Where& where) {
  tmem_wait_loads(where);
  tmem_wait_stores();
  tmem_fence_before_sync();
  sync_warp();
  const Mbarrier barrier = ring_.at_issuer(ring_.empty(ring_.pass_on_used()));
  if_(lane_idx() == 0, [&] { barrier.arrive(); });
}

}  // namespace cutejit

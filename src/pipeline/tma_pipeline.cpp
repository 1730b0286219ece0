#include <cutejit/arch/async.hpp>
#include <cutejit/arch/thread.hpp>
#include <cutejit/arch/warp.hpp>
#include <cutejit/lang/check.hpp>
#include <cutejit/lang/math.hpp>
#include <cutejit/pipeline/tma_pipeline.hpp>
#include <cutejit/tensor/allocate.hpp>

#include "core/format.hpp"
#include "core/target.hpp"
#include "graph/emit.hpp"
#include "graph/timeline.hpp"
#include "pipeline/thread_groups.hpp"

namespace cutejit {
namespace detail {

StageSizes::StageSizes(std::initializer_list<View> buffers, const Where& where) {
  at(where);
  for (const View& buffer : buffers) {
    expect_shared(buffer.address, "a pipeline's buffer");
    const std::int64_t count = size(buffer.layout[rank(buffer.layout) - 1]).value();
    if (rank(buffer.layout) < 2 || count == 0 || (stages != 0 && count != stages)) {
      fail<TraceError>(
          "the last mode of a pipeline's buffers counts the stages, so it must be the same in all, and follow the "
          "tile's modes. One has the shape {}.",
          buffer.layout.shape());
    }
    stages = static_cast<int>(count);
    const Type element = buffer.address.element;
    const std::int64_t elements = size(buffer.layout).value() / count;
    bytes += is_padded(element) ? elements * packed_bits(element) / bits_of(element) : elements * bytes_of(element);
  }
}

}  // namespace detail

namespace {

std::int64_t cluster_blocks() { return detail::volume(detail::traced_launch().cluster); }

}  // namespace

TmaLoadPipeline::TmaLoadPipeline(const TmaLoadPipelineConfig& config, const detail::StageSizes& sizes)
    : sizes_(sizes),
      sharers_(config.multicast ? cluster_blocks() : 1),
      barriers_(make_smem_tensor<std::uint64_t>(make_layout(2 * sizes.stages)).data()),
      produced_(sizes.stages),
      consumed_(sizes.stages),
      released_(sizes.stages) {
  const int warps = detail::consumer_warps(config.consumer_threads);
  if_(thread_rank() == 0, [&] {
    for (int stage = 0; stage < sizes.stages; ++stage) {
      full(stage).init(1);
      empty(stage).init(warps * sharers_);
    }
    mbarrier_init_fence();
  });
  cluster_blocks() > 1 ? cluster_sync() : sync_threads();
}

TmaLoadPipeline::Slot TmaLoadPipeline::producer_acquire(const Where& where) {
  detail::at(where);
  const Index stage = produced_.stage();
  const Mbarrier freed = empty(stage);
  detail::name_next_wait(detail::inst::producer_wait, where);
  freed.wait(produced_.lap() ^ 1);  // The first lap passes at once.
  full(stage).arrive_and_expect_tx(sizes_.bytes);
  produced_.advance();
  return {stage, full(stage)};
}

Index TmaLoadPipeline::consumer_wait(const Where& where) {
  detail::at(where);
  const Index stage = consumed_.stage();
  detail::name_next_wait(detail::inst::consumer_wait, where);
  full(stage).wait(consumed_.lap());
  consumed_.advance();
  return stage;
}

void TmaLoadPipeline::consumer_release(const Where& where) {
  sync_warp(detail::all_lanes, where);
  const Mbarrier barrier = empty(released_.stage());
  const Index lane = lane_idx();
  if_(lane < sharers_, [&] { sharers_ > 1 ? barrier.arrive_at(lane) : barrier.arrive(); });
  released_.advance();
}

void TmaLoadPipeline::consumer_skip(const Index& count, const Where& where) {
  assert_(count >= 0, {"consumer_skip cannot go back, by {} stages.", where}, -count);
  consumed_.advance(count);
  released_.advance(count);
}

TmaStorePipeline::TmaStorePipeline(int stages, NamedBarrier barrier, const Boolean& leader, const Where& where)
    : stages_(stages), barrier_(barrier), leader_(leader) {
  detail::at(where);
  if (stages < 1) detail::fail<TraceError>("a pipeline needs at least one stage, not {}.", stages);
}

void TmaStorePipeline::producer_acquire(const Where& where) const {
  if_(leader_, [&] { tma_store_wait_read(stages_ - 1); }, where);
  barrier_.sync();
}

void TmaStorePipeline::commit(detail::Trace store, const Where& where) const {
  fence_proxy_async(where);
  barrier_.sync();
  if_(leader_, [&] {
    store();
    tma_store_commit(where);
  });
}

void TmaStorePipeline::producer_tail(const Where& where) const {
  if_(leader_, [&] { tma_store_wait(0); }, where);
}

}  // namespace cutejit

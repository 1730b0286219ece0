#include <cutejit/arch/barrier.hpp>
#include <cutejit/arch/thread.hpp>
#include <cutejit/arch/warp.hpp>
#include <cutejit/pipeline/reduce.hpp>
#include <cutejit/tensor/allocate.hpp>

#include "core/format.hpp"
#include "graph/builder.hpp"
#include "graph/emit.hpp"
#include "pipeline/thread_groups.hpp"

namespace cutejit::detail {
namespace {

Ref within_lanes(Ref value, const Reducer& reducer, int lanes) {
  if (reducer.instruction && lanes == warp_threads && (value.type == Type::I32 || value.type == Type::U32)) {
    return emit(inst::Redux{.mask = constant(all_lanes), .value = value, .reduction = *reducer.instruction});
  }
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    value = reducer.combine(value, shuffle(ShuffleMode::Xor, value, distance, {}));
  }
  return value;
}

/// Combines `count` partial results, which every lane of the warp names alike.
Ref of_partials(const Address& first, int count, const Reducer& reducer) {
  const int lanes = std::min(count & -count, warp_threads);
  const Address mine = first.advanced(lane_idx() % lanes);
  Ref value = mine.load();
  for (int i = lanes; i < count; i += lanes) value = reducer.combine(value, mine.advanced(i).load());
  return within_lanes(value, reducer, lanes);
}

}  // namespace

Refs reduce_threads(Among among, Refs values, const Reducer& reducer, int threads) {
  const Index block = block_threads();
  if (among != Among::Warp && !block.is_constant())
    fail<TraceError>("a reduction over a block needs a block of constant size.");
  if (among != Among::Warp && threads == 0) threads = static_cast<int>(block.value());
  check_group_size("a reduction", among, threads);
  require_whole_groups(block, threads);

  const int lanes = std::min(threads, warp_threads);
  for (Ref& value : values) value = within_lanes(value, reducer, lanes);
  const int blocks = among == Among::Cluster ? static_cast<int>(volume(traced_launch().cluster)) : 1;
  const int partials = threads / lanes * blocks;
  if (partials == 1 || values.empty()) return values;
  if (lanes < warp_threads) fail<TraceError>("a reduction over a cluster takes whole warps, not {} threads.", threads);

  // Each warp sends its result to every block. The first barrier waits until all blocks have started, and in a loop
  // until the results of the pass before have been read.
  const Layout layout = make_layout({{threads / lanes, blocks}, block / threads, std::ssize(values)});
  const Address buffer = allocate_shared(values.front().type, layout, 16);
  const auto synchronise = [&] { blocks > 1 ? cluster_sync() : sync_threads(); };
  if (blocks > 1 || Builder::current().in_loop()) synchronise();
  const Index group = thread_rank() / threads;
  if_(lane_idx() < blocks, [&] {
    const Address theirs = blocks > 1 ? map_shared(buffer, lane_idx()) : buffer;
    const Coord sender{thread_rank() % threads / lanes, blocks > 1 ? block_rank_in_cluster() : 0};
    for (int i = 0; i < std::ssize(values); ++i) theirs.advanced(layout(sender, group, i)).store(values[i]);
  });
  synchronise();
  for (int i = 0; i < std::ssize(values); ++i)
    values[i] = of_partials(buffer.advanced(layout(0, group, i)), partials, reducer);
  return values;
}

}  // namespace cutejit::detail

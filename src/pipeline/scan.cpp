// Each warp scans its lanes by shuffles. The warps of a block then exchange their totals through shared memory.
#include <cutejit/arch/barrier.hpp>
#include <cutejit/arch/thread.hpp>
#include <cutejit/arch/warp.hpp>
#include <cutejit/pipeline/scan.hpp>
#include <cutejit/tensor/allocate.hpp>

#include "graph/builder.hpp"
#include "pipeline/thread_groups.hpp"

#include <algorithm>
#include <bit>
#include <vector>

namespace cutejit::detail {
namespace {

using CombineAll = FunctionRef<Refs(const Refs&, const Refs&)>;

/// Up to this many warps, folding their totals one by one takes fewer instructions than a second scan.
constexpr int few_warps = 4;

Refs chosen(const Boolean& condition, Refs if_true, const Refs& if_false) {
  for (std::size_t i = 0; i < if_true.size(); ++i) if_true[i] = choose(ref_of(condition), if_true[i], if_false[i]);
  return if_true;
}

Refs shuffled(ShuffleMode mode, Refs values, const Index& lane, int lanes) {
  for (Ref& value : values) value = shuffle(mode, value, lane, {.width = lanes});
  return values;
}

/// The inclusive scan of each group of `lanes`. A lane reads only lower ones, so the last warp may be incomplete.
Refs scan_lanes(Refs values, int lanes, CombineAll combine) {
  const Index lane = lane_idx() % lanes;
  for (int distance = 1; distance < lanes; distance *= 2) {
    const Refs earlier = shuffled(ShuffleMode::Up, values, distance, lanes);
    values = chosen(lane >= distance, combine(earlier, values), values);
  }
  return values;
}

/// A place in shared memory for the total of each warp.
class WarpTotals {
 public:
  WarpTotals(const Refs& like, int warps) {
    for (const Ref value : like) {
      types_.push_back(value.type);
      const Type stored = value.type == Type::Index ? Type::I64 : value.type;
      places_.push_back(allocate_shared(stored, make_layout(warps), bytes_of(stored)));
    }
  }

  void store(const Index& warp, const Refs& total) const {
    for (std::size_t i = 0; i < total.size(); ++i)
      places_[i].advanced(warp).store(convert(total[i], places_[i].element));
  }

  [[nodiscard]] Refs load(const Index& warp) const {
    Refs total;
    for (std::size_t i = 0; i < places_.size(); ++i)
      total.push_back(convert(places_[i].advanced(warp).load(), types_[i]));
    return total;
  }

 private:
  std::vector<Type> types_;
  std::vector<Address> places_;
};

/// The threads that scan together.
struct ScanGroup {
  Index block;    ///< The threads of the block.
  Index threads;  ///< Those of one group.
  Index rank;     ///< This thread's number in its group.
  int lanes;      ///< Those that shuffle among each other.
  int most_warps;
};

int most(const Index& count) {
  return static_cast<int>(std::clamp<std::int64_t>(facts_of(ref_of(count)).max, 1, LaunchShape::max_threads));
}

ScanGroup group_for(const ScanRequest& request) {
  const Index block = block_threads();
  const int threads = request.threads;
  if (request.among == Among::Block && threads == 0) {
    const int lanes = std::min(static_cast<int>(std::bit_ceil(static_cast<unsigned>(most(block)))), warp_threads);
    return {block, block, thread_rank(), lanes, ceil_div(most(block), warp_threads)};
  }
  check_group_size("a scan or reduction", request.among, threads);
  if (request.among == Among::Block) require_whole_groups(block, threads);
  return {block, threads, thread_rank() % threads, std::min(threads, warp_threads), ceil_div(threads, warp_threads)};
}

/// What the other warps of a group add.
struct AcrossWarps {
  Refs before;  ///< The warps before this one, combined. It means nothing in the first warp.
  Refs total;   ///< Empty unless it is needed.
};

AcrossWarps scan_warps(const ScanGroup& group, const Refs& in_warp, bool needs_total, CombineAll combine) {
  const WarpTotals totals{in_warp, ceil_div(most(group.block), warp_threads)};
  // In a loop, other warps may still be reading the totals of the pass before.
  if (Builder::current().in_loop()) sync_threads();
  if_(lane_idx() == warp_threads - 1 || thread_rank() == group.block - 1,
      [&] { totals.store(thread_rank() / warp_threads, in_warp); });
  sync_threads();

  const Index warp = group.rank / warp_threads;
  const Index warps = ceil_div(group.threads, warp_threads);
  const Index first = (thread_rank() - group.rank) / warp_threads;
  const auto total_of = [&](const Index& other) { return totals.load(first + min(other, warps - 1)); };
  // An incomplete warp may have too few lanes to scan the totals.
  if (group.most_warps > few_warps && (group.threads % warp_threads == 0).is_certain()) {
    const int lanes = static_cast<int>(std::bit_ceil(static_cast<unsigned>(group.most_warps)));
    const Refs sums = scan_lanes(total_of(lane_idx() % lanes), lanes, combine);
    const auto up_to = [&](const Index& last) { return shuffled(ShuffleMode::Index, sums, last, lanes); };
    return {up_to(max(warp - 1, 0)), needs_total ? up_to(warps - 1) : Refs{}};
  }
  Refs total = total_of(0);
  Refs before = total;
  for (int other = 1; other < group.most_warps; ++other) {
    before = chosen(warp == other, total, before);
    total = chosen(other < warps, combine(total, total_of(other)), total);
  }
  return {before, needs_total ? total : Refs{}};
}

}  // namespace

BlockScan<Refs> scan_threads(const ScanRequest& request, const Refs& values, CombineAll combine) {
  const ScanGroup group = group_for(request);
  const Index lane = lane_idx() % group.lanes;
  const Refs in_warp = scan_lanes(values, group.lanes, combine);
  BlockScan<Refs> result{.exclusive = {}, .inclusive = in_warp, .total = {}};
  if (request.initial) result.exclusive = shuffled(ShuffleMode::Up, in_warp, 1, group.lanes);

  if (group.most_warps > 1) {
    const auto [before, total] = scan_warps(group, in_warp, request.needs_total, combine);
    const Boolean in_first_warp = group.rank < warp_threads;
    result.inclusive = chosen(in_first_warp, in_warp, combine(before, in_warp));
    if (request.initial) {
      const Refs after_others = chosen(lane == 0, before, combine(before, result.exclusive));
      result.exclusive = chosen(in_first_warp, result.exclusive, after_others);
    }
    result.total = total;
  } else if (request.needs_total) {
    const Index last_of_block = group.block - 1 - (thread_rank() - lane);
    result.total = shuffled(ShuffleMode::Index, in_warp, min(last_of_block, group.lanes - 1), group.lanes);
  }

  if (!request.initial) return result;
  const Refs& initial = *request.initial;
  return {.exclusive = chosen(group.rank == 0, initial, combine(initial, result.exclusive)),
          .inclusive = combine(initial, result.inclusive),
          .total = request.needs_total ? combine(initial, result.total) : Refs{}};
}

}  // namespace cutejit::detail

// The barriers of a block, and that of a cluster. Threads that have exited count as having arrived.
#include "instructions/table.hpp"

#include <utility>

namespace ptx_runner {
namespace {

/// `bar` and `barrier`. The lanes of a warp must come to the same instruction, even without `.aligned`.
class BlockBarrier {
 public:
  explicit BlockBarrier(Decoder& in) {
    in.ignore({"cta", "aligned"});
    const std::string_view mode = in.one_of({"sync", "arrive", "red"});
    waits_ = mode != "arrive";
    const bool reduces = mode == "red";
    if (reduces) {
      reduction_ = in.one_of({"popc", "and", "or"});
      in.one_of({"u32", "pred"});
      result_ = in.target();
    }
    number_ = in.source();
    if (in.operands_left() > (reduces ? 1 : 0)) threads_ = in.source();
    if (reduces) vote_ = in.condition();
  }

  void operator()(Warp& warp, Mask lanes) const {
    if (!warp.gather(lanes)) return;
    const std::uint32_t number = warp.uniform(lanes, number_, "the barrier's number");
    require(number < Block::named_barriers, "there is no barrier ", number);
    NamedBarrier& barrier = warp.block.barriers[number];
    if (!warp.ticket) {
      warp.ticket = barrier.completions;
      arrive(warp, lanes, barrier);
    }
    // Those that wait look again each turn, since an exit can complete the barrier too.
    if (barrier.arrived_warps >= barrier.expected_warps.value_or(warp.block.living_warps))
      barrier = {.completions = barrier.completions + 1, .last_votes = barrier.votes};
    if (waits_ && warp.ticket == barrier.completions) return warp.stall(lanes);
    warp.ticket.reset();
    if (!vote_) return;
    const auto [all, in_favour] = barrier.last_votes;
    const int result = reduction_ == "popc" ? in_favour : int{reduction_ == "and" ? in_favour == all : in_favour > 0};
    for (const int lane : BitsOf{lanes}) warp.at(result_, lane) = result;
  }

 private:
  void arrive(Warp& warp, Mask lanes, NamedBarrier& barrier) const {
    std::optional<int> warps;
    if (threads_) {
      const std::uint32_t threads = warp.uniform(lanes, *threads_, "the count of threads");
      require(threads > 0 && threads % warp_size == 0, "a barrier cannot be for ", threads, " threads");
      warps = threads / warp_size;
    }
    const auto all = static_cast<int>(warp.block.warps.size());
    require(barrier.arrived_warps == 0 || barrier.expected_warps.value_or(all) == warps.value_or(all),
            "warps have come to one barrier with different counts of threads");
    barrier.expected_warps = warps;
    ++barrier.arrived_warps;
    if (!vote_) return;
    barrier.votes.all += std::popcount(lanes);
    for (const int lane : BitsOf{lanes}) barrier.votes.in_favour += int{Thread{warp, lane}.holds(*vote_)};
  }

  bool waits_;
  Slot number_;
  std::optional<Slot> threads_;
  std::optional<Condition> vote_;
  std::string_view reduction_;
  Slot result_ = 0;
};

Action block_barrier(Decoder& in) { return BlockBarrier{in}; }

void complete_cluster_barrier_if_full(Cluster& cluster) {
  for (const Block& block : cluster.blocks) {
    for (const Warp& warp : block.warps) {
      if ((warp.living() & ~warp.at_cluster_barrier) != 0) return;
    }
  }
  for (Block& block : cluster.blocks) {
    for (Warp& warp : block.warps) warp.past_cluster_barrier = std::exchange(warp.at_cluster_barrier, 0);
  }
}

Action cluster_arrive(Decoder& in) {
  in.ignore_ordering();
  return [is_aligned = in.has("aligned")](Warp& warp, Mask lanes) {
    if (is_aligned && !warp.gather(lanes)) return;
    require((lanes & (warp.at_cluster_barrier | warp.past_cluster_barrier)) == 0,
            "a thread arrives at the cluster's barrier again, without having waited for it");
    warp.at_cluster_barrier |= lanes;
  };
}

Action cluster_wait(Decoder& in) {
  in.ignore_ordering();
  return [is_aligned = in.has("aligned")](Warp& warp, Mask lanes) {
    if (is_aligned && !warp.gather(lanes)) return;
    complete_cluster_barrier_if_full(warp.block.cluster);
    warp.stall(lanes & ~warp.past_cluster_barrier);
    warp.past_cluster_barrier &= ~lanes;
  };
}

}  // namespace

Instructions barrier_instructions() {
  return {{"bar", block_barrier},
          {"barrier", block_barrier},
          {"barrier.cluster.arrive", cluster_arrive},
          {"barrier.cluster.wait", cluster_wait}};
}

}  // namespace ptx_runner

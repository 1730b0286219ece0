// Where an operation may stand.
#include "core/format.hpp"
#include "graph/builder.hpp"

#include <bit>

namespace cutejit::detail {

void Builder::check_allowed(const Node& node) const {
  const Traits& traits = traits_of(node);
  if (traits.place == Place::Kernel && kernel_depth_ == 0) {
    fail<TraceError>(
        "this {} runs on the device, but it is in the host part of a jit function. Move it into the body of a launch.",
        traits.name);
  }
  if (traits.place == Place::Host && kernel_depth_ != 0) {
    fail<TraceError>("this {} runs on the host, but it is inside a kernel. Move it before the launch.", traits.name);
  }
  if (!target().has(traits.needs)) require_feature(traits.needs, traits.name);
  if (isa<inst::Break, inst::Continue, inst::Return>(node) || traits.party == Party::Warpgroup)
    check_stays_in_call(node);
  if (isa<inst::Break, inst::Continue>(node) && !in_loop()) {
    fail<TraceError>("{} needs a range or while_ loop around it. In a native loop, use the native one.", traits.name);
  }
  if (traits.is_collective()) check_not_elected(node);
}

void refuse_peer_pointer(std::string_view name) {
  fail<TraceError>("{} works only on this block's own shared memory, and this pointer comes from map_shared_rank.",
                   name);
}

void require_feature(Feature feature, std::string_view what) {
  const Target& target = traced_target();
  if (target.has(feature)) return;
  std::vector<std::string_view> able;
  for (const Target& candidate : Target::all()) {
    if (candidate.has(feature)) able.push_back(candidate.name);
  }
  fail<TraceError>("{} does not exist on {}. These targets have it: {}.", what, target.name, join(able, ", "));
}

bool Builder::in_loop() const {
  for (std::size_t depth = stack_.size() - 1; depth > kernel_depth_; --depth) {
    if (isa<inst::For, inst::Loop>(graph_[owner_at(depth)])) return true;
  }
  return false;
}

/// A jump cannot leave a function. A warpgroup's instructions need registers that stay in place, which a call moves.
void Builder::check_stays_in_call(const Node& node) const {
  for (std::size_t depth = stack_.size() - 1; depth > kernel_depth_; --depth) {
    const Node& owner = graph_[owner_at(depth)];
    if (isa<inst::For, inst::Loop>(owner) && isa<inst::Break, inst::Continue>(node)) return;
    if (!isa<inst::Call>(owner)) continue;
    fail<TraceError>(
        "this {} cannot stand in the function that is called at {}, which is not inlined. Move it to the caller.",
        traits_of(node).name, file_and_line(owner.where));
  }
}

void Builder::check_not_elected(const Node& collective) const {
  if (const std::optional<Input> mask = lane_mask(collective)) {
    const auto lanes = try_as<inst::Constant>(graph_[*mask]);
    if (!lanes || std::has_single_bit(lanes->bits)) return;
  }
  for (std::size_t depth = kernel_depth_ + 1; depth < stack_.size(); ++depth) {
    const Node& owner = graph_[owner_at(depth)];
    const auto branch = try_as<inst::If>(owner);
    if (branch && owner.body() == stack_[depth] && derived_[branch->condition].election) {
      fail<TraceError>(
          "this {} waits for the other lanes of the warp, and only the elected one enters {}, so it would hang. Move "
          "it out of that branch.",
          traits_of(collective).name, describe(stack_[depth]));
    }
  }
}

/// Refuses a loop that only waits for an ordinary load to change, since a compiler may take that load out of the loop.
void Builder::check_progress(const Node& loop) const {
  int exits = 0;
  bool loads = false;
  bool changes = false;
  graph_.walk(loop.body(), [&](NodeId id) {
    const Node& node = graph_[id];
    const bool leaves = isa<inst::Break, inst::Return>(node);
    const bool idles = isa<inst::If, inst::Call, inst::Continue, inst::Require>(node) || is_among(Remarks{}, node);
    // The loop's own test is one exit. A second, or one that no branch guards, may end it whatever the load gives.
    exits += leaves ? (node.parent == loop.body() ? 2 : 1) : 0;
    loads = loads || isa<inst::Load>(node);
    changes = changes || (traits_of(node).is_always_kept() && !leaves && !idles);
  });
  if (!loads || changes || exits > 1) return;
  throw TraceError(
      "this loop changes nothing, so once it has gone round it never ends: an ordinary load need not see what other "
      "threads store. Wait with atomic_load.",
      loop.where);
}

}  // namespace cutejit::detail

// Instructions in which the lanes that a mask names exchange values.
#include "instructions/reduction.hpp"
#include "instructions/table.hpp"

#include <cmath>

namespace ptx_runner {
namespace {

struct Results {
  Bits value;
  bool predicate = false;
};

/// Reads the last operand, which is the mask. Once a thread's group has come together, `compute(thread, group)` gives
/// what it gets. All read before any writes, since a target may be a source too.
template <class Compute>
Action collective(Decoder& in, std::pair<Slot, Slot> targets, Compute compute) {
  return [=, members = in.source()](Warp& warp, Mask lanes) {
    const Mask ready = warp.gather_members(lanes, members);
    std::array<Results, warp_size> results{};
    for (const int lane : BitsOf{ready}) {
      const Thread thread{warp, lane};
      results[lane] = compute(thread, thread.word(members) & warp.living());
    }
    for (const int lane : BitsOf{ready}) {
      warp.at(targets.first, lane) = results[lane].value;
      warp.at(targets.second, lane) = Bits{results[lane].predicate};
    }
  };
}

Action shuffle(Decoder& in) {
  const std::string_view mode = in.one_of({"up", "down", "bfly", "idx"});
  in.one_of({"b32"});
  const std::pair targets = in.target_pair();
  const Slot value = in.source();
  const Slot selector = in.source();
  const Slot limits = in.source();
  return collective(in, targets, [=](Thread t, Mask group) {
    const int b = small_field(t[selector], 0, 5);
    const int segment = small_field(t[limits], 8, 5);
    const int first = t.lane & segment;
    const int limit = first | (small_field(t[limits], 0, 5) & ~segment);
    const int wanted = mode == "up"     ? t.lane - b
                       : mode == "down" ? t.lane + b
                       : mode == "bfly" ? t.lane ^ b
                                        : first | (b & ~segment);
    const bool in_range = mode == "up" ? wanted >= limit : wanted <= limit;
    const int from = in_range ? wanted : t.lane;
    return Results{(group & lane_mask(from)) != 0 ? t.warp.at(value, from) : poison, in_range};
  });
}

Action vote(Decoder& in) {
  const std::string_view mode = in.one_of({"all", "any", "uni", "ballot"});
  in.one_of({"pred", "b32"});
  const std::pair targets = in.target_pair();
  const Condition condition = in.condition();
  return collective(in, targets, [=](Thread t, Mask group) {
    Mask ayes = 0;
    for (const int lane : BitsOf{group}) ayes |= Thread{t.warp, lane}.holds(condition) ? lane_mask(lane) : 0;
    if (mode == "ballot") return Results{ayes};
    return Results{Bits{mode == "any" ? ayes != 0 : ayes == group || (mode == "uni" && ayes == 0)}};
  });
}

Action match(Decoder& in) {
  const bool needs_all = in.one_of({"any", "all"}) == "all";
  in.one_of({"sync"});
  const Type type = in.type();
  const std::pair targets = in.target_pair();
  const Slot value = in.source();
  return collective(in, targets, [=](Thread t, Mask group) {
    Mask alike = 0;
    for (const int lane : BitsOf{group})
      alike |= type.extend(t.warp.at(value, lane) ^ t[value]) == 0 ? lane_mask(lane) : 0;
    return Results{needs_all && alike != group ? 0 : alike, alike == group};
  });
}

Action elect(Decoder& in) {
  return collective(in, in.target_pair(), [](Thread t, Mask group) {
    const int leader = *BitsOf{group};
    return Results{static_cast<Bits>(leader), t.lane == leader};
  });
}

Action reduce(Decoder& in) {
  const Reduction reduction{in};
  const Bits kept_bits = low_bits(in.has("abs") ? f32.bits() - 1 : f32.bits());
  const bool spreads_nan = in.has("NaN");
  const Type type = in.type();
  const std::pair targets = in.target_pair();
  const Slot value = in.source(type);
  return collective(in, targets, [=](Thread t, Mask group) {
    std::optional<Bits> total;
    for (const int lane : BitsOf{group}) {
      const Bits next = t.warp.at(value, lane) & kept_bits;
      if (spreads_nan && std::isnan(f32.decode(next))) return Results{f32.encode(NAN)};
      total = total ? reduction(type, *total, next) : next;
    }
    return Results{total.value()};
  });
}

Action synchronise(Decoder& in) {
  return [members = in.source()](Warp& warp, Mask lanes) { warp.gather_members(lanes, members); };
}

Action active_mask(Decoder& in) {
  in.one_of({"b32"});
  return [d = in.target()](Warp& warp, Mask lanes) {
    for (const int lane : BitsOf{lanes}) warp.at(d, lane) = lanes;
  };
}

}  // namespace

Instructions warp_instructions() {
  return {{"shfl.sync", shuffle},     {"vote.sync", vote},    {"match", match},
          {"elect.sync", elect},      {"redux.sync", reduce}, {"bar.warp.sync", synchronise},
          {"activemask", active_mask}};
}

}  // namespace ptx_runner

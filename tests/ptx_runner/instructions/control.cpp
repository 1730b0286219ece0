// Branches and exits, and the instructions that only a model of time or of caches would notice.
#include "instructions/table.hpp"

namespace ptx_runner {
namespace {

Action branch(Decoder& in) {
  in.ignore({"uni"});
  return [target = in.label()](Warp& warp, Mask lanes) { warp.jump(lanes, target); };
}

Action branch_by_index(Decoder& in) {
  in.ignore({"uni"});
  const Slot index = in.source();
  return per_thread([=, targets = in.labels()](Thread t) {
    require(t.word(index) < targets.size(), "the index ", t.word(index), " is out of bounds");
    t.warp.jump(lane_mask(t.lane), targets[t.word(index)]);
  });
}

Action exit(Decoder& in) {
  in.ignore({"uni"});
  return [](Warp& warp, Mask lanes) { warp.exit(lanes); };
}

Action trap(Decoder& /*in*/) {
  return per_thread([](Thread t) { fail("lane ", t.lane, " has trapped"); });
}

Action sleep(Decoder& in) {
  in.one_of({"u32"});
  in.source();
  return [](Warp& warp, Mask /*lanes*/) { warp.yield(); };
}

Action set_register_count(Decoder& in) {
  in.one_of({"inc", "dec"});
  in.ignore({"sync", "aligned", "u32"});
  const Bits count = in.immediate();
  require(count >= 24 && count <= 256 && count % 8 == 0, "the count must be a multiple of 8 from 24 to 256");
  return [](Warp& warp, Mask lanes) { warp.gather_whole(lanes); };
}

/// Any form of a fence or a prefetch. The assembler has already judged its spelling.
Action hint(Decoder& in) {
  while (!in.modifiers().empty()) in.has(in.modifiers().front());
  while (in.peek() != nullptr) in.skip();
  return no_effect();
}

}  // namespace

Instructions control_instructions() {
  return {{"bra", branch},
          {"brx.idx", branch_by_index},
          {"ret", exit},
          {"exit", exit},
          {"trap", trap},
          {"nanosleep", sleep},
          {"setmaxnreg", set_register_count},
          // Each access is seen by all at once.
          {"fence", hint},
          {"membar", hint},
          {"tcgen05.fence::before_thread_sync", hint},
          {"tcgen05.fence::after_thread_sync", hint},
          // A grid starts only when the one before it has ended.
          {"griddepcontrol", hint},
          // There are no caches and no counters.
          {"prefetch", hint},
          {"prefetchu", hint},
          {"cp.async.bulk.prefetch", hint},
          {"pmevent", hint}};
}

}  // namespace ptx_runner

// What the lanes of a warp do together.
#include "emulator/instructions.hpp"
#include "emulator/numbers.hpp"
#include "emulator/report.hpp"

namespace cutejit::detail {
namespace {

/// The lane that `thread` reads, by PTX's rule: its own, if the one that it names is outside its segment.
int source_lane(const Thread& thread) {
  const int lane = thread.lane();
  const int argument = static_cast<int>(thread.word(2) % warp_threads);
  const int segment_bits = static_cast<int>(thread.word(3) >> 8);
  const int first = lane & segment_bits;
  const int last = first | (~segment_bits & (warp_threads - 1));
  switch (thread.node->attribute<ShuffleMode>(0)) {
    case ShuffleMode::Index: return first | (argument & ~segment_bits);
    case ShuffleMode::Up: return lane - argument >= first ? lane - argument : lane;
    case ShuffleMode::Down: return lane + argument <= last ? lane + argument : lane;
    default: return (lane ^ argument) <= last ? lane ^ argument : lane;
  }
}

/// The mask of the lanes that pass `test`.
template <class Test>
std::uint32_t lanes_where(Group group, const Test& test) {
  std::uint32_t mask = 0;
  for (const Thread* thread : group) mask |= thread != nullptr && test(*thread) ? 1U << thread->lane() : 0;
  return mask;
}

void give_all(Group group, std::uint64_t result) {
  for (Thread* thread : group) {
    if (thread != nullptr) thread->results[0] = result;
  }
}

}  // namespace

void vote_lanes(Group group, Thread& any) {
  const std::uint32_t yes = lanes_where(group, [](const Thread& lane) { return lane.word(1) != 0; });
  const std::uint32_t no = lanes_where(group, [](const Thread& lane) { return lane.word(1) == 0; });
  const std::array<std::uint32_t, 4> by_mode{no == 0, yes != 0, no == 0 || yes == 0, yes};
  give_all(group, by_mode[any.node->attributes[0]]);
}

void match_lanes(Group group, Thread& any) {
  const std::uint32_t all = lanes_where(group, [](const Thread& /*lane*/) { return true; });
  for (Thread* thread : group) {
    if (thread == nullptr) continue;
    const std::uint32_t same =
        lanes_where(group, [&](const Thread& lane) { return lane.operands[1] == thread->operands[1]; });
    thread->results[0] = any.node->attribute<bool>(0) && same != all ? 0 : same;
  }
}

void reduce_lanes(Group group, Thread& any) {
  std::uint64_t result = any.operands[1];
  for (const Thread* thread : group) {
    if (thread != nullptr && thread != &any)
      result = combined(any.node->attribute<Reduction>(0), any.node->type, result, thread->operands[1]);
  }
  give_all(group, result);
}

void sync_lanes(Group group, Thread& /*any*/) {
  Release release;
  for (Thread* thread : group) {
    if (thread != nullptr) thread->release(release);
  }
  for (Thread* thread : group) {
    if (thread != nullptr) thread->known = release.clock;
  }
}

void shuffle_lanes(Group group, Thread& /*any*/) {
  // The hardware gives an arbitrary value for a lane that takes no part. This one is a NaN, and no plausible index.
  constexpr std::uint32_t undefined = 0xffbadbad;
  for (Thread* thread : group) {
    if (thread == nullptr) continue;
    const Thread* source = group[source_lane(*thread)];
    thread->results[0] = source == nullptr ? undefined : source->word(1);
  }
}

void elect_lane(Group group, Thread& /*any*/) {
  bool first = true;
  for (Thread* thread : group) {
    if (thread != nullptr) thread->results[0] = std::exchange(first, false) ? 1 : 0;
  }
}

}  // namespace cutejit::detail

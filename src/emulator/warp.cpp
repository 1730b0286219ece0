// What the lanes of a warp do together.
#include "emulator/instructions.hpp"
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

}  // namespace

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

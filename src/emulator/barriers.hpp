// When block barriers, the cluster barrier and mbarriers open.
#pragma once

#include "emulator/machine.hpp"

namespace cutejit::detail {

/// Each wakes the threads that wait at the barrier, if all have arrived.
void open_if_complete(Block& block, BlockBarrier& barrier);
void open_if_complete(Cluster& cluster);

/// Opens the barriers that waited only for this thread, which has exited.
void leave_barriers(Thread& thread);

/// The size and the alignment of an mbarrier.
inline constexpr std::uint32_t mbarrier_bytes = 8;

/// The mbarrier at `address`, which was derived from `pointer`. Faults if there is none.
EmulatedMbarrier& mbarrier_at(Thread& thread, NodeId pointer, std::uint32_t address);
inline EmulatedMbarrier& mbarrier_at(Thread& thread, Input pointer) {
  return mbarrier_at(thread, pointer, thread.word(pointer));
}

/// The arrival that `node` of `thread` makes on the mbarrier at `address`.
void arrive(Thread& thread, const Node& node, EmulatedMbarrier& barrier, std::uint32_t address);

/// As `arrive`, for an arrival that comes later and passes on only what `known` says.
void arrive_knowing(const Thread& thread, const Node& node, EmulatedMbarrier& barrier, std::uint32_t address,
                    const Clock& known);

/// Counts bytes that have come. Bytes that are announced count as negative.
void complete_bytes(Cluster& cluster, EmulatedMbarrier& barrier, std::int64_t bytes);

}  // namespace cutejit::detail

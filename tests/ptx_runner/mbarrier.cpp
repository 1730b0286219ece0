#include "memory.hpp"

namespace ptx_runner {
namespace {

constexpr int object_bytes = 8;
constexpr std::int64_t largest_count = (1 << 20) - 1;

/// The state is kept beside shared memory. The object's own bytes hold this, so that a store over them is noticed.
constexpr Bits signature = 0x7265'6972'7261'626d;

Byte* object_at(const SharedPlace& place) { return place.bytes(object_bytes, object_bytes); }

}  // namespace

void Mbarrier::initialise(const SharedPlace& place, std::uint32_t arrivals) {
  require(arrivals >= 1 && arrivals <= largest_count, "an mbarrier cannot expect ", arrivals, " arrivals");
  store_bytes(object_at(place), object_bytes, signature);
  Mbarrier& barrier = place.block->mbarriers[place.offset] = {};
  barrier.expected_ = barrier.pending_ = arrivals;
}

void Mbarrier::invalidate(const SharedPlace& place) {
  at(place);
  place.block->mbarriers.erase(place.offset);
}

Mbarrier& Mbarrier::at(const SharedPlace& place) {
  const auto found = place.block->mbarriers.find(place.offset);
  require(found != place.block->mbarriers.end(), "the block of rank ", place.block->rank,
          " has initialised no mbarrier at ", place.offset);
  require(load_bytes(object_at(place), object_bytes) == signature, "the mbarrier at ", place.offset,
          " has been overwritten");
  return found->second;
}

void Mbarrier::arrive(std::uint32_t count) {
  require(count <= pending_, "an mbarrier gets ", count, " arrivals, but its phase lacks only ", pending_, ", and ",
          pending_bytes_, " bytes");
  pending_ -= count;
  end_phase_if_complete();
}

void Mbarrier::expect_bytes(std::int64_t count) {
  pending_bytes_ += count;
  require(std::abs(pending_bytes_) <= largest_count, "an mbarrier cannot count ", pending_bytes_, " bytes");
  end_phase_if_complete();
}

void Mbarrier::end_phase_if_complete() {
  if (pending_ != 0 || pending_bytes_ != 0) return;
  ++phase_;
  pending_ = expected_;
}

}  // namespace ptx_runner

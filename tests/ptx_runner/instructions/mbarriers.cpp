// The instructions on mbarriers. Only arrivals and counts of bytes may reach into another block.
#include "instructions/table.hpp"

namespace ptx_runner {
namespace {

/// Takes the modifiers that all of them have, and gives the barrier's space.
Space barrier_space(Decoder& in) {
  in.ignore_ordering();
  in.one_of({"b64"});
  return in.space();
}

SharedPlace own_place(Thread t, const Address& address) {
  const SharedPlace place = shared_place(t, address);
  require(place.block == &t.block(), "the mbarrier is in another block");
  return place;
}

Mbarrier& changed_barrier(Thread t, const Address& address) {
  t.cluster().has_progressed = true;
  return Mbarrier::at(shared_place(t, address));
}

Action initialise(Decoder& in) {
  const Address address = in.address(barrier_space(in));
  return per_thread([=, count = in.source()](Thread t) { Mbarrier::initialise(own_place(t, address), t.word(count)); });
}

/// Triton invalidates barriers on which a `tcgen05.commit` may have yet to arrive, so work in flight is finished first.
Action invalidate(Decoder& in) {
  return per_thread([address = in.address(barrier_space(in))](Thread t) {
    t.cluster().drain();
    Mbarrier::invalidate(own_place(t, address));
  });
}

template <bool drops>
Action arrive(Decoder& in) {
  const bool expects_bytes = in.has("expect_tx");
  const bool must_not_complete = in.has("noComplete");
  const Slot state = in.target();
  const Address address = in.address(barrier_space(in));
  const Slot amount = expects_bytes || in.peek() != nullptr ? in.source() : in.constant(1);
  return per_thread([=](Thread t) {
    Mbarrier& barrier = changed_barrier(t, address);
    const std::uint32_t arrivals = expects_bytes ? 1 : t.word(amount);
    if (expects_bytes) barrier.expect_bytes(t.word(amount));
    if (drops) barrier.drop(arrivals);
    t[state] = barrier.phase();
    barrier.arrive(arrivals);
    require(!must_not_complete || t[state] == barrier.phase(), "an arrival with .noComplete has completed the phase");
  });
}

template <void (Mbarrier::*count)(std::int64_t)>
Action count_bytes(Decoder& in) {
  const Address address = in.address(barrier_space(in));
  return per_thread([=, bytes = in.source()](Thread t) { (changed_barrier(t, address).*count)(t.word(bytes)); });
}

/// Even `try_wait` answers at once, as it may. A state is the number of its phase, of which only the parity counts.
Action test(Decoder& in) {
  in.ignore({"parity"});
  const Slot is_over = in.target();
  const Address address = in.address(barrier_space(in));
  const Slot phase = in.source();
  if (in.peek() != nullptr) in.source();  // A limit on the time.
  return per_thread([=](Thread t) {
    t[is_over] = (Mbarrier::at(own_place(t, address)).phase() ^ t[phase]) & 1;
    if (t[is_over] == 0) t.warp.yield();
  });
}

/// Arrives when the thread's `cp.async` copies are done. Without `.noinc` it also adds one to what is pending.
Action arrive_after_copies(Decoder& in) {
  const bool counts = in.has("noinc");
  return per_thread([=, address = in.address(barrier_space(in))](Thread t) {
    t.warp.small_copies[t.lane].finish_all();
    changed_barrier(t, address).arrive(counts ? 1 : 0);
  });
}

}  // namespace

Instructions mbarrier_instructions() {
  return {{"mbarrier.init", initialise},
          {"mbarrier.inval", invalidate},
          {"mbarrier.arrive", arrive<false>},
          {"mbarrier.arrive_drop", arrive<true>},
          {"mbarrier.expect_tx", count_bytes<&Mbarrier::expect_bytes>},
          {"mbarrier.complete_tx", count_bytes<&Mbarrier::complete_bytes>},
          {"mbarrier.test_wait", test},
          {"mbarrier.try_wait", test},
          {"cp.async.mbarrier.arrive", arrive_after_copies}};
}

}  // namespace ptx_runner

// Asynchronous copies of contiguous bytes, and the groups in which threads wait for copies.
#include "instructions/delivery.hpp"
#include "instructions/reduction.hpp"
#include "instructions/table.hpp"
#include "swizzle.hpp"

#include <algorithm>

namespace ptx_runner {
namespace {

using Groups = std::array<CopyGroups, warp_size> Warp::*;

/// `cp.async`. It may read fewer bytes than it writes, and fills the rest with zeros.
Action copy_small(Decoder& in) {
  in.ignore_cache_hints();
  const Address destination = in.address(in.space());
  const Address source = in.address(in.space());
  const Bits size = in.immediate();
  const bool may_ignore_source = in.next_is_predicate();
  const Slot limit = in.peek() != nullptr ? in.source() : in.constant(size);
  return per_thread([=](Thread t) {
    const Bits count = may_ignore_source ? (t.holds({limit, false}) ? 0 : size) : t.word(limit);
    require(count <= size, "it cannot read ", count, " of ", size, " bytes");
    const Byte* from = count > 0 ? readable(t, source, count, size) : nullptr;
    Byte* to = writable(t, destination, size, size);
    t.warp.small_copies[t.lane].add(t.warp.deferred([=] { std::fill(std::copy_n(from, count, to), to + size, 0); }));
  });
}

std::uint32_t bulk_size(Thread t, Slot size) {
  require(t.word(size) % chunk_bytes == 0, "a bulk copy cannot have ", t.word(size), " bytes");
  return t.word(size);
}

template <bool reduces>
Action copy_bulk(Decoder& in) {
  in.ignore_cache_hints();
  const auto reduction = reduces ? std::optional{Reduction{in}} : std::nullopt;
  const Type type = reduces ? in.type() : Type{};
  const auto transfer = [=](Byte* to, const Byte* from, std::size_t count) {
    if (reduction) return reduction->apply(type, to, from, count);
    std::copy_n(from, count, to);
  };
  const Address destination = in.address(in.space());
  const Address source = in.address(in.space());
  const Slot size = in.source();
  if (in.has("bulk_group")) {
    return per_thread([=](Thread t) {
      const std::uint32_t count = bulk_size(t, size);
      const Byte* from = readable(t, source, count, chunk_bytes);
      Byte* to = writable(t, destination, count, chunk_bytes);
      t.warp.bulk_copies[t.lane].add(t.warp.deferred([=] { transfer(to, from, count); }));
    });
  }
  return per_thread([=, delivery = Delivery{in, destination}](Thread t) {
    const std::uint32_t count = bulk_size(t, size);
    const Byte* from = readable(t, source, count, chunk_bytes);
    t.cluster().in_flight.push_back(t.warp.deferred([=, receivers = delivery.receivers(t)] {
      for (const Receiver& receiver : receivers) {
        transfer(receiver.data.bytes(count, chunk_bytes), from, count);
        Mbarrier::at(receiver.barrier).complete_bytes(count);
      }
    }));
  });
}

template <Groups groups>
Action commit_group(Decoder& /*in*/) {
  return per_thread([](Thread t) { (t.warp.*groups)[t.lane].commit(); });
}

template <Groups groups>
Action wait_group(Decoder& in) {
  in.ignore({"read"});
  return per_thread([pending = in.immediate()](Thread t) { (t.warp.*groups)[t.lane].wait(pending); });
}

Action wait_all(Decoder& /*in*/) {
  return per_thread([](Thread t) { t.warp.small_copies[t.lane].finish_all(); });
}

}  // namespace

Instructions async_copy_instructions() {
  return {{"cp.async", copy_small},
          {"cp.async.commit_group", commit_group<&Warp::small_copies>},
          {"cp.async.wait_group", wait_group<&Warp::small_copies>},
          {"cp.async.wait_all", wait_all},
          {"cp.async.bulk", copy_bulk<false>},
          {"cp.reduce.async.bulk", copy_bulk<true>},
          {"cp.async.bulk.commit_group", commit_group<&Warp::bulk_copies>},
          {"cp.async.bulk.wait_group", wait_group<&Warp::bulk_copies>}};
}

}  // namespace ptx_runner

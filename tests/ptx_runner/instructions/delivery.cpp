#include "instructions/delivery.hpp"

namespace ptx_runner {

Delivery::Delivery(Decoder& in, const Address& destination)
    : destination_(destination),
      is_for_pairs_(in.any_of({"cta_group::1", "cta_group::2"}) == "cta_group::2"),
      barrier_(in.address(is_for_pairs_ ? Space::cluster : destination.space)) {
  in.one_of({"mbarrier::complete_tx::bytes"});
  if (in.has("multicast::cluster")) multicast_ = in.source();
}

std::vector<Receiver> Delivery::receivers(Thread thread) const {
  const SharedPlace data = shared_place(thread, destination_);
  const SharedPlace barrier = shared_place(thread, barrier_);
  if (!multicast_) {
    const int difference = data.block->rank ^ barrier.block->rank;
    require(difference == 0 || (is_for_pairs_ && difference == 1), "the data go to the block of rank ",
            data.block->rank, ", so the mbarrier cannot be in that of rank ", barrier.block->rank);
    return {{data, barrier}};
  }
  std::vector<Receiver> all;
  for (const int rank : multicast_ranks(thread, *multicast_)) {
    // In each pair, the bytes are counted by the block that is odd or even as the named mbarrier's is.
    const int counter = is_for_pairs_ ? (rank & ~1) | (barrier.block->rank & 1) : rank;
    all.push_back({data.in_block(rank), barrier.in_block(counter)});
  }
  return all;
}

BitsOf multicast_ranks(Thread thread, Slot mask) {
  const auto ranks = static_cast<std::uint16_t>(thread[mask]);
  require(ranks != 0, "the multicast's mask is empty");
  return {ranks};
}

}  // namespace ptx_runner

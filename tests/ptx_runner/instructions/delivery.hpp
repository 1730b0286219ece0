// Who gets the data of a bulk copy into shared memory, and which mbarriers count it.
#pragma once

#include "decoder.hpp"

namespace ptx_runner {

struct Receiver {
  SharedPlace data;
  SharedPlace barrier;
};

class Delivery {
 public:
  /// Takes the modifiers, and the operands that follow the source. `destination` is the operand before it.
  Delivery(Decoder& in, const Address& destination);

  [[nodiscard]] std::vector<Receiver> receivers(Thread thread) const;

 private:
  Address destination_;
  bool is_for_pairs_;
  Address barrier_;
  std::optional<Slot> multicast_;
};

/// The ranks that a multicast's register of 16 bits names. There must be some.
BitsOf multicast_ranks(Thread thread, Slot mask);

}  // namespace ptx_runner

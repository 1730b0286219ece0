// From an address in any state space to the bytes behind it.
#pragma once

#include "machine.hpp"

namespace ptx_runner {

/// An operand such as `[%rd1+16]`.
struct Address {
  Space space;
  Slot base;
  Bits offset;

  [[nodiscard]] Bits of(Thread thread) const { return thread[base] + offset; }
};

/// An offset in the shared memory of some block of the cluster.
struct SharedPlace {
  Block* block;
  Bits offset;

  [[nodiscard]] Byte* bytes(std::size_t count, std::size_t alignment) const {
    return block->shared(offset, count, alignment);
  }

  /// The same offset in the block of another rank.
  [[nodiscard]] SharedPlace in_block(Bits rank) const { return {&block->cluster.block(rank), offset}; }
};

/// The generic address of the start of a space. Global addresses are generic as they are.
Bits window_of(Space space);

/// The space that a generic address points into. All shared memory counts as the cluster's.
Space space_of(Bits generic);

/// Checks the bounds and the alignment of a read, and gives the host's pointer.
const Byte* readable(Thread thread, const Address& address, std::size_t count, std::size_t alignment);

/// Likewise for a write, which counts as progress.
Byte* writable(Thread thread, const Address& address, std::size_t count, std::size_t alignment);

/// Where an address of shared memory points. Only one that is generic or `.shared::cluster` may leave the block.
SharedPlace shared_place(Thread thread, const Address& address);

}  // namespace ptx_runner

// The patterns in which TMA and the tensor core permute shared memory.
#pragma once

#include "bits.hpp"

namespace ptx_runner {

/// A pattern never splits an aligned chunk of this many bytes.
inline constexpr int chunk_bytes = 16;

/// Within each `span` bytes, pieces of `atom` bytes trade places. By default nothing moves.
struct Swizzle {
  int span = chunk_bytes;
  int atom = chunk_bytes;

  [[nodiscard]] bool is_none() const { return span == atom; }

  /// The number of a piece is xored with that of its line of 128 bytes. So it depends on the address in shared memory,
  /// and not on the offset in a tile.
  [[nodiscard]] Bits operator()(Bits address) const {
    constexpr int line_bytes = 128;
    return address ^ (address / line_bytes % (span / atom) * atom);
  }
};

}  // namespace ptx_runner

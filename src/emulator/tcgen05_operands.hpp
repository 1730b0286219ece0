// What Blackwell's descriptors say. Nothing here knows the layouts that they were made from.
#pragma once

#include "emulator/machine.hpp"
#include "graph/tcgen05_form.hpp"

namespace cutejit::detail {

/// What the thread's `mma` and its descriptor say. Faults unless the hardware has that form.
Tcgen05Form form_of(const Thread& thread, const inst::Tcgen05Mma& mma);

/// The byte of each cell at which the scales of A, and of B, start.
std::array<std::uint32_t, 2> scale_bytes_of(std::uint32_t descriptor);

/// A tile in a block's shared memory: `rows` by `depth` elements of K.
class SharedTile {
 public:
  /// Faults if the descriptor is not one that the hardware takes for such a tile.
  SharedTile(const Thread& thread, const Block& owner, std::uint64_t descriptor, std::uint32_t rows,
             std::uint32_t depth, Type type, bool mn_major);

  /// Checks the bounds and, with checks, records that `access` of `thread` reads the tile.
  void check(const Thread& thread, const Access& access) const;

  /// Calls `visit(row, k, bits)` for each element.
  void for_each_element(FunctionRef<void(std::uint32_t row, std::uint32_t k, std::uint32_t bits)> visit) const;

 private:
  /// Calls `visit(address, row, k)` for each 16 bytes, which run along K, or along the rows if it is MN-major.
  void for_each_chunk(FunctionRef<void(std::uint32_t, std::uint32_t, std::uint32_t)> visit) const;

  const Block* owner_;
  std::uint32_t start_;
  std::uint32_t leading_;
  std::uint32_t stride_;
  std::uint32_t swizzle_;  ///< Its width, or 0.
  bool has_wide_chunks_;   ///< The swizzle moves 32 bytes at a time, in groups of four lines.
  std::uint32_t rows_;
  std::uint32_t depth_;
  Type type_;
  bool mn_major_;
};

}  // namespace cutejit::detail

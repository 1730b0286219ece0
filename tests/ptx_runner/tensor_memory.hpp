// One block's tensor memory.
#pragma once

#include "bits.hpp"

#include <bitset>
#include <optional>
#include <vector>

namespace ptx_runner {

struct TensorAddress {
  explicit TensorAddress(Bits address) : lane(small_field(address, 16, 16)), column(small_field(address, 0, 16)) {}

  int lane;
  int column;
};

class TensorMemory {
 public:
  static constexpr int lanes = 128;
  static constexpr int columns = 512;
  static constexpr int quarters = 4;  ///< Each warp reaches one.
  static constexpr int quarter_lanes = lanes / quarters;

  /// The first of `count` new columns, or nothing while there is no room. They are the highest that are free, so that a
  /// kernel which assumes an address of 0 fails.
  std::optional<int> allocate(std::uint32_t count);
  void free(TensorAddress address, std::uint32_t count);
  void relinquish() { may_allocate_ = false; }
  [[nodiscard]] bool is_all_free() const { return allocated_.none(); }

  /// It must be allocated.
  std::uint32_t& cell(int lane, int column) {
    if (lane >= lanes || column >= columns || !allocated_[column]) refuse(lane, column);
    return cells_[lane * columns + column];
  }

  std::uint64_t requests = 0;  ///< How often a warp has come to allocate. The blocks of a pair keep in step by it.

 private:
  [[noreturn]] static void refuse(int lane, int column);

  std::vector<std::uint32_t> cells_;  ///< Empty until the first allocation.
  std::bitset<columns> allocated_;
  std::uint32_t last_count_ = columns;
  bool may_allocate_ = true;
};

}  // namespace ptx_runner

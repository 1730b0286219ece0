#include "tensor_memory.hpp"

#include "error.hpp"

#include <algorithm>
#include <bit>

namespace ptx_runner {
namespace {

using Columns = std::bitset<TensorMemory::columns>;

constexpr std::uint32_t fewest_columns = 32;

/// The first `count` columns, which must be a size that can be allocated.
Columns first_columns(std::uint32_t count) {
  require(std::has_single_bit(count) && count >= fewest_columns && count <= TensorMemory::columns,
          "tensor memory comes in 32, 64, 128, 256 or 512 columns, and not in ", count);
  return ~Columns{} >> (TensorMemory::columns - count);
}

}  // namespace

std::optional<int> TensorMemory::allocate(std::uint32_t count) {
  const Columns wanted = first_columns(count);
  require(may_allocate_, "the block has given up its right to allocate tensor memory");
  require(count <= last_count_, "a request for ", count, " columns follows a smaller one, for ", last_count_);
  cells_.resize(std::size_t{lanes} * columns);
  const auto width = static_cast<int>(count);
  for (int first = columns - width; first >= 0; first -= width) {
    if ((allocated_ & wanted << first).any()) continue;
    allocated_ |= wanted << first;
    last_count_ = count;
    for (int lane = 0; lane < lanes; ++lane) std::fill_n(&cell(lane, first), width, static_cast<std::uint32_t>(poison));
    return first;
  }
  return std::nullopt;
}

void TensorMemory::free(TensorAddress address, std::uint32_t count) {
  const Columns freed = first_columns(count) << address.column;
  require(address.lane == 0 && (allocated_ & freed).count() == count, "the ", count, " columns from ", address.column,
          " in lane ", address.lane, " are not an allocation of tensor memory");
  allocated_ &= ~freed;
}

void TensorMemory::refuse(int lane, int column) {
  fail("lane ", lane, ", column ", column, " of tensor memory is out of bounds, or is not allocated");
}

}  // namespace ptx_runner

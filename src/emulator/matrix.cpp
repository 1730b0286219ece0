// A warp's matrix instructions.
#include "emulator/instructions.hpp"
#include "emulator/memory.hpp"

#include <cstring>

namespace cutejit::detail {
namespace {

constexpr int side = 8;

/// Calls `move(lane, shift, element)` for each 16-bit element of matrix `index`: lane `lane` holds it at bit `shift`.
template <class Move>
void for_each_element(Group group, std::size_t index, bool transpose, bool writes, const Move& move) {
  for (int row = 0; row < side; ++row) {
    Thread& namer = *group[index * side + row];
    std::byte* memory = access(namer, 0, namer.operands[0], 2 * side, writes);
    for (int column = 0; column < side; ++column) {
      const int position = transpose ? column * side + row : row * side + column;
      move(*group[position / 2], position % 2 * 16, memory + std::ptrdiff_t{2} * column);
    }
  }
}

}  // namespace

void load_matrix(Group group, Thread& any) {
  for (Thread* thread : group) thread->results = {};
  for (std::size_t index = 0; index < any.node->attribute<std::size_t>(0); ++index) {
    for_each_element(group, index, any.node->attribute<bool>(1), false,
                     [&](Thread& lane, int shift, const std::byte* element) {
                       std::uint16_t bits = 0;
                       std::memcpy(&bits, element, sizeof bits);
                       lane.results[index] |= std::uint64_t{bits} << shift;
                     });
  }
}

void store_matrix(Group group, Thread& any) {
  for (std::size_t index = 0; index + 1 < any.node->operands.size(); ++index) {
    for_each_element(group, index, any.node->attribute<bool>(0), true,
                     [&](const Thread& lane, int shift, std::byte* element) {
                       const auto bits = static_cast<std::uint16_t>(lane.operands[1 + index] >> shift);
                       std::memcpy(element, &bits, sizeof bits);
                     });
  }
}

}  // namespace cutejit::detail

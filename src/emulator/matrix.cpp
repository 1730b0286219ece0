// A warp's matrix instructions.
#include "emulator/instructions.hpp"
#include "emulator/memory.hpp"

#include <cmath>
#include <cstring>
#include "emulator/numbers.hpp"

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

/// An operand of mma.sync, as PTX spreads it: four lanes share a row, and each holds `run` neighbouring columns at a
/// time.
struct Spread {
  int first_register;
  int rows;
  int run;
  Type type;

  struct Place {
    int lane;
    int index;
    int shift;
  };

  [[nodiscard]] Place place(int row, int column) const {
    const int value = column % run + run * (row / side + rows / side * (column / (4 * run)));
    const int packed = MmaShape::per_register(type);
    return {row % side * 4 + column / run % 4, value / packed, value % packed * bits_of(type)};
  }

  [[nodiscard]] std::uint64_t bits(Group group, int row, int column) const {
    const auto [lane, index, shift] = place(row, column);
    return group[lane]->operands[first_register + index] >> shift;
  }

  /// Row-major.
  [[nodiscard]] std::vector<double> values(Group group, int columns) const {
    std::vector<double> all;
    for (int i = 0; i < rows * columns; ++i) {
      const std::uint64_t held = bits(group, i / columns, i % columns);
      all.push_back(type == Type::F64 ? std::bit_cast<double>(held) : operand_value(held, type));
    }
    return all;
  }
};

}  // namespace

void mma(Group group, Thread& any) {
  const MmaShape shape{*any.node};
  const int packed = MmaShape::per_register(shape.a);
  const std::vector<double> a = Spread{0, shape.m, packed, shape.a}.values(group, shape.k);
  const std::vector<double> b = Spread{shape.a_registers, shape.n, packed, shape.b}.values(group, shape.k);
  const Spread c{shape.a_registers + shape.b_registers, shape.m, 2, shape.c};
  const bool doubles = shape.c == Type::F64;
  for (Thread* thread : group) thread->results = {};
  for (int i = 0; i < shape.m * shape.n; ++i) {
    const int m = i / shape.n;
    const int n = i % shape.n;
    const std::uint64_t before = c.bits(group, m, n);
    double sum = doubles ? std::bit_cast<double>(before) : 0;
    for (int k = 0; k < shape.k; ++k) {
      sum = doubles ? std::fma(a[m * shape.k + k], b[n * shape.k + k], sum)
                    : sum + a[m * shape.k + k] * b[n * shape.k + k];
    }
    const auto [lane, index, shift] = c.place(m, n);
    group[lane]->results[index] |=
        (doubles ? std::bit_cast<std::uint64_t>(sum) : accumulated(before, static_cast<float>(sum), shape.c)) << shift;
  }
}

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

// A warp's matrix instructions, on the emulator.
#pragma once

#include "emulator/memory.hpp"
#include "emulator/numbers.hpp"
#include "emulator/report.hpp"
#include "emulator/sparsity.hpp"

#include <climits>
#include <cmath>
#include <cstring>

namespace cutejit::detail::emulated {

/// The instructions work on square core matrices of this many rows, and this many lanes share each row.
inline constexpr int core_side = 8;
inline constexpr int lanes_per_row = warp_threads / core_side;

/// Calls `move(lane, shift, element)` for each 16-bit element of matrix `index`: lane `lane` holds it at bit `shift`.
template <class Move>
void for_each_element(Group group, Input row_pointer, std::size_t index, bool transpose, bool writes,
                      const Move& move) {
  constexpr int element_bytes = sizeof(std::uint16_t);
  for (int row = 0; row < core_side; ++row) {
    Thread& namer = *group[index * core_side + row];
    std::byte* memory = access(namer, row_pointer, namer.operand(row_pointer), element_bytes * core_side,
                               writes ? Deed::Write : Deed::Read);
    for (int column = 0; column < core_side; ++column) {
      const int position = transpose ? column * core_side + row : row * core_side + column;
      move(*group[position / 2], position % 2 * bits_of(Type::U16), memory + std::ptrdiff_t{element_bytes} * column);
    }
  }
}

inline void emulate(Group group, Thread& /*any*/, const inst::LoadMatrix& load) {
  for (const Thread* thread : group) std::fill_n(thread->results, load.matrices, 0);
  for (int index = 0; index < load.matrices; ++index) {
    for_each_element(group, load.row, index, load.transpose, false,
                     [&](Thread& lane, int shift, const std::byte* element) {
                       std::uint16_t bits = 0;
                       std::memcpy(&bits, element, sizeof bits);
                       lane.results[index] |= std::uint64_t{bits} << shift;
                     });
  }
}

inline void emulate(Group group, Thread& /*any*/, const inst::StoreMatrix& store) {
  for (std::size_t index = 0; index < store.registers.size(); ++index) {
    for_each_element(group, store.row, index, store.transpose, true,
                     [&](const Thread& lane, int shift, std::byte* element) {
                       const auto bits = static_cast<std::uint16_t>(lane.word(store.registers[index]) >> shift);
                       std::memcpy(element, &bits, sizeof bits);
                     });
  }
}

/// An operand of mma.sync, as PTX spreads it: four lanes share a row, and each holds `run` neighbouring columns at a
/// time.
struct Spread {
  const Inputs& registers;
  int rows;
  int run;
  Type type;

  struct Place {
    int lane;
    int index;
    int shift;
  };

  [[nodiscard]] Place place(int row, int column) const {
    const int value = column % run + run * (row / core_side + rows / core_side * (column / (lanes_per_row * run)));
    const int packed = inst::elements_per_register(type);
    return {row % core_side * lanes_per_row + column / run % lanes_per_row, value / packed,
            value % packed * bits_of(type)};
  }

  [[nodiscard]] std::uint64_t bits(Group group, int row, int column) const {
    const auto [lane, index, shift] = place(row, column);
    return group[lane]->operand(registers[index]) >> shift;
  }

  /// All its elements, row by row.
  [[nodiscard]] std::vector<double> values(Group group, int columns) const {
    std::vector<double> all;
    for (int i = 0; i < rows * columns; ++i) {
      const std::uint64_t held = bits(group, i / columns, i % columns);
      all.push_back(type == Type::F64 ? std::bit_cast<double>(held) : operand_value(held, type));
    }
    return all;
  }
};

inline void emulate(Group group, Thread& /*any*/, const inst::Mma& mma) {
  const int packed = inst::elements_per_register(mma.types.a);
  const int stored = mma.stored_k();
  const std::vector<double> a = Spread{mma.a, mma.m, packed, mma.types.a}.values(group, stored);
  const std::vector<std::uint8_t> columns =
      mma.metadata ? sparse_columns(group, *mma.metadata, mma.types.a, mma.k) : std::vector<std::uint8_t>{};
  const std::vector<double> b = Spread{mma.b, mma.n, packed, mma.types.b}.values(group, mma.k);
  const Spread c{mma.c, mma.m, inst::Mma::columns / lanes_per_row, mma.types.c};
  const bool doubles = mma.types.are_doubles();
  for (const Thread* thread : group) std::fill_n(thread->results, mma.c.size(), 0);
  for (int i = 0; i < mma.m * mma.n; ++i) {
    const int m = i / mma.n;
    const int n = i % mma.n;
    const std::uint64_t before = c.bits(group, m, n);
    double sum = doubles ? std::bit_cast<double>(before) : 0;
    for (int k = 0; k < stored; ++k) {
      const double left = a[m * stored + k];
      const double right = b[n * mma.k + (mma.metadata ? columns[m * stored + k] : k)];
      sum = doubles ? std::fma(left, right, sum) : sum + left * right;
    }
    const auto [lane, index, shift] = c.place(m, n);
    group[lane]->results[index] |=
        (doubles ? std::bit_cast<std::uint64_t>(sum) : accumulated(before, static_cast<float>(sum), c.type)) << shift;
  }
}

inline void emulate(Group group, Thread& any, const inst::SmallMma& mma) {
  const int depth = mma.k();
  // Each row of an operand, times its scales. Those of row `r` come from lane `r % 8 * 4 + r / 8`.
  const auto scaled = [&](const Inputs& registers, int rows, Type type, const std::optional<Input>& scales) {
    std::vector<double> values = Spread{registers, rows, inst::elements_per_register(type), type}.values(group, depth);
    for (int i = 0; scales && i < rows * depth; ++i) {
      const int row = i / depth;
      const std::uint32_t word = group[row % core_side * lanes_per_row + row / core_side]->word(*scales);
      const float scale = operand_value(word >> (mma.first_byte + i % depth / mma.scale_run) * CHAR_BIT, mma.scale);
      if (std::signbit(scale)) fault(any, "this has a negative scale, and the hardware's scales have no sign.");
      values[i] *= scale;
    }
    return values;
  };
  const std::vector<double> a = scaled(mma.a, inst::Mma::rows, mma.types.a, mma.a_scales);
  const std::vector<double> b = scaled(mma.b, inst::Mma::columns, mma.types.b, mma.b_scales);
  const Spread c{mma.c, inst::Mma::rows, inst::Mma::columns / lanes_per_row, Type::F32};
  for (int m = 0; m < inst::Mma::rows; ++m) {
    for (int n = 0; n < inst::Mma::columns; ++n) {
      double sum = 0;
      for (int k = 0; k < depth; ++k) sum += a[m * depth + k] * b[n * depth + k];
      const Spread::Place place = c.place(m, n);
      group[place.lane]->results[place.index] = accumulated(c.bits(group, m, n), static_cast<float>(sum), Type::F32);
    }
  }
}

}  // namespace cutejit::detail::emulated

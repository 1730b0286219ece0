// One of Blackwell's MMAs, between its start and its end.
#pragma once

#include "emulator/tcgen05_operands.hpp"

namespace cutejit::detail {

class Tcgen05Product {
 public:
  /// `blocks` is the thread's block, or its pair.
  Tcgen05Product(const Thread& thread, const inst::Tcgen05Mma& mma, std::span<Block> blocks);

  /// Checks all that it reads and writes, as `started`.
  void check(const Access& started) const;
  /// Carries it out. Each sum is exact until it is added to D, since how the hardware rounds is not established.
  void operator()() const;

 private:
  /// Where the scales of one operand lie.
  struct Scales {
    TmemPlace start;
    std::uint32_t byte;
  };

  [[nodiscard]] std::uint32_t rows() const { return form_.m / form_.blocks(); }
  /// The areas of `columns` columns from `start` on, in the lanes that hold the rows of A and of D.
  [[nodiscard]] std::vector<TmemArea> areas(TmemPlace start, std::uint32_t columns) const;
  /// The lane of a row, for the first half of N or for the second.
  [[nodiscard]] std::uint32_t lane_of(TmemPlace start, std::uint32_t row, std::uint32_t half) const;

  /// Each block's part, as (K, rows) with the rows contiguous.
  [[nodiscard]] std::vector<double> read_a(std::size_t block, std::uint32_t half) const;
  [[nodiscard]] std::vector<double> read_b() const;
  void apply(const Scales& scales, EmulatedTensorMemory& memory, std::vector<double>& values) const;
  void add_to(std::uint32_t& cell, double sum) const;

  const Thread* thread_;
  const Node* node_;
  Tcgen05Form form_;
  std::span<Block> blocks_;
  bool accumulate_;
  std::uint32_t halves_;  ///< 2 where each half of N has lanes of its own.
  TmemPlace d_;
  TmemPlace a_place_;
  std::vector<SharedTile> a_;  ///< For each block, unless A is in tensor memory.
  std::vector<SharedTile> b_;
  std::vector<Scales> scales_;  ///< Of A and of B, if there are any.
};

}  // namespace cutejit::detail

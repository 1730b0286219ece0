// Which keys a query sees, and so which tiles a kernel has to visit.
#pragma once

#include <cutejit/kernels/attention/sequences.hpp>

namespace cutejit::kernels {

/// The places from `first` to just before `end`.
struct Interval {
  Index first;  ///< The first place.
  Index end;    ///< The place after the last.
};

/// A band about the diagonal of the scores. Its rows are queries and its columns keys, or in the backward pass the
/// other way round. The last row stands at the last column.
struct Band {
  /// The columns that a row sees.
  [[nodiscard]] Interval of(const Index& row) const {
    const Index own = row + columns - rows;
    return {before ? clamp(own - *before, 0, columns) : 0, after ? clamp(own + *after + 1, 0, columns) : columns};
  }

  /// The same scores, seen by their columns.
  [[nodiscard]] Band transposed() const { return {columns, rows, after, before}; }

  Index rows;                   ///< The number of rows of the scores.
  Index columns;                ///< The number of columns of the scores.
  std::optional<Index> before;  ///< The most columns that a row sees before its own.
  std::optional<Index> after;   ///< The most columns that a row sees after its own.
};

/// One line of an AttentionMask.
struct MaskLine {
  /// In a kernel: the line that holds `row`.
  MaskLine(const MaskLineTensors& lines, const Index& sequence, const Index& head, const Index& row)
      : MaskLine(lines, {min(sequence, size<0>(lines.counts) - 1), min(head, size<1>(lines.counts) - 1),
                         min(row / mask_cell, size<2>(lines.counts) - 1)}) {}

  Tensor<const std::int32_t> counts;  ///< How many of the line's cells have bits, and how many it lists in all.
  Tensor<const std::int32_t> cells;   ///< For each listed cell: its place in the line, and among the stored bits.

 private:
  MaskLine(const MaskLineTensors& lines, const std::array<Index, 3>& at)
      : counts(lines.counts(at[0], at[1], at[2], _)), cells(lines.cells(at[0], at[1], at[2], _, _)) {}
};

/// A tile of columns.
struct VisibleTile {
  Index first;        ///< Its first column.
  Index stored_cell;  ///< With an AttentionMask: where the bits of its cell are.
};

/// The tiles of columns that some rows see, those that need a mask first. There is always at least one.
class VisibleTiles {
 public:
  /// Finds the tiles, in a kernel. With a `line`, the rows lie within one cell, and `tile_columns` divides a cell; if
  /// `line_says_all`, the band hides nothing that the line does not.
  VisibleTiles(const Band& band, const Interval& rows, int tile_columns, const std::optional<MaskLine>& line = {},
               bool line_says_all = false)
      : tile_columns_(tile_columns), line_(line) {
    if (line) {
      const int per_cell = mask_cell / tile_columns;
      count_ = max(Index{line->counts(1)}, 1) * per_cell;
      masked_ = select(Condition{line_says_all}, max(Index{line->counts(0)} * per_cell, 1), count_);
      return;
    }
    const Interval of_first = band.of(rows.first);
    const Interval of_last = band.of(rows.end - 1);
    last_ = max(of_last.end - 1, 0) / tile_columns;
    first_ = band.before ? min(of_first.first / tile_columns, last_) : 0;
    count_ = last_ - first_ + 1;
    at_end_ = band.after ? last_ + 1 - clamp(of_first.end / tile_columns, first_, last_) : 1;
    at_start_ = band.before ? clamp(ceil_div(of_last.first, tile_columns) - first_, 0, count_ - at_end_) : 0;
    masked_ = at_end_ + at_start_;
  }

  /// The number of tiles.
  [[nodiscard]] Index count() const { return count_; }
  /// How many tiles at the start need a mask: at least 1.
  [[nodiscard]] Index masked() const { return masked_; }

  /// The tile with this number. Without a line, they are those at the band's end, those at its start, and the rest.
  [[nodiscard]] VisibleTile operator[](const Index& i) const {
    if (line_) {
      const int per_cell = mask_cell / tile_columns_;
      const auto entry = line_->cells(i / per_cell, _);
      return {max(Index{entry(0)}, 0) * mask_cell + i % per_cell * tile_columns_, max(Index{entry(1)}, 0)};
    }
    if (at_start_.is(0)) return {max(last_ - i, 0) * tile_columns_, 0};
    const Index tile = select(i < at_end_, last_ - i, select(i < masked_, first_ + i - at_end_, last_ + at_start_ - i));
    return {max(tile, 0) * tile_columns_, 0};
  }

 private:
  int tile_columns_;
  std::optional<MaskLine> line_;
  Index count_;
  Index masked_;
  Index first_;
  Index last_;
  Index at_end_;
  Index at_start_;
};

}  // namespace cutejit::kernels

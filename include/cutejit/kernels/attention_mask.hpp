// A mask for attention that is worked out once, so that the kernels can skip what it hides.
#pragma once

#include <cutejit/kernels/fuse.hpp>
#include <cutejit/kernels/operand.hpp>

#include <functional>

#pragma GCC visibility push(default)
namespace cutejit::kernels {

/// The place of the score that a modifier or a mask's lambda is called for. It always lies inside its sequence.
struct ScorePlace {
  Index batch;  ///< The number of the sequence.
  Index head;   ///< The head, counted among those of Q, not of K.
  Index query;  ///< The score's row, counted within its sequence.
  Index key;    ///< The score's column, counted within its sequence.
};

/// A mask is cut into square cells with this side. A cell is hidden, is wholly visible, or has a bit for each score.
inline constexpr int mask_cell = 128;

/// The cells of a mask, line by line. A line is a row of cells, or for the backward pass a column.
struct MaskLines {
  /// (batch, heads, lines, 2): how many of a line's cells have bits of their own, and how many are not hidden. A line
  /// that is all hidden lists one cell, whose bits are 0.
  Array<const std::int32_t> counts;
  /// (batch, heads, lines, cells, 2): for those cells, the ones with bits first, their place in the line and in `bits`.
  Array<const std::int32_t> cells;
  /// (stored cells, 128, 4): for each place across the line, a bit for each place along it.
  Array<const std::uint32_t> bits;
};

/// Which keys each query sees, in the form that the kernels read. `make_attention_mask` makes it.
struct AttentionMask {
  MaskLines by_queries;  ///< For each 128 queries, the cells of their keys.
  MaskLines by_keys;     ///< For each 128 keys, the cells of their queries.
  std::int64_t queries;  ///< The most queries that a sequence may have.
  std::int64_t keys;     ///< The most keys that a sequence may have.
};

/// MaskLines, as a jit function sees them.
struct MaskLineTensors {
  Tensor<const std::int32_t> counts;  ///< How many cells each line lists: see MaskLines::counts.
  Tensor<const std::int32_t> cells;   ///< The cells of each line: see MaskLines::cells.
  Tensor<const std::uint32_t> bits;   ///< The bits of the stored cells: see MaskLines::bits.
};

/// An AttentionMask, as a jit function sees it.
struct MaskTensors {
  MaskLineTensors by_queries;  ///< For each 128 queries, the cells of their keys.
  MaskLineTensors by_keys;     ///< For each 128 keys, the cells of their queries.
  Int64 queries;               ///< The most queries that a sequence may have.
  Int64 keys;                  ///< The most keys that a sequence may have.
};

}  // namespace cutejit::kernels

namespace cutejit::detail {

/// The arrays of a mask while it is being made.
struct MaskCells {
  Tensor<std::int32_t> stored;            ///< (batch, heads, rows, columns): each cell's place among the bits.
  Tensor<std::int32_t> count;             ///< The number of cells that are stored.
  Tensor<std::uint32_t> bits_by_queries;  ///< It is empty in the first pass, which fills `stored`.
  Tensor<std::uint32_t> bits_by_keys;
  Int64 queries;
  Int64 keys;
};

/// MaskCells, as arrays.
using MaskCellArrays = std::tuple<Array<std::int32_t>, Array<std::int32_t>, Array<std::uint32_t>, Array<std::uint32_t>,
                                  std::int64_t, std::int64_t>;

void evaluate_mask(const MaskCells& cells, const std::function<Boolean(const kernels::ScorePlace&)>& is_visible);

/// `evaluate` runs `evaluate_mask` on the stream.
kernels::AttentionMask make_attention_mask(const Extents& shape, Stream stream,
                                           FunctionRef<void(const MaskCellArrays&)> evaluate);

}  // namespace cutejit::detail

namespace cutejit::kernels {

/// Works out a mask from `is_visible`, which is `fuse(f, inputs...)`, where `f` takes `(ScorePlace place, inputs...)`,
/// and is true if the query sees the key. `shape` is (batch, heads, queries, keys), with 1 for a batch or heads that
/// share the mask. It calls `f` for every place, on the current device, and waits for the stream. So make a mask once,
/// for all layers.
template <class F, class... Inputs>
AttentionMask make_attention_mask(const Fused<F, Inputs...>& is_visible, const Extents& shape, Stream stream = {}) {
  static const auto& function = detail::lasting_jit(
      "attention_mask",
      [](const detail::MaskCells& cells, detail::TracedAs<Inputs>... inputs) {
        detail::evaluate_mask(cells, [&](const ScorePlace& place) { return Boolean{F{}(place, inputs...)}; });
      },
      0);
  return detail::make_attention_mask(shape, stream, [&](const detail::MaskCellArrays& cells) {
    std::apply([&](const auto&... inputs) { function.on(stream)(cells, inputs...); }, is_visible.inputs);
  });
}

}  // namespace cutejit::kernels
#pragma GCC visibility pop

// What the kernels of the backward pass are given, and the arithmetic that they share.
//
// With the weights P, the gradient of the scores is dS = P * (dO * V^T - delta), where a query's delta is the sum of
// dO * O. Then dV = P^T * dO, dK = dS^T * Q and dQ = dS * K. So the work has the same form from either side: a block
// holds a tile of its own rows, of K and V or of Q and dO, and the other pair streams past as its columns.
#pragma once

#include <cutejit/kernels/attention/scores.hpp>
#include <cutejit/kernels/attention_backward.hpp>

namespace cutejit::kernels {

/// Whose rows a block holds.
enum class Side : std::uint8_t {
  Keys,     ///< The block holds rows of K and V, and makes dK and dV.
  Queries,  ///< The block holds rows of Q and dO, and makes dQ.
};

/// The operands of the backward pass, once they have been checked. The tensors are (length, size, heads, batch).
template <AttentionElement T>
struct BackwardOperands {
  /// What the blocks of a side hold: the factor of the scores, and the factor of their weights' gradient.
  [[nodiscard]] std::array<Tensor<T>, 2> held_by(Side side) const {
    return side == Side::Keys ? std::array{inputs.k, inputs.v} : std::array{inputs.q, o_gradient};
  }
  /// The pair of tensors that streams past the blocks of a side.
  [[nodiscard]] std::array<Tensor<T>, 2> streamed_past(Side side) const {
    return held_by(side == Side::Keys ? Side::Queries : Side::Keys);
  }
  /// What the blocks of a side make: the gradients of what they hold, but for that of dO.
  [[nodiscard]] std::vector<Tensor<T>> made_by(Side side) const {
    return side == Side::Keys ? std::vector{gradients.k, gradients.v} : std::vector{gradients.q};
  }
  /// What gradient number `which` of a side is multiplied by at the end.
  [[nodiscard]] Float32 factor_of(std::size_t which) const { return which == 0 ? scores.scale : Float32{1}; }

  Qkv<Tensor<T>> inputs;            ///< Q, K and V.
  Tensor<T> o;                      ///< The output of the forward pass.
  Tensor<T> o_gradient;             ///< dO, the gradient of the output.
  Qkv<Tensor<T>> gradients;         ///< dQ, dK and dV, which this pass writes.
  Tensor<float> log_sums;           ///< What the forward pass wrote, as (length, heads, batch).
  ScoreOperands scores;             ///< The scale, and what is hidden. It has no modifier.
  DifferentiableModifier modifier;  ///< Changes each score, and gives its slope. It may be empty.
};

/// One block's tile of rows.
struct BackwardWork {
  /// The sequence's rows on the block's own side, of which it holds one tile.
  [[nodiscard]] const RowSpan& own() const { return side == Side::Keys ? sequence.keys : sequence.queries; }
  /// The rows that stream past.
  [[nodiscard]] const RowSpan& streamed() const { return side == Side::Keys ? sequence.queries : sequence.keys; }

  Side side;          ///< Whose rows the kernel holds.
  Sequence sequence;  ///< The sequence that the tile belongs to.
  Interval rows;  ///< The tile's rows, counted within the sequence. They may reach beyond its end, or lie wholly there.
  Index head;     ///< The head, in the tensors that the block holds.
};

/// One head's run of tiles that stream past a block.
struct StreamedTiles {
  Index query_head;    ///< The head of Q.
  Index head;          ///< The head, in the tensors that stream.
  VisibleTiles tiles;  ///< The tiles of columns that the block's rows see.
  Index count;         ///< The number of those tiles, or 0 if the sequence has no columns.
  Index masked;        ///< How many tiles at the start of the run need a mask.
};

/// The blocks of one side: a block for each tile of rows of each head.
class BackwardSchedule {
 public:
  /// Plans the blocks, in the host part. It keeps a reference to `scores`.
  BackwardSchedule(const ScoreOperands& scores, Side side, const Index& heads, const Index& groups, int tile_rows,
                   int tile_columns)
      : scores_(scores),
        side_(side),
        heads_per_group_(heads / groups),
        own_heads_(side == Side::Keys ? groups : heads),
        tile_rows_(tile_rows),
        tile_columns_(tile_columns),
        tiles_(side == Side::Keys ? scores.sequences.key_tiles(tile_rows) : scores.sequences.query_tiles(tile_rows)) {}

  /// The number of blocks.
  [[nodiscard]] Index count() const { return tiles_.count() * own_heads_; }

  /// In a kernel: the work of the block with this number. The tiles of a head are neighbours, so what streams past them
  /// stays in the L2 cache. Under a causal mask the first keys and the last queries have the most work, so those go
  /// first.
  [[nodiscard]] BackwardWork work(const Index& number) const {
    const Index place = number % tiles_.count();
    const SequenceTile tile = tiles_[side_ == Side::Keys ? place : tiles_.count() - 1 - place];
    return {side_, scores_.sequences[tile.sequence], {tile.first, tile.first + tile_rows_}, number / tiles_.count()};
  }

  /// Traces a loop over the heads of Q that meet this work.
  void for_each_head(const BackwardWork& work, const std::function<void(const StreamedTiles&)>& run) const {
    const bool holds_keys = side_ == Side::Keys;
    for (auto i : range(holds_keys ? heads_per_group_ : 1).unroll(1)) {
      const Index head = holds_keys ? work.head * heads_per_group_ + i : work.head;
      std::optional<MaskLine> line;
      if (scores_.mask) line.emplace(mask_lines(), work.sequence.number, head, work.rows.first);
      const VisibleTiles tiles{band_of(work), work.rows, tile_columns_, line, says_all()};
      const Index count = select(work.streamed().length == 0, 0, tiles.count());
      run({head, holds_keys ? head : head / heads_per_group_, tiles, count,
           select(work.rows.end > work.own().length, count, tiles.masked())});
    }
  }

  /// Clears those of a warp's weights that are hidden. `row` is this thread's first.
  void hide(const Tensor<float>& weights, const BackwardWork& work, const Index& row, const VisibleTile& tile) const {
    const std::array rows{row, row + row_offset(1)};
    std::optional<MaskBits> bits;
    if (scores_.mask) bits.emplace(mask_lines(), tile, tile_columns_, rows);
    const auto x = by_rows(weights);
    for (int i = 0; i < 2; ++i) {
      Interval columns = band_of(work).of(rows[i]);
      columns.end = select(rows[i] < work.own().length, columns.end, 0);
      for (int j = 0; j < size<1>(x); ++j) {
        const Boolean is_in_band = holds_column(columns, tile.first + first_column_of_lane(), column_offset(j));
        x(i, j) = select(bits ? is_in_band && bits->shows(i, column_offset(j)) : is_in_band, x(i, j), 0.0F);
      }
    }
  }

 private:
  [[nodiscard]] const MaskLineTensors& mask_lines() const {
    return side_ == Side::Keys ? scores_.mask.value().by_keys : scores_.mask.value().by_queries;
  }
  [[nodiscard]] Band band_of(const BackwardWork& work) const {
    return side_ == Side::Keys ? scores_.band_of(work.sequence).transposed() : scores_.band_of(work.sequence);
  }
  [[nodiscard]] bool says_all() const { return scores_.mask_says_all() && !scores_.sequences.given().query_starts; }

  const ScoreOperands& scores_;
  Side side_;
  Index heads_per_group_;
  Index own_heads_;
  int tile_rows_;
  int tile_columns_;
  SequenceTiles tiles_;
};

/// Turns a warp's accumulators of one step into the operands of the products that follow.
template <AttentionElement T>
class BackwardStep {
 public:
  /// Prepares one step, in a kernel. `row` is this thread's first. `statistics` has the log-sum in base 2 and the delta
  /// of the queries, as (columns, 2) if those are the columns, and else as (this thread's 2 rows, 2).
  BackwardStep(const BackwardOperands<T>& operands, const BackwardSchedule& schedule, const BackwardWork& work,
               const Index& row, const Tensor<float>& statistics)
      : operands_(operands), schedule_(schedule), work_(work), row_(row), statistics_(statistics) {}

  /// Rounds the weights of step `i` into `weights`. `scores` is left holding them times the modifier's slopes.
  void weigh(const Tensor<float>& scores, const StreamedTiles& streamed, const Index& i,
             const Tensor<T>& weights) const {
    const VisibleTile tile = streamed.tiles[i];
    const auto x = by_rows(scores);
    std::optional<Tensor<float>> slopes;
    if (operands_.modifier) slopes.emplace(modify(x, streamed.query_head, tile));
    const Float32 to_exponent =
        (operands_.modifier ? Float32{1} : operands_.scores.scale) * std::numbers::log2e_v<float>;
    x = fast::exp2(x * to_exponent - statistic(0));
    // The branch also keeps the assembler from moving a wait for the next product in front of the exponentials.
    if_(i < streamed.masked, [&] { schedule_.hide(scores, work_, row_, tile); });
    round_into(weights, scores);
    if (slopes) x *= *slopes;
  }

  /// Rounds the gradient of the scores into `to`. `weighed` is what `weigh` has left.
  void differentiate(const Tensor<float>& weighed, const Tensor<float>& weight_gradients, const Tensor<T>& to) const {
    by_rows(weight_gradients) = by_rows(weighed) * (by_rows(weight_gradients) - statistic(1));
    round_into(to, weight_gradients);
  }

 private:
  /// The log-sums (0) or the deltas (1), in a shape that stretches over `by_rows`.
  [[nodiscard]] TensorValue<float> statistic(int which) const {
    if (work_.side == Side::Queries) return local_tile(statistics_, {2, 1}, {0, which}).load();
    const Index pairs = size<0>(statistics_) / (2 * lanes_per_row);
    const Layout own{{1, {2, pairs}}, {0, {1, 2 * lanes_per_row}}};
    return make_tensor(statistics_(_, which).data() + first_column_of_lane(), own).load();
  }

  /// Changes the scores, and returns the slopes. Places beyond the sequence are moved into it.
  [[nodiscard]] Tensor<float> modify(const Tensor<float>& x, const Index& head, const VisibleTile& tile) const {
    const auto within = [&](const Index& place, const RowSpan& span) {
      return clamp(min(place, span.length - 1), 0, operands_.scores.longest);
    };
    const auto slopes = make_fragment_like(x);
    for (int j = 0; j < size<1>(x); ++j) {
      const Index column = within(tile.first + first_column_of_lane() + column_offset(j), work_.streamed());
      for (int i = 0; i < 2; ++i) {
        const Index row = within(row_ + row_offset(i), work_.own());
        const bool holds_keys = work_.side == Side::Keys;
        const auto [score, slope] =
            operands_.modifier(x(i, j) * operands_.scores.scale,
                               {work_.sequence.number, head, holds_keys ? column : row, holds_keys ? row : column});
        x(i, j) = score;
        slopes(i, j) = slope;
      }
    }
    return slopes;
  }

  const BackwardOperands<T>& operands_;
  const BackwardSchedule& schedule_;
  const BackwardWork& work_;
  Index row_;
  Tensor<float> statistics_;
};

}  // namespace cutejit::kernels

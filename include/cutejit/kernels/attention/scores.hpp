// What all attention kernels are given, and what they do to their scores.
#pragma once

#include <cutejit/blocks/online_softmax.hpp>
#include <cutejit/blocks/warp_roles.hpp>
#include <cutejit/kernels/attention/visibility.hpp>

namespace cutejit::kernels {

/// All that decides a score, beside Q and K.
struct ScoreOperands {
  /// The band of a sequence, with its queries as rows.
  [[nodiscard]] Band band_of(const Sequence& sequence) const {
    return {sequence.queries.length, sequence.keys.length, keys_before, keys_after};
  }

  /// Whether nothing but the mask hides a key. The mask itself hides those beyond the keys that it was made for.
  [[nodiscard]] bool mask_says_all() const { return !keys_before && !keys_after && !sequences.has_key_lengths(); }

  /// The registers that a producer on Hopper keeps. Lists of sequences, of pages or of a mask's cells take the most.
  [[nodiscard]] int producer_registers() const {
    constexpr int for_lists = 56;
    constexpr int for_window = 32;
    constexpr int for_mask_and_pages = 72;
    if (mask && sequences.given().pages) return for_mask_and_pages;
    if (mask || sequences.has_key_lengths() || sequences.given().query_starts) return for_lists;
    return keys_before ? for_window : WarpRoles::fewest_registers;
  }

  /// In a kernel: the tiles of keys that some queries of one head see.
  [[nodiscard]] VisibleTiles keys_of(const Sequence& sequence, const Index& head, const Interval& queries,
                                     int tile_keys) const {
    if (!mask) return {band_of(sequence), queries, tile_keys};
    return {band_of(sequence), queries, tile_keys, MaskLine{mask->by_queries, sequence.number, head, queries.first},
            mask_says_all()};
  }

  /// In a kernel: fails unless the arrays describe this sequence rightly, and the mask is large enough for it.
  void check(const Index& number) const {
    sequences.check(number);
    if (!mask) return;
    const Sequence own = sequences[number];
    require(own.queries.length <= mask->queries && own.keys.length <= mask->keys,
            "sequence {} has {} queries and {} keys, and the mask was made for {} and {}.", number, own.queries.length,
            own.keys.length, mask->queries, mask->keys);
  }

  /// In a kernel whose blocks have `threads` threads: the first block checks every sequence.
  void check_all(int threads) const {
    if_(block_idx().x == 0, [&] {
      for (auto number : range(thread_idx().x, sequences.count(), threads)) check(number);
    });
  }

  SequenceTable sequences;           ///< Where the queries and keys lie.
  Float32 scale;                     ///< Multiplies each score.
  std::optional<Index> keys_before;  ///< A query sees at most this many keys before its own.
  std::optional<Index> keys_after;  ///< A query sees at most this many keys after its own. It is 0 under a causal mask.
  std::optional<MaskTensors> mask;  ///< A mask that hides further keys.
  ScoreModifier modifier;           ///< Changes each scaled score. It may be empty.
  std::int64_t longest;             ///< An upper bound on the queries and on the keys of any sequence.
};

/// The operands of attention, once they have been checked. The tensors are (length, size, heads, batch).
template <AttentionElement T, AttentionCache<T> KV = T>
struct AttentionOperands {
  /// The heads of Q that share each head of K and V.
  [[nodiscard]] Index heads_per_group() const { return size<2>(q) / size<2>(k); }

  Tensor<T> q;           ///< The queries.
  Tensor<KV> k;          ///< The keys.
  Tensor<KV> v;          ///< The values.
  Tensor<T> o;           ///< The output.
  ScoreOperands scores;  ///< The scale, and what is hidden.
  /// An output, of (length, heads, batch): the logarithm of each query's sum of exponentials.
  std::optional<Tensor<float>> log_sums;
  Float32 value_scale;  ///< Multiplies V.
};

/// The bits of an AttentionMask for a thread's two rows of a tile, shifted so that its first column is bit 0.
class MaskBits {
 public:
  /// Loads the bits of the thread's `rows`, for `columns` columns of `tile`.
  MaskBits(const MaskLineTensors& lines, const VisibleTile& tile, int columns, const std::array<Index, 2>& rows) {
    const Index first = tile.first % mask_cell;
    for (int i = 0; i < 2; ++i) {
      const auto all = lines.bits(tile.stored_cell, rows[i] % mask_cell, _);
      for (int word = 0; word < ceil_div(columns, word_bits); ++word)
        words_[i].emplace_back(all(first / word_bits + word) >> UInt32{first % word_bits + first_column_of_lane()});
    }
  }

  /// Whether row 0 or 1 sees the column with this `column_offset`.
  [[nodiscard]] Boolean shows(int row, int column) const {
    return (words_[row][column / word_bits] & (1U << (column % word_bits))) != 0;
  }

 private:
  static constexpr int word_bits = 32;

  std::array<std::vector<UInt32>, 2> words_;
};

/// Whether the column `column` places beyond `own` lies in `interval`. It costs one comparison for each bound.
inline Boolean holds_column(const Interval& interval, const Index& own, int column) {
  constexpr int beyond_any_tile = 1024;
  const Boolean before_end = Int32{clamp(interval.end - own, 0, beyond_any_tile)} > column;
  return interval.first.is(0) ? before_end
                              : before_end && Int32{clamp(interval.first - own, 0, beyond_any_tile)} <= column;
}

/// The scale, the modifier and the masks, for the two rows that a thread has of its warp's accumulators.
class ScoreRules {
 public:
  /// Takes the query and the head of each of the two rows, in a kernel. The rows may lie beyond the sequence's end.
  ScoreRules(const ScoreOperands& operands, const Sequence& sequence, const std::array<Index, 2>& queries,
             const std::array<Index, 2>& heads)
      : operands_(operands), sequence_(sequence), queries_(queries), heads_(heads) {}

  /// The step that `OnlineSoftmax::update` takes for `keys` keys of `tile`. Without `masked`, every query sees every
  /// key.
  [[nodiscard]] SoftmaxStep step(const VisibleTile& tile, int keys, bool masked) const {
    const Index own_key = tile.first + first_column_of_lane();
    std::optional<MaskBits> bits;
    if (masked && operands_.mask) bits.emplace(operands_.mask->by_queries, tile, keys, queries_);
    const auto adjust = [=, this](const Float32& score, int offset, int column) {
      const int row = offset == row_offset(0) ? 0 : 1;
      const Float32 changed = operands_.modifier ? modified(score, row, own_key, column, masked) : score;
      if (!masked) return changed;
      Boolean is_visible = bits ? bits->shows(row, column) : Boolean{true};
      if (!bits || !operands_.mask_says_all())
        is_visible = is_visible && holds_column(operands_.band_of(sequence_).of(queries_[row]), own_key, column);
      return Float32{select(is_visible, changed, -std::numeric_limits<float>::infinity())};
    };
    return {.scale = scale(operands_), .adjust = adjust, .expects_huge = static_cast<bool>(operands_.modifier)};
  }

  /// What the softmax multiplies adjusted scores by. A modifier has had them scaled already.
  static Float32 scale(const ScoreOperands& operands) { return operands.modifier ? Float32{1} : operands.scale; }

 private:
  [[nodiscard]] Float32 modified(const Float32& score, int row, const Index& own_key, int column, bool masked) const {
    // The bounds change no number. They tell the compiler when a modifier's arithmetic on its place fits 32 bits.
    const auto bounded = [&](const Index& number) { return clamp(number, 0, operands_.longest); };
    const Index key = bounded(own_key) + column;
    return operands_.modifier(score * operands_.scale,
                              {sequence_.number, heads_[row], bounded(min(queries_[row], sequence_.queries.length - 1)),
                               masked ? min(key, bounded(sequence_.keys.length - 1)) : key});
  }

  const ScoreOperands& operands_;
  Sequence sequence_;
  std::array<Index, 2> queries_;
  std::array<Index, 2> heads_;
};

/// The natural logarithm of a row's sum of exponentials, from its OnlineSoftmax.
inline Float32 log_sum_of(const Float32& most, const Float32& total, const ScoreOperands& operands) {
  return select(total == 0, -std::numeric_limits<float>::infinity(),
                fma(most, ScoreRules::scale(operands), fast::log2(total) * std::numbers::ln2_v<float>));
}

}  // namespace cutejit::kernels

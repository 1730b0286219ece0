// Where the queries and the keys of each sequence lie, and how sequences are cut into tiles.
#pragma once

#include <cutejit/kernels/attention.hpp>

namespace cutejit::kernels {

/// The rows that one sequence has in Q and O, or in K and V.
struct RowSpan {
  Index batch;   ///< The rows' coordinate in the mode of batches. With pages it is 0.
  Index first;   ///< The first row. With pages it is 0.
  Index length;  ///< The number of rows.
};

/// Where the queries and the keys of one sequence lie.
struct Sequence {
  Index number;     ///< The sequence's number, among all of the call.
  RowSpan queries;  ///< The sequence's rows in Q and O.
  RowSpan keys;     ///< The sequence's rows in K and V.
};

/// One tile of a sequence's rows. With packed sequences some tiles are spare, and start beyond their sequence's end.
struct SequenceTile {
  Index sequence;  ///< The number of the tile's sequence.
  Index first;     ///< The tile's first row, counted within the sequence.
};

/// Cuts the rows of all sequences into tiles, and numbers those, with no table that a kernel would have to make first.
class SequenceTiles {
 public:
  /// There is room for `length` items in each of `sequences` sequences, or with `starts` in all of them together. Each
  /// item has `rows_per_item` rows, and a tile has `tile_rows`.
  SequenceTiles(const std::optional<Tensor<const std::int32_t>>& starts, const Index& sequences, const Index& length,
                const Index& rows_per_item, int tile_rows)
      : starts_(starts),
        sequences_(sequences),
        rows_per_item_(rows_per_item),
        tile_rows_(tile_rows),
        per_batch_(starts ? length * rows_per_item / tile_rows + sequences
                          : ceil_div(length * rows_per_item, tile_rows)) {}

  /// The tiles of one batch of the tensor: of one sequence, or of all that are packed.
  [[nodiscard]] Index per_batch() const { return per_batch_; }
  /// The tiles of all batches.
  [[nodiscard]] Index count() const { return starts_ ? per_batch_ : per_batch_ * sequences_; }

  /// In a kernel: a tile of one batch.
  [[nodiscard]] SequenceTile at(const Index& tile, const Index& batch) const {
    if (!starts_) return {batch, tile * tile_rows_};
    Var<int> low = 0;
    Var<int> high = sequences_;
    while_([&] { return high - low > 1; },
           [&] {
             const Int32 middle = low + (high - low) / 2;
             if_(first_tile(middle) <= tile, [&] { low = middle; }).else_([&] { high = middle; });
           });
    const Index sequence = max(Index{low}, 0);
    // A tile that comes before the first sequence is made a spare one.
    const Index own = tile - first_tile(sequence);
    return {sequence, clamp(select(own < 0, per_batch_, own), 0, per_batch_) * tile_rows_};
  }

  /// In a kernel: the tile with this number, below `count()`.
  [[nodiscard]] SequenceTile operator[](const Index& number) const {
    return starts_ ? at(number, 0) : at(number % per_batch_, number / per_batch_);
  }

  /// In a kernel: the number of the tile that holds this row of a sequence.
  [[nodiscard]] Index number_of(const Index& sequence, const Index& row) const {
    return starts_ ? min(first_tile(sequence) + row / tile_rows_, per_batch_ - 1)
                   : sequence * per_batch_ + row / tile_rows_;
  }

 private:
  /// Each packed sequence gets one tile more than its whole ones, so its first tile follows from its start alone.
  [[nodiscard]] Index first_tile(const Index& sequence) const {
    return max(Index{starts_.value()(sequence)}, 0) * rows_per_item_ / tile_rows_ + sequence;
  }

  std::optional<Tensor<const std::int32_t>> starts_;
  Index sequences_;
  Index rows_per_item_;
  int tile_rows_;
  Index per_batch_;
};

/// The sequences of a call.
class SequenceTable {
 public:
  /// Describes the sequences, in the host part. The shapes of Q and K are (length, size, heads, batch).
  SequenceTable(const SequenceTensors& given, const Shape& q, const Shape& k) : given_(given), q_(q), k_(k) {}

  /// The arrays that the caller gave.
  [[nodiscard]] const SequenceTensors& given() const { return given_; }
  /// The number of sequences.
  [[nodiscard]] Index count() const { return given_.query_starts ? size(*given_.query_starts) - 1 : size<3>(q_); }
  /// Whether only the device knows how many keys a sequence has.
  [[nodiscard]] bool has_key_lengths() const { return given_.key_starts || given_.key_lengths; }
  /// The keys that a sequence has room for.
  [[nodiscard]] Index most_keys() const { return given_.pages ? size<1>(*given_.pages) * page_size() : size<0>(k_); }
  /// With pages: the keys that each page holds.
  [[nodiscard]] Index page_size() const { return size<0>(k_); }

  /// The tiles of queries, if each query has `rows_per_query` rows.
  [[nodiscard]] SequenceTiles query_tiles(int tile_rows, const Index& rows_per_query = 1) const {
    return {given_.query_starts, count(), size<0>(q_), rows_per_query, tile_rows};
  }
  /// The tiles of keys.
  [[nodiscard]] SequenceTiles key_tiles(int tile_keys) const {
    return {given_.key_starts, count(), most_keys(), 1, tile_keys};
  }

  /// In a kernel: the sequence with this number. Whatever the arrays hold, the spans lie inside the tensors; `check`
  /// reports where they had to be cut.
  [[nodiscard]] Sequence operator[](const Index& number) const {
    const RowSpan queries = span_of(given_.query_starts, number, size<0>(q_));
    if (!given_.key_lengths) return {number, queries, span_of(given_.key_starts, number, size<0>(k_))};
    return {
        number, queries, {given_.pages ? 0 : number, 0, clamp(Index{(*given_.key_lengths)(number)}, 0, most_keys())}};
  }

  /// In a kernel: fails unless the numbers that describe this sequence are in range.
  void check(const Index& number) const {
    check_starts(given_.query_starts, number, size<0>(q_), "queries");
    check_starts(given_.key_starts, number, size<0>(k_), "keys");
    if (!given_.key_lengths) return;
    const Index keys = (*given_.key_lengths)(number);
    require(keys >= 0 && keys <= most_keys(), "sequence {} has {} keys, and room for {}.", number, keys, most_keys());
  }

  /// In a kernel: the page that a sequence has at this place in its list. It may be out of range.
  [[nodiscard]] Index page(const Index& number, const Index& place) const {
    return given_.pages.value()(number, place);
  }

  /// In a kernel: fails unless K and V have such a page.
  void check_page(const Index& number, const Index& page) const {
    require(page >= 0 && page < size<3>(k_), "sequence {} has page {}, and there are {}.", number, page, size<3>(k_));
  }

 private:
  using Starts = std::optional<Tensor<const std::int32_t>>;

  static RowSpan span_of(const Starts& starts, const Index& number, const Index& room) {
    if (!starts) return {number, 0, room};
    const Index first = clamp(Index{(*starts)(number)}, 0, room);
    return {0, first, max(min(Index{(*starts)(number + 1)}, room) - first, 0)};
  }

  static void check_starts(const Starts& starts, const Index& number, const Index& room, const std::string& rows) {
    if (!starts) return;
    const Index first = (*starts)(number);
    const Index end = (*starts)(number + 1);
    require(first >= 0 && first <= end && end <= room, "sequence {} has the " + rows + " from {} to {}, of {}.", number,
            first, end, room);
  }

  SequenceTensors given_;
  Shape q_;
  Shape k_;
};

}  // namespace cutejit::kernels

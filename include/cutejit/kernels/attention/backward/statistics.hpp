// The first kernel of the backward pass, which works out the two numbers that each query needs.
#pragma once

#include <cutejit/blocks/early_launch.hpp>
#include <cutejit/blocks/shared_tiles.hpp>
#include <cutejit/blocks/warp_roles.hpp>
#include <cutejit/kernels/attention/backward/work.hpp>

namespace cutejit::kernels {

/// Each query's log-sum in base 2, and its delta, in scratch memory. Each sequence is padded to whole tiles with
/// queries whose weights are 0.
class QueryStatistics {
 public:
  /// Allocates the scratch memory, in the host part.
  QueryStatistics(const SequenceTable& sequences, const Index& heads, int tile_queries)
      : tile_queries_(tile_queries),
        tiles_(sequences.query_tiles(tile_queries)),
        all_(select(make_scratch<float>({heads, tiles_.count(), 2, tile_queries}), {3, 2, 1, 0})) {}

  /// All statistics, as (queries of a tile, 2, tiles, heads).
  [[nodiscard]] const Tensor<float>& all() const { return all_; }
  /// The tiles of all sequences.
  [[nodiscard]] const SequenceTiles& tiles() const { return tiles_; }

  /// In a kernel: the tile that holds `query`, or beyond the sequence's end its last one.
  [[nodiscard]] Index tile_of(const Sequence& sequence, const Index& query) const {
    return tiles_.number_of(sequence.number, max(min(query, sequence.queries.length - 1), 0));
  }

  /// In a kernel: the statistics from `query` to the end of its tile, as (queries, 2).
  [[nodiscard]] Tensor<float> from(const Sequence& sequence, const Index& head, const Index& query) const {
    return domain_offset({query % tile_queries_, 0}, all_(_, _, tile_of(sequence, query), head));
  }

  /// In a kernel: the statistics of a thread's two rows of accumulators, as (2,2), in registers.
  [[nodiscard]] Tensor<float> of_rows(const Sequence& sequence, const Index& head, const Index& query) const {
    const auto held = make_fragment<float>({2, 2});
    for (int i = 0; i < 2; ++i) copy(from(sequence, head, query)(row_offset(i), _), held(i, _));
    return held;
  }

  /// Launches the kernel that fills the statistics, and checks the sequences. It clears `sums`, which are (any, tiles,
  /// heads).
  template <AttentionElement T>
  void compute(const BackwardOperands<T>& operands, bool aligned, const std::optional<Tensor<float>>& sums = {}) const {
    constexpr int threads = 256;
    constexpr int lanes = 8;  // Of each query.
    launch_early({.grid = tiles_.count() * size<3>(all_), .block = threads}, [&] {
      const Index tile = block_idx().x % tiles_.count();
      const Index head = block_idx().x / tiles_.count();
      await_inputs();
      operands.scores.check_all(threads);
      const SequenceTile place = tiles_[tile];
      const RowSpan rows = operands.scores.sequences[place.sequence].queries;
      for (int first = 0; first < tile_queries_; first += threads / lanes) {
        const Index own = first + thread_idx().x / lanes;
        const Condition exists = place.first + own < rows.length;
        const Index row = rows.first + place.first + own;
        const Float32 share = load_if(exists, [&] {
          return dot(operands.o(row, _, head, rows.batch), operands.o_gradient(row, _, head, rows.batch), lanes,
                     aligned);
        });
        const Float32 delta = warp_reduce(share, Plus{}, lanes);
        if_(thread_idx().x % lanes == 0, [&] {
          constexpr float infinity = std::numeric_limits<float>::infinity();
          const Float32 log_sum = load_if(exists, [&] { return operands.log_sums(row, head, rows.batch); }, -infinity);
          all_(own, 0, tile, head) = select(log_sum == -infinity, infinity, log_sum * std::numbers::log2e_v<float>);
          all_(own, 1, tile, head) = delta;
        });
      }
      if (!sums) return;
      constexpr int vector = vector_bytes / sizeof(float);
      for (auto i : range(thread_idx().x, size<0>(*sums) / vector, threads))
        clear(local_tile((*sums)(_, tile, head), vector, i));
    });
  }

 private:
  /// One lane's share of the sum of `x * y`.
  template <AttentionElement T>
  static Float32 dot(const Tensor<T>& x, const Tensor<T>& y, int lanes, bool aligned) {
    const int vector = aligned ? vector_bytes / sizeof(T) : 1;
    Var<float> sum;
    for (auto i : range(thread_idx().x % lanes, size(x) / vector, lanes).unroll(2))
      sum += reduce(cast<float>(local_tile(x, vector, i)) * cast<float>(local_tile(y, vector, i)), Plus{});
    return sum;
  }

  int tile_queries_;
  SequenceTiles tiles_;
  Tensor<float> all_;
};

}  // namespace cutejit::kernels

// Attention for any GPU, strides and head size, on mma.sync. It is also the kernel for decoding: the rows of a tile are
// the queries of all heads of a group, so K and V are read once, and warps and blocks can share a tile's keys.
#pragma once

#include <cutejit/blocks/early_launch.hpp>
#include <cutejit/kernels/attention/row_loads.hpp>
#include <cutejit/kernels/attention/scores.hpp>
#include <cutejit/kernels/attention/split_keys.hpp>

namespace cutejit::kernels {

/// Attention's forward kernel for any GPU, and for decoding. Make it in the host part, and call `launch`.
template <AttentionElement T, AttentionCache<T> KV = T>
class PortableAttention {
 public:
  /// Prepares the kernel, and keeps a reference to `operands`.
  PortableAttention(const AttentionOperands<T, KV>& operands, const AttentionConfig& config)
      : operands_(operands),
        table_(operands.scores.sequences),
        config_(config),
        key_warps_(warps * rows_per_warp / config.tile_rows),
        stages_(std::clamp(config.stages, 2, most_stages)),
        // A mask lists its cells for each head and for 128 queries, so a tile then has only one head.
        heads_in_tile_(operands.scores.mask ? 1 : operands.heads_per_group()),
        head_sets_(size<2>(operands.q) / heads_in_tile_),
        head_parts_(key_warps_ > 1 ? 1 : ceil_div(size<1>(operands.q), config.size)),
        tiles_(table_.query_tiles(config.tile_rows, heads_in_tile_)),
        to_exponent_(ScoreRules::scale(operands.scores) * std::numbers::log2e_v<float>) {}

  /// Launches the kernel, and with `split_keys` a second one that merges the shares.
  void launch() const {
    const Index columns = head_sets_ * head_parts_;
    const int blocks_per_sm = config_.size > 128 ? 1 : config_.size > 64 ? 2 : 3;
    const Index spare_slots = config_.split_keys ? max(sm_count() * blocks_per_sm / columns, 1) : 0;
    const Index slots = tiles_.count() + spare_slots;
    std::optional<Shares> shares;
    if (config_.split_keys) {
      shares.emplace(
          Shares{make_scratch<int>({tiles_.count(), 2}),
                 make_scratch<float>({columns, config_.tile_rows, slots, PartialRow::length_for(config_.size)})});
    }
    // Left to itself, the assembler spills to fit more blocks on an SM. Only the simplest kernel has room for three.
    const bool is_simple = config_.size == 64 && config_.aligned && key_warps_ > 1 && !operands_.scores.modifier;
    launch_early({.grid = slots * columns, .block = warps * warp_size, .min_blocks = is_simple ? 3 : 2}, [&] {
      // Few queries stream their keys, where the groups lie side by side. Many share their keys through the L2 cache.
      const Index slot = key_warps_ > 1 ? block_idx().x / columns : block_idx().x % slots;
      const Index column = key_warps_ > 1 ? block_idx().x % columns : block_idx().x / slots;
      await_inputs();
      operands_.scores.check_all(warps * warp_size);
      if (!shares) return attend(Work{*this, slot, column}, {slot, 0, 1}, {});

      const KeyShare share = share_of_slot(slot, spare_slots, tiles_.count(), [&](const Index& tile) {
        const Work work{*this, tile, 0};
        return VisibleTiles{operands_.scores.band_of(work.sequence), work.queries, tile_keys}.count();
      });
      if_(share.tile < 0, [] { return_(); });
      if_(column == 0 && share.part == 0 && thread_idx().x == 0, [&] {
        shares->places(share.tile, 0) = slot;
        shares->places(share.tile, 1) = share.parts;
      });
      attend(Work{*this, max(share.tile, 0), column}, share, shares->rows(column, _, slot, _));
    });
    if (shares) merge(*shares);
  }

 private:
  static constexpr int warps = 4;
  static constexpr int tile_keys = 64;
  static constexpr int most_stages = 4;

  /// Scratch memory for tiles whose keys are split.
  struct Shares {
    Tensor<int> places;  ///< (tiles, 2): each tile's first slot, and how many it has.
    Tensor<float> rows;  ///< (columns of the grid, rows, slots, length of a PartialRow).
  };

  /// A tile of rows, for one set of heads and one part of their size.
  struct Work {
    Work(const PortableAttention& kernel, const Index& tile, const Index& column)
        : Work(kernel, kernel.tiles_[tile], column / kernel.head_parts_, column % kernel.head_parts_) {}
    Work(const PortableAttention& kernel, const SequenceTile& tile, const Index& head_set, const Index& head_part)
        : sequence(kernel.table_[tile.sequence]),
          heads(kernel.heads_in_tile_),
          first_row(tile.first),
          first_head(head_set * heads),
          first_column(head_part * kernel.config_.size),
          queries{query_of(0), min(query_of(kernel.config_.tile_rows - 1) + 1, sequence.queries.length)} {}

    [[nodiscard]] Index query_of(const Index& row) const { return (first_row + row) / heads; }
    [[nodiscard]] Index head_of(const Index& row) const { return first_head + (first_row + row) % heads; }
    [[nodiscard]] Condition has(const Index& row) const { return query_of(row) < sequence.queries.length; }

    Sequence sequence;
    Index heads;
    Index first_row;
    Index first_head;
    Index first_column;  ///< The first column of the output that this work makes.
    Interval queries;
  };

  void attend(const Work& work, const KeyShare& share, const std::optional<Tensor<float>>& partial_rows) const {
    if_(!work.has(0), [] { return_(); });
    const auto ring = make_smem_tensor<T>(swizzled_layout<T>(Major::K, {tile_keys, config_.size, 2 * stages_}));
    const auto output = partition_fragment_C(mma(), {rows_per_warp, config_.size});
    const OnlineSoftmax softmax;
    sum_keys(work, share, ring, softmax, output);

    // The warps that have shared the keys merge their rows through the memory of the ring.
    cp_async_wait(0);
    sync_threads();
    const auto by_warps =
        make_tensor(recast_ptr<float>(ring.data()),
                    make_layout({PartialRow::length_for(config_.size), config_.tile_rows, key_warps_}));
    const auto own = local_tile(select(by_warps(_, _, key_warp()), {1, 0}), {rows_per_warp, _}, {row_warp(), 0});
    copy(output, mma().get_slice(lane_idx()).partition_C(local_tile(own, {_, config_.size}, {0, 0})));
    const TensorValue total = softmax.total();
    if_(first_column_of_lane() == 0, [&] {
      for (int i = 0; i < 2; ++i)
        PartialRow::store_statistics(own(first_row_of_lane() + row_offset(i), _), softmax.most()[i], total[i]);
    });
    sync_threads();
    for (auto i : range(thread_idx().x, config_.tile_rows * pieces(), warps * warp_size).unroll(1)) {
      const Index row = i / pieces();
      if_(!work.has(row), [] { break_(); });
      const PartialRow merged = PartialRow::merged(by_warps(_, row, _), key_warps_, i % pieces(), to_exponent_);
      if_(share.parts == 1, [&] { store(work, row, i % pieces(), merged); }).else_([&] {
        merged.store(partial_rows.value()(row, _), i % pieces());
      });
    }
  }

  /// The main loop. A stage holds one part of the size of a tile of K, and with its last part also the tile of V.
  void sum_keys(const Work& work, const KeyShare& share, const Tensor<T>& ring, const OnlineSoftmax& softmax,
                const Tensor<float>& output) const {
    const VisibleTiles tiles = operands_.scores.keys_of(work.sequence, work.first_head, work.queries, tile_keys);
    const Index first = share.part * tiles.count() / share.parts;
    const Index end = (share.part + 1) * tiles.count() / share.parts;
    CpAsyncPipeline pipeline{stages_};
    const auto produce = [&](const Index& step) {
      const Index stage = pipeline.producer_acquire();
      const Index i = first + step / head_parts_;
      if_(i < end, [&] {
        load_stage(work, tiles[i].first, step % head_parts_, ring(_, _, stage), ring(_, _, stages_ + stage));
      });
      pipeline.producer_commit();
    };
    const auto q = make_smem_tensor<T>(swizzled_layout<T>(Major::K, {config_.tile_rows, config_.size}));
    if_(head_parts_ == 1, [&] { load_queries(work, 0, q); });
    for (auto step : range(stages_ - 1).unroll(1)) produce(step);

    const int own_keys = tile_keys / key_warps_;
    const auto keys_in = [&](const Index& slot) {
      return local_tile(ring(_, _, slot), {own_keys, _}, {key_warp(), 0});
    };
    const Index row = row_warp() * rows_per_warp + first_row_of_lane();
    const Index next_row = row + row_offset(1);
    const ScoreRules rules{operands_.scores,
                           work.sequence,
                           {work.query_of(row), work.query_of(next_row)},
                           {work.head_of(row), work.head_of(next_row)}};
    const auto weights = make_fragment_A<T>(own_keys);
    for (auto i : range(first, select(work.sequence.keys.length == 0, first, end)).unroll(1)) {
      const SoftmaxStep step =
          rules.step({tiles[i].first + key_warp() * own_keys, tiles[i].stored_cell}, own_keys, true);
      const auto scores = partition_fragment_C(mma(), {rows_per_warp, own_keys});
      Var<int> stage;
      for (auto part : range(head_parts_).unroll(1)) {
        if_(head_parts_ > 1, [&] {
          sync_threads();
          load_queries(work, part, q);
          cp_async_commit();
          cp_async_wait(0);
        });
        stage = pipeline.consumer_wait();
        produce((i - first) * head_parts_ + part + (stages_ - 1));
        add_scores(scores, local_tile(q, {rows_per_warp, _}, {row_warp(), 0}),
                   keys_in(clamp(Index{stage}, 0, stages_ - 1)));
      }
      softmax.update(scores, step);
      round_into(weights, scores);
      softmax.correct(output);
      const auto values = select(keys_in(stages_ + clamp(Index{stage}, 0, stages_ - 1)), {1, 0});
      gemm(mma(), output, weights, load_fragment(mma(), MmaOperand::B, values, Major::MN));
    }
  }

  /// Adds Q * K^T to `scores`. The widest heads leave few registers, so their columns go round a loop.
  void add_scores(const Tensor<float>& scores, const Tensor<T>& q, const Tensor<T>& k) const {
    const int columns = config_.size > 128 ? 64 : config_.size;
    for (auto slice : range(config_.size / columns).unroll(1)) {
      const auto fragment = [&](MmaOperand operand, const Tensor<T>& x) {
        return load_fragment(mma(), operand, local_tile(x, {_, columns}, {0, slice}), Major::K);
      };
      gemm(mma(), scores, fragment(MmaOperand::A, q), fragment(MmaOperand::B, k));
    }
  }

  /// The loader for a tile of `rows` rows. A wide head or a tall tile leaves fewer registers for loads, and elements
  /// that are converted take more.
  [[nodiscard]] RowLoads loads_of(int rows) const {
    const bool is_tight = config_.size > 128 || (!std::same_as<T, KV> && key_warps_ == 1);
    return {rows, warps, config_.aligned, !is_tight ? 8 : std::same_as<T, KV> ? 4 : 2};
  }

  void load_queries(const Work& work, const Index& head_part, const Tensor<T>& to) const {
    const RowLoads loads = loads_of(config_.tile_rows);
    const RowSpan& span = work.sequence.queries;
    const Index row = loads.own_row();
    const Index offset = operands_.q.layout()(span.first + work.query_of(row), 0, work.head_of(row), span.batch);
    loads.load(operands_.q, select(work.has(row), offset, -1), head_part * config_.size, to);
  }

  /// Starts loading one stage of K and V. Keys that the tile's band hides become zeros, since their memory may hold
  /// anything.
  void load_stage(const Work& work, const Index& first_key, const Index& head_part, const Tensor<T>& k,
                  const Tensor<T>& v) const {
    const RowLoads loads = loads_of(tile_keys);
    const Sequence& sequence = work.sequence;
    const Index key = first_key + loads.own_row();
    const Condition is_seen =
        key >= operands_.scores.band_of(sequence).of(work.queries.first).first && key < sequence.keys.length;
    Index row = sequence.keys.first + key;
    Index batch = sequence.keys.batch;
    if (table_.given().pages) {
      row = key % table_.page_size();
      batch = load_if(is_seen, [&] { return table_.page(sequence.number, key / table_.page_size()); });
      if_(is_seen, [&] { table_.check_page(sequence.number, batch); });
    }
    const Index group = work.first_head / operands_.heads_per_group();
    const auto offset_in = [&](const Tensor<KV>& x) { return select(is_seen, x.layout()(row, 0, group, batch), -1); };
    loads.load(operands_.k, offset_in(operands_.k), head_part * config_.size, k);
    if_(head_part == head_parts_ - 1, [&] { loads.load(operands_.v, offset_in(operands_.v), work.first_column, v); });
  }

  /// Launches the kernel that merges the shares of each tile. A thread takes one piece of one row.
  void merge(const Shares& shares) const {
    constexpr int threads = warps * warp_size;
    const Shape blocks{config_.tile_rows * pieces() / threads, size<0>(shares.rows), tiles_.count()};
    launch_early({.grid = size(blocks), .block = threads, .min_blocks = 1}, [&] {
      const Coord block = idx2crd(block_idx().x, blocks);
      const Index i = block[0].index() * threads + thread_idx().x;
      await_inputs();
      const Work work{*this, block[2].index(), block[1].index()};
      const Index first_slot = shares.places(block[2], 0);
      const Index parts = shares.places(block[2], 1);
      if_(parts > 1 && work.has(i / pieces()), [&] {
        const auto all = domain_offset({0, first_slot}, select(shares.rows(block[1], i / pieces(), _, _), {1, 0}));
        store(work, i / pieces(), i % pieces(), PartialRow::merged(all, parts, i % pieces(), to_exponent_));
      });
    });
  }

  /// Normalises one piece of a row that has had all its keys, and stores it.
  void store(const Work& work, const Index& row, const Index& piece, const PartialRow& whole) const {
    const Index query = work.sequence.queries.first + work.query_of(row);
    const Index batch = work.sequence.queries.batch;
    const Index column = work.first_column + piece * PartialRow::width;
    const auto to =
        local_tile(operands_.o(query, _, work.head_of(row), batch), PartialRow::width, column / PartialRow::width);
    const auto elements = make_fragment<T>(PartialRow::width);
    elements = whole.sums * select(whole.total == 0, 0.0F, fast::rcp(whole.total) * operands_.value_scale);
    if_(column + PartialRow::width <= size<1>(operands_.o), [&] { copy(elements, to); }).else_([&] {
      for (int i = 0; i < PartialRow::width - 1; ++i)
        if_(column + i < size<1>(operands_.o), [&] { to(i) = elements(i); });
    });
    if (!operands_.log_sums) return;
    if_(column == 0, [&] {
      (*operands_.log_sums)(query, work.head_of(row), batch) = log_sum_of(whole.most, whole.total, operands_.scores);
    });
  }

  /// The instruction of one warp. It covers 16 columns, so that one ldmatrix serves two.
  static TiledMma mma() { return make_tiled_mma(make_mma_atom<T>(), {}, {rows_per_warp, 16, 16}); }
  [[nodiscard]] Index row_warp() const { return warp_idx() / key_warps_; }
  [[nodiscard]] Index key_warp() const { return warp_idx() % key_warps_; }
  [[nodiscard]] int pieces() const { return config_.size / PartialRow::width; }

  const AttentionOperands<T, KV>& operands_;
  const SequenceTable& table_;
  AttentionConfig config_;
  int key_warps_;  ///< The warps that share each row's keys.
  int stages_;
  Index heads_in_tile_;
  Index head_sets_;
  Index head_parts_;
  SequenceTiles tiles_;
  Float32 to_exponent_;
};

}  // namespace cutejit::kernels

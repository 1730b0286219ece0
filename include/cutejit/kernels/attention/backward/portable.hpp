// The backward pass for any GPU, strides and head size, on mma.sync. A block holds 64 rows, and makes one part of the
// size of their gradients.
#pragma once

#include <cutejit/kernels/attention/backward/statistics.hpp>
#include <cutejit/kernels/attention/row_loads.hpp>

namespace cutejit::kernels {

/// The backward kernel of one Side, for any GPU. Make it in the host part, and call `launch`.
template <AttentionElement T>
class PortableBackward {
 public:
  /// The rows that a block holds.
  static constexpr int tile_rows = 64;

  /// Prepares the kernel, and keeps references to `operands` and `statistics`.
  PortableBackward(const BackwardOperands<T>& operands, const QueryStatistics& statistics,
                   const AttentionBackwardConfig& config, Side side)
      : operands_(operands),
        statistics_(statistics),
        config_(config),
        side_(side),
        // Two gradients of a wide head leave few registers for the scores.
        tile_columns_((side == Side::Keys && config.size > 64) || operands.modifier ? 16 : 32),
        parts_(ceil_div(size<1>(operands.o), config.size)),
        schedule_(operands.scores, side, size<2>(operands.o), size<2>(operands.inputs.k), tile_rows, tile_columns_) {}

  /// Launches the kernel.
  void launch() const {
    launch_early({.grid = schedule_.count() * parts_, .block = threads, .min_blocks = 2}, [&] {
      await_inputs();
      const BackwardWork work = schedule_.work(block_idx().x / parts_);
      const Index part = block_idx().x % parts_;
      if_(work.rows.first >= work.own().length, [] { return_(); });
      const std::vector<Tensor<T>> outputs = operands_.made_by(side_);
      std::vector<Tensor<float>> sums;
      while (sums.size() < outputs.size()) sums.push_back(partition_fragment_C(mma(), {tile_rows, config_.size}));
      add_all(work, part, sums);
      for (std::size_t i = 0; i < outputs.size(); ++i) store(sums[i], operands_.factor_of(i), outputs[i], work, part);
    });
  }

 private:
  static constexpr int threads = tile_rows / rows_per_warp * warp_size;

  static TiledMma mma() {
    return make_tiled_mma(make_mma_atom<T>(), make_layout({threads / warp_size, 1}), {tile_rows, 16, 16});
  }

  /// The rows of one sequence and head, as a matrix.
  static Tensor<T> rows_of(const Tensor<T>& x, const RowSpan& span, const Index& head) {
    const auto all = x(_, _, head, span.batch);
    return make_tensor(domain_offset({span.first, 0}, all).data(), Layout{{span.length, size<1>(x)}, all.stride()});
  }

  /// Starts loading one part of the size of both tensors, into `to`, which is (rows, size, 2).
  void load(const std::array<Tensor<T>, 2>& from, const RowSpan& span, const Index& head, const Index& row,
            const Index& part, const Tensor<T>& to) const {
    constexpr int at_once = 2;
    const RowLoads loads{static_cast<int>(size<0>(to).value()), threads / warp_size, config_.aligned, at_once};
    const Index own = row + loads.own_row();
    for (int i = 0; i < 2; ++i) {
      const Index offset = from[i].layout()(span.first + own, 0, head, span.batch);
      loads.load(from[i], select(own < span.length, offset, -1), part * config_.size, to(_, _, i));
    }
  }

  void add_all(const BackwardWork& work, const Index& own_part, const std::vector<Tensor<float>>& sums) const {
    const auto held = make_smem_tensor<T>(swizzled_layout<T>(Major::K, {tile_rows, config_.size, 2}));
    const auto streamed = make_smem_tensor<T>(swizzled_layout<T>(Major::K, {tile_columns_, config_.size, 2}));
    const Index row = work.rows.first + warp_idx() * rows_per_warp + first_row_of_lane();
    Var<bool> has_loaded;
    schedule_.for_each_head(work, [&](const StreamedTiles& run) {
      for (auto i : range(run.count).unroll(1)) {
        const Index first = run.tiles[i].first;
        const std::array products{partition_fragment_C(mma(), {tile_rows, tile_columns_}),
                                  partition_fragment_C(mma(), {tile_rows, tile_columns_})};
        // The block's own part comes last, so that it is still there for the gradients.
        for (auto turn : range(1, parts_ + 1).unroll(1)) {
          const Index part = (own_part + turn) % parts_;
          sync_threads();
          if_(!has_loaded || parts_ > 1,
              [&] { load(operands_.held_by(side_), work.own(), work.head, work.rows.first, part, held); });
          load(operands_.streamed_past(side_), work.streamed(), run.head, first, part, streamed);
          has_loaded = true;
          cp_async_commit();
          cp_async_wait(0);
          sync_threads();
          add_products(products, held, streamed);
        }

        const Tensor<float> statistics =
            side_ == Side::Keys
                ? local_tile(statistics_.from(work.sequence, run.query_head, first), {tile_columns_, 2}, {0, 0})
                : statistics_.of_rows(work.sequence, run.query_head, row);
        const BackwardStep<T> step{operands_, schedule_, work, row, statistics};
        const std::array factors{make_fragment_A<T>(tile_columns_), make_fragment_A<T>(tile_columns_)};
        step.weigh(products[0], run, i, factors[1]);
        step.differentiate(products[0], products[1], factors[0]);
        for (std::size_t j = 0; j < sums.size(); ++j)
          gemm(mma(), sums[j], factors[j],
               load_fragment(mma(), MmaOperand::B, select(streamed(_, _, j), {1, 0}), Major::MN));
      }
    });
  }

  /// Adds both products of what is held with what streams. The columns go round a loop, so that few fragments are in
  /// registers at once.
  void add_products(const std::array<Tensor<float>, 2>& products, const Tensor<T>& held,
                    const Tensor<T>& streamed) const {
    constexpr int columns = 32;
    for (auto slice : range(config_.size / columns).unroll(1)) {
      const auto fragment = [&](MmaOperand operand, const Tensor<T>& x) {
        return load_fragment(mma(), operand, local_tile(x, {_, columns}, {0, slice}), Major::K);
      };
      for (int i = 0; i < 2; ++i)
        gemm(mma(), products[i], fragment(MmaOperand::A, held(_, _, i)), fragment(MmaOperand::B, streamed(_, _, i)));
    }
  }

  void store(const Tensor<float>& sums, const Float32& factor, const Tensor<T>& output, const BackwardWork& work,
             const Index& part) const {
    const auto mine = [&](const auto& x) {
      return mma()
          .get_slice(thread_idx().x)
          .partition_C(local_tile(domain_offset({work.rows.first, 0}, x), {tile_rows, config_.size}, {0, part}));
    };
    const Tensor<T> to = rows_of(output, work.own(), work.head);
    const auto places = mine(make_identity_tensor(to.shape()));
    for (int i = 0; i < size(places); ++i)
      if_(elem_less(places(i), to.shape()), [&] { mine(to)(i) = sums(i) * factor; });
  }

  const BackwardOperands<T>& operands_;
  const QueryStatistics& statistics_;
  AttentionBackwardConfig config_;
  Side side_;
  int tile_columns_;
  Index parts_;
  BackwardSchedule schedule_;
};

/// Launches all kernels of the backward pass on mma.sync.
template <AttentionElement T>
void launch_portable_backward(const BackwardOperands<T>& operands, const AttentionBackwardConfig& config) {
  const QueryStatistics statistics{operands.scores.sequences, size<2>(operands.o), PortableBackward<T>::tile_rows};
  statistics.compute(operands, config.aligned);
  for (const Side side : {Side::Keys, Side::Queries}) PortableBackward{operands, statistics, config, side}.launch();
}

}  // namespace cutejit::kernels

// The producer's half of the main loops whose operands go from shared memory straight to wgmma.
#pragma once

#include <cutejit/blocks/early_launch.hpp>
#include <cutejit/kernels/gemm/hopper_main_loop.hpp>

namespace cutejit::kernels {

/// All of a HopperMainLoop but `multiply`.
template <GemmInput T>
class OperandLoads {
 public:
  /// The type of the accumulators.
  using Sum = Accumulator<T>;
  /// The ring in shared memory.
  using Stages = OperandStages<T, T>;

  /// Makes the tensor maps, in the host part. If B's matrices are in a table, it launches a kernel that writes a tensor
  /// map for each.
  OperandLoads(const GemmInputs<T>& inputs, const GemmConfig& config, const MainLoopNeeds& needs)
      : inputs_(inputs),
        config_(config),
        budget_(config, needs),
        depth_(config.tile_k_bytes / static_cast<int>(sizeof(T))),
        width_(config.tile_n / static_cast<int>(inputs.b.size())),
        a_(inputs.a, config.tile_m, depth_, Multicast{config.cluster_n, 1}) {
    // The maps of a table are changed copies of a map of real memory. A serves, since it is K-major as they are.
    for (const Tensor<T>& b : inputs.b)
      b_.emplace_back(inputs.table ? inputs.a : b, width_, depth_, Multicast{config.cluster_m, 0});
    if (inputs.table) write_maps();
  }

  /// How shared memory and registers are divided between this loop and the epilogue.
  [[nodiscard]] const HopperBudget& budget() const { return budget_; }
  /// The instruction of one consumer.
  [[nodiscard]] TiledMma mma() const { return make_tiled_mma(make_wgmma_atom<T, T, Sum>(config_.tile_n)); }

  /// Fetches the tensor maps ahead of their first use. One thread calls it.
  void prefetch_descriptors() const {
    a_.tma().prefetch_descriptor();
    for (const TmaOperand<T>& b : b_) b.tma().prefetch_descriptor();
  }

  /// Allocates the ring in shared memory, and sets up its barriers. Every thread calls it.
  [[nodiscard]] Stages make_stages() const {
    return {a_.stages_layout(budget_.stages), b_.front().stages_layout(budget_.stages, static_cast<int>(b_.size())),
            config_};
  }

  /// Loads all steps of `work`.
  void load(Stages& stages, const GemmWork& work) const {
    std::vector<TmaCopy<T>> maps_of_b;
    for (const TmaOperand<T>& b : b_)
      maps_of_b.push_back(maps_ ? acquire_tensor_map(slot_of(work.batch), b.tma(), one_matrix().shape()) : b.tma());
    for (auto k : range(work.first_step, work.first_step + work.steps).unroll(1)) {
      const auto [stage, barrier] = stages.pipeline.producer_acquire();
      TmaOperand<T>::load(a_.tma(), work.rows.start, k, work.batch, barrier, stages.a(_, _, stage));
      for (std::size_t i = 0; i < b_.size(); ++i) {
        TmaOperand<T>::load(maps_of_b[i], work.columns.start, k, maps_ ? 0 : work.batch, barrier,
                            local_tile(stages.b(_, _, stage), {width_, depth_}, {i, 0}));
      }
    }
  }

 protected:
  /// A consumer's part of each operand, as (values, M or N, K, stage).
  [[nodiscard]] std::pair<Tensor<T>, Tensor<T>> partitions(const Stages& stages, const ConsumerPart& part) const {
    const ThrMma mine = mma().get_slice(part.thread);
    return {mine.partition_A(local_tile(stages.a, {consumer_rows(config_), depth_}, {part.share, 0})),
            mine.partition_B(stages.b)};
  }

  GemmInputs<T> inputs_;
  GemmConfig config_;
  HopperBudget budget_;
  int depth_;

 private:
  [[nodiscard]] Pointer<std::uint64_t> slot_of(const Index& batch) const { return maps_.value()(batch, _).data(); }
  [[nodiscard]] Layout one_matrix() const { return append(inputs_.b.front().layout()(_, _, 0), Layout{}); }

  void write_maps() {
    constexpr int threads = 128;
    const Index matrices = size<2>(inputs_.b.front());
    maps_.emplace(make_scratch<std::uint64_t>({matrices, tensor_map_words}));
    launch_early({.grid = ceil_div(matrices, threads), .block = threads}, [&] {
      const Index batch = block_idx().x * threads + thread_idx().x;
      await_inputs();
      if_(batch < matrices, [&] {
        write_tensor_map(slot_of(batch), b_.front().tma(),
                         make_tensor(inputs_.matrix_b(0, batch).data(), one_matrix()));
      });
    });
  }

  int width_;  ///< The rows of a tile of each B.
  TmaOperand<T> a_;
  std::vector<TmaOperand<T>> b_;
  std::optional<Tensor<std::uint64_t>> maps_;  ///< A tensor map for each matrix of a table.
};

}  // namespace cutejit::kernels

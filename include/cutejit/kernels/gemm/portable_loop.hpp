// The main loop of the portable GEMM: a ring of stages that all threads fill, and then all multiply.
#pragma once

#include <cutejit/blocks/tile_loader.hpp>
#include <cutejit/kernels/gemm/portable.hpp>
#include <cutejit/kernels/gemm/portable_products.hpp>

namespace cutejit::kernels {

/// A PortableMainLoop for operands of one type.
template <GemmInput T>
class PortableLoop {
  using Sum = Accumulator<T>;

 public:
  /// Prepares the loop, in the host part.
  PortableLoop(const GemmInputs<T>& inputs, const GemmConfig& config)
      : inputs_(inputs),
        tile_(config, sizeof(T), static_cast<int>(inputs.b.size())),
        product_(tile_),
        vectors_(config.aligned) {}

  /// How the threads share a tile.
  [[nodiscard]] TiledMma mma() const { return product_.mma(); }
  /// The rows and columns of a tile's sums.
  [[nodiscard]] Shape shape() const { return {tile_.rows, tile_.columns}; }
  /// The launch's `min_blocks`. Left to itself, the assembler either spills to fit one more block, or takes registers
  /// that it does not need.
  [[nodiscard]] int min_blocks() const {
    const bool gates_single_elements = inputs_.b.size() > 1 && !vectors_;
    if (inputs_.scales || sizeof(T) != 2 || gates_single_elements) return 1;
    return vectors_ ? 0 : tile_.blocks_per_sm;
  }

  /// Sums all steps of `work`.
  [[nodiscard]] Tensor<Sum> multiply(const GemmWork& work) const {
    const Major major_a = major_of(inputs_.a);
    const Major major_b = major_of(inputs_.b.front());
    const int width = tile_.columns / static_cast<int>(inputs_.b.size());
    const auto a = make_smem_tensor<T>(swizzled_layout<T>(major_a, {tile_.rows, tile_.depth, tile_.stages}));
    const auto b = make_smem_tensor<T>(
        swizzled_layout<T>(major_b, {tile_.columns, tile_.depth, tile_.stages}, major_b == Major::K ? 0 : width));

    const TileLoaderConfig loading{tile_.threads(), vectors_};
    std::vector<Load> loads{{{inputs_.a(_, _, work.batch), {tile_.rows, tile_.depth}, loading}, work.rows.start, a}};
    for (std::size_t i = 0; i < inputs_.b.size(); ++i) {
      loads.push_back({{inputs_.matrix_b(i, work.batch), {width, tile_.depth}, loading},
                       work.columns.start,
                       local_tile(b, {width, tile_.depth}, {i, 0})});
    }

    const auto sums = partition_fragment_C<Sum>(mma(), shape());
    const auto start = [&](const Index& step, const Condition& is_wanted, const Index& stage) {
      const Index past_k = ceil_div(size<1>(inputs_.a), tile_.depth);
      const Index k = select(is_wanted, step, past_k) * tile_.depth;
      for (const Load& load : loads) load.loader.start({load.row, k}, load.ring(_, _, stage));
    };
    const auto finish = [&](const Index& stage) {
      for (const Load& load : loads) load.loader.finish(load.ring(_, _, stage));
    };
    // Loads by single elements leave no registers for a second slice.
    const auto held =
        std::same_as<T, double> && vectors_ ? std::optional{product_.make_slice(a(_, _, 0), b(_, _, 0))} : std::nullopt;
    const auto multiply = [&](const Index& step, const Index& stage) {
      if (held) return product_.add_behind(sums, a(_, _, stage), b(_, _, stage), *held);
      const auto step_sums = inputs_.scales ? partition_fragment_C<Sum>(mma(), shape()) : sums;
      product_.add(step_sums, a(_, _, stage), major_a, b(_, _, stage), major_b);
      if constexpr (std::same_as<T, float_e4m3_t>) {
        if (inputs_.scales) add_scaled(sums, step_sums, *inputs_.scales, work, step * tile_.depth);
      }
    };
    run_ring(tile_.stages, work, {start, finish, multiply});
    if (held) product_.add(sums, *held);
    if constexpr (std::same_as<T, float_e4m3_t>) sums *= product_.correction();
    return sums;
  }

 private:
  struct Load {
    TileLoader<T> loader;
    Index row;
    Tensor<T> ring;
  };

  /// Adds one step's sums times their scales. A step lies within one block of K, and a tile within one block of N.
  void add_scaled(const Tensor<float>& sums, const Tensor<float>& step_sums, const BlockScales& scales,
                  const GemmWork& work, const Index& k) const {
    const auto places = mma().get_slice(thread_idx().x).partition_C(make_identity_tensor(shape()));
    if_(k < size<1>(inputs_.a), [&] {
      const Float32 of_b = scales.of_b(work.columns.start, k / scale_block);
      for (int strip = 0; strip < size<1>(sums); ++strip) {
        for (int i = 0; i < size<0>(sums); i += 2) {
          const Float32 factor = scales.of_a(work.rows.start + places(i, strip, 0)[0].index(), k / scale_block) * of_b;
          for (const int value : {i, i + 1}) sums(value, strip, _) += step_sums(value, strip, _) * factor;
        }
      }
    });
  }

  GemmInputs<T> inputs_;
  PortableTile tile_;
  StageProduct<T> product_;
  bool vectors_;
};

}  // namespace cutejit::kernels

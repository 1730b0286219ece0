// A matrix times one vector, which is nearly all that a step of decoding does. Its time is that of reading the matrix.
#pragma once

#include <cutejit/blocks.hpp>

#include "checkpoint.hpp"

namespace llama {

using namespace cutejit;

/// The weight and the epsilon of an RMS norm.
struct Norm {
  Tensor<const bf16> weight;
  Float32 epsilon;
};

/// The two rows of the matrix that a block takes.
using RowsOf = std::function<std::array<Tensor<const bf16>, 2>(const Index& block)>;
/// What one thread of the block does with their two products.
using Finish = std::function<void(const Index& block, const Float32& first, const Float32& second)>;

/// Launches `blocks` blocks, each of which multiplies two rows by `x`, or by its `norm`. The length of `x` is a
/// constant.
///
/// The weights never change. So a block lets the next kernel start at once, and loads all its weights into registers
/// before it waits for the kernel that is still making `x`. The memory is then never idle between two kernels.
inline void project(const Index& blocks, const Tensor<const bf16>& x, const std::optional<Norm>& norm,
                    const RowsOf& rows_of, const Finish& finish) {
  constexpr int vector = vector_bytes / sizeof(bf16);
  constexpr int usual_loads = 4;
  constexpr int most_threads = 512;
  const int vectors = static_cast<int>(size(x).value()) / vector;
  const int threads = std::min(round_up(ceil_div(vectors, usual_loads), warp_size), most_threads);
  const int loads = ceil_div(vectors, threads);

  launch_early({.grid = blocks, .block = threads, .min_blocks = 1}, [&] {
    const auto own_part = [&](const Tensor<const bf16>& row) {
      const auto held = make_fragment<bf16>({vector, loads});
      for (int i = 0; i < loads; ++i) {
        const Index number = i * threads + thread_idx().x;
        if_(number < vectors, [&] { copy(local_tile(row, vector, number), held(_, i)); });
      }
      return held;
    };
    if (target_sm() >= 90) launch_dependent_grids();
    const std::array rows = rows_of(block_idx().x);
    const auto first = own_part(with_cache_hint(rows[0], CacheHint::EvictFirst));
    const auto second = own_part(with_cache_hint(rows[1], CacheHint::EvictFirst));
    if (target_sm() >= 90) wait_for_prior_grid();

    const TensorValue given = cast<float>(own_part(x));
    const TensorValue<float> weighted = norm ? TensorValue{given * cast<float>(own_part(norm->weight))} : given;
    const auto sums = make_fragment<float>(norm ? 3 : 2);
    sums(0) = reduce(cast<float>(first) * weighted, Plus{});
    sums(1) = reduce(cast<float>(second) * weighted, Plus{});
    if (norm) sums(2) = reduce(given * given, Plus{});
    const TensorValue totals = block_reduce(sums, Plus{});
    // The norm's factor is the same for all elements, so it can come after the product.
    const Float32 factor = norm ? rsqrt(totals[2] * (1.0F / (vectors * vector)) + norm->epsilon) : Float32{1};
    if_(thread_idx().x == 0, [&] { finish(block_idx().x, totals[0] * factor, totals[1] * factor); });
  });
}

}  // namespace llama

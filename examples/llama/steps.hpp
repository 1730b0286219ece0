// The model's own kernels. Those that end in `_one` are for a single token, and each fuses a projection with what
// surrounds it.
#pragma once

#include <cutejit/kernels.hpp>

#include "projection.hpp"
#include "sample.hpp"

namespace llama {

/// Where the heads of Q, K and V go, and what turns them.
struct Heads {
  /// Which elements are pair number `i` of a token's Q, K and V together. The two lie half a head apart.
  [[nodiscard]] std::array<Index, 2> pair(const Index& i) const {
    const Index first = i / half() * 2 * half() + i % half();
    return {first, first + half()};
  }

  /// Turns that pair by its position, unless it is of V, and stores it in `q` or in the cache. `token` counts the rows
  /// of `q`, which are the sequence's last.
  void store(const Index& token, const Index& i, const Float32& first, const Float32& second) const {
    const Index position = length(0) - size<0>(q) + token;
    const Index cached_head = i / half() - size<1>(q) / size<2>(cache);
    const Condition turns = cached_head < size<0>(cache) / 2;
    const Float32 cosine = select(turns, rotations(position, i % half(), 0), 1.0F);
    const Float32 sine = select(turns, rotations(position, i % half(), 1), 0.0F);
    const std::array<Float32, 2> turned{first * cosine - second * sine, second * cosine + first * sine};
    for (int j = 0; j < 2; ++j) {
      if_(cached_head < 0, [&] { q(token, pair(i)[j]) = turned[j]; }).else_([&] {
        cache(cached_head, position, i % half() + j * half()) = turned[j];
      });
    }
  }

  [[nodiscard]] Index half() const { return size<1>(rotations); }

  Tensor<bf16> q;                 ///< (tokens, heads * head size).
  Tensor<bf16> cache;             ///< (heads of K and then of V, capacity, head size).
  Tensor<const float> rotations;  ///< (capacity, pairs of a head, cosine and sine).
  Tensor<const int> length;       ///< Of the sequence.
};

/// The rows of `x` are the sequence's last tokens.
inline const auto embed =
    jit("embed", [](Tensor<const int> tokens, Tensor<const int> length, Tensor<const bf16> table, Tensor<bf16> x) {
      constexpr int threads = 256;
      launch_early({.grid = {size<0>(x), ceil_div(size<1>(x), threads)}, .block = threads}, [&] {
        await_inputs();
        const Index token = max(tokens(length(0) - size<0>(x) + block_idx().x), 0);
        const Index i = block_idx().y * threads + thread_idx().x;
        if_(i < size<1>(x), [&] { x(block_idx().x, i) = table(token, i); });
      });
    });

inline const auto store_heads = jit("store_heads", [](Tensor<const float> qkv, Heads heads) {
  constexpr int threads = 256;
  launch_early({.grid = size<0>(qkv), .block = threads}, [&] {
    await_inputs();
    for (auto i : range(thread_idx().x, size<1>(qkv) / 2, threads))
      heads.store(block_idx().x, i, qkv(block_idx().x, heads.pair(i)[0]), qkv(block_idx().x, heads.pair(i)[1]));
  });
});

inline const auto make_heads_one =
    jit("make_heads_one", [](Tensor<const bf16> x, Norm norm, Tensor<const bf16> qkv, Heads heads) {
      project(
          size<0>(qkv) / 2, x(0, _), norm,
          [&](const Index& i) { return std::array{qkv(heads.pair(i)[0], _), qkv(heads.pair(i)[1], _)}; },
          [&](const Index& i, const Float32& first, const Float32& second) { heads.store(0, i, first, second); });
    });

inline const auto gate_one = jit("gate_one", [](Tensor<const bf16> x, Norm norm, Tensor<const bf16> gate,
                                                Tensor<const bf16> up, Tensor<bf16> y) {
  project(
      size<0>(gate), x(0, _), norm, [&](const Index& i) { return std::array{gate(i, _), up(i, _)}; },
      [&](const Index& i, const Float32& first, const Float32& second) { y(0, i) = kernels::silu(first) * second; });
});

/// y += x * matrix^T.
inline const auto add_one = jit("add_one", [](Tensor<const bf16> x, Tensor<const bf16> matrix, Tensor<bf16> y) {
  project(
      size<0>(matrix) / 2, x(0, _), {},
      [&](const Index& i) { return std::array{matrix(2 * i, _), matrix(2 * i + 1, _)}; },
      [&](const Index& i, const Float32& first, const Float32& second) {
        y(0, 2 * i) += first;
        y(0, 2 * i + 1) += second;
      });
});

inline const auto choose_one =
    jit("choose_one", [](Tensor<const bf16> x, Norm norm, Tensor<const bf16> matrix, Tensor<float> logits,
                         const Sampling& how, Tensor<int> tokens, Tensor<int> length) {
      // In an odd vocabulary, the last block takes one row twice.
      const auto next = [&](const Index& i) { return min(2 * i + 1, size(logits) - 1); };
      project(
          ceil_div(size(logits), 2), x(0, _), norm,
          [&](const Index& i) { return std::array{matrix(2 * i, _), matrix(next(i), _)}; },
          [&](const Index& i, const Float32& first, const Float32& second) {
            logits(2 * i) = first;
            logits(next(i)) = second;
          });
      sample(logits, how, tokens, length);
    });

}  // namespace llama

// What the steps of the ladder share. Each computes C = A * B^T on row-major matrices, with sums in f32.
#pragma once

#include <cutejit/cutejit.hpp>

namespace ladder {

using namespace cutejit;
using bf16 = bfloat16_t;

/// The elements of bf16 in 16 bytes, which is the most that a thread moves at once.
inline constexpr int vector = 8;

/// Refuses a call unless A is (M,K), B is (N,K) and C is (M,N).
template <class T>
void require_product(const Tensor<T>& a, const Tensor<T>& b, const Tensor<T>& c) {
  require(size<0>(a) == size<0>(c) && size<0>(b) == size<1>(c) && size<1>(a) == size<1>(b),
          "A is ({},{}), B is ({},{}) and C is ({},{}), which are not (M,K), (N,K) and (M,N).", size<0>(a), size<1>(a),
          size<0>(b), size<1>(b), size<0>(c), size<1>(c));
}

/// Rounds a thread's sums, and stores those that lie inside `c`. The block owns the square tile at its own index.
template <class T>
void store_tile(const ThrMma& mine, const Tensor<float>& sums, const Tensor<T>& c, int tile) {
  const Dim3 block = block_idx();
  const auto part = [&](const auto& x) { return mine.partition_C(local_tile(x, {tile, tile}, {block.x, block.y})); };
  const auto rounded = make_fragment_like<T>(sums);
  rounded = cast<T>(sums);
  copy_if(elem_less(part(make_identity_tensor(c.shape())), c.shape()), rounded, part(c));
}

}  // namespace ladder

// What a GEMM's main loop reads, and what its epilogue writes.
#pragma once

#include <cutejit/kernels/block_scaled_gemm.hpp>
#include <cutejit/kernels/gemm.hpp>
#include <cutejit/kernels/gemm/work.hpp>

namespace cutejit::kernels {

/// The type in which products of `T` are summed.
template <GemmInput T>
using Accumulator = std::conditional_t<std::same_as<T, std::int8_t>, std::int32_t,
                                       std::conditional_t<std::same_as<T, double>, double, float>>;

/// A matrix or a batch of matrices as (rows, columns, batches), which is how the kernels take every operand.
template <class T>
Tensor<T> batches_last(const Tensor<T>& x) {
  return rank(x) == 3 ? select(x, {1, 2, 0}) : make_tensor(x.data(), append(x.layout(), Layout{}));
}

/// The scales of operands that are quantised in blocks. Places beyond the operands get the scale of the last block.
struct BlockScales {
  /// The scale of a row of A, in a block of K.
  [[nodiscard]] Float32 of_a(const Index& row, const Index& block) const { return at(a, row, block); }
  /// The scale of a row of B, in a block of K.
  [[nodiscard]] Float32 of_b(const Index& row, const Index& block) const { return at(b, row / scale_block, block); }

  Tensor<const float> a;  ///< The scales of A, as (M, blocks of K).
  Tensor<const float> b;  ///< The scales of B, as (blocks of N, blocks of K).

 private:
  static Float32 at(const Tensor<const float>& scales, const Index& row, const Index& block) {
    return scales(min(row, size<0>(scales) - 1), min(block, size<1>(scales) - 1));
  }
};

/// What a main loop multiplies.
template <GemmInput T>
struct GemmInputs {
  /// One (N,K) matrix of `b[which]`.
  [[nodiscard]] Tensor<T> matrix_b(std::size_t which, const Index& batch) const {
    const Tensor<T> stacked = b[which](_, _, batch);
    return table ? make_tensor(recast_ptr<T>((*table)[batch]), stacked.layout()) : stacked;
  }

  Tensor<T> a;               ///< A, as (M,K,batches).
  std::vector<Tensor<T>> b;  ///< B, as (N,K,batches). A gated GEMM has two.
  /// Where each matrix of B starts, if they are not stacked. Then only the layout of `b` counts.
  std::optional<PointerTable<const T>> table{};
  std::optional<BlockScales> scales{};  ///< The scales, which only a block-scaled GEMM has.
};

/// Where the sums go, and how they become elements.
template <GemmOutput C>
struct GemmResult {
  /// What the epilogue takes and gives.
  using Sum = SumFor<C>;

  /// The rows, columns and batches in which `work` may store.
  [[nodiscard]] Shape limits_of(const GemmWork& work) const {
    const auto limit = [&](int mode) { return group_mode == mode ? work.group_end.value() : size(c.shape()[mode]); };
    return {limit(0), limit(1), size<2>(c)};
  }

  /// The element for the sums at `place`. `second` counts only in a gated GEMM. Unless the place is known to be
  /// `inside` the limits of `work`, it is moved there, since the user's lambda must not go outside.
  [[nodiscard]] Value<Sum> element(const Value<Sum>& first, const Value<Sum>& second, const Coord& place,
                                   const GemmWork& work, bool inside = false) const {
    if (!epilogue) return first;
    const Shape limits = limits_of(work);
    const auto at = [&](int mode) {
      return inside ? place[mode].index() : min(place[mode].index(), limits[mode].index() - 1);
    };
    return epilogue(first, second, {at(0), at(1), at(2), size<0>(c), size<1>(c)});
  }

  /// Stores one element, if its place is within the limits of `work`.
  void store_if_inside(const Value<Sum>& value, const Coord& place, const GemmWork& work) const {
    if_(elem_less(place, limits_of(work)), [&] { c(place) = value; });
  }

  /// The tile of scratch memory for work that is a part.
  [[nodiscard]] Tensor<Sum> part_of(const GemmWork& work) const { return parts.value()(_, _, work.slot, work.part); }

  /// The same result for a kernel that computes C^T = B * A^T. It keeps a reference to this one.
  [[nodiscard]] GemmResult transposed() const {
    const auto swapped = [this](const Value<Sum>& first, const Value<Sum>& second, const GemmPlace& place) {
      return epilogue(first, second, {place.n, place.m, place.batch, place.columns, place.rows});
    };
    return {select(c, {1, 0, 2}), epilogue ? swapped : epilogue, products,
            group_mode ? std::optional{1 - *group_mode} : std::nullopt};
  }

  Tensor<C> c;                    ///< C, as (M,N,batches).
  GatedEpilogueOf<Sum> epilogue;  ///< Turns sums into an element. It may be empty.
  /// The products of each element: 2 in a gated GEMM, whose second sums lie in the second half of a tile's columns.
  int products = 1;
  std::optional<int> group_mode{};     ///< The mode of `c` that the `group_end` of each piece of work limits.
  std::optional<Tensor<Sum>> parts{};  ///< If tiles are cut along K: (rows, columns of sums, slots, parts).
};

/// A fragment of sums, in the type `To`.
template <Element To, Element From>
Tensor<To> converted(const Tensor<From>& sums) {
  if constexpr (std::same_as<To, From>) {
    return sums;
  } else {
    const auto result = make_fragment<To>(sums.layout());
    result = cast<To>(sums);
    return result;
  }
}

}  // namespace cutejit::kernels

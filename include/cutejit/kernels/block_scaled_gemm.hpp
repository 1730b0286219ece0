// The GEMM of 8-bit floats that have a scale for each 1 by 128 block of A, and for each 128 by 128 block of B.
//
// A is (M,K), B is (N,K) and C is (M,N). Blocks at the edges may be short. All strides are free; it is fastest if A's
// scales are contiguous along M.
#pragma once

#include <cutejit/kernels/gemm.hpp>

#pragma GCC visibility push(default)
namespace cutejit::kernels {

/// The side of a block that shares a scale.
inline constexpr int scale_block = 128;

/// The types that `quantize_blocks` reads.
template <class T>
concept Quantizable = detail::OneOf<T, bfloat16_t, half_t, float>;

/// Rounds the matrix `x` to `rounded`, so that it is about `rounded` times `scales`. The shape of `scales` says which
/// blocks share one: (M, K/128) or (M/128, K/128), rounded up. A block's scale is its largest magnitude over 448, and
/// at least 2^-126. NaN stays NaN, and a block with an infinity gives NaN in a product.
template <Quantizable T>
void quantize_blocks(const Array<const T>& x, const Array<float_e4m3_t>& rounded, const Array<float>& scales,
                     Stream stream = {});

/// Launches the kernel of `quantize_blocks` from a jit function of your own. A block has `block_rows` rows: 1 or 128.
template <Quantizable T>
void quantize_blocks(const Tensor<T>& x, const Tensor<float_e4m3_t>& rounded, const Tensor<float>& scales,
                     int block_rows);

/// Launches the block-scaled GEMM from a jit function of your own. `a_scales` is (M, K/128), and `b_scales` is (N/128,
/// K/128), rounded up. With `tma`, the config has no `swap_ab`, its `tile_k_bytes` is 128, and its `tile_n` divides
/// 128.
template <GemmOutput C>
  requires GemmTypes<float_e4m3_t, C>
void block_scaled_gemm(const Tensor<float_e4m3_t>& a, const Tensor<const float>& a_scales,
                       const Tensor<float_e4m3_t>& b, const Tensor<const float>& b_scales, const Tensor<C>& c,
                       const GemmConfig& config, const Epilogue& epilogue = {});

/// C = f((A times its scales) * (B times its scales)^T), where `epilogue` is `fuse(f, inputs...)`, as for `gemm`.
template <GemmOutput C, class F, class... Inputs>
  requires GemmTypes<float_e4m3_t, C>
void block_scaled_gemm(const Array<const float_e4m3_t>& a, const Array<const float>& a_scales,
                       const Array<const float_e4m3_t>& b, const Array<const float>& b_scales, const Array<C>& c,
                       const Fused<F, Inputs...>& epilogue, const GemmCall& call = {}) {
  static const auto& function = detail::lasting_jit(
      "block_scaled_gemm",
      [](GemmConfig config, Tensor<float_e4m3_t> x, Tensor<const float> of_x, Tensor<float_e4m3_t> y,
         Tensor<const float> of_y, Tensor<C> z, detail::TracedAs<Inputs>... inputs) {
        block_scaled_gemm(x, of_x, y, of_y, z, config, detail::bind_epilogue<F>(z, inputs...));
      },
      0);
  const GemmProblem problem = detail::gemm_problem(
      {.a = a, .b = b, .c = c, .fused = detail::counts_as_fused<F>, .kind = GemmKind::BlockScaled}, call, c.device());
  std::apply(
      [&](const auto&... inputs) {
        detail::check_gemm_overlaps(problem, detail::info_of(c),
                                    {{"A", a},
                                     {"the scales of A", a_scales},
                                     {"B", b},
                                     {"the scales of B", b_scales},
                                     {detail::fused_input, inputs, detail::Sharing::Enclosing}...});
        detail::run_gemm(function, problem, call, detail::without_const(a), a_scales, detail::without_const(b),
                         b_scales, c, inputs...);
      },
      epilogue.inputs);
}

/// C = (A times its scales) * (B times its scales)^T, on arrays.
template <GemmOutput C>
  requires GemmTypes<float_e4m3_t, C>
void block_scaled_gemm(const Array<const float_e4m3_t>& a, const Array<const float>& a_scales,
                       const Array<const float_e4m3_t>& b, const Array<const float>& b_scales, const Array<C>& c,
                       const GemmCall& call = {}) {
  block_scaled_gemm(a, a_scales, b, b_scales, c, fuse(detail::PlainEpilogue{}), call);
}

}  // namespace cutejit::kernels
#pragma GCC visibility pop

// C = A * W^T, for weights W of 4 bits with a scale for each group of neighbours along K. A is (M,K), W is (N,K) and C
// is (M,N). Each weight is multiplied by its scale and rounded to the type of A, and the products are summed in f32.
#pragma once

#include <cutejit/kernels/gemm.hpp>

#pragma GCC visibility push(default)
namespace cutejit::kernels {

/// The types of A and of the scales.
template <class T>
concept Int4Activation = detail::OneOf<T, bfloat16_t, half_t>;

/// The types of an `int4_gemm`: A is bf16 or f16, and C has that type or is `float`.
template <class T, class C>
concept Int4GemmTypes = Int4Activation<T> && detail::OneOf<C, T, float>;

/// Weights and their scales, in the order in which the kernel reads them. `pack_int4` makes it.
template <Int4Activation T>
struct Int4Weights {
  /// About half a byte for each weight. Its layout may change with a release, so keep what you packed it from.
  Array<const std::uint32_t> packed;
  std::int64_t rows;     ///< N, the rows of W.
  std::int64_t columns;  ///< K, the columns of W.
  int group;             ///< The weights that share a scale.
};

/// Packs `weights`, which are (N,K) and from -8 to 7, with `scales`, which are (N, K/group) rounded up. `group` is 32,
/// 64 or a multiple of 128. A weight outside that range makes the launch fail, as a `require` in a kernel does.
template <Int4Activation T>
Int4Weights<T> pack_int4(const Array<const std::int8_t>& weights, const Array<const T>& scales, int group = 128,
                         Stream stream = {});

/// Launches the GEMM from a jit function of your own, for the `packed` and the `group` of some Int4Weights. The
/// config's `tile_m` counts rows of W and its `tile_n` rows of A, whatever `swap_ab` says. With `tma`, its
/// `tile_k_bytes` is a multiple of 256.
template <Int4Activation T, GemmOutput C>
  requires Int4GemmTypes<T, C>
void int4_gemm(const Tensor<T>& a, const Tensor<const std::uint32_t>& packed, int group, const Tensor<C>& c,
               const GemmConfig& config, const Epilogue& epilogue = {});

}  // namespace cutejit::kernels

namespace cutejit::detail {

/// Throws ArgumentError unless A, weights of `n` by `k`, and C multiply.
void check_int4_shapes(const Extents& a, std::int64_t n, std::int64_t k, const Extents& c);

}  // namespace cutejit::detail

namespace cutejit::kernels {

/// C = f(A * W^T), where `epilogue` is `fuse(f, inputs...)`, as for `gemm`.
template <Int4Activation T, GemmOutput C, class F, class... Inputs>
  requires Int4GemmTypes<T, C>
void int4_gemm(const Array<const T>& a, const Int4Weights<T>& w, const Array<C>& c, const Fused<F, Inputs...>& epilogue,
               const GemmCall& call = {}) {
  static const auto& function = detail::lasting_jit(
      "int4_gemm",
      [](GemmConfig config, Tensor<T> x, Tensor<const std::uint32_t> packed, int group, Tensor<C> z,
         detail::TracedAs<Inputs>... inputs) {
        int4_gemm(x, packed, group, z, config, detail::bind_epilogue<F>(z, inputs...));
      },
      0);
  detail::check_int4_shapes(a.shape(), w.rows, w.columns, c.shape());
  const Array<const std::uint32_t>& words = w.packed;  // nvcc garbles braces that hold the member itself.
  const GemmProblem problem = detail::gemm_problem(
      {.a = a, .b = words, .c = c, .fused = detail::counts_as_fused<F>, .kind = GemmKind::Int4}, call, c.device());
  std::apply(
      [&](const auto&... inputs) {
        detail::check_overlaps("C", detail::info_of(c),
                               {{"A", a}, {"W", words}, {detail::fused_input, inputs, detail::Sharing::Enclosing}...});
        detail::run_gemm(function, problem, call, detail::without_const(a), words, w.group, c, inputs...);
      },
      epilogue.inputs);
}

/// C = A * W^T, on arrays.
template <Int4Activation T, GemmOutput C>
  requires Int4GemmTypes<T, C>
void int4_gemm(const Array<const T>& a, const Int4Weights<T>& w, const Array<C>& c, const GemmCall& call = {}) {
  int4_gemm(a, w, c, fuse(detail::PlainEpilogue{}), call);
}

}  // namespace cutejit::kernels
#pragma GCC visibility pop

// The GEMM in MXFP8 and NVFP4, whose scales the tensor cores apply, and the kernel that quantises for it. They need a
// target of the sm_100 or the sm_120 family, such as sm_100a. On any other they throw an error that says so.
//
// A is (M,K), B is (N,K) and C is (M,N), which may have any strides.
#pragma once

#include <cutejit/kernels/block_scaled_gemm.hpp>

#pragma GCC visibility push(default)
namespace cutejit::kernels {

/// The format MXFP8: floats of 8 bits, with a power of two as the scale of each 32.
struct Mxfp8 {
  /// The type of each element.
  using Number = float_e4m3_t;
  /// The element type of the array that holds the numbers.
  using Stored = float_e4m3_t;
  /// The type of each run's scale.
  using Scale = float_ue8m0_t;
  static constexpr float largest = 448;  ///< The largest magnitude of a number, before its scale.
};

/// The format NVFP4: floats of 4 bits, with an e4m3 as the scale of each 16.
struct Nvfp4 {
  /// The type of each element.
  using Number = float_e2m1_t;
  /// The element type of the array that holds the numbers: a byte of two, with the first in its lower half.
  using Stored = std::uint8_t;
  /// The type of each run's scale.
  using Scale = float_e4m3_t;
  static constexpr float largest = 6;  ///< The largest magnitude of a number, before its scale.
};

/// The formats of `microscaled_gemm`: Mxfp8 and Nvfp4.
template <class F>
concept Microscaling = detail::OneOf<F, Mxfp8, Nvfp4>;

/// A row is lengthened with zeros to a multiple of this many elements.
inline constexpr int microscaled_row_unit = 32;
/// The bytes of a block of `scale_layout`.
inline constexpr int scale_block_bytes = scale_block_rows * scale_block_columns;
/// The numbers in each element of the format's `Stored` type.
template <Microscaling F>
inline constexpr int numbers_per_stored = Packed<typename F::Number> ? 2 : 1;
/// The elements of a row whose scales lie in one block.
template <Microscaling F>
inline constexpr int numbers_per_scale_block = scale_block_columns * usual_scale_run<typename F::Scale>;

/// A quantised matrix. Each element is its number, times the scale of its run, times `tensor_scale`.
template <Microscaling F>
struct MicroscaledMatrix {
  /// Allocates arrays on the current device for a matrix of `rows` by `k`, for `quantize` to fill.
  static MicroscaledMatrix allocate(std::int64_t rows, std::int64_t k, float tensor_scale = 1);

  Array<typename F::Stored> numbers;  ///< The numbers, row-major. Each row starts at a multiple of 16 bytes.
  /// The scales, in (blocks of rows, blocks along K, 512), as `scale_layout` and cuBLAS have them. Those beyond K must
  /// not be NaN.
  Array<typename F::Scale> scales;
  /// Multiplies the whole matrix. NVFP4's scales reach only from 2^-9 to 448, so for that format make it about the
  /// matrix's largest magnitude over 2688.
  float tensor_scale = 1;
};

/// A MicroscaledMatrix, as a jit function sees it.
template <Microscaling F>
struct MicroscaledTensors {
  Tensor<typename F::Stored> numbers;  ///< The numbers, row-major.
  Tensor<typename F::Scale> scales;    ///< The scales, in the blocks of `scale_layout`.
  Float32 tensor_scale;                ///< Multiplies the whole matrix.
};

/// Rounds the matrix `x` into `to`, whose `tensor_scale` must be positive and finite. A run's scale is its largest
/// magnitude over `F::largest`, for MXFP8 rounded up. What NVFP4's scales cannot reach saturates. A run that has a NaN
/// or an infinity gets a scale of NaN.
template <Microscaling F, Quantizable T>
void quantize(const Array<const T>& x, const MicroscaledMatrix<F>& to, Stream stream = {});

/// Launches the kernel of `quantize` from a jit function of your own.
template <Microscaling F, Quantizable T>
void quantize(const Tensor<T>& x, const MicroscaledTensors<F>& to);

/// Launches the microscaled GEMM from a jit function of your own. With `tcgen05`, the config has a `tile_n` of 128 or
/// 256, a `tile_k_bytes` of 128, and no `swap_ab`. Without `tma` it is for sm_120, and only its `split_waves` counts.
template <Microscaling F, GemmOutput C>
  requires GemmTypes<float_e4m3_t, C>
void microscaled_gemm(const MicroscaledTensors<F>& a, const MicroscaledTensors<F>& b, const Tensor<C>& c,
                      const GemmConfig& config, const Epilogue& epilogue = {});

/// C = f(A * B^T), where `epilogue` is `fuse(f, inputs...)`, as for `gemm`.
template <Microscaling F, GemmOutput C, class Function, class... Inputs>
  requires GemmTypes<float_e4m3_t, C>
void microscaled_gemm(const MicroscaledMatrix<F>& a, const MicroscaledMatrix<F>& b, const Array<C>& c,
                      const Fused<Function, Inputs...>& epilogue, const GemmCall& call = {}) {
  using Stored = F::Stored;
  using Scale = F::Scale;
  static const auto& function = detail::lasting_jit(
      "microscaled_gemm",
      [](GemmConfig config, Tensor<Stored> x, Tensor<Scale> of_x, Float32 all_x, Tensor<Stored> y, Tensor<Scale> of_y,
         Float32 all_y, Tensor<C> z, detail::TracedAs<Inputs>... inputs) {
        microscaled_gemm<F>({x, of_x, all_x}, {y, of_y, all_y}, z, config,
                            detail::bind_epilogue<Function>(z, inputs...));
      },
      0);
  GemmProblem facts{a.numbers, b.numbers, c};
  facts.fused = true;
  facts.kind = GemmKind::Microscaled;
  const GemmProblem problem = detail::gemm_problem(facts, call, c.device());
  std::apply(
      [&](const auto&... inputs) {
        // nvcc cannot compile this list as an argument.
        const std::initializer_list<detail::KernelInput> read{
            {"A", a.numbers},
            {"the scales of A", a.scales},
            {"B", b.numbers},
            {"the scales of B", b.scales},
            {detail::fused_input, inputs, detail::Sharing::Enclosing}...};
        detail::check_gemm_overlaps(problem, detail::info_of(c), read);
        detail::run_gemm(function, problem, call, a.numbers, a.scales, a.tensor_scale, b.numbers, b.scales,
                         b.tensor_scale, c, inputs...);
      },
      epilogue.inputs);
}

/// C = A * B^T, for quantised matrices A and B.
template <Microscaling F, GemmOutput C>
  requires GemmTypes<float_e4m3_t, C>
void microscaled_gemm(const MicroscaledMatrix<F>& a, const MicroscaledMatrix<F>& b, const Array<C>& c,
                      const GemmCall& call = {}) {
  microscaled_gemm(a, b, c, fuse(detail::PlainEpilogue{}), call);
}

}  // namespace cutejit::kernels
#pragma GCC visibility pop

// Checking the operands of `microscaled_gemm` and `quantize`, and handing them to the kernels.
#include <cutejit/kernels/copies/microscale.hpp>
#include <cutejit/kernels/gemm/dense.hpp>
#include <cutejit/kernels/gemm/microscaled_loops.hpp>

#include "kernels/gemm_checks.hpp"

namespace cutejit::detail::ready {
namespace {

using namespace kernels;

void check_target(const char* function) {
  constexpr int first_blackwell = 100;
  if (target_sm() >= first_blackwell) return;
  throw ArgumentError(
      fmt::format("{} needs Blackwell's own instructions, as sm_100a and sm_120a have them, and the target is sm_{}.",
                  function, target_sm()));
}

/// Requires that the numbers and the scales of `x` suit each other, and returns its K.
template <Microscaling F>
Index check_matrix(const MicroscaledTensors<F>& x, const std::string& name) {
  if (rank(x.numbers) != 2 || rank(x.scales) != 3)
    throw ArgumentError("the numbers of " + name + " have 2 modes, and its scales have 3.");
  const Index k = size<1>(x.numbers) * numbers_per_stored<F>;
  require(k % microscaled_row_unit == 0,
          "the rows of " + name + " have {} elements. Lengthen them with zeros to a multiple of 32.", k);
  const Shape blocks{ceil_div(size<0>(x.numbers), scale_block_rows), ceil_div(k, numbers_per_scale_block<F>)};
  require(size<0>(x.scales) == size<0>(blocks) && size<1>(x.scales) == size<1>(blocks) &&
              size<2>(x.scales) == scale_block_bytes,
          "the scales of " + name + " are ({},{},{}), not ({},{},512).", size<0>(x.scales), size<1>(x.scales),
          size<2>(x.scales), size<0>(blocks), size<1>(blocks));
  require(size(x.numbers) == 0 || (x.numbers.stride()[1].index() == 1 && x.scales.stride()[2].index() == 1),
          "the rows of " + name + ", and the blocks of its scales, must be contiguous.");
  return k;
}

template <Microscaling F, GemmOutput C>
void launch_microscaled(const MicroscaledTensors<F>& a, const MicroscaledTensors<F>& b, const GemmResult<C>& result,
                        const Index& k, const GemmConfig& config) {
  using WarpLoop = MicroscaledWarpLoop<F>;
  check_config(config, 1, {.tcgen05 = true});
  check_rule(!config.pad_a && !config.pad_b, config, "quantised operands are not padded");
  check_rule(!config.tma || (config.tcgen05 && config.tile_n % scale_block_rows == 0 &&
                             config.tile_k_bytes == line_bytes && !config.swap_ab),
             config, "with `tma` it needs `tcgen05`, 128 or 256 columns, steps of 128 bytes, and no `swap_ab`");
  const GemmTiling tiling = config.tma ? hopper_tiling(config, MicroscaledTcgen05Loop<F>::depth)
                                       : GemmTiling{.rows = WarpLoop::side,
                                                    .columns = WarpLoop::side,
                                                    .depth = WarpLoop::depth,
                                                    .order = {.group = 16},
                                                    .split_waves = config.split_waves};
  with_dense_schedule(result, k, tiling, [&](const DenseSchedule& schedule, const GemmResult<C>& to) {
    config.tma ? launch_blackwell_gemm(schedule, MicroscaledTcgen05Loop{a, b, config}, to, config)
               : launch_portable_gemm(schedule, WarpLoop{a, b}, to);
  });
}

}  // namespace
}  // namespace cutejit::detail::ready

// The instantiations of a template take their visibility from its definition.
#pragma GCC visibility push(default)
namespace cutejit::kernels {

using namespace detail::ready;

template <Microscaling F>
MicroscaledMatrix<F> MicroscaledMatrix<F>::allocate(std::int64_t rows, std::int64_t k, float tensor_scale) {
  if (std::min(rows, k) < 0 || std::max(rows, k) > longest_extent)
    throw ArgumentError(fmt::format("a matrix cannot be ({},{}).", rows, k));
  return {empty<typename F::Stored>({rows, round_up(k, microscaled_row_unit) / numbers_per_stored<F>}),
          empty<typename F::Scale>(
              {ceil_div(rows, scale_block_rows), ceil_div(k, numbers_per_scale_block<F>), scale_block_bytes}),
          tensor_scale};
}

template <Microscaling F, Quantizable T>
void quantize(const Tensor<T>& x, const MicroscaledTensors<F>& to) {
  check_target("quantize");
  if (rank(x) != 2) throw ArgumentError("quantize takes a matrix.");
  const Index k = check_matrix(to, "the quantised matrix");
  require(size<0>(x) == size<0>(to.numbers) && round_up(size<1>(x), microscaled_row_unit) == k,
          "x is ({},{}), and the quantised matrix is ({},{}).", size<0>(x), size<1>(x), size<0>(to.numbers), k);
  require(to.tensor_scale >= std::numeric_limits<float>::min() && to.tensor_scale <= std::numeric_limits<float>::max(),
          "the tensor's scale must be positive, normal and finite.");
  launch_microscale(x, to);
}

template <Microscaling F, Quantizable T>
void quantize(const Array<const T>& x, const MicroscaledMatrix<F>& to, Stream stream) {
  static const auto function = jit(
      "quantize",
      [](Tensor<T> from, Tensor<typename F::Stored> numbers, Tensor<typename F::Scale> scales, Float32 tensor_scale) {
        quantize<F>(from, {numbers, scales, tensor_scale});
      },
      0);
  detail::check_overlaps("the numbers", detail::info_of(to.numbers), {{"x", x}, {"the scales", to.scales}});
  detail::check_overlaps("the scales", detail::info_of(to.scales), {{"x", x}});
  function.on(stream)(detail::without_const(x), to.numbers, to.scales, to.tensor_scale);
}

template <Microscaling F, GemmOutput C>
  requires GemmTypes<float_e4m3_t, C>
void microscaled_gemm(const MicroscaledTensors<F>& a, const MicroscaledTensors<F>& b, const Tensor<C>& c,
                      const GemmConfig& config, const Epilogue& epilogue) {
  check_target("microscaled_gemm");
  const Index k = check_matrix(a, "A");
  const Index k_of_b = check_matrix(b, "B");
  if (rank(c) != 2) throw ArgumentError("the C of a microscaled GEMM has 2 modes.");
  require(size<0>(a.numbers) == size<0>(c) && size<0>(b.numbers) == size<1>(c) && k == k_of_b,
          "A is ({},{}), B is ({},{}) and C is ({},{}), which are not (M,K), (N,K) and (M,N).", size<0>(a.numbers), k,
          size<0>(b.numbers), k_of_b, size<0>(c), size<1>(c));
  const auto scaled = [&](const Float32& sum, const Float32& /*second*/, const GemmPlace& place) {
    const Float32 whole = sum * a.tensor_scale * b.tensor_scale;
    return epilogue ? call_lambda(epilogue, whole, place) : whole;
  };
  const GemmResult<C> result{batches_last(c), scaled};
  trace_gemm(c, config, [&] {
    // TMA cannot read an empty matrix. The default kernel reads nothing of one, whatever its type.
    if_(k == 0, [&] {
      const auto nothing = [&](const MicroscaledTensors<F>& x) {
        return batches_last(recast<float_e4m3_t>(x.numbers));
      };
      dense_gemm(GemmInputs<float_e4m3_t>{nothing(a), {nothing(b)}}, result, {.tile_m = 16, .tile_n = 64});
    }).else_([&] { launch_microscaled(a, b, result, k, config); });
  });
}

// Every format and type is in the library.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define CUTEJIT_INSTANTIATE(F, T)                                                                              \
  template void quantize(const Tensor<T>&, const MicroscaledTensors<F>&);                                      \
  template void quantize(const Array<const T>&, const MicroscaledMatrix<F>&, Stream);                          \
  template void microscaled_gemm(const MicroscaledTensors<F>&, const MicroscaledTensors<F>&, const Tensor<T>&, \
                                 const GemmConfig&, const Epilogue&);
// NOLINTEND(bugprone-macro-parentheses)
template struct MicroscaledMatrix<Mxfp8>;
template struct MicroscaledMatrix<Nvfp4>;
CUTEJIT_INSTANTIATE(Mxfp8, bfloat16_t)
CUTEJIT_INSTANTIATE(Mxfp8, half_t)
CUTEJIT_INSTANTIATE(Mxfp8, float)
CUTEJIT_INSTANTIATE(Nvfp4, bfloat16_t)
CUTEJIT_INSTANTIATE(Nvfp4, half_t)
CUTEJIT_INSTANTIATE(Nvfp4, float)

}  // namespace cutejit::kernels
#pragma GCC visibility pop

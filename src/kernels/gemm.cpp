// Checking the operands of the dense GEMMs, and handing them to the kernels.
#include <cutejit/kernels/gemm/dense.hpp>

#include "kernels/gemm_checks.hpp"

namespace cutejit::detail::ready {
namespace {

using namespace kernels;

template <class T, class C>
void launch_gemm(const Tensor<T>& a, const std::vector<Tensor<T>>& bs, const Tensor<C>& c, const GemmConfig& config,
                 const GatedEpilogueOf<SumFor<C>>& epilogue, const std::optional<BlockScales>& scales = {}) {
  const auto same_rank = [&](const auto& x) { return rank(x) == rank(c); };
  if (rank(c) < 2 || rank(c) > 3 || !same_rank(a) || !std::ranges::all_of(bs, same_rank))
    throw ArgumentError("the operands of a GEMM all have 2 modes, or all have 3, with the batches first.");
  GemmInputs<T> inputs{.a = batches_last(a), .b = {}, .scales = scales};
  const GemmResult<C> result{batches_last(c), epilogue, static_cast<int>(bs.size())};
  for (const Tensor<T>& given : bs) {
    const Tensor<T>& x = inputs.a;
    const Tensor<T>& y = inputs.b.emplace_back(batches_last(given));
    const Tensor<C>& z = result.c;
    require(size<0>(x) == size<0>(z) && size<0>(y) == size<1>(z) && size<1>(x) == size<1>(y),
            "A is ({},{}), B is ({},{}) and C is ({},{}), which are not (M,K), (N,K) and (M,N).", size<0>(x),
            size<1>(x), size<0>(y), size<1>(y), size<0>(z), size<1>(z));
    require(size<2>(x) == size<2>(z) && size<2>(y) == size<2>(z), "A, B and C have {}, {} and {} batches.", size<2>(x),
            size<2>(y), size<2>(z));
    require_apart(z, y, "C overlaps B");
  }
  require_apart(c, a, "C overlaps A");
  trace_gemm(c, config, [&] {
    check_config(config, result.products,
                 {.direct = result.products == 1 && !scales && !std::same_as<T, tfloat32_t>, .tcgen05 = !scales});
    if (config.tma) check_stages(config, plain_loop_needs(config));
    check_vectors(inputs.a, config.pad_a, config, "A");
    for (const Tensor<T>& b : inputs.b) check_vectors(b, config.pad_b, config, "B");
    dense_gemm(inputs, result, config);
  });
}

void require_scales(const Tensor<const float>& scales, const Index& rows, const Index& k, const std::string& name) {
  const Index blocks = ceil_div(k, scale_block);
  require(size<0>(scales) == rows && size<1>(scales) == blocks, "the scales of " + name + " are ({},{}), not ({},{}).",
          size<0>(scales), size<1>(scales), rows, blocks);
}

}  // namespace
}  // namespace cutejit::detail::ready

// The instantiations of a template take their visibility from its definition.
#pragma GCC visibility push(default)
namespace cutejit::kernels {

using namespace detail::ready;

template <GemmInput T, GemmOutput C>
  requires GemmTypes<T, C>
void gemm(const Tensor<T>& a, const Tensor<T>& b, const Tensor<C>& c, const GemmConfig& config,
          const EpilogueOf<SumFor<C>>& epilogue) {
  launch_gemm(a, {b}, c, config, of_first_sum(epilogue));
}

template <GemmInput T, GemmOutput C>
  requires GemmTypes<T, C>
void gated_gemm(const Tensor<T>& a, const Tensor<T>& gate, const Tensor<T>& up, const Tensor<C>& c,
                const GemmConfig& config, const GatedEpilogueOf<SumFor<C>>& epilogue) {
  if (!epilogue) throw ArgumentError("a gated GEMM needs an epilogue.");
  launch_gemm(a, {gate, up}, c, config, guarded(epilogue));
}

template <GemmOutput C>
  requires GemmTypes<float_e4m3_t, C>
void block_scaled_gemm(const Tensor<float_e4m3_t>& a, const Tensor<const float>& a_scales,
                       const Tensor<float_e4m3_t>& b, const Tensor<const float>& b_scales, const Tensor<C>& c,
                       const GemmConfig& config, const Epilogue& epilogue) {
  if (rank(a) != 2 || rank(a_scales) != 2 || rank(b) != 2 || rank(b_scales) != 2)
    throw ArgumentError("the operands of a block-scaled GEMM, and their scales, have 2 modes.");
  require_scales(a_scales, size<0>(a), size<1>(a), "A");
  require_scales(b_scales, ceil_div(size<0>(b), scale_block), size<1>(b), "B");
  const bool tile_in_block =
      config.tile_k_bytes == scale_block && config.tile_n > 0 && scale_block % config.tile_n == 0;
  check_rule(!config.tma || (tile_in_block && !config.swap_ab), config,
             "each step of a tile must lie in one block of B, and A and B cannot be swapped");
  launch_gemm(a, {b}, c, config, of_first_sum(epilogue), BlockScales{a_scales, b_scales});
}

// Every pair of types is in the library.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define CUTEJIT_INSTANTIATE(T, C)                                                                                     \
  template void gemm(const Tensor<T>&, const Tensor<T>&, const Tensor<C>&, const GemmConfig&,                         \
                     const EpilogueOf<SumFor<C>>&);                                                                   \
  template void gated_gemm(const Tensor<T>&, const Tensor<T>&, const Tensor<T>&, const Tensor<C>&, const GemmConfig&, \
                           const GatedEpilogueOf<SumFor<C>>&);
#define CUTEJIT_INSTANTIATE_NARROW(C)                                                                        \
  CUTEJIT_INSTANTIATE(bfloat16_t, C)                                                                         \
  CUTEJIT_INSTANTIATE(half_t, C)                                                                             \
  CUTEJIT_INSTANTIATE(float_e4m3_t, C)                                                                       \
  CUTEJIT_INSTANTIATE(std::int8_t, C)                                                                        \
  template void block_scaled_gemm(const Tensor<float_e4m3_t>&, const Tensor<const float>&,                   \
                                  const Tensor<float_e4m3_t>&, const Tensor<const float>&, const Tensor<C>&, \
                                  const GemmConfig&, const Epilogue&);
// NOLINTEND(bugprone-macro-parentheses)
CUTEJIT_INSTANTIATE_NARROW(bfloat16_t)
CUTEJIT_INSTANTIATE_NARROW(half_t)
CUTEJIT_INSTANTIATE_NARROW(float)
CUTEJIT_INSTANTIATE(std::int8_t, std::int32_t)
CUTEJIT_INSTANTIATE(tfloat32_t, float)
CUTEJIT_INSTANTIATE(float, float)
CUTEJIT_INSTANTIATE(double, double)

}  // namespace cutejit::kernels
#pragma GCC visibility pop

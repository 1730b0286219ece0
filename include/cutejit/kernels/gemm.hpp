// C = A * B^T, with your own lambda on the way out.
//
// A is (M,K), B is (N,K) and C is (M,N); or each has a first mode of batches too. Strides are free, so a transpose is a
// view. C must not overlap A or B. A lambda may be given C itself, or an array that C is part of, and may then read of
// C only the element that it is called for. Any other overlap throws ArgumentError.
#pragma once

#include <cutejit/core/one_of.hpp>
#include <cutejit/kernels/fuse.hpp>
#include <cutejit/kernels/operand.hpp>

#include <functional>

#pragma GCC visibility push(default)
namespace cutejit::kernels {

/// The element types that a GEMM's A and B can have. `int8_t` is summed in `int32_t`, `double` in `double`, and the
/// others in `float`; but where K is cut, the parts are added in `SumFor<C>`. All but `float` are multiplied by the
/// tensor cores, which ignore the 13 lowest bits of a `tfloat32_t`.
template <class T>
concept GemmInput = detail::OneOf<T, bfloat16_t, half_t, float_e4m3_t, std::int8_t, tfloat32_t, float, double>;
/// The element types that a GEMM's C can have.
template <class T>
concept GemmOutput = detail::OneOf<T, bfloat16_t, half_t, float, std::int32_t, double>;

/// The pairs of input and output types that go together. Inputs of up to 16 bits give bf16, f16 or `float`, and
/// `int8_t` also `int32_t`. `tfloat32_t` and `float` give `float`, and `double` gives `double`.
template <class T, class C>
concept GemmTypes = GemmInput<T> && GemmOutput<C> &&
                    (sizeof(T) <= 2 ? detail::OneOf<C, bfloat16_t, half_t, float> ||
                                          (std::same_as<T, std::int8_t> && std::same_as<C, std::int32_t>)
                                    : std::floating_point<C> && sizeof(C) == sizeof(T));

/// What an epilogue takes and gives if the output has the type `C`: `float`, unless that is `int32_t` or `double`.
template <GemmOutput C>
using SumFor = std::conditional_t<detail::OneOf<C, std::int32_t, double>, C, float>;

/// How a GEMM's work is cut up. The default serves any arrays on any GPU; `choose_gemm` gives a fast one.
struct GemmConfig {
  /// Uses Hopper's TMA and wgmma. Otherwise the portable kernel runs, which rounds `tile_m`, `tile_n` and
  /// `tile_k_bytes` to a tile that it has, and of the other fields heeds only `aligned`, `split_waves`, `pad_a` and
  /// `pad_b`.
  bool tma = false;
  bool aligned = false;  ///< Contiguous runs are whole 16 bytes: with `tma` those of C, else of A and B.
  /// For unscaled 8-bit floats: leave all summing to the tensor cores, which drop bits.
  bool fast_accumulation = false;
  int tile_m = 128;        ///< Rows of a block's tile: 64 or 128 for each consumer that shares it.
  int tile_n = 256;        ///< Columns of a block's tile, a multiple of 8. A gated GEMM has half for each product.
  int tile_k_bytes = 128;  ///< The bytes of K in each stage: with `tma`, a multiple of 128.
  int consumers = 2;       ///< Warpgroups that multiply.
  bool pingpong = false;   ///< Two consumers take turns at whole tiles, so that one's epilogue is hidden.
  int cluster_m = 1;       ///< Blocks that share a tile of B.
  int cluster_n = 1;       ///< Blocks that share a tile of A.
  int split_k = 1;         ///< Blocks of a cluster that share a tile's K.
  /// Clusters go down this many rows of tiles before the next column, to share operands in the L2 cache.
  int group = 8;
  bool trim_k = false;   ///< Skips the zeros that fill the last stage of K, unless it has `split_k` or sums in steps.
  bool swap_ab = false;  ///< Computes C^T = B * A^T, so M takes the finer steps of `tile_n`. Not if gated.
  /// Cuts the tiles of the last wave along K, into as many parts as fill this many waves. The parts go through scratch
  /// memory, and a second kernel adds them in a fixed order. Not with `split_k`.
  int split_waves = 0;
  bool pad_a = false;  ///< Copies A into scratch memory first, with the alignment that `tma` or `aligned` needs.
  bool pad_b = false;  ///< Copies B into scratch memory first, with the alignment that `tma` or `aligned` needs.
  /// For thin or tiny products: threads multiply straight from global memory, without the tensor cores. A tile has up
  /// to 8 rows and from 4 to 1024 columns. It heeds `swap_ab` too, and not `aligned`. Only for `gemm`, without `tma`.
  bool direct = false;
  /// With `tma`: the sm_100 family's MMA in place of wgmma. `tile_m` is 128 and `consumers` is 2. A `cluster_m` of 2 is
  /// a pair, and there is no other cluster. Only for `gemm`, `gated_gemm` and `microscaled_gemm`.
  bool tcgen05 = false;

  friend bool operator==(const GemmConfig&, const GemmConfig&) = default;
};

/// The config as text, such as "128x256x128B by 2, cluster 2x1, split 1, group 8".
std::string to_string(const GemmConfig& config);

/// The functions that take a GemmConfig.
enum class GemmKind : std::uint8_t {
  Dense,              ///< `gemm` and `gated_gemm`.
  BlockScaled,        ///< `block_scaled_gemm`.
  Grouped,            ///< `grouped_gemm`, with B stacked. B is (groups,N,K), and A and C have no batches.
  GroupedByPointers,  ///< `grouped_gemm`, with B in a table. The facts of B are those that it would have if stacked.
  Int4,               ///< `int4_gemm`. The facts of B are those of the packed weights.
  Microscaled,        ///< `microscaled_gemm`. The facts of A and B are those of their `numbers`.
};

/// What `choose_gemm` needs to know of a call.
struct GemmProblem {
  OperandFacts a;      ///< A, which is (M,K) after any batches.
  OperandFacts b;      ///< B, which is (N,K). In a gated GEMM it stands for both matrices.
  OperandFacts c;      ///< C, which is (M,N).
  bool gated = false;  ///< The call is to a gated GEMM.
  bool fused = false;  ///< There is an epilogue, other than the scales of 8-bit operands.
  /// Lets the tensor cores do all the summing of unscaled 8-bit floats, which drops bits.
  bool fast_accumulation = false;
  bool hopper = true;               ///< The target is sm_90a.
  int sm_count = 132;               ///< The SMs of the device.
  bool batch_invariant = false;     ///< A row's bits must not depend on M, or on the number of batches.
  GemmKind kind = GemmKind::Dense;  ///< The function that is called.
  bool tcgen05 = false;             ///< The target has tcgen05.mma for the type of A.

  friend bool operator==(const GemmProblem&, const GemmProblem&) = default;
};

/// The configs that can run `problem`, the likeliest to be fastest first, by a model of waves and bandwidths.
std::vector<GemmConfig> gemm_candidates(const GemmProblem& problem);
/// The config that is likeliest to be fastest for `problem`: the first of `gemm_candidates`.
GemmConfig choose_gemm(const GemmProblem& problem);

/// The element that an epilogue is called for, and the size of C. It is always inside C. Near the edges there are also
/// calls whose result is dropped, so an epilogue should have no other effect.
struct GemmPlace {
  Index m;        ///< The element's row in C.
  Index n;        ///< The element's column in C.
  Index batch;    ///< The element's batch, or 0 if there are no batches. In a grouped GEMM it is the group.
  Index rows;     ///< M, the rows of C.
  Index columns;  ///< N, the columns of C.
};

/// Gives the element of C for a sum.
template <Element Sum>
using EpilogueOf = std::function<Value<Sum>(const Value<Sum>& sum, const GemmPlace& place)>;
/// Gives the element of C for the two sums of a gated GEMM.
template <Element Sum>
using GatedEpilogueOf = std::function<Value<Sum>(const Value<Sum>& gate, const Value<Sum>& up, const GemmPlace& place)>;
/// The epilogue for a C of bf16, f16 or `float`.
using Epilogue = EpilogueOf<float>;
/// The gated epilogue for a C of bf16, f16 or `float`.
using GatedEpilogue = GatedEpilogueOf<float>;

/// Launches C = epilogue(A * B^T) from a jit function of your own.
template <GemmInput T, GemmOutput C>
  requires GemmTypes<T, C>
void gemm(const Tensor<T>& a, const Tensor<T>& b, const Tensor<C>& c, const GemmConfig& config,
          const EpilogueOf<SumFor<C>>& epilogue = {});

/// Launches C = epilogue(A * gate^T, A * up^T), in one pass, from a jit function of your own. `gate` and `up` have one
/// shape and one order of strides.
template <GemmInput T, GemmOutput C>
  requires GemmTypes<T, C>
void gated_gemm(const Tensor<T>& a, const Tensor<T>& gate, const Tensor<T>& up, const Tensor<C>& c,
                const GemmConfig& config, const GatedEpilogueOf<SumFor<C>>& epilogue);

/// The last argument of a GEMM on arrays.
struct GemmCall {
  /// Lets the tensor cores do all the summing of unscaled 8-bit floats, which drops bits.
  bool fast_accumulation = false;
  Stream stream{};                     ///< The stream to launch on.
  std::optional<GemmConfig> config{};  ///< How to cut up the work: by default `choose_gemm`'s choice.
  bool autotune = false;  ///< Times the likeliest configs the first time that a shape is met, and keeps the winner.
  /// Chooses only among configs that sum K in one order, so a row's bits do not depend on M or on the number of
  /// batches. It is slower where C is small and K is long.
  bool batch_invariant = false;
};

}  // namespace cutejit::kernels

namespace cutejit::detail {

struct PlainEpilogue {};

struct ScaledEpilogue {
  /// Checks the number of scales. It runs in the host part, so that a wrong number throws before the launch.
  static void check(const Shape& c, const Tensor<const float>& a, const Tensor<const float>& b);

  Float32 operator()(const Float32& sum, const kernels::GemmPlace& place, const Tensor<const float>& a,
                     const Tensor<const float>& b) const;
};

/// `F` with its `inputs`, as the epilogue of a GEMM into `c`.
template <class F, class C>
kernels::EpilogueOf<kernels::SumFor<C>> bind_epilogue([[maybe_unused]] const Tensor<C>& c,
                                                      [[maybe_unused]] const auto&... inputs) {
  using Sum = kernels::SumFor<C>;
  if constexpr (std::same_as<F, ScaledEpilogue>) {
    static_assert(std::same_as<Sum, float>, "`scaled` computes in float, so C must be bf16, f16 or float");
    F::check(c.shape(), inputs...);
  }
  if constexpr (std::same_as<F, PlainEpilogue>) {
    return {};
  } else {
    return [&](const Value<Sum>& sum, const kernels::GemmPlace& place) { return F{}(sum, place, inputs...); };
  }
}

/// `F` with its `inputs`, as the epilogue of a gated GEMM.
template <class F, class Sum>
kernels::GatedEpilogueOf<Sum> bind_gated_epilogue(const auto&... inputs) {
  return [&](const Value<Sum>& gate, const Value<Sum>& up, const kernels::GemmPlace& place) {
    return F{}(gate, up, place, inputs...);
  };
}

/// The jit function behind `gemm` on arrays.
template <class T, class C, class F, class... Inputs>
const auto& gemm_function() {
  static const auto& function = lasting_jit(
      "gemm",
      [](kernels::GemmConfig config, Tensor<T> a, Tensor<T> b, Tensor<C> c, TracedAs<Inputs>... inputs) {
        kernels::gemm(a, b, c, config, bind_epilogue<F>(c, inputs...));
      },
      0);
  return function;
}

/// Whether the epilogue `F` on operands of type `T` sets `GemmProblem::fused`.
template <class F, class T = void>
inline constexpr bool counts_as_fused =
    !std::same_as<F, PlainEpilogue> && !(std::same_as<F, ScaledEpilogue> && OneOf<T, float_e4m3_t, std::int8_t>);

/// The facts that stand for both `gate` and `up`.
inline kernels::OperandFacts common_facts(kernels::OperandFacts gate, const kernels::OperandFacts& up) {
  gate.aligned = gate.aligned && gate == up;
  return gate;
}

kernels::GemmProblem gemm_problem(kernels::GemmProblem problem, const kernels::GemmCall& call, Device device);

/// As `check_overlaps`, but it leaves shapes that do not multiply to the kernel, whose error says more.
void check_gemm_overlaps(const kernels::GemmProblem& problem, const ArrayInfo& c,
                         std::initializer_list<KernelInput> inputs);

/// The config for a call. `function` tells apart the kernels that have been tuned.
kernels::GemmConfig gemm_config(const kernels::GemmProblem& problem, const kernels::GemmCall& call,
                                const void* function,
                                FunctionRef<kernels::GemmConfig(const std::vector<kernels::GemmConfig>&)> tune);

template <class Function, class... Args>
void run_gemm(const Function& function, const kernels::GemmProblem& problem, const kernels::GemmCall& call,
              const Args&... args) {
  const auto tune = [&](const auto& candidates) { return autotune(call.stream, function, candidates, args...); };
  function.on(call.stream)(gemm_config(problem, call, &function, tune), args...);
}

}  // namespace cutejit::detail

namespace cutejit::kernels {

/// C = f(A * B^T), for `fuse(f, inputs...)` where `f` takes `(Float32 sum, GemmPlace place, inputs...)`. If C is
/// `int32_t` or `double`, so is the sum.
template <GemmInput T, GemmOutput C, class F, class... Inputs>
  requires GemmTypes<T, C>
void gemm(const Array<const T>& a, const Array<const T>& b, const Array<C>& c, const Fused<F, Inputs...>& epilogue,
          const GemmCall& call = {}) {
  const GemmProblem problem = detail::gemm_problem({a, b, c, false, detail::counts_as_fused<F, T>}, call, c.device());
  std::apply(
      [&](const auto&... inputs) {
        detail::check_gemm_overlaps(problem, detail::info_of(c),
                                    {{"A", a}, {"B", b}, {detail::fused_input, inputs, detail::Sharing::Enclosing}...});
        detail::run_gemm(detail::gemm_function<T, C, F, Inputs...>(), problem, call, detail::without_const(a),
                         detail::without_const(b), c, inputs...);
      },
      epilogue.inputs);
}

/// C = A * B^T, on arrays.
template <GemmInput T, GemmOutput C>
  requires GemmTypes<T, C>
void gemm(const Array<const T>& a, const Array<const T>& b, const Array<C>& c, const GemmCall& call = {}) {
  gemm(a, b, c, fuse(detail::PlainEpilogue{}), call);
}

/// C = f(A * gate^T, A * up^T), in one pass, for `fuse(f, inputs...)` where `f` takes
/// `(Float32 gate, Float32 up, GemmPlace place, inputs...)`.
template <GemmInput T, GemmOutput C, class F, class... Inputs>
  requires GemmTypes<T, C>
void gated_gemm(const Array<const T>& a, const Array<const T>& gate, const Array<const T>& up, const Array<C>& c,
                const Fused<F, Inputs...>& epilogue, const GemmCall& call = {}) {
  static const auto& function = detail::lasting_jit(
      "gated_gemm",
      [](GemmConfig config, Tensor<T> x, Tensor<T> g, Tensor<T> u, Tensor<C> z, detail::TracedAs<Inputs>... inputs) {
        gated_gemm(x, g, u, z, config, detail::bind_gated_epilogue<F, SumFor<C>>(inputs...));
      },
      0);
  const GemmProblem problem =
      detail::gemm_problem({a, detail::common_facts(gate, up), c, true, true}, call, c.device());
  std::apply(
      [&](const auto&... inputs) {
        detail::check_gemm_overlaps(problem, detail::info_of(c),
                                    {{"A", a},
                                     {"the gate", gate},
                                     {"the up projection", up},
                                     {detail::fused_input, inputs, detail::Sharing::Enclosing}...});
        detail::run_gemm(function, problem, call, detail::without_const(a), detail::without_const(gate),
                         detail::without_const(up), c, inputs...);
      },
      epilogue.inputs);
}

/// The epilogue that multiplies by a scale of A and a scale of B. Each is one number, or one for each of their rows.
inline auto scaled(const Array<const float>& a_scale, const Array<const float>& b_scale) {
  const auto marked = [](const Array<const float>& scale) { return scale.size() == 1 ? scale.mark_static() : scale; };
  return fuse(detail::ScaledEpilogue{}, marked(a_scale), marked(b_scale));
}

/// GELU in its tanh form, from the GPU's approximate functions.
Float32 gelu(const Float32& x);
/// SiLU, which is x * sigmoid(x), from the GPU's approximate functions.
Float32 silu(const Float32& x);

}  // namespace cutejit::kernels
#pragma GCC visibility pop

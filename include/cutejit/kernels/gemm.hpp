// C = A * B^T on the tensor cores, summed in f32, with your own lambda on the way out.
//
// A is (M,K), B is (N,K) and C is (M,N); or each has a first mode of batches too. Strides are free, so a transpose is a
// view. C must not overlap A or B.
#pragma once

#include <cutejit/kernels/fuse.hpp>

#include <functional>

namespace cutejit::kernels {

/// The types of A and B, and of C.
template <class T>
concept GemmInput = std::same_as<T, bfloat16_t> || std::same_as<T, half_t> || std::same_as<T, float_e4m3_t>;
template <class T>
concept GemmOutput = std::same_as<T, bfloat16_t> || std::same_as<T, half_t> || std::same_as<T, float>;

/// How the work is cut up. The default serves any arrays on any GPU; `choose_gemm` gives a fast one.
struct GemmConfig {
  bool tma = false;      ///< Hopper's TMA and wgmma. Otherwise mma.sync, which has one tile and ignores what follows.
  bool aligned = false;  ///< With `tma`, the rows of C are whole multiples of 16 bytes; without, those of A and B.
  bool fast_accumulation = false;  ///< For 8-bit floats: leave all summing to the tensor cores, which drop low bits.
  int tile_m = 128;
  int tile_n = 256;
  int tile_k_bytes = 128;
  int consumers = 2;      ///< Warpgroups that multiply.
  bool pingpong = false;  ///< Two consumers take turns at whole tiles, so that one's epilogue is hidden.
  int cluster_m = 1;
  int cluster_n = 1;
  int split_k = 1;  ///< Blocks that share a tile's K.
  int group = 8;    ///< See TileSchedulerConfig.

  friend bool operator==(const GemmConfig&, const GemmConfig&) = default;
};

std::string to_string(const GemmConfig& config);

/// An operand, as far as the choice of a config depends on it.
struct OperandFacts {
  template <Element T>
  OperandFacts(const Array<T>& array)
      : shape(array.shape()),
        strides(array.strides()),
        element_bytes(sizeof(T)),
        aligned(reinterpret_cast<std::uintptr_t>(array.data()) % 16 == 0) {}

  friend bool operator==(const OperandFacts&, const OperandFacts&) = default;

  Extents shape;
  Extents strides;
  int element_bytes;
  bool aligned;
};

struct GemmProblem {
  OperandFacts a;
  OperandFacts b;
  OperandFacts c;
  bool gated = false;
  bool fused = false;  ///< There is an epilogue that does more than scale.
  bool fast_accumulation = false;
  bool hopper = true;
  int sm_count = 132;

  friend bool operator==(const GemmProblem&, const GemmProblem&) = default;
};

/// The configs that can run `problem`, the likeliest to be fastest first, by a model of waves and bandwidths.
std::vector<GemmConfig> gemm_candidates(const GemmProblem& problem);
/// The first of those.
GemmConfig choose_gemm(const GemmProblem& problem);

/// The element that an epilogue is called for, which is always inside C, and the size of C.
struct GemmPlace {
  Index m;
  Index n;
  Index batch;
  Index rows;
  Index columns;
};

using Epilogue = std::function<Float32(const Float32& sum, const GemmPlace& place)>;
using GatedEpilogue = std::function<Float32(const Float32& gate, const Float32& up, const GemmPlace& place)>;

/// Launches the kernel from a jit function of your own.
template <GemmInput T, GemmOutput C>
void gemm(const Tensor<T>& a, const Tensor<T>& b, const Tensor<C>& c, const GemmConfig& config,
          const Epilogue& epilogue = {});

/// C = epilogue(A * gate^T, A * up^T), in one pass. `gate` and `up` have one shape and one order of strides.
template <GemmInput T, GemmOutput C>
void gated_gemm(const Tensor<T>& a, const Tensor<T>& gate, const Tensor<T>& up, const Tensor<C>& c,
                const GemmConfig& config, const GatedEpilogue& epilogue);

struct GemmCall {
  Stream stream{};
  bool fast_accumulation = false;      ///< See GemmConfig.
  std::optional<GemmConfig> config{};  ///< By default `choose_gemm`'s.
  bool autotune = false;  ///< Times the likeliest configs the first time that a shape is met, and keeps the winner.
};

}  // namespace cutejit::kernels

namespace cutejit::detail {

struct PlainEpilogue {};

struct ScaledEpilogue {
  Float32 operator()(const Float32& sum, const kernels::GemmPlace& place, const Tensor<float>& a,
                     const Tensor<float>& b) const;
};

kernels::GemmProblem gemm_problem(kernels::GemmProblem problem, const kernels::GemmCall& call, Device device);

/// The config for a call. `function` tells apart the kernels that have been tuned.
kernels::GemmConfig gemm_config(const kernels::GemmProblem& problem, const kernels::GemmCall& call,
                                const void* function,
                                FunctionRef<kernels::GemmConfig(const std::vector<kernels::GemmConfig>&)> tune);

template <class Function, class... Args>
void run_gemm(const Function& function, const kernels::GemmProblem& problem, const kernels::GemmCall& call,
              const Args&... args) {
  const auto tune = [&](const auto& candidates) { return autotune(function, candidates, args...); };
  function.on(call.stream)(gemm_config(problem, call, &function, tune), args...);
}

}  // namespace cutejit::detail

namespace cutejit::kernels {

/// C = f(A * B^T), for `fuse(f, inputs...)` where `f` takes `(Float32 sum, GemmPlace place, inputs...)`.
template <GemmInput T, GemmOutput C, class F, class... Inputs>
void gemm(const Array<T>& a, const Array<T>& b, const Array<C>& c, const Fused<F, Inputs...>& epilogue,
          const GemmCall& call = {}) {
  static constexpr bool fused = !std::same_as<F, detail::PlainEpilogue>;
  static const auto function = jit(
      "gemm",
      [](GemmConfig config, Tensor<T> x, Tensor<T> y, Tensor<C> z, detail::TracedAs<Inputs>... inputs) {
        Epilogue last;
        if constexpr (fused)
          last = [&](const Float32& sum, const GemmPlace& place) { return F{}(sum, place, inputs...); };
        gemm(x, y, z, config, last);
      },
      0);
  const GemmProblem problem =
      detail::gemm_problem({a, b, c, false, fused && !std::same_as<F, detail::ScaledEpilogue>}, call, c.device());
  std::apply([&](const auto&... inputs) { detail::run_gemm(function, problem, call, a, b, c, inputs...); },
             epilogue.inputs);
}

template <GemmInput T, GemmOutput C>
void gemm(const Array<T>& a, const Array<T>& b, const Array<C>& c, const GemmCall& call = {}) {
  gemm(a, b, c, fuse(detail::PlainEpilogue{}), call);
}

/// For `fuse(f, inputs...)` where `f` takes `(Float32 gate, Float32 up, GemmPlace place, inputs...)`.
template <GemmInput T, GemmOutput C, class F, class... Inputs>
void gated_gemm(const Array<T>& a, const Array<T>& gate, const Array<T>& up, const Array<C>& c,
                const Fused<F, Inputs...>& epilogue, const GemmCall& call = {}) {
  static const auto function = jit(
      "gated_gemm",
      [](GemmConfig config, Tensor<T> x, Tensor<T> g, Tensor<T> u, Tensor<C> z, detail::TracedAs<Inputs>... inputs) {
        gated_gemm(x, g, u, z, config, [&](const Float32& first, const Float32& second, const GemmPlace& place) {
          return F{}(first, second, place, inputs...);
        });
      },
      0);
  OperandFacts b = gate;
  b.aligned = b.aligned && b == OperandFacts{up};
  const GemmProblem problem = detail::gemm_problem({a, b, c, true, true}, call, c.device());
  std::apply([&](const auto&... inputs) { detail::run_gemm(function, problem, call, a, gate, up, c, inputs...); },
             epilogue.inputs);
}

/// The epilogue that multiplies by a scale of A and a scale of B. Each is one number, or one for each of their rows.
inline auto scaled(const Array<float>& a_scale, const Array<float>& b_scale) {
  const auto marked = [](const Array<float>& scale) { return scale.size() == 1 ? scale.mark_static() : scale; };
  return fuse(detail::ScaledEpilogue{}, marked(a_scale), marked(b_scale));
}

/// GELU in its tanh form, and x * sigmoid(x), from the GPU's approximate functions.
Float32 gelu(const Float32& x);
Float32 silu(const Float32& x);

}  // namespace cutejit::kernels

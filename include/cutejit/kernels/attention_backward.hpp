// Attention's backward pass: the gradients of Q, K and V, from that of O.
//
// It takes the operands and the call of the forward pass, with the `log_sums` that it wrote. K and V have the type of
// Q, and are not paged. Each gradient has the shape of its operand and overlaps nothing. Its rows that belong to no
// sequence are left as they are.
#pragma once

#include <cutejit/kernels/attention.hpp>

#pragma GCC visibility push(default)
namespace cutejit::kernels {

/// One array or tensor for each input of attention.
template <class X>
struct Qkv {
  X q;  ///< The one for the queries.
  X k;  ///< The one for the keys.
  X v;  ///< The one for the values.
};

/// How the backward pass is cut up. The default serves any arrays on any GPU; `choose_attention_backward` gives a fast
/// one.
struct AttentionBackwardConfig {
  bool causal = false;   ///< The last query sees all keys, and each one before it sees one fewer.
  bool tma = false;      ///< Uses Hopper's TMA and wgmma. Otherwise the kernels use mma.sync.
  bool aligned = false;  ///< Each head's vector is contiguous, and in whole multiples of 16 bytes. `tma` needs it.
  int size = 128;        ///< The head size, rounded up to 64 or 128. With mma.sync, larger heads go in parts.
  /// With `tma`: each step takes half as many keys or queries, which leaves registers for a modifier, a mask or lengths
  /// on the device.
  bool narrow = false;
  /// With `tma`, and not `narrow`: one kernel makes all gradients, and adds up that of Q in an order that varies.
  /// Otherwise a second kernel makes the gradient of Q, and the bits are the same on every run.
  bool one_pass = false;

  friend bool operator==(const AttentionBackwardConfig&, const AttentionBackwardConfig&) = default;
};

/// What `choose_attention_backward` needs to know of a call.
struct AttentionBackwardProblem {
  std::vector<OperandFacts> operands;  ///< Q first, and then K, V, O and the four gradients, in any order.
  AttentionCall forward{};             ///< The call of the forward pass. Of its arrays, only their presence counts.
  bool modified = false;               ///< There is a modifier of scores.
  bool repeatable = false;             ///< The gradient of Q must have the same bits on every run.
  bool hopper = true;                  ///< The target is sm_90a.
};

/// A fast config for `problem`.
AttentionBackwardConfig choose_attention_backward(const AttentionBackwardProblem& problem);

/// What a ScoreModifier gives, and its derivative by the score.
struct ScoreWithSlope {
  Float32 score;      ///< The changed score.
  Float32 slope = 1;  ///< The derivative of the changed score by the original one. It must be finite.
};

/// The forward pass's ScoreModifier, with its derivative.
using DifferentiableModifier = std::function<ScoreWithSlope(const Float32& score, const ScorePlace& place)>;

/// Launches the backward pass from a jit function of your own. `extras` has `log_sums`, which are only read.
template <AttentionElement T>
void attention_backward(const Qkv<Tensor<T>>& inputs, const Tensor<T>& o, const Tensor<T>& o_gradient,
                        const Qkv<Tensor<T>>& gradients, const Float32& scale, const AttentionBackwardConfig& config,
                        const AttentionExtras& extras, const DifferentiableModifier& modifier = {});

/// The last argument of `attention_backward` on arrays.
struct AttentionBackwardCall {
  /// The gradient of Q has the same bits on every run, as the others always do. It is slower.
  bool repeatable = false;
  /// How to cut up the work: by default `choose_attention_backward`'s choice. Its `causal` is overridden.
  std::optional<AttentionBackwardConfig> config{};
};

}  // namespace cutejit::kernels

namespace cutejit::detail {

/// Checks that the gradients overlap nothing, and returns the config and the scale of a call.
std::pair<kernels::AttentionBackwardConfig, float> plan_attention_backward(kernels::AttentionBackwardProblem problem,
                                                                           const kernels::AttentionCall& forward,
                                                                           const kernels::AttentionBackwardCall& call,
                                                                           const kernels::Qkv<ArrayInfo>& gradients,
                                                                           std::initializer_list<KernelInput> inputs);

}  // namespace cutejit::detail

namespace cutejit::kernels {

/// The backward pass of attention with a modifier of scores. `modifier` is `fuse(f, inputs...)`, where `f` takes
/// `(Float32 score, ScorePlace place, inputs...)` and gives a ScoreWithSlope. The inputs of `f` get no gradients.
template <AttentionElement T, class F, class... Inputs>
void attention_backward(const Qkv<Array<const T>>& inputs, const Array<const T>& o, const Array<const T>& o_gradient,
                        const Qkv<Array<T>>& gradients, const Fused<F, Inputs...>& modifier,
                        const AttentionCall& forward, const AttentionBackwardCall& call = {}) {
  static constexpr bool modified = !std::same_as<F, detail::PlainScores>;
  static const auto& function = detail::lasting_jit(
      "attention_backward",
      [](AttentionBackwardConfig config, const Qkv<Tensor<T>>& x, Tensor<T> y, Tensor<T> dy, const Qkv<Tensor<T>>& dx,
         Float32 scale, const AttentionExtras& extras, detail::TracedAs<Inputs>... more) {
        DifferentiableModifier modify;
        if constexpr (modified)
          modify = [&](const Float32& score, const ScorePlace& place) { return F{}(score, place, more...); };
        attention_backward(x, y, dy, dx, scale, config, extras, modify);
      },
      0);
  using detail::info_of;
  using detail::without_const;
  const AttentionBackwardProblem problem{
      .operands = {inputs.q, inputs.k, inputs.v, o, o_gradient, gradients.q, gradients.k, gradients.v},
      .modified = modified};
  const Qkv<detail::ArrayInfo> outputs{info_of(gradients.q), info_of(gradients.k), info_of(gradients.v)};
  std::apply(
      [&](const auto&... more) {
        const std::initializer_list<detail::KernelInput> read{{"Q", inputs.q},
                                                              {"K", inputs.k},
                                                              {"V", inputs.v},
                                                              {"O", o},
                                                              {"the gradient of O", o_gradient},
                                                              {detail::fused_input, more}...};
        const auto plan = detail::plan_attention_backward(problem, forward, call, outputs, read);
        function.on(forward.stream)(
            plan.first, {without_const(inputs.q), without_const(inputs.k), without_const(inputs.v)}, without_const(o),
            without_const(o_gradient), gradients, plan.second, detail::extras_of(forward), more...);
      },
      modifier.inputs);
}

/// Writes the `gradients` of Q, K and V from `o_gradient`. `forward` is the forward pass's call, with its `log_sums`.
template <AttentionElement T>
void attention_backward(const Qkv<Array<const T>>& inputs, const Array<const T>& o, const Array<const T>& o_gradient,
                        const Qkv<Array<T>>& gradients, const AttentionCall& forward,
                        const AttentionBackwardCall& call = {}) {
  attention_backward(inputs, o, o_gradient, gradients, fuse(detail::PlainScores{}), forward, call);
}

}  // namespace cutejit::kernels
#pragma GCC visibility pop

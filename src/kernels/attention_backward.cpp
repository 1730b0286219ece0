// Checking the operands of attention's backward pass, and handing them to its kernels.
#include <cutejit/kernels/attention/backward/hopper.hpp>
#include <cutejit/kernels/attention/backward/portable.hpp>

#include "kernels/attention_checks.hpp"

// The instantiations of a template take their visibility from its definition.
#pragma GCC visibility push(default)
namespace cutejit::kernels {

using namespace detail::ready;

namespace {

void require_like(const Shape& gradient, const Shape& operand, const std::string& name) {
  if (rank(gradient) != rank(operand))
    throw ArgumentError("the gradient of " + name + " has 4 modes, as " + name + " does.");
  for (int mode = 0; mode < rank(operand); ++mode) {
    require(size(gradient[mode]) == size(operand[mode]),
            "in mode {}, " + name + " has the extent {}, and its gradient {}.", mode, size(operand[mode]),
            size(gradient[mode]));
  }
}

template <class T>
void launch_backward(const BackwardOperands<T>& operands, const AttentionBackwardConfig& config) {
  if (config.aligned || config.tma) {
    for (const Tensor<T>& x :
         {operands.inputs.q, operands.inputs.k, operands.inputs.v, operands.o, operands.o_gradient})
      require_aligned_rows(x, "an input");
  }
  if (!config.tma) return launch_portable_backward(operands, config);
  require(size<1>(operands.o) <= config.size, "the head size is {}, and the config is for {}.", size<1>(operands.o),
          config.size);
  if (config.one_pass && config.narrow) throw ArgumentError("a config cannot be both `one_pass` and `narrow`.");
  launch_hopper_backward(operands, config);
}

}  // namespace

template <AttentionElement T>
void attention_backward(const Qkv<Tensor<T>>& inputs, const Tensor<T>& o, const Tensor<T>& o_gradient,
                        const Qkv<Tensor<T>>& gradients, const Float32& scale, const AttentionBackwardConfig& config,
                        const AttentionExtras& extras, const DifferentiableModifier& modifier) {
  const auto& [q, k, v] = inputs;
  if (!extras.log_sums) throw ArgumentError("attention's backward pass needs the `log_sums` of the forward pass.");
  if (extras.sequences.pages || extras.value_scale)
    throw ArgumentError("attention's backward pass takes neither `pages` nor `value_scale`.");
  check_attention_shapes(q.shape(), k.shape(), v.shape(), o.shape(), extras);
  require_like(gradients.q.shape(), q.shape(), "Q");
  require_like(gradients.k.shape(), k.shape(), "K");
  require_like(gradients.v.shape(), v.shape(), "V");
  require_like(o_gradient.shape(), o.shape(), "O");
  check_field("AttentionBackwardConfig::size", config.size, 64, largest_backward_head, 64);
  const auto& starts = extras.sequences.query_starts;
  const auto reordered = [](const Qkv<Tensor<T>>& x) {
    return Qkv<Tensor<T>>{length_first(x.q), length_first(x.k), length_first(x.v)};
  };
  if_((size(o) != 0 || size(inputs.k) != 0) && (starts ? size(*starts) > 1 : Condition{true}), [&] {
    const std::int64_t longest = config.tma ? longest_for_tma : longest_extent;
    const BackwardOperands<T> operands{
        reordered(inputs),
        length_first(o),
        length_first(o_gradient),
        reordered(gradients),
        select(*extras.log_sums, {2, 1, 0}),
        checked_scores(o.shape(), inputs.k.shape(), scale, config.causal, extras, longest),
        guarded(modifier)};
    for (const Tensor<T>& output : {gradients.q, gradients.k, gradients.v}) {
      for (const Tensor<T>& input : {inputs.q, inputs.k, inputs.v, o, o_gradient})
        require_apart(output, input, "a gradient overlaps an input");
    }
    trace_with_config("this config of attention's backward pass", [&] { launch_backward(operands, config); });
  });
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define CUTEJIT_INSTANTIATE(T)                                                                                       \
  template void attention_backward(const Qkv<Tensor<T>>&, const Tensor<T>&, const Tensor<T>&, const Qkv<Tensor<T>>&, \
                                   const Float32&, const AttentionBackwardConfig&, const AttentionExtras&,           \
                                   const DifferentiableModifier&);
// NOLINTEND(bugprone-macro-parentheses)
CUTEJIT_INSTANTIATE(bfloat16_t)
CUTEJIT_INSTANTIATE(half_t)

}  // namespace cutejit::kernels
#pragma GCC visibility pop

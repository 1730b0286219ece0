// Choosing the config of attention's backward pass, and checking the arrays of a call.
#include <cutejit/kernels/attention_backward.hpp>

#include "kernels/attention_checks.hpp"

namespace cutejit::kernels {

using namespace detail::ready;

AttentionBackwardConfig choose_attention_backward(const AttentionBackwardProblem& p) {
  AttentionBackwardConfig config{.causal = p.forward.causal};
  if (p.operands.empty() || !std::ranges::all_of(p.operands, [](const OperandFacts& x) { return x.shape.size() == 4; }))
    return config;
  const std::int64_t head_size = p.operands.front().shape[3];
  config.aligned = std::ranges::all_of(p.operands, has_aligned_rows);
  config.tma =
      p.hopper && config.aligned && head_size <= largest_backward_head && std::ranges::all_of(p.operands, fits_tma);
  // The addresses of single elements leave too few registers for the gradients of a wide part.
  config.size = head_size <= 64 || !config.aligned ? 64 : largest_backward_head;
  if (!config.tma) return config;
  // These are the cases in which the assembler was seen to spill.
  const Sequences& s = p.forward.sequences;
  const bool is_whole = !s.query_starts && !s.key_starts && !s.key_lengths;
  const bool has_room = config.size > 64 && !p.repeatable;
  const bool fits =
      p.forward.keys_before ? is_whole && has_room : is_whole || (s.query_starts && s.key_starts && has_room);
  config.narrow = p.modified || p.forward.mask || !fits;
  config.one_pass = !config.narrow && !p.repeatable;
  return config;
}

}  // namespace cutejit::kernels

std::pair<cutejit::kernels::AttentionBackwardConfig, float> cutejit::detail::plan_attention_backward(
    kernels::AttentionBackwardProblem problem, const kernels::AttentionCall& forward,
    const kernels::AttentionBackwardCall& call, const kernels::Qkv<ArrayInfo>& gradients,
    std::initializer_list<KernelInput> inputs) {
  const std::array<KernelInput, 3> outputs{
      {{"the gradient of Q", gradients.q}, {"the gradient of K", gradients.k}, {"the gradient of V", gradients.v}}};
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const auto [name, output] = std::pair{outputs[i].name, outputs[i].array};
    check_overlaps(name, *output, inputs);
    check_overlaps(name, *output, {outputs[(i + 1) % outputs.size()]});
    ready::check_apart_from_sequences(name, *output, forward.sequences);
    if (forward.log_sums) check_overlaps(name, *output, {{"`log_sums`", *forward.log_sums}});
  }
  problem.forward = forward;
  problem.repeatable = call.repeatable;
  problem.hopper = targets_hopper(gradients.q.device);
  kernels::AttentionBackwardConfig config = call.config ? *call.config : choose_attention_backward(problem);
  if (call.repeatable && config.tma && config.one_pass)
    throw ArgumentError("a config with `one_pass` is not `repeatable`.");
  config.causal = forward.causal;
  return {config, ready::scale_of(forward, problem.operands.front())};
}

// Checking attention's operands, and choosing its kernel.
#include "kernels/attention_hopper.hpp"
#include "kernels/attention_portable.hpp"

#include <cmath>

namespace cutejit {
namespace kernels {

using namespace detail::ready;

template <AttentionElement T>
void attention(const Tensor<T>& q, const Tensor<T>& k, const Tensor<T>& v, const Tensor<T>& o, const Float32& scale,
               const AttentionConfig& config, const ScoreModifier& modifier) {
  if (rank(q) != 4 || rank(k) != 4 || rank(v) != 4 || rank(o) != 4)
    throw ArgumentError("the operands of attention have 4 modes: (batch, heads, length, size).");
  const bool has_tile = config.tma ? config.size % 32 == 0 && config.tile_keys % 16 == 0 && config.consumers >= 1 &&
                                         config.consumers <= 3 && config.stages >= 2
                                   : config.size == 64 || config.size == 128;
  if (!has_tile) throw ArgumentError("attention has no such config. Start from that of choose_attention.");
  for (int mode = 0; mode < 4; ++mode) {
    const auto extent = [&](const Tensor<T>& x) { return size(x.shape()[mode]); };
    require(extent(q) == extent(o) && extent(k) == extent(v) && (mode == 1 || mode == 2 || extent(q) == extent(k)),
            "in mode {}, Q, K, V and O have the extents {}, {}, {} and {}, which do not agree.", mode, extent(q),
            extent(k), extent(v), extent(o));
  }
  if_(size(o) != 0, [&] {
    require(size<1>(q) % size<1>(k) == 0, "{} heads do not make {} equal groups.", size<1>(q), size<1>(k));
    require(scale > 0, "the scale of attention must be positive.");
    require(!config.tma || size<3>(q) <= config.size, "the head size is {}, and the config is for {}.", size<3>(q),
            config.size);
    const auto reordered = [](const Tensor<T>& x) { return select(x, {2, 3, 1, 0}); };
    const AttentionOperands<T> operands{reordered(q), reordered(k),  reordered(v), reordered(o),
                                        scale,        config.causal, modifier};
    config.tma ? HopperAttention{operands, config}.run() : portable_attention(operands, config);
  });
}

template void attention(const Tensor<bfloat16_t>&, const Tensor<bfloat16_t>&, const Tensor<bfloat16_t>&,
                        const Tensor<bfloat16_t>&, const Float32&, const AttentionConfig&, const ScoreModifier&);
template void attention(const Tensor<half_t>&, const Tensor<half_t>&, const Tensor<half_t>&, const Tensor<half_t>&,
                        const Float32&, const AttentionConfig&, const ScoreModifier&);

AttentionConfig choose_attention(const AttentionProblem& p) {
  const std::array all{&p.q, &p.k, &p.v, &p.o};
  AttentionConfig config{.causal = p.causal};
  if (!std::ranges::all_of(all, [](const OperandFacts* x) { return x->shape.size() == 4; })) return config;
  config.aligned =
      std::ranges::all_of(all, [](const OperandFacts* x) { return aligned_mode(*x) == 0 && has_whole_vectors(*x); });
  config.tma = p.hopper && config.aligned && p.q.shape[3] <= 256 &&
               std::ranges::all_of(all, [](const OperandFacts* x) { return fits_tma(*x); });
  if (!config.tma) {
    config.size = p.q.shape[3] <= 64 ? 64 : 128;
    return config;
  }
  config.size = static_cast<int>(round_up(p.q.shape[3], 32));
  // Tiles are as large as registers and shared memory allow, unless that would leave SMs idle.
  const std::int64_t queries = p.q.shape[2];
  const auto fills_gpu = [&](int consumers) {
    return queries > 64 * (consumers - 1) &&
           ceil_div(queries, 64 * consumers) * p.q.shape[0] * p.q.shape[1] * 4 >= p.sm_count * 3;
  };
  config.consumers = config.size <= 64 && !p.modified && fills_gpu(3) && queries >= 1024 ? 3 : fills_gpu(2) ? 2 : 1;
  config.tile_keys = config.size > 192 ? 80 : config.size > 128 ? 96 : 128;
  if (config.size > 128 && p.modified) config.tile_keys = 64;
  return config;
}

}  // namespace kernels

std::pair<kernels::AttentionConfig, float> detail::plan_attention(kernels::AttentionProblem problem,
                                                                  const kernels::AttentionCall& call, Device device) {
  problem.hopper = targets_hopper(device);
  problem.sm_count = device.sm_count();
  kernels::AttentionConfig config = call.config ? *call.config : choose_attention(problem);
  config.causal = call.causal;
  const std::int64_t size = problem.q.shape.size() == 4 ? problem.q.shape[3] : 1;
  return {config, call.scale.value_or(1 / std::sqrt(static_cast<float>(size)))};
}

}  // namespace cutejit

// Checking the config of attention's forward pass, and handing the operands to its kernel.
#include <cutejit/kernels/attention/blackwell.hpp>
#include <cutejit/kernels/attention/hopper.hpp>
#include <cutejit/kernels/attention/portable.hpp>

#include "kernels/attention_checks.hpp"

// The instantiations of a template take their visibility from its definition.
#pragma GCC visibility push(default)
namespace cutejit::kernels {

using namespace detail::ready;

namespace {

void check_portable(const AttentionConfig& config) {
  if (config.tcgen05) throw ArgumentError("AttentionConfig::tcgen05 goes with `tma`.");
  if (config.size != 256)
    check_field("AttentionConfig::size, without `tma` and unless it is 256,", config.size, 64, 128, 64);
  if (config.tile_rows != 64) check_field("AttentionConfig::tile_rows, unless it is 64,", config.tile_rows, 16, 32, 16);
}

void check_with_tma(const AttentionConfig& config, const AttentionExtras& extras) {
  constexpr int most_stages = 256;  // More than fit in shared memory with the smallest tiles.
  check_field("AttentionConfig::consumers", config.consumers, 1, config.tcgen05 ? 2 : 3);
  const int widest = WarpRoles{config.consumers}.widest_wgmma();
  check_field("AttentionConfig::size", config.size, 32, widest / 32 * 32, 32);
  check_field("AttentionConfig::tile_keys", config.tile_keys, 16, widest / 16 * 16, 16);
  check_field("AttentionConfig::stages", config.stages, 2, most_stages);
  check_field("AttentionConfig::query_stages", config.query_stages, 1, 2);
  if (extras.mask && (config.consumers * consumer_queries(config) > mask_cell || mask_cell % config.tile_keys != 0))
    throw ArgumentError("with a mask, a tile of attention must divide a cell of 128 queries and 128 keys.");
  if (!extras.sequences.pages) return;
  check_field("AttentionConfig::page_run", config.page_run, 8, config.tile_keys, 8);
  if (config.tile_keys % config.page_run != 0)
    throw ArgumentError("AttentionConfig::page_run must divide `tile_keys`.");
}

template <class T, class KV>
void launch_attention(const AttentionOperands<T, KV>& operands, const AttentionConfig& config) {
  const Index head_size = size<1>(operands.q);
  require((!config.tma && config.tile_rows == 64) || head_size <= config.size,
          "the head size is {}, and the config is for {}.", head_size, config.size);
  if (!config.tma) {
    if (config.aligned) {
      require_aligned_rows(operands.q, "Q");
      require_aligned_rows(operands.k, "K");
      require_aligned_rows(operands.v, "V");
    }
    PortableAttention{operands, config}.launch();
  } else if constexpr (std::same_as<T, KV>) {
    const SequenceTable& table = operands.scores.sequences;
    require(!table.given().pages || table.page_size() % config.page_run == 0,
            "a page has {} keys, and the config loads {} at a time.", table.page_size(), config.page_run);
    config.tcgen05 ? BlackwellAttention{operands, config}.launch() : HopperAttention{operands, config}.launch();
  } else {
    throw ArgumentError("attention with `tma` takes a K and a V of 16 bits.");
  }
}

}  // namespace

template <AttentionElement T, AttentionCache<T> KV>
void attention(const Tensor<T>& q, const Tensor<KV>& k, const Tensor<KV>& v, const Tensor<T>& o, const Float32& scale,
               const AttentionConfig& config, const ScoreModifier& modifier, const AttentionExtras& extras) {
  check_attention_shapes(q.shape(), k.shape(), v.shape(), o.shape(), extras);
  config.tma ? check_with_tma(config, extras) : check_portable(config);
  const auto& starts = extras.sequences.query_starts;
  if_(size(o) != 0 && (starts ? size(*starts) > 1 : Condition{true}), [&] {
    const std::int64_t longest = config.tma ? longest_for_tma : longest_extent;
    ScoreOperands scores = checked_scores(q.shape(), k.shape(), scale, config.causal, extras, longest);
    scores.modifier = guarded(modifier);
    require_apart(o, k, "O overlaps K");
    require_apart(o, v, "O overlaps V");
    if_(starts ? Condition{true} : !config.tma && size<3>(q) > config.size,
        [&] { require_apart(o, q, "O overlaps Q"); });
    const auto log_sums = extras.log_sums ? std::optional{select(*extras.log_sums, {2, 1, 0})} : std::nullopt;
    const AttentionOperands<T, KV> operands{length_first(q),
                                            length_first(k),
                                            length_first(v),
                                            length_first(o),
                                            scores,
                                            log_sums,
                                            extras.value_scale.value_or(1)};
    trace_with_config("this config of attention", [&] { launch_attention(operands, config); });
  });
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define CUTEJIT_INSTANTIATE(T, KV)                                                                                  \
  template void attention(const Tensor<T>&, const Tensor<KV>&, const Tensor<KV>&, const Tensor<T>&, const Float32&, \
                          const AttentionConfig&, const ScoreModifier&, const AttentionExtras&);
// NOLINTEND(bugprone-macro-parentheses)
CUTEJIT_INSTANTIATE(bfloat16_t, bfloat16_t)
CUTEJIT_INSTANTIATE(bfloat16_t, float_e4m3_t)
CUTEJIT_INSTANTIATE(half_t, half_t)
CUTEJIT_INSTANTIATE(half_t, float_e4m3_t)

}  // namespace cutejit::kernels
#pragma GCC visibility pop

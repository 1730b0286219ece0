#include "kernels/attention_checks.hpp"

#include <cmath>

namespace cutejit::detail::ready {
namespace {

using kernels::SequenceTensors;

void check_sequences(const SequenceTensors& s, const Shape& q, const Shape& k) {
  for (const auto& list : {s.query_starts, s.key_starts, s.key_lengths}) {
    if (list && rank(*list) != 1) throw ArgumentError("the starts and the lengths of sequences have one mode.");
  }
  if (s.key_starts && (s.key_lengths || s.pages))
    throw ArgumentError("`key_starts` goes with neither `key_lengths` nor `pages`.");
  if (s.pages && (!s.key_lengths || rank(*s.pages) != 2))
    throw ArgumentError("`pages` is (sequences, most pages), and needs `key_lengths`.");

  if (s.query_starts) {
    require(size<0>(q) == 1 && size(*s.query_starts) >= 1,
            "with `query_starts`, Q has a batch of 1, not {}, and there is one start more than there are sequences.",
            size<0>(q));
  }
  const Index count = s.query_starts ? size(*s.query_starts) - 1 : size<0>(q);
  if (s.key_starts) {
    require(size<0>(k) == 1 && size(*s.key_starts) == count + 1,
            "for {} sequences, K has a batch of {} and `key_starts` has {} elements, not 1 and {}.", count, size<0>(k),
            size(*s.key_starts), count + 1);
  } else if (s.pages) {
    require(size<0>(*s.pages) == count, "there are {} sequences, and `pages` has {} rows.", count, size<0>(*s.pages));
    require(size<2>(k) > 0, "a page holds at least one key.");
  } else if (s.query_starts) {
    require(size<0>(k) == count, "there are {} sequences, and K has a batch of {}.", count, size<0>(k));
  }
  if (s.key_lengths) {
    require(size(*s.key_lengths) == count, "there are {} sequences, and {} lengths.", count, size(*s.key_lengths));
  }
}

void check_mask(const kernels::MaskTensors& mask, const kernels::SequenceTable& table, const Shape& q) {
  const auto& counts = mask.by_queries.counts;
  require((size<0>(counts) == 1 || size<0>(counts) == table.count()) &&
              (size<1>(counts) == 1 || size<1>(counts) == size<1>(q)),
          "the mask was made for {} sequences and {} heads, and there are {} and {}.", size<0>(counts), size<1>(counts),
          table.count(), size<1>(q));
  if (!table.given().query_starts)
    require(size<2>(q) == mask.queries, "the mask was made for {} queries, not {}.", mask.queries, size<2>(q));
  if (!table.has_key_lengths())
    require(table.most_keys() == mask.keys, "the mask was made for {} keys, not {}.", mask.keys, table.most_keys());
}

}  // namespace

void check_attention_shapes(const Shape& q, const Shape& k, const Shape& v, const Shape& o,
                            const kernels::AttentionExtras& extras) {
  if (rank(q) != 4 || rank(k) != 4 || rank(v) != 4 || rank(o) != 4)
    throw ArgumentError("the operands of attention have 4 modes: (batch, heads, length, size).");
  const SequenceTensors& s = extras.sequences;
  const bool shares_batches = !s.query_starts && !s.key_starts && !s.pages;
  for (int mode = 0; mode < 4; ++mode) {
    const auto extent = [&](const Shape& x) { return size(x[mode]); };
    const bool is_shared = mode == 3 || (mode == 0 && shares_batches);
    require(extent(q) == extent(o) && extent(k) == extent(v) && (!is_shared || extent(q) == extent(k)),
            "in mode {}, Q, K, V and O have the extents {}, {}, {} and {}, which do not agree.", mode, extent(q),
            extent(k), extent(v), extent(o));
  }
  check_sequences(s, q, k);
  if (!extras.log_sums) return;
  const Tensor<float>& sums = *extras.log_sums;
  if (rank(sums) != 3) throw ArgumentError("`log_sums` has 3 modes: (batch, heads, queries).");
  require(size<0>(sums) == size<0>(q) && size<1>(sums) == size<1>(q) && size<2>(sums) == size<2>(q) && size<3>(q) > 0,
          "`log_sums` is ({},{},{}), which does not suit a Q of ({},{},{},{}).", size<0>(sums), size<1>(sums),
          size<2>(sums), size<0>(q), size<1>(q), size<2>(q), size<3>(q));
}

void check_apart_from_sequences(const char* name, const ArrayInfo& output, const kernels::Sequences& s) {
  for (const auto* list : {&s.query_starts, &s.key_starts, &s.key_lengths, &s.pages}) {
    if (*list) check_overlaps(name, output, {{"an array of the sequences", **list}});
  }
}

float scale_of(const kernels::AttentionCall& call, const kernels::OperandFacts& q) {
  return call.scale.value_or(1 / std::sqrt(static_cast<float>(q.shape.size() == 4 ? q.shape[3] : 1)));
}

kernels::ScoreOperands checked_scores(const Shape& q, const Shape& k, const Float32& scale, bool causal,
                                      const kernels::AttentionExtras& extras, std::int64_t longest) {
  require(size<1>(q) % size<1>(k) == 0, "{} heads do not make {} equal groups.", size<1>(q), size<1>(k));
  require(scale > 0 && isfinite(scale * std::numbers::log2e_v<float>),
          "the scale of attention must be positive and finite.");
  const auto reordered = [](const Shape& x) { return select(x, {2, 3, 1, 0}); };
  const kernels::SequenceTable table{extras.sequences, reordered(q), reordered(k)};
  require(max(size<2>(q), table.most_keys()) <= longest, "this config of attention takes at most {} queries and keys.",
          longest);
  if (extras.mask) check_mask(*extras.mask, table, q);
  const auto reach = [&](const std::optional<Int64>& keys) -> std::optional<Index> {
    if (!keys) return std::nullopt;
    require(*keys >= 0, "a window cannot reach {} keys to one side.", *keys);
    return clamp(Index{*keys}, 0, longest);
  };
  const std::optional<Index> after = reach(extras.keys_after);
  return {table, scale, reach(extras.keys_before), causal ? std::optional<Index>{0} : after, extras.mask, {}, longest};
}

}  // namespace cutejit::detail::ready

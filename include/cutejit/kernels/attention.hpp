// Attention's forward pass: O = softmax(scale * Q * K^T) * V, without storing the scores.
//
// Q and O are (batch, heads, queries, size), and K and V are (batch, groups, keys, size), with any strides; Sequences
// has other arrangements. Each group serves `heads / groups` neighbouring heads. A query that sees no key gives zeros.
// O may be the very view that Q is, if the config has `tma` or a `size` that holds the head, and the queries are not
// packed. Any other overlap of O with an input throws ArgumentError.
#pragma once

#include <cutejit/core/one_of.hpp>
#include <cutejit/kernels/attention_mask.hpp>

#pragma GCC visibility push(default)
namespace cutejit::kernels {

/// The types of Q and O.
template <class T>
concept AttentionElement = std::same_as<T, bfloat16_t> || std::same_as<T, half_t>;
/// The types of K and V that go with a Q of type `T`.
template <class KV, class T>
concept AttentionCache = detail::OneOf<KV, T, float_e4m3_t>;

/// How attention's work is cut up. The default serves any arrays on any GPU; `choose_attention` gives a fast one.
struct AttentionConfig {
  bool causal = false;  ///< The last query sees all keys, and each one before it sees one fewer.
  /// Uses Hopper's TMA and wgmma, for K and V of 16 bits. Otherwise the kernel uses mma.sync, with 64 keys a step.
  bool tma = false;
  bool aligned = false;  ///< Each head's vector is contiguous, and in whole multiples of 16 bytes. `tma` needs it.
  /// The head size, rounded up to 32. With mma.sync: 64, 128 or 256, and larger heads go in parts if `tile_rows` is 64.
  int size = 128;
  int consumers = 2;    ///< With `tma`: the consumer warpgroups, 1 to 3, of 64 queries each.
  int tile_keys = 128;  ///< With `tma`: the keys of each step, a multiple of 16 up to 256.
  int stages = 2;       ///< Tiles of K, and of V, in shared memory: at least 2. With mma.sync, at most 4 are used.
  /// With mma.sync: the rows of a tile, which are the queries of all heads of a group: 16, 32 or 64.
  int tile_rows = 64;
  bool split_keys = false;  ///< With mma.sync: blocks share a tile's keys, where that fills the GPU.
  /// With `tma` and pages: the keys of one load. It is a multiple of 8 that divides a page and `tile_keys`.
  int page_run = 8;
  int query_stages = 1;  ///< With `tma`: tiles of Q in shared memory: 1, or 2, which hides their loads.
  /// With `tma`: the sm_100 family's MMA in place of wgmma. There are 1 or 2 consumers, of 128 queries each.
  bool tcgen05 = false;

  friend bool operator==(const AttentionConfig&, const AttentionConfig&) = default;
};

/// The queries of each consumer, with `tma`.
inline int consumer_queries(const AttentionConfig& config) { return config.tcgen05 ? tmem_lanes : tmem_lanes / 2; }

/// Where the sequences lie, if they differ in length. The host never reads these arrays, so a captured graph follows
/// them. A number that leads outside its array fails the launch, as a `require` in a kernel does. Memory beyond a
/// sequence's keys may hold anything.
struct Sequences {
  /// Packs the queries of all sequences: Q and O have a batch of 1, and sequence `s` has its rows from element `s` to
  /// just before element `s + 1`. Other rows of O are left as they are.
  std::optional<Array<const std::int32_t>> query_starts{};
  /// Packs the keys of all sequences in K and V, as `query_starts` packs the queries. It goes with neither
  /// `key_lengths` nor `pages`.
  std::optional<Array<const std::int32_t>> key_starts{};
  /// How many keys each sequence has, of those that there is room for.
  std::optional<Array<const std::int32_t>> key_lengths{};
  /// (sequences, most pages): the pages of each sequence, in order. K and V are then (pages, groups, page size, size).
  /// It needs `key_lengths`. Pages that lie before a sequence's window, or after its end, are not looked up.
  std::optional<Array<const std::int32_t>> pages{};
};

/// What `choose_attention` needs to know of a call.
struct AttentionProblem {
  OperandFacts q;         ///< The queries.
  OperandFacts k;         ///< The keys.
  OperandFacts v;         ///< The values.
  OperandFacts o;         ///< The output.
  bool causal = false;    ///< The last query sees all keys, and each one before it sees one fewer.
  bool modified = false;  ///< There is a modifier of scores.
  bool hopper = true;     ///< The target is sm_90a.
  int sm_count = 132;     ///< The SMs of the device.
  Sequences sequences{};  ///< Where the sequences lie. Only the shapes of these arrays count.
  bool masked = false;    ///< There is an AttentionMask.
  bool windowed = false;  ///< The call has `keys_before`.
  bool tcgen05 = false;   ///< The target has tcgen05.mma.
};

/// A fast config for `problem`.
AttentionConfig choose_attention(const AttentionProblem& problem);

/// Changes a scaled score. Minus infinity masks it.
using ScoreModifier = std::function<Float32(const Float32& score, const ScorePlace& place)>;

/// Sequences, as a jit function sees them.
struct SequenceTensors {
  /// Where each packed sequence's queries start: see Sequences::query_starts.
  std::optional<Tensor<const std::int32_t>> query_starts{};
  /// Where each packed sequence's keys start: see Sequences::key_starts.
  std::optional<Tensor<const std::int32_t>> key_starts{};
  /// How many keys each sequence has: see Sequences::key_lengths.
  std::optional<Tensor<const std::int32_t>> key_lengths{};
  std::optional<Tensor<const std::int32_t>> pages{};  ///< The pages of each sequence: see Sequences::pages.
};

/// The optional parts of an AttentionCall, as a jit function sees them.
struct AttentionExtras {
  SequenceTensors sequences{};              ///< Where the sequences lie, if they differ in length.
  std::optional<Int64> keys_before{};       ///< A query sees at most this many keys before its own.
  std::optional<Int64> keys_after{};        ///< A query sees at most this many keys after its own.
  std::optional<MaskTensors> mask{};        ///< A mask that hides further keys.
  std::optional<Tensor<float>> log_sums{};  ///< An output: see AttentionCall::log_sums.
  std::optional<Float32> value_scale{};     ///< Multiplies V, as a quantised cache needs.
};

/// Launches attention's kernels from a jit function of your own. `scale` must be positive and finite.
template <AttentionElement T, AttentionCache<T> KV = T>
void attention(const Tensor<T>& q, const Tensor<KV>& k, const Tensor<KV>& v, const Tensor<T>& o, const Float32& scale,
               const AttentionConfig& config, const ScoreModifier& modifier = {}, const AttentionExtras& extras = {});

/// The last argument of `attention` on arrays. The last query of a sequence stands at its last key, and the others
/// before.
struct AttentionCall {
  bool causal = false;  ///< The last query sees all keys, and each one before it sees one fewer.
  /// Multiplies the scores. By default it is one over the root of the head size. If K is quantised, multiply it by the
  /// scale of K.
  std::optional<float> scale{};
  Stream stream{};  ///< The stream to launch on.
  /// How to cut up the work: by default `choose_attention`'s choice. Its `causal` is overridden.
  std::optional<AttentionConfig> config{};
  Sequences sequences{};  ///< Where the sequences lie. By default each batch is one sequence, with all of its keys.
  std::optional<std::int64_t> keys_before{};  ///< A window: a query sees at most this many keys before its own.
  std::optional<std::int64_t> keys_after{};   ///< A query sees at most this many keys after its own.
  /// A mask that hides further keys. The kernels are fastest if nothing else hides any.
  std::optional<AttentionMask> mask{};
  /// An output, of (batch, heads, queries): the natural logarithm of each query's sum of exponentials.
  std::optional<Array<float>> log_sums{};
  std::optional<float> value_scale{};  ///< Multiplies V, as a quantised cache needs.
};

}  // namespace cutejit::kernels

namespace cutejit::detail {

struct PlainScores {};

/// The config and the scale of a call.
std::pair<kernels::AttentionConfig, float> plan_attention(kernels::AttentionProblem problem,
                                                          const kernels::AttentionCall& call, Device device);

/// Throws ArgumentError if an output of the call overlaps what it may not.
void check_attention_overlaps(const kernels::AttentionConfig& config, const kernels::AttentionCall& call,
                              const ArrayInfo& q, const ArrayInfo& o, std::initializer_list<KernelInput> others);

/// What is passed for AttentionExtras.
inline auto extras_of(const kernels::AttentionCall& call) {
  return std::tie(call.sequences, call.keys_before, call.keys_after, call.mask, call.log_sums, call.value_scale);
}

}  // namespace cutejit::detail

namespace cutejit::kernels {

/// Attention on arrays, with each scaled score changed by a lambda. `modifier` is `fuse(f, inputs...)`, where `f` takes
/// `(Float32 score, ScorePlace place, inputs...)` and returns the new score.
template <AttentionElement T, AttentionCache<T> KV = T, class F, class... Inputs>
void attention(const Array<const T>& q, const Array<const KV>& k, const Array<const KV>& v, const Array<T>& o,
               const Fused<F, Inputs...>& modifier, const AttentionCall& call = {}) {
  static constexpr bool modified = !std::same_as<F, detail::PlainScores>;
  static const auto& function = detail::lasting_jit(
      "attention",
      [](AttentionConfig config, Tensor<T> queries, Tensor<KV> keys, Tensor<KV> values, Tensor<T> out, Float32 scale,
         const AttentionExtras& extras, detail::TracedAs<Inputs>... inputs) {
        ScoreModifier modify;
        if constexpr (modified)
          modify = [&](const Float32& score, const ScorePlace& place) { return F{}(score, place, inputs...); };
        attention(queries, keys, values, out, scale, config, modify, extras);
      },
      0);
  const auto plan = detail::plan_attention({q, k, v, o, call.causal, modified}, call, o.device());
  std::apply(
      [&](const auto&... inputs) {
        detail::check_attention_overlaps(plan.first, call, detail::info_of(q), detail::info_of(o),
                                         {{"K", k}, {"V", v}, {detail::fused_input, inputs}...});
        function.on(call.stream)(plan.first, detail::without_const(q), detail::without_const(k),
                                 detail::without_const(v), o, plan.second, detail::extras_of(call), inputs...);
      },
      modifier.inputs);
}

/// O = softmax(scale * Q * K^T) * V, on arrays.
template <AttentionElement T, AttentionCache<T> KV = T>
void attention(const Array<const T>& q, const Array<const KV>& k, const Array<const KV>& v, const Array<T>& o,
               const AttentionCall& call = {}) {
  attention(q, k, v, o, fuse(detail::PlainScores{}), call);
}

}  // namespace cutejit::kernels
#pragma GCC visibility pop

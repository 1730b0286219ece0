#include "model.hpp"

#include "steps.hpp"

#include <cmath>

namespace llama {
namespace {

Array<float> rotations_for(const Config& c, int positions) {
  std::vector<float> table;
  for (int position = 0; position < positions; ++position) {
    for (const double frequency : c.frequencies) {
      table.push_back(static_cast<float>(std::cos(position * frequency)));
      table.push_back(static_cast<float>(std::sin(position * frequency)));
    }
  }
  return to_device(table, {positions, c.head_size / 2, 2});
}

/// A vector for one token. Its length is a constant, so a projection can hold whole rows in registers.
Array<bf16> one_token(std::int64_t length) { return empty<bf16>({1, length}).mark_static(); }

}  // namespace

Model::Model(const Config& config, const Weights& weights, int capacity, const SamplingChoices& sampling)
    : c_(config),
      sampling_(sampling),
      embeddings_(weights("model.embed_tokens.weight", {c_.vocabulary, c_.width})),
      final_norm_(weights("model.norm.weight", {c_.width})),
      unembeddings_(c_.ties_embeddings ? embeddings_ : weights("lm_head.weight", embeddings_.shape())),
      rotations_(rotations_for(c_, capacity).mark_static()),
      tokens_(empty<int>({capacity})),
      length_(empty<int>({1})),
      logits_(empty<float>({c_.vocabulary})) {
  for (int number = 0; number < c_.layers; ++number) layers_.push_back(load_layer(weights, number));
}

Model::Layer Model::load_layer(const Weights& weights, int number) const {
  const auto name = [&](const std::string& part) {
    return "model.layers." + std::to_string(number) + '.' + part + ".weight";
  };
  const std::int64_t q_rows = std::int64_t{c_.heads} * c_.head_size;
  const std::int64_t k_rows = std::int64_t{c_.groups} * c_.head_size;
  const Array<bf16> q = weights(name("self_attn.q_proj"), {q_rows, c_.width});
  const auto qkv = empty<bf16>({q_rows + 2 * k_rows, c_.width});
  qkv.slice(0, 0, q_rows).copy_from(q);
  qkv.slice(0, q_rows, q_rows + k_rows).copy_from(weights(name("self_attn.k_proj"), {k_rows, c_.width}));
  qkv.slice(0, q_rows + k_rows, q_rows + 2 * k_rows).copy_from(weights(name("self_attn.v_proj"), {k_rows, c_.width}));
  return {.attention_norm = weights(name("input_layernorm"), {c_.width}),
          .qkv = qkv,
          .out = weights(name("self_attn.o_proj"), {c_.width, q_rows}),
          .feed_norm = weights(name("post_attention_layernorm"), {c_.width}),
          .gate = weights(name("mlp.gate_proj"), {c_.inner_width, c_.width}),
          .up = weights(name("mlp.up_proj"), {c_.inner_width, c_.width}),
          .down = weights(name("mlp.down_proj"), {c_.width, c_.inner_width}),
          .cache = empty<bf16>({2 * c_.groups, tokens_.size(), c_.head_size})};
}

void Model::prefill(std::span<const int> prompt) const {
  const auto count = static_cast<int>(prompt.size());
  tokens_.slice(0, 0, count).copy_from(prompt);
  length_.fill(count);
  const auto x = empty<bf16>({count, c_.width});
  const auto normed = empty<bf16>(x.shape());
  const auto qkv = empty<float>({count, layers_.front().qkv.shape()[0]});
  const auto q = empty<bf16>({count, c_.heads * c_.head_size});
  const auto attended = empty<bf16>(q.shape());
  const auto inner = empty<bf16>({count, c_.inner_width});
  const auto plus_x = kernels::fuse(
      [](Float32 sum, const kernels::GemmPlace& at, Tensor<bf16> old) { return sum + old(at.m, at.n); }, x);
  const auto swiglu =
      kernels::fuse([](Float32 gate, Float32 up, const kernels::GemmPlace&) { return kernels::silu(gate) * up; });

  embed(tokens_, length_, embeddings_, x);
  for (const Layer& layer : layers_) {
    kernels::rms_norm(x, layer.attention_norm, normed, {.epsilon = c_.epsilon});
    kernels::gemm(normed, layer.qkv, qkv);
    store_heads(qkv, {q, layer.cache, rotations_, length_});
    attend(layer, q, attended);
    kernels::gemm(attended, layer.out, x, plus_x);
    kernels::rms_norm(x, layer.feed_norm, normed, {.epsilon = c_.epsilon});
    kernels::gated_gemm(normed, layer.gate, layer.up, inner, swiglu);
    kernels::gemm(inner, layer.down, x, plus_x);
  }
  choose_token(x.slice(0, count - 1, count).mark_static());
}

void Model::decode() const {
  const auto x = one_token(c_.width);
  const auto q = one_token(c_.heads * c_.head_size);
  const auto attended = one_token(q.size());
  const auto inner = one_token(c_.inner_width);

  embed(tokens_, length_, embeddings_, x);
  for (const Layer& layer : layers_) {
    make_heads_one(x, {layer.attention_norm, c_.epsilon}, layer.qkv, {q, layer.cache, rotations_, length_});
    attend(layer, q, attended);
    add_one(attended, layer.out, x);
    gate_one(x, {layer.feed_norm, c_.epsilon}, layer.gate, layer.up, inner);
    add_one(inner, layer.down, x);
  }
  choose_token(x);
}

void Model::attend(const Layer& layer, const Array<bf16>& q, const Array<bf16>& out) const {
  const auto by_heads = [&](const Array<bf16>& x) {
    return x.reshape({1, -1, c_.heads, c_.head_size}).permute({0, 2, 1, 3});
  };
  const auto cache = layer.cache.reshape({2, c_.groups, -1, c_.head_size});
  kernels::attention(by_heads(q), cache.slice(0, 0, 1), cache.slice(0, 1, 2), by_heads(out),
                     {.causal = true,
                      .sequences = {.key_lengths = length_},
                      .keys_before = c_.window ? std::optional{*c_.window - 1} : std::nullopt});
}

void Model::choose_token(const Array<bf16>& x) const {
  choose_one(x, {final_norm_, c_.epsilon}, unembeddings_, logits_,
             {.temperature = sampling_.temperature, .top_p = sampling_.top_p, .seed = sampling_.seed}, tokens_,
             length_);
}

}  // namespace llama

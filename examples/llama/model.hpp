// A Llama-family model on the device, with the tokens and the cache of one sequence.
#pragma once

#include "checkpoint.hpp"

#include <span>

namespace llama {

using cutejit::Array;

/// See Sampling.
struct SamplingChoices {
  float temperature = 0;
  float top_p = 1;
  std::uint64_t seed = 0;
};

/// Gives the tensor that has this name in a checkpoint, and this shape.
using Weights = std::function<Array<bf16>(const std::string& name, const cutejit::Extents& shape)>;

class Model {
 public:
  /// The sequence has room for `capacity` tokens.
  Model(const Config& config, const Weights& weights, int capacity, const SamplingChoices& sampling);

  /// Starts the sequence with `prompt`, and appends one token.
  void prefill(std::span<const int> prompt) const;
  /// Appends one token. All that changes from step to step is in device memory, so a graph can replay it.
  void decode() const;

  /// The first `count` tokens of the sequence.
  [[nodiscard]] std::vector<int> tokens(int count) const { return tokens_.slice(0, 0, count).to_host(); }
  /// Those from which the last token was chosen.
  [[nodiscard]] std::vector<float> logits() const { return logits_.to_host(); }

 private:
  struct Layer {
    Array<bf16> attention_norm;
    Array<bf16> qkv;  ///< The rows of all heads of Q, then of K, and then of V.
    Array<bf16> out;
    Array<bf16> feed_norm;
    Array<bf16> gate;
    Array<bf16> up;
    Array<bf16> down;
    Array<bf16> cache;  ///< (heads of K and then of V, capacity, head size).
  };

  [[nodiscard]] Layer load_layer(const Weights& weights, int number) const;
  /// `q` and `out` are (tokens, heads * head size).
  void attend(const Layer& layer, const Array<bf16>& q, const Array<bf16>& out) const;
  /// Appends the token that follows from the last token's vector.
  void choose_token(const Array<bf16>& x) const;

  Config c_;
  SamplingChoices sampling_;
  Array<bf16> embeddings_;
  Array<bf16> final_norm_;
  Array<bf16> unembeddings_;
  Array<float> rotations_;  ///< (capacity, pairs of a head, cosine and sine).
  Array<int> tokens_;
  Array<int> length_;
  Array<float> logits_;
  std::vector<Layer> layers_;
};

}  // namespace llama

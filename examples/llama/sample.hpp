// Choosing the next token on the device, so that the host need not wait between two steps.
#pragma once

#include <cutejit/blocks.hpp>

namespace llama {

using namespace cutejit;

/// How a token is chosen.
struct Sampling {
  Float32 temperature;  ///< With 0, the likeliest token is taken.
  Float32 top_p;        ///< Only the likeliest tokens that together have this probability are drawn from.
  UInt64 seed;
};

/// Appends a token to the `length(0)` that `tokens` has. It appends -1 if no logit is a number.
///
/// The largest of the logits plus Gumbel noise is a draw from their softmax. If the tokens above the one that was drawn
/// already hold `top_p`, then it lies outside, and so do all below it; the next round draws from those above. That
/// needs no sort, and rarely more than two rounds.
inline void sample(const Tensor<const float>& logits, const Sampling& how, const Tensor<int>& tokens,
                   const Tensor<int>& length) {
  constexpr int threads = 1024;
  constexpr float infinity = std::numeric_limits<float>::infinity();
  launch_early({.block = threads}, [&] {
    const auto own = [&](int at_once) { return range(thread_idx().x, size(logits), threads).unroll(at_once); };
    const auto place_of_largest = [&](int at_once, const std::function<Float32(const Index&)>& value_of) {
      Var<float> largest = -infinity;
      Var<int> place = -1;
      for (auto i : own(at_once)) {
        const Float32 value = value_of(i);
        place = select(value > largest, Int32{i}, place);
        largest = max(largest, value);
      }
      return block_reduce(std::pair{largest.get(), place.get()}, ArgMax{});
    };
    await_inputs();
    const Index position = length(0);
    const auto likeliest = place_of_largest(32, [&](const Index& i) { return logits(i); });
    Var<int> token = likeliest.second;

    Var<bool> is_settled = how.temperature == 0 || token < 0;
    Var<float> rejected = -infinity;
    Var<std::int64_t> draws;
    const Philox random{how.seed, UInt64{position}};
    const auto exponent_of = [&](const Float32& logit) { return (logit - likeliest.first) / how.temperature; };
    const auto with_noise = [&](const Index& i) {
      const Float32 noise = -log(-log(random.uniform(draws + i)[0] + std::numeric_limits<float>::min()));
      return select(logits(i) > rejected, exponent_of(logits(i)) + noise, -infinity);
    };
    const auto draw = [&] {
      const Int32 drawn = place_of_largest(2, with_noise).second;
      if_(drawn < 0, [] { break_(); });
      token = drawn;
      rejected = logits(drawn);
      draws += size(logits);
      const auto weights = make_fragment<float>(2);  // Of all tokens, and of those above the drawn one.
      for (auto i : own(8)) {
        const Float32 weight = fast::exp(exponent_of(logits(i)));
        weights(0) += weight;
        weights(1) += select(logits(i) > rejected, weight, 0);
      }
      const TensorValue totals = block_reduce(weights, Plus{});
      is_settled = totals[1] < how.top_p * totals[0];
    };
    while_([&] { return !is_settled; }, draw);
    if_(thread_idx().x == 0, [&] {
      tokens(position) = token;
      length(0) = position + 1;
    });
  });
}

}  // namespace llama

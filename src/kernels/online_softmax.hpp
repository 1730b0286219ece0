// What both attention kernels do to their scores.
#pragma once

#include <cutejit/kernels/attention.hpp>

#include "kernels/support.hpp"

#include <numbers>

namespace cutejit::detail::ready {

/// The tensors are (length, size, heads, batch).
template <class T>
struct AttentionOperands {
  Tensor<T> q;
  Tensor<T> k;
  Tensor<T> v;
  Tensor<T> o;
  Float32 scale;
  bool causal;
  kernels::ScoreModifier modifier;

  [[nodiscard]] Index group_of(const Index& head) const { return head / (size<2>(q) / size<2>(k)); }

  /// How many keys a query sees.
  [[nodiscard]] Index keys_of(const Index& query) const {
    return causal ? clamp(query + 1 + size<0>(k) - size<0>(q), 0, size<0>(k)) : size<0>(k);
  }
};

/// A thread's accumulators as (its 2 rows, their columns). Four neighbouring lanes share a row.
inline Tensor<float> by_rows(const Tensor<float>& accumulators) {
  return make_tensor(accumulators.data(), {{2, {2, size(accumulators) / 4}}, {2, {1, 4}}});
}

/// The softmax of a warp's 16 queries, over one tile of keys after another. The first tile needs no special case.
template <class T>
class OnlineSoftmax {
 public:
  OnlineSoftmax(const AttentionOperands<T>& operands, const Index& batch, const Index& head, const Index& first_query)
      : operands_(operands), batch_(batch), head_(head), query_(first_query + lane_idx() / 4) {
    fill(most_, minus_infinity);
  }

  /// Turns `scores` into weights relative to the largest score so far. Without `masked`, every query sees every key.
  void step(const Tensor<float>& scores, const Index& first_key, bool masked) const {
    const auto all = by_rows(scores);
    const Float32 to_exponent = (operands_.modifier ? Float32{1} : operands_.scale) * std::numbers::log2e_v<float>;
    const Index own_key = first_key + lane_idx() % 4 * 2;
    for (int row = 0; row < 2; ++row) {
      const Index query = query_ + 8 * row;
      const Int32 visible = clamp(operands_.keys_of(query) - own_key, 0, 1024);
      const auto x = make_fragment<float>(size<1>(all));
      for (int i = 0; i < size(x); ++i) {
        const int column = i / 2 * 8 + i % 2;
        Float32 score = all(row, i);
        if (operands_.modifier) {
          const Index key = masked ? min(own_key + column, size<0>(operands_.k) - 1) : own_key + column;
          score =
              operands_.modifier(score * operands_.scale, {batch_, head_, min(query, size<0>(operands_.q) - 1), key});
        }
        x(i) = masked ? select(visible > column, score, minus_infinity) : score;
      }
      const Float32 most = warp_reduce(max(reduce(x, Maximum{}), most_(row)), Maximum{}, 4);
      const Float32 offset = select(most == minus_infinity, 0, most * to_exponent);
      correction_(row) = fast::exp2(most_(row) * to_exponent - offset);
      const TensorValue weights = fast::exp2(x * to_exponent - offset);
      sum_(row) = sum_(row) * correction_(row) + reduce(weights, Plus{});
      most_(row) = most;
      all(row, _) = weights;
    }
  }

  /// Brings what was summed before the last step to its scale.
  void correct(const Tensor<float>& output) const { by_rows(output) *= correction_; }

  /// What the output is to be multiplied by at the end, as (2,1).
  [[nodiscard]] TensorValue<float> normaliser() const {
    const TensorValue total = warp_reduce(sum_, Plus{}, 4);
    return where(total == 0, 0.0F, fast::rcp(total));
  }

 private:
  static constexpr float minus_infinity = -std::numeric_limits<float>::infinity();

  const AttentionOperands<T>& operands_;
  Index batch_;
  Index head_;
  Index query_;
  Tensor<float> most_ = make_fragment<float>({2, 1});
  Tensor<float> sum_ = make_fragment<float>({2, 1});
  Tensor<float> correction_ = make_fragment<float>({2, 1});
};

/// Registers for `keys` weights of each query as the A operand of the next product, two to a word. Accumulators lie in
/// the order that it takes.
template <class T>
Tensor<T> make_weights(int keys) {
  return make_tensor(recast_ptr<T>(make_fragment<std::uint32_t>(keys / 4).data()), make_layout({8, 1, keys / 16}));
}

template <class T>
void round_into(const Tensor<T>& weights, const Tensor<float>& scores) {
  weights = cast<T>(make_tensor(scores.data(), weights.layout()));
}

}  // namespace cutejit::detail::ready

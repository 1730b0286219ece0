// A softmax over rows that arrive one tile after another, as in attention.
#pragma once

#include <cutejit/blocks/fragment_rows.hpp>

#include <numbers>

namespace cutejit {

/// What one `OnlineSoftmax::update` does with its scores.
struct SoftmaxStep {
  Float32 scale = 1;  ///< Multiplies the scores after `adjust`. It is positive, and the same in every step.
  /// Changes a score, given its `row_offset` and `column_offset`. Minus infinity masks it. It may be empty.
  std::function<Float32(const Float32& score, int row, int column)> adjust{};
  bool expects_huge = false;  ///< Says that scores are often huge, as under a mask of -1e9. It changes only the speed.
  std::function<void()> after_maxima{};         ///< Is called once each row's largest score is known. It may be empty.
  std::function<void()> before_exponentials{};  ///< Is called once the exponents are known. It may be empty.
  /// A row keeps its earlier maximum as the reference while no weight would exceed 2 to this power, so that `is_stale`
  /// is rare.
  int slack = 0;
};

/// The running softmax of a warp's 16 rows. The first tile needs no special case.
class OnlineSoftmax {
 public:
  /// Starts a softmax that has seen no scores. Call it in a kernel.
  OnlineSoftmax() { fill(most_, std::numeric_limits<float>::lowest()); }

  /// Turns a tile of `scores`, which are accumulators, into weights relative to each row's largest score so far.
  void update(const Tensor<float>& scores, const SoftmaxStep& step = {}) const {
    const auto x = adjusted(by_rows(scores), step);
    const Float32 to_exponent = step.scale * std::numbers::log2e_v<float>;
    const TensorValue own_most = max(reduce(x, Maximum{}, 1), most_);
    const Boolean is_huge =
        step.expects_huge ? Boolean{true} : vote_any(reduce(abs(own_most), Maximum{}) * to_exponent > largest_offset);
    const TensorValue largest = across_row(own_most, Maximum{});
    const TensorValue<float> most =
        step.slack == 0 ? largest : TensorValue{where((largest - most_) * to_exponent > step.slack, largest, most_)};
    correction_ = fast::exp2((most_ - most) * to_exponent);
    most_ = most;

    // One multiply-add gives an exponent, if it takes off the largest one, `offset`. But the rounding error of that
    // grows with it. So huge scores have the largest subtracted first.
    const auto offset = make_fragment<float>({2, 1});
    offset = most * to_exponent;
    if_(is_huge, [&] {
      x -= most;
      clear(offset);
    });
    if (step.after_maxima) step.after_maxima();
    x = x * to_exponent - offset;
    if (step.before_exponentials) step.before_exponentials();
    x = fast::exp2(x);
    sum_ = sum_ * correction_ + reduce(x, Plus{}, 1);
    copy(x, by_rows(scores));
  }

  /// Whether `correct` would change any of this thread's accumulators.
  [[nodiscard]] Boolean is_stale() const { return correction_(0) != 1 || correction_(1) != 1; }

  /// Brings accumulators that were summed with the weights before the last update to the scale of that update.
  void correct(const Tensor<float>& output) const { by_rows(output) *= correction_; }

  /// What each row of the output is multiplied by at the end, as (2,1). It is 0 for a row that is wholly masked.
  [[nodiscard]] TensorValue<float> normaliser() const {
    const TensorValue sum = total();
    return where(sum == 0, 0.0F, fast::rcp(sum));
  }

  /// Each row's largest adjusted score so far, or one within the `slack` of it, before its scale, as (2,1).
  [[nodiscard]] TensorValue<float> most() const { return most_; }
  /// Each row's sum of weights, which are relative to `most()`, as (2,1). The whole warp calls it.
  [[nodiscard]] TensorValue<float> total() const { return across_row(sum_, Plus{}); }

 private:
  /// Up to here, the rounding of an offset changes a weight by less than 2^-14, which is far below the weight's own
  /// rounding.
  static constexpr float largest_offset = 1024;

  /// The scores after `step.adjust`. It goes a column at a time, so that what `adjust` computes for each column is in
  /// registers only briefly.
  static Tensor<float> adjusted(const Tensor<float>& scores, const SoftmaxStep& step) {
    const auto result = make_fragment<float>({2, size<1>(scores)});
    for (int j = 0; j < size<1>(result); ++j) {
      for (int i = 0; i < 2; ++i) {
        const Float32 score = scores(i, j);
        result(i, j) = step.adjust ? step.adjust(score, row_offset(i), column_offset(j)) : score;
      }
    }
    return result;
  }

  Tensor<float> most_ = make_fragment<float>({2, 1});
  Tensor<float> sum_ = make_fragment<float>({2, 1});
  Tensor<float> correction_ = make_fragment<float>({2, 1});
};

}  // namespace cutejit

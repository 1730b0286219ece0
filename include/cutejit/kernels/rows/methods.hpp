// The arithmetic of softmax and the norms, as methods of `launch_rows`.
#pragma once

#include <cutejit/kernels/rows/share.hpp>

namespace cutejit::kernels {

/// A thread's elements of a row, as (elements of a load, loads).
using RowValues = TensorValue<float>;

/// The summary that is made of `xs`.
template <Traced... Xs>
auto summary_of(const Xs&... xs) {
  const auto all = make_fragment<std::common_type_t<typename Xs::value_type...>>(static_cast<int>(sizeof...(Xs)));
  int i = 0;
  ((all(i++) = xs), ...);
  return all.load();
}

/// The RowMethod of softmax. A summary is the largest value and the sum of exponentials relative to it, in one word, so
/// one round combines both.
class SoftmaxMethod {
 public:
  /// The summary of those of a thread's elements that are `inside`.
  static auto summarise(const RowValues& x, const TensorValue<bool>& inside) {
    const RowValues seen = where(inside, x, -std::numeric_limits<float>::infinity());
    const Float32 most = max(reduce(seen, Maximum{}), lowest);
    return summary_of(packed(most, reduce(fast::exp(seen - most), Plus{})));
  }

  /// Combines two summaries into one.
  static UInt64 combine(const UInt64& a, const UInt64& b) {
    const Boolean a_leads = a > b;  // Any order will do, if both threads of a pair agree on it.
    const UInt64 first = select(a_leads, a, b);
    const UInt64 second = select(a_leads, b, a);
    const Float32 most = max(most_of(a), most_of(b));
    return packed(
        most, sum_of(first) * fast::exp(most_of(first) - most) + sum_of(second) * fast::exp(most_of(second) - most));
  }

  /// The total that `apply` takes, which is the whole row's summary.
  static UInt64 finish(const TensorValue<std::uint64_t>& total) { return total[0]; }

  /// The softmax of a thread's elements.
  static RowValues apply(const RowValues& x, const UInt64& total, const auto& /*share*/) {
    return fast::exp(x - most_of(total)) * fast::rcp(sum_of(total));
  }

 private:
  static constexpr float lowest = std::numeric_limits<float>::lowest();

  static UInt64 packed(const Float32& most, const Float32& sum) {
    return (UInt64{bit_cast<std::uint32_t>(most)} << 32) | bit_cast<std::uint32_t>(sum);
  }
  static Float32 most_of(const UInt64& word) { return bit_cast<float>(UInt32{word >> 32}); }
  static Float32 sum_of(const UInt64& word) { return bit_cast<float>(UInt32{word}); }
};

/// The sum of `x - origin` and the sum of its squares, over the elements that are `inside`. Where the squares overflow
/// f32, or underflow with no `epsilon` to outweigh them, they are summed again at another scale.
inline TensorValue<double> sums_about(const Float32& origin, const RowValues& x, const TensorValue<bool>& inside,
                                      const Float32& epsilon) {
  const auto sums_of = [&](const RowValues& apart) {
    const RowValues seen = where(inside, apart, 0.0F);
    return summary_of(reduce(seen, Plus{}), reduce(seen * seen, Plus{}));
  };
  const RowValues plain = sums_of(x - origin);
  const auto sums = make_fragment<double>(2);
  sums = plain;
  constexpr float least_safe = 0x1p-80F;
  const Boolean overflows = plain[1] > std::numeric_limits<float>::max();
  if_(overflows || max(plain[1], epsilon) < least_safe, [&] {
    // Huge elements shrink before the subtraction, which could overflow. Tiny differences grow after it.
    const Float32 shrink = select(overflows, 0x1p-80F, 1.0F);
    const Float32 grow = select(overflows, 1.0F, 0x1p95F);
    const RowValues scaled = sums_of(fma(x, shrink, -origin * shrink) * grow);
    const Float64 back = select(overflows, 0x1p80, 0x1p-95);
    sums = summary_of(back * scaled[0], back * back * scaled[1]);
  });
  return sums;
}

/// What turns an element into `(x - mean) / sqrt(variance + epsilon)`, all in f32.
class Normaliser {
 public:
  /// Works out the factors for a row with this mean and variance, in a kernel.
  Normaliser(const Float64& mean, const Float64& variance, const Float32& epsilon) {
    const Float32 square = Float32{variance} + epsilon;
    set(1, mean, fast::rsqrt(square));
    // Far from 1, f32 cannot hold that square, so the row is scaled by a power of two. A row whose variance is tiny
    // beside its mean is constant, and is left alone, since its elements could overflow.
    constexpr float most_safe = 0x1p120F;
    if_(square > most_safe || square < 1 / most_safe, [&] {
      const Float32 prescale = select(square > 1, 0x1p-70F, select(abs(mean) < 1, 0x1p110F, 1.0F));
      set(prescale, mean * prescale, rsqrt(Float32{(variance + epsilon) * prescale * prescale}));
    });
  }

  /// `x` normalised, for a row whose mean is taken to be 0.
  [[nodiscard]] RowValues scaled(const RowValues& x) const { return x * prescale_ * factor_; }
  /// `x` less the row's mean, normalised.
  [[nodiscard]] RowValues centred(const RowValues& x) const {
    return fma(fma(x, prescale_, -coarse_mean_), factor_, offset_);
  }

 private:
  /// The mean is taken off in two parts, since its rounding to f32 can be as large as the deviation.
  void set(const Float32& prescale, const Float64& mean, const Float32& factor) {
    prescale_ = prescale;
    coarse_mean_ = mean;
    factor_ = factor;
    offset_ = Float32{coarse_mean_ - mean} * factor;
  }

  Var<float> prescale_;
  Var<float> coarse_mean_;
  Var<float> factor_;
  Var<float> offset_;
};

/// The operands that both norms have. Make it in the host part, which then does the division.
template <class T>
struct NormOperands {
  ColumnValues<T> weight;                                      ///< The weight of each column.
  Float32 epsilon;                                             ///< Is added to the variance.
  Float64 per_column = 1 / cast<double>(size(weight.values));  ///< Turns a sum into a mean.
};

/// The RowMethod of `rms_norm`. A summary is the sum of squares.
template <class T>
struct RmsNormMethod {
  NormOperands<T> norm;  ///< The weight and epsilon.
  Plus combine{};        ///< Makes one summary of two.

  /// The sum of the squares of those of a thread's elements that are `inside`.
  [[nodiscard]] auto summarise(const RowValues& x, const TensorValue<bool>& inside) const {
    return summary_of(sums_about(0, x, inside, norm.epsilon)[1]);
  }

  /// The row's Normaliser, from its sum of squares.
  [[nodiscard]] Normaliser finish(const TensorValue<double>& total) const {
    return {0, total[0] * norm.per_column, norm.epsilon};
  }

  /// A thread's elements, normalised and times their weights.
  [[nodiscard]] RowValues apply(const RowValues& x, const Normaliser& normaliser, const RowShare<T>& share) const {
    return normaliser.scaled(x) * share.load_beside(norm.weight);
  }
};

/// The RowMethod of `layer_norm`. Sums are taken about an element of the row, so a mean of any size cancels exactly
/// before anything is rounded.
template <class T>
struct LayerNormMethod {
  NormOperands<T> norm;  ///< The weight and epsilon.
  ColumnValues<T> bias;  ///< The bias of each column.
  Float64 first;         ///< The row's first element, which the summaries are about.
  Plus combine{};        ///< Makes one summary of two.

  /// A thread's sum and sum of squares about `first`. It sums about its own first element, and moves the sums to that
  /// of the row in f64. If it summed about the row's, an outlier there would drown the other elements.
  [[nodiscard]] auto summarise(const RowValues& x, const TensorValue<bool>& inside) const {
    const Float64 count = reduce(cast<float>(inside), Plus{}) * size<0>(x.shape()).value();
    const Float64 shift = x[0] - first;
    const TensorValue own = sums_about(x[0], x, inside, norm.epsilon);
    const Float64 sum = shift * count + own[0];
    return summary_of(sum, shift * (sum + own[0]) + own[1]);
  }

  /// The row's Normaliser, from its sums about `first`.
  [[nodiscard]] Normaliser finish(const TensorValue<double>& total) const {
    const Float64 shift = total[0] * norm.per_column;
    return {first + shift, total[1] * norm.per_column - shift * shift, norm.epsilon};
  }

  /// A thread's elements, normalised, times their weights, and plus their biases.
  [[nodiscard]] RowValues apply(const RowValues& x, const Normaliser& normaliser, const RowShare<T>& share) const {
    return normaliser.centred(x) * share.load_beside(norm.weight) + share.load_beside(bias);
  }
};

}  // namespace cutejit::kernels

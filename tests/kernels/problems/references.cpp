#include "kernels/problems/references.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace test::problems {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// Tensor cores and the approximate functions may flush what is less to zero.
constexpr double least_normal = 0x1p-126;
/// Of f32 sums on the tensor cores, and of Hopper's sums of 8-bit floats.
constexpr int wide_bits = 23;
constexpr int narrow_bits = 13;

bool is_narrow(const Format& format) { return format.bytes == 1 && !format.is_integer(); }

/// A score, and the least and the greatest that rounding can make of it.
struct Score {
  double low;
  double middle;
  double high;
};

Score score_of(const Expected& product, float scale, const Modifier& modifier, Number key) {
  const double middle = product.exact * scale;
  if (!modifier) return {middle - product.slack * scale, middle, middle + product.slack * scale};
  // A lambda computes in f32, and its rounding belongs to its meaning: adding -1e9 leaves nothing of a small score.
  const double slack = product.slack * scale + 2 * f32_rounding * std::abs(middle);
  const auto modified = [&](double score) { return double{modifier(static_cast<float>(score), key)}; };
  return {modified(middle - slack), modified(middle), modified(middle + slack)};
}

}  // namespace

Summation::Summation(const Buffer& a, const Buffer& b, bool fast_accumulation)
    : kept_bits(is_narrow(a.format)                ? narrow_bits
                : a.format.bytes == sizeof(double) ? a.format.fraction_bits
                                                   : wide_bits),
      restarts(is_narrow(a.format) && !fast_accumulation),
      quantum(a.values.kind == Values::Kind::Whole && b.values.kind == Values::Kind::Whole
                  ? std::exp2(a.values.exponent + b.values.exponent)
                  : 0),
      least_factor(std::ldexp(a.format.smallest, a.format.fraction_bits)) {}

Expected Summation::dot(const std::vector<double>& a, const std::vector<double>& b) const {
  constexpr std::size_t shortest_stage = 128;
  double sum = 0;
  double stage_start = 0;
  double largest = 0;
  double largest_in_stage = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (i % shortest_stage == 0) stage_start = sum;
    sum += a[i] * b[i];
    const double addend = std::max(std::abs(a[i]), least_factor) * std::max(std::abs(b[i]), least_factor);
    largest = std::max({largest, addend, std::abs(sum)});
    largest_in_stage = std::max({largest_in_stage, addend, std::abs(sum - stage_start)});
  }
  // Any sum over part of K is the difference of two of these partial sums.
  const auto count = static_cast<double>(a.size());
  const auto error = [&](double partial, int bits) {
    const double cut = std::ldexp(2 * partial, -bits);
    return cut < quantum ? 0 : (count + 2) * cut;
  };
  const double rounding =
      restarts ? error(largest_in_stage, kept_bits) + error(largest, wide_bits) : error(largest, kept_bits);
  return {sum, rounding + (kept_bits > wide_bits ? 0 : count * least_normal)};
}

AttentionRow attention_row(const Buffer& q, const Buffer& k, const Buffer& v, const Place& query,
                           const std::vector<SeenKey>& keys, float scale, const Modifier& modifier) {
  const Number visible = std::ssize(keys);
  const std::vector<double> own = q.row(query);
  const Summation summation{q, k};
  std::vector<Score> scores;
  for (const auto& [key, row] : keys) scores.push_back(score_of(summation.dot(own, k.row(row)), scale, modifier, key));
  std::vector<Expected> out(own.size(), {0});
  const auto top = std::ranges::max_element(scores, {}, &Score::middle);
  if (top == scores.end() || top->middle == -infinity) return {out, {-infinity}};

  // Weights are relative to that of the top key. `doubt` is how far the errors of the scores can move one.
  constexpr double most_doubt = 1e30;
  double total = 0;
  double least_total = 0;
  std::vector<double> weights;
  std::vector<double> doubts;
  std::vector<std::vector<double>> values;
  for (const Score& score : scores) {
    const bool is_top = &score == &*top;
    const double low = is_top ? 1 : std::exp(score.low - top->high);
    const double high = is_top ? 1 : std::min(std::exp(score.high - top->low), most_doubt);
    weights.push_back(std::exp(score.middle - top->middle));
    doubts.push_back(high - low);
    values.push_back(v.row(keys[values.size()].row));
    total += weights.back();
    least_total += low;
  }

  // Each weight is rounded to the type of Q, after an exponential that is good to 2^-13, and products are cut off.
  const double relative =
      std::ldexp(1, -q.format.fraction_bits - 1) + 0x1p-13 + std::ldexp(static_cast<double>(visible), -wide_bits);
  const double lost_weight = std::max(q.format.smallest, least_normal);
  for (std::size_t d = 0; d < out.size(); ++d) {
    for (Number key = 0; key < visible; ++key) out[d].exact += weights[key] * values[key][d] / total;
    double moved = 0;
    double farthest = 0;
    for (Number key = 0; key < visible; ++key) {
      const double value = values[key][d];
      moved += doubts[key] * std::abs(value - out[d].exact) / least_total;
      farthest = std::max(farthest, std::abs(value - out[d].exact));
      out[d].slack +=
          (std::min((weights[key] + doubts[key]) / least_total, 1.0) * relative + lost_weight) * std::abs(value) +
          least_normal;
    }
    out[d].slack += std::min(moved, farthest);
  }
  // A log-sum moves by no more than the scores do.
  double farthest = 0;
  for (const Score& score : scores) farthest = std::max(farthest, score.high - score.low);
  const double log_sum = top->middle + std::log(total);
  return {out,
          {log_sum, farthest + 0x1p-13 + (std::abs(top->middle) + std::abs(log_sum) + visible) * 2 * f32_rounding}};
}

std::vector<Expected> softmax_row(const std::vector<double>& x, Number chain) {
  const double most = std::ranges::max(x);
  double total = 0;
  for (const double value : x) total += std::exp(value - most);
  // An exponent's rounding grows with it. Each addition of the chain also rescales, by an exponential good to 2^-21.
  std::vector<Expected> y;
  for (const double value : x) {
    const double exact = std::exp(value - most) / total;
    const double roundings = exact > 0 ? 3 * (most - value) + 10 * static_cast<double>(chain) : 0;
    y.push_back({exact, exact * roundings * f32_rounding + least_normal});
  }
  return y;
}

std::vector<Expected> norm_row(const std::vector<double>& x, const std::vector<double>& weight,
                               const std::vector<double>* bias, double epsilon, Number own_elements) {
  const auto count = static_cast<long double>(x.size());
  const long double mean = bias != nullptr ? std::accumulate(x.begin(), x.end(), 0.0L) / count : 0;
  long double variance = 0;
  for (const double value : x) variance += (value - mean) * (value - mean) / count;
  const long double deviation = std::sqrt(variance + epsilon);

  // A thread sums its own elements in f32. About one of them, their squares are up to `own_elements` times too large.
  const double error = f32_rounding * (16 + (bias != nullptr ? 4 * static_cast<double>(own_elements) : 0));
  // No f32 holds a mean more finely than its least value.
  constexpr double least_f32 = 0x1p-149;
  const auto mean_error =
      static_cast<double>(bias != nullptr ? (error * std::sqrt(variance) + least_f32) / deviation : 0);
  std::vector<Expected> y;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const auto normal = static_cast<double>((x[i] - mean) / deviation);
    const double exact = normal * weight[i] + (bias != nullptr ? (*bias)[i] : 0);
    const double slack = (std::abs(normal) * error + mean_error + least_f32) * std::abs(weight[i]);
    y.push_back({exact, slack + std::abs(exact) * f32_rounding + least_f32});
  }
  return y;
}

}  // namespace test::problems

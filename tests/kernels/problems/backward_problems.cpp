// Random problems for `attention_backward`. O and the log-sums come from the forward kernel, which has its own
// problems.
#include "kernels/problems/sequence_draws.hpp"

#include <cmath>
#include <numeric>

namespace test::problems {
namespace {

using namespace cutejit;
using Query = DrawnSequences::Query;

/// The modifier is `score + bend * score^2`, plus a slope with the distance.
constexpr float bend = 0x1p-6F;
constexpr float per_key = 0x1p-8F;

/// The gradients by their definition, from the O and the log-sums that the kernels were given.
struct Reference {
  /// A weight, and the gradient of its score, each with how far the kernel's own may lie from it.
  struct Pair {
    Expected weight;
    Expected gradient;
  };

  [[nodiscard]] Pair pair_of(const Query& at, const SeenKey& key) const {
    const Place row = s.row_of(at);
    const std::vector<double> own_gradient = o_gradient.row(row);
    const auto dot = [](const std::vector<double>& a, const std::vector<double>& b) {
      Expected sum{0};
      for (std::size_t i = 0; i < a.size(); ++i) {
        sum.exact += a[i] * b[i];
        sum.slack += std::abs(a[i] * b[i]) * 0x1p-19;
      }
      return sum;
    };
    const Expected product = dot(q.row(row), k.row(key.row));
    const double score = product.exact * scale;
    const double slope = is_modified ? 1 + 2 * bend * score : 1;
    const double changed =
        is_modified ? score + bend * score * score + per_key * static_cast<double>((key.key - at.query) * at.head)
                    : score;
    const Number flat = (row[0] * s.heads + row[1]) * q.shape()[2] + row[2];
    const double weight = std::exp(changed - log_sums[flat]);
    const Expected of_weight = dot(own_gradient, v.row(key.row));
    const Expected delta = dot(own_gradient, {&o[flat * s.size], &o[flat * s.size] + s.size});
    const double gradient = weight * (of_weight.exact - delta.exact) * slope;

    // Both are rounded to the type of Q, after an exponential whose exponent has the errors of f32.
    const double relative = std::ldexp(1, -q.format.fraction_bits - 1) + 0x1p-13 +
                            product.slack * scale * (1 + std::abs(slope)) +
                            (std::abs(changed) + std::abs(log_sums[flat])) * 0x1p-21;
    const double lost = std::max(q.format.smallest, 0x1p-100);
    return {{weight, weight * relative + lost},
            {gradient,
             std::abs(gradient) * relative + weight * (of_weight.slack + delta.slack) * (1 + std::abs(slope)) + lost}};
  }

  static void add(std::vector<Expected>& sums, const Expected& factor, const std::vector<double>& row, double times) {
    for (std::size_t d = 0; d < row.size(); ++d) {
      sums[d].exact += factor.exact * row[d] * times;
      sums[d].slack += factor.slack * std::abs(row[d]) * times;
    }
  }

  [[nodiscard]] std::vector<Expected> of_query(const Place& row) const {
    std::vector<Expected> sums(s.size, {0});
    const Query at = s.query_at(row);
    for (const SeenKey& key : s.keys_of(at)) add(sums, pair_of(at, key).gradient, k.row(key.row), scale);
    return sums;
  }

  /// A row that belongs to no sequence keeps its NaN.
  [[nodiscard]] std::vector<Expected> of_key(const Place& row, bool is_value) const {
    const auto place = s.key_at(row);
    std::vector<Expected> sums(s.size, {place ? 0 : NAN});
    const Number per_group = s.heads / s.groups;
    for (Number i = 0; place && i < per_group * s.queries[place->first]; ++i) {
      const Query at{place->first, row[1] * per_group + i % per_group, i / per_group};
      if (!s.sees(at, place->second)) continue;
      const Pair pair = pair_of(at, {place->second, row});
      add(sums, is_value ? pair.weight : pair.gradient, (is_value ? o_gradient : q).row(s.row_of(at)),
          is_value ? 1 : scale);
    }
    return sums;
  }

  const DrawnSequences& s;
  const Buffer& q;
  const Buffer& k;
  const Buffer& v;
  const Buffer& o_gradient;
  std::vector<double> o;
  std::vector<float> log_sums;
  double scale;
  bool is_modified;
};

template <class T>
void train(Problem& p) {
  const DrawnSequences s{p, false, p.by_scale(20'000'000, Number{1} << 35, Number{1} << 46)};
  const Values values{p.pick({Values::Kind::Even, Values::Kind::Whole, Values::Kind::Ragged}), p.pick({0, 0, -2, 1})};
  const auto input = [&](const char* name, const Extents& shape) {
    return Buffer{p, name, format_of<T>(), shape, values};
  };
  const auto output = [&](const char* name, const Extents& shape) {
    return Buffer{p, name, format_of<T>(), shape, {Values::Kind::Poison}};
  };
  Buffer q = input("Q", s.shape_of_q());
  Buffer k = input("K", s.shape_of_k());
  Buffer v = input("V", s.shape_of_k());
  Buffer o_gradient = input("dO", q.shape());
  Buffer dq = output("dQ", q.shape());
  Buffer dk = output("dK", k.shape());
  Buffer dv = output("dV", k.shape());
  s.poison_spare_rows(k);
  s.poison_spare_rows(v);
  const Extents rows{q.shape()[0], q.shape()[1], q.shape()[2]};
  const Array<T> o = p.has_memory() ? empty<T>(q.shape()) : describe<T>(q.shape());

  kernels::AttentionCall forward = s.call();
  forward.scale = std::exp2(p.real(-5, -2));
  forward.log_sums = p.has_memory() ? empty<float>(rows) : describe<float>(rows);
  const bool is_modified = p.chance(0.2);
  const kernels::AttentionBackwardCall call{.repeatable = p.chance(0.3)};
  p.note("scale {}{}{}", *forward.scale, call.repeatable ? ", repeatable" : "", is_modified ? ", modified" : "");
  static constexpr auto with_slope = [](Float32 score, const kernels::ScorePlace& at) {
    return kernels::ScoreWithSlope{score + bend * score * score + per_key * cast<float>((at.key - at.query) * at.head),
                                   1 + 2 * bend * score};
  };
  const auto modifier = [](Float32 score, const kernels::ScorePlace& at) { return with_slope(score, at).score; };
  const auto attend = [&](const auto&... fused) {
    kernels::attention(q.array<T>(), k.array<T>(), v.array<T>(), o, fused..., forward);
  };
  const auto differentiate = [&](const auto&... fused) {
    kernels::attention_backward({q.array<T>(), k.array<T>(), v.array<T>()}, o, o_gradient.array<T>(),
                                {dq.array<T>(), dk.array<T>(), dv.array<T>()}, fused..., forward, call);
  };
  if (p.has_memory()) is_modified ? attend(kernels::fuse(modifier)) : attend();
  if (!p.launch([&] { is_modified ? differentiate(kernels::fuse(with_slope)) : differentiate(); })) return;

  Reference reference{s, q, k, v, o_gradient, {}, forward.log_sums->to_host(), *forward.scale, is_modified};
  for (const T element : o.to_host()) reference.o.push_back(static_cast<float>(element));
  const auto by_columns = [](std::vector<Expected> row) { return [row = std::move(row)](Number d) { return row[d]; }; };
  constexpr Number work_of_element = 30;
  dq.check([&](const Place& row) { return by_columns(reference.of_query(row)); },
           work_of_element * std::ranges::max(s.keys) * s.size, 1);
  const Number key_work = work_of_element * std::ranges::max(s.queries) * s.heads / s.groups * s.size;
  dk.check([&](const Place& row) { return by_columns(reference.of_key(row, false)); }, key_work, 1);
  dv.check([&](const Place& row) { return by_columns(reference.of_key(row, true)); }, key_work, 1);
}

}  // namespace

void backward_problem(Problem& problem) {
  problem.pick<void (*)(Problem&)>({train<bfloat16_t>, train<half_t>})(problem);
}

}  // namespace test::problems

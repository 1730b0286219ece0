// The library's attention kernel.
#include "kernels/operand.hpp"

using namespace cutejit;
using kernels::AttentionConfig;
using test::Operand;

namespace {

template <class T = bfloat16_t>
struct Problem {
  static constexpr int batches = 2;
  static constexpr int heads = 4;

  /// The arrays lie as (batch, length, heads, size) in memory.
  Problem(int query_count, int key_count, int head_size, int group_count = 2)
      : queries(query_count),
        keys(key_count),
        size(head_size),
        groups(group_count),
        q({batches, heads, queries, size}, 1, 1, {3, 1, 2, 0}),
        k({batches, groups, keys, size}, 2, 1, {3, 1, 2, 0}),
        v({batches, groups, keys, size}, 3),
        o({batches, heads, queries, size}, 0) {}

  /// The weights are rounded to `T` before they multiply values of at most 1.
  void check(bool causal, double scale, const std::function<double(double, int, int, int)>& modify = {}) const {
    std::vector<double> weights(keys);
    double total = 0;
    o.check(
        [&](std::int64_t i) {
          const int query = i / size % queries;
          const int head = i / size / queries % heads;
          const int batch = i / size / queries / heads;
          const int group = head / (heads / groups);
          for (int key = 0; key < keys && i % size == 0; ++key) {
            double score = 0;
            for (int d = 0; d < size; ++d) score += q(batch, head, query, d) * k(batch, group, key, d) * scale;
            weights[key] =
                causal && key > query + keys - queries ? 0 : std::exp(modify ? modify(score, head, query, key) : score);
            total = (key == 0 ? 0 : total) + weights[key];
          }
          double sum = 0;
          for (int key = 0; key < keys; ++key) sum += weights[key] * v(batch, group, key, i % size);
          return total == 0 ? 0 : sum / total;
        },
        std::same_as<T, half_t> ? 0x1p-11 : 0x1p-8);
  }

  int queries, keys, size, groups;
  Operand<T> q, k, v, o;
};

}  // namespace

TEST_CASE("attention is right at any length and head size") {
  const auto [queries, keys, size] = GENERATE(table<int, int, int>(
      {{1, 1, 8}, {0, 5, 64}, {5, 0, 64}, {130, 300, 64}, {150, 70, 72}, {20, 100, 256}, {70, 67, 13}, {3, 9, 264}}));
  const bool causal = GENERATE(false, true);
  CAPTURE(queries, keys, size, causal);
  const Problem p{queries, keys, size};
  kernels::attention(p.q.device, p.k.device, p.v.device, p.o.device, {.causal = causal, .scale = 0.9F});
  p.check(causal, 0.9F);
}

TEST_CASE("every kind of attention config is right, and on the fast path") {
  test::need_hopper();
  const auto quiet = test::forbid_warnings();
  AttentionConfig config = GENERATE(AttentionConfig{.tile_keys = 176}, AttentionConfig{.causal = true},
                                    AttentionConfig{.causal = true, .size = 64, .consumers = 3});
  config.tma = config.aligned = true;
  const Problem<half_t> p{390, 390, config.size, 1};
  kernels::attention(p.q.device, p.k.device, p.v.device, p.o.device, {.causal = config.causal, .config = config});
  p.check(config.causal, 1 / std::sqrt(config.size));
}

TEST_CASE("a lambda modifies and masks the scores") {
  const Problem p{140, 200, GENERATE(64, 36)};
  const Operand<float> slopes{{4}, 5};
  const auto windowed = [](Float32 score, const kernels::ScorePlace& at, Tensor<float> slope, Int32 window) {
    const Index distance = abs(at.query - at.key);
    return select(distance < window, score + slope(at.head) * cast<float>(distance), -INFINITY);
  };
  kernels::attention(p.q.device, p.k.device, p.v.device, p.o.device, kernels::fuse(windowed, slopes.device, 9),
                     {.scale = 1});
  p.check(false, 1, [&](double score, int head, int query, int key) {
    return std::abs(query - key) < 9 ? score + slopes(head) * std::abs(query - key) : -INFINITY;
  });
}

TEST_CASE("a function goes on after an empty attention") {
  const auto then_mark = jit("then_mark", [](Tensor<bfloat16_t> x, Tensor<int> mark) {
    kernels::attention(x, x, x, x, 1, {});
    launch({.grid = 1, .block = 1}, [&] { mark(0) = 7; });
  });
  const auto mark = zeros<int>({1});
  then_mark(empty<bfloat16_t>({1, 0, 4, 8}), mark);
  CHECK(mark.to_host() == std::vector{7});
}

TEST_CASE("attention refuses what does not fit") {
  const Problem p{8, 8, 8, 3};
  const auto refusal = [&](const Array<bfloat16_t>& k, const Array<bfloat16_t>& v, float scale) {
    return error_of<ArgumentError>([&] { kernels::attention(p.q.device, k, v, p.o.device, {.scale = scale}); });
  };
  CHECK_THAT(refusal(p.k.device, p.v.device, 1), Says("4 heads do not make 3 equal groups"));
  CHECK_THAT(refusal(p.q.device, p.v.device, 1), Says("in mode 1", "4, 4, 3 and 4"));
  CHECK_THAT(refusal(p.q.device, p.q.device, -1), Says("positive"));
  CHECK_THAT(refusal(zeros<bfloat16_t>({8}), p.v.device, 1), Says("4 modes"));
}

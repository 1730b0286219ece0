// Random problems for `attention`.
#include "kernels/problems/references.hpp"
#include "support/text.hpp"

#include <cmath>

namespace test::problems {
namespace {

using namespace cutejit;
using kernels::AttentionConfig;
using kernels::ScorePlace;

struct AttentionSize {
  explicit AttentionSize(Problem& p)
      : batches(p.extent(p.by_scale(2, 4, 64))),
        groups(p.integer(1, p.by_scale(2, 8, 8))),
        heads(groups * p.pick({1, 1, 2, 3})),
        size(p.chance(0.5) ? p.pick({32, 64, 64, 96, 128, 128, 160, 192, 224, 256}) : p.extent(280)) {
    if (p.is_tidy()) size = round_up(size, 8);
    const Number tokens = p.by_scale(60'000, 1 << 24, Number{1} << 33) / std::max<Number>(batches * heads * size, 1);
    const Number longest = std::min(tokens, p.by_scale(400, 8192, 1 << 20));
    queries = p.extent(longest);
    keys = p.chance(0.4) ? queries : p.extent(longest);
  }

  Number batches;
  Number groups;
  Number heads;
  Number size;
  Number queries = 0;
  Number keys = 0;
};

/// Scores reach from nearly nothing to where their rounding alone is far more than 1.
Values draw_values(Problem& p, const Format& format) {
  using enum Values::Kind;
  const auto reach = static_cast<int>(std::min(std::log2(format.largest) - 1, 50.0));
  return {p.pick({Even, Even, Whole, Whole, ConstantRows, Ragged}),
          p.chance(0.5) ? 0 : static_cast<int>(p.integer(-reach / 2, reach))};
}

void tamper(Problem& p, AttentionConfig& c) {
  switch (p.integer(0, 7)) {
    case 0: return p.tamper(c.tma);
    case 1: return p.tamper(c.aligned);
    case 2: return p.tamper(c.size, {32, 48, 64, 128, 192, 224, 256, 288});
    case 3: return p.tamper(c.consumers, {1, 2, 3, 4});
    case 4: return p.tamper(c.stages, {1, 2, 3, 4, 7});
    case 5: return p.tamper(c.query_stages, {1, 2, 3});
    default: return p.tamper(c.tile_keys, {8, 16, 48, 64, 112, 176, 192, 208, 256, 272});
  }
}

template <class T>
class Attention {
 public:
  explicit Attention(Problem& problem)
      : p(problem),
        size(p),
        in_place_(size.size <= 128 && p.chance(0.1)),
        q_(p, "Q", format_of<T>(), {size.batches, size.heads, size.queries, size.size}, draw_values(p, format_of<T>()),
           {.broadcasts = !in_place_}),
        k_(p, "K", format_of<T>(), {size.batches, size.groups, size.keys, size.size}, q_.values, {.broadcasts = true}),
        v_(p, "V", format_of<T>(), k_.shape(), draw_values(p, format_of<T>()), {.broadcasts = true}),
        o_(p, in_place_ ? "unused, since O is Q" : "O", format_of<T>(), q_.shape(), {Values::Kind::Poison}) {}

  /// `modifier_for(query)` is on the host what `fused` is in the kernel.
  void run(const auto& fused, const std::function<Modifier(const Place&)>& modifier_for) {
    Buffer& out = in_place_ ? q_ : o_;
    const kernels::AttentionCall call = draw_call(out, modifier_for != nullptr);
    if (!p.launch(
            [&] { kernels::attention(q_.array<T>(), k_.array<T>(), v_.array<T>(), out.array<T>(), fused, call); }))
      return;
    const auto reference = [&](const Place& query) {
      const Number visible =
          call.causal ? std::clamp<Number>(query[2] + 1 + size.keys - size.queries, 0, size.keys) : size.keys;
      const float scale = call.scale.value_or(1 / std::sqrt(static_cast<float>(size.size)));
      std::vector<SeenKey> keys;
      for (Number key = 0; key < visible; ++key)
        keys.push_back({key, {query[0], query[1] / (size.heads / size.groups), key}});
      const Modifier modifier = modifier_for ? modifier_for(query) : nullptr;
      return [row = attention_row(q_, k_, v_, query, keys, scale, modifier).out](Number d) { return row[d]; };
    };
    out.check(reference, 3 * size.keys * size.size, 1);
  }

  Problem& p;
  AttentionSize size;

 private:
  kernels::AttentionCall draw_call(Buffer& out, bool modified) {
    kernels::AttentionCall call{.causal = p.chance(0.4)};
    if (p.chance(0.4)) call.scale = std::exp2(p.real(-12, 6));
    kernels::AttentionProblem problem{q_.array<T>(),  k_.array<T>(), v_.array<T>(),
                                      out.array<T>(), call.causal,   modified};
    problem.hopper = detail::targets_hopper(Device::current());
    problem.tcgen05 = detail::targets_tcgen05(Device::current(), problem.q.type);
    AttentionConfig c =
        p.has_memory() ? detail::plan_attention(problem, call, Device::current()).first : choose_attention(problem);
    const Number changes = p.chance(0.75) ? 0 : p.integer(1, 2);
    for (Number i = 0; i < changes; ++i) tamper(p, c);
    if (changes > 0 || !p.has_memory()) call.config = c;
    p.note("{}{}{}{}{} size {} consumers {} tile_keys {} stages {}", call.causal ? "causal, " : "",
           call.scale ? fmt::format("scale {}, ", *call.scale) : "", changes > 0 ? "the config" : "the default config",
           c.tma ? " tma" : "", c.aligned ? " aligned" : "", c.size, c.consumers, c.tile_keys, c.stages);
    return call;
  }

  bool in_place_;
  Buffer q_;
  Buffer k_;
  Buffer v_;
  Buffer o_;
};

/// What programs add to a score to mask it.
float draw_mask(Problem& p) {
  return p.pick({-1e4F, -1e9F, -1e10F, std::numeric_limits<float>::lowest(), -INFINITY,
                 -std::exp2(static_cast<float>(p.real(4, 127)))});
}

template <class T>
void plain(Problem& p) {
  Attention<T>{p}.run(kernels::fuse(detail::PlainScores{}), nullptr);
}

/// Each batch has its own number of keys, which may be none.
template <class T>
void padded(Problem& p) {
  Attention<T> x{p};
  const float mask = draw_mask(p);
  Buffer lengths{p, "the lengths", format_of<float>(), {x.size.batches}, {}};
  for (Number batch = 0; batch < x.size.batches; ++batch)
    lengths.set({batch}, p.chance(0.2) ? 0 : p.integer(0, x.size.keys));
  p.note("padding is masked by adding {}", mask);
  const auto pad = [](Float32 score, const ScorePlace& at, Tensor<float> length, Float32 added) {
    return score + select(at.key < cast<int>(length(at.batch)), 0.0F, added);
  };
  x.run(kernels::fuse(pad, lengths.array<float>(), mask), [&](const Place& query) {
    return [&, query](float score, Number key) {
      return static_cast<double>(key) < lengths({query[0]}) ? score : score + mask;
    };
  });
}

template <class T>
void windowed(Problem& p) {
  Attention<T> x{p};
  const Number window = p.extent(x.size.keys);
  p.note("a window of {}", window);
  const auto within = [](Float32 score, const ScorePlace& at, Int32 width) {
    return select(abs(at.query - at.key) < width, score, -INFINITY);
  };
  x.run(kernels::fuse(within, static_cast<int>(window)), [&](const Place& query) {
    return [=](float score, Number key) { return std::abs(query[2] - key) < window ? score : -INFINITY; };
  });
}

template <class T>
void sloped(Problem& p) {
  Attention<T> x{p};
  Buffer slopes{p, "the slopes", format_of<float>(), {x.size.heads}, {Values::Kind::Whole, p.pick({-6, -2, 20})}};
  const auto alibi = [](Float32 score, const ScorePlace& at, Tensor<float> slope) {
    return score + slope(at.head) * cast<float>(at.key - at.query);
  };
  x.run(kernels::fuse(alibi, slopes.array<float>()), [&](const Place& query) {
    return [&, query](float score, Number key) {
      return score + static_cast<float>(slopes({query[1]}) * static_cast<double>(key - query[2]));
    };
  });
}

/// A bias for each query and key, of which some are masks.
template <class T>
void biased(Problem& p) {
  Attention<T> x{p};
  const Number rows = p.scale() == Scale::Small ? x.size.queries : std::min<Number>(x.size.queries, 64);
  Buffer bias{p, "the bias", format_of<float>(), {rows, x.size.keys}, {}, {.broadcasts = true, .transposes = true}};
  const float mask = draw_mask(p);
  const double share = p.pick({0.0, 0.3, 0.95, 1.0});
  p.note("a share of {} of it is {}", share, mask);
  std::mt19937_64 random(p.integer(0, 1 << 30));
  for (Number i = 0; p.has_memory() && i < rows * x.size.keys; ++i) {
    if (static_cast<double>(random() % 100) < 100 * share) bias.set({i % rows, i / rows}, mask);
  }
  const auto add = [](Float32 score, const ScorePlace& at, Tensor<float> added) {
    return score + added(min(at.query, size<0>(added) - 1), at.key);
  };
  x.run(kernels::fuse(add, bias.array<float>()), [&](const Place& query) {
    return [&, row = std::min(query[2], rows - 1)](float score, Number key) {
      return score + static_cast<float>(bias({row, key}));
    };
  });
}

}  // namespace

void attention_problem(Problem& problem) {
  problem.pick_type<bfloat16_t, half_t>([&]<class T> {
    problem.pick<void (*)(Problem&)>({plain<T>, plain<T>, plain<T>, padded<T>, windowed<T>, sloped<T>, biased<T>})(
        problem);
  });
}

}  // namespace test::problems

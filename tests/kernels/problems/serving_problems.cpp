// Random problems for `attention` as an engine calls it: lengths on the device, pages, windows, masks and log-sums.
#include "kernels/problems/sequence_draws.hpp"

#include <cmath>

namespace test::problems {
namespace {

using namespace cutejit;
using kernels::AttentionConfig;

void tamper(Problem& p, AttentionConfig& c) {
  switch (p.integer(0, 6)) {
    case 0: return p.tamper(c.tile_rows, {16, 32, 64, 48});
    case 1: return p.tamper(c.split_keys);
    case 2: return p.tamper(c.page_run, {8, 16, 24, 64});
    case 3: return p.tamper(c.tile_keys, {16, 32, 48, 64, 128});
    case 4: return p.tamper(c.consumers, {1, 2, 3});
    case 5: return p.tamper(c.stages, {2, 3, 4});
    default: return p.tamper(c.tma);
  }
}

void draw_config(Problem& p, const kernels::AttentionProblem& problem, kernels::AttentionCall& call) {
  AttentionConfig c = detail::plan_attention(problem, call, Device::current()).first;
  const Number changes = p.chance(0.65) ? 0 : p.integer(1, 2);
  for (Number i = 0; i < changes; ++i) tamper(p, c);
  if (changes > 0) call.config = c;
  p.note("{}{}{}{} size {} consumers {} tile_keys {} stages {} tile_rows {} page_run {}",
         changes > 0 ? "the config" : "the default config", c.tma ? " tma" : "", c.aligned ? " aligned" : "",
         c.split_keys ? " split_keys" : "", c.size, c.consumers, c.tile_keys, c.stages, c.tile_rows, c.page_run);
}

template <class T, class KV>
void serve(Problem& p) {
  const DrawnSequences s{p, true, p.by_scale(30'000'000, Number{1} << 36, Number{1} << 46)};
  const Values values{p.pick({Values::Kind::Even, Values::Kind::Whole, Values::Kind::Ragged}), p.pick({0, 0, -3, 4})};
  Buffer q{p, "Q", format_of<T>(), s.shape_of_q(), values};
  Buffer k{p, "K", format_of<KV>(), s.shape_of_k(), values};
  Buffer v{p, "V", format_of<KV>(), s.shape_of_k(), values};
  Buffer o{p, "O", format_of<T>(), q.shape(), {Values::Kind::Poison}};
  Buffer log_sums{
      p, "the log-sums", format_of<float>(), {q.shape()[0], q.shape()[1], q.shape()[2]}, {Values::Kind::Poison}};
  s.poison_spare_rows(k);
  s.poison_spare_rows(v);

  kernels::AttentionCall call = s.call();
  call.scale = std::exp2(p.real(-5, 0));
  if (p.chance(0.4)) call.log_sums = log_sums.array<float>();
  if (sizeof(KV) == 1) call.value_scale = p.pick({1.0F, 0.25F});
  const bool is_modified = p.chance(0.2);
  p.note("scale {}{}{}", *call.scale, call.log_sums ? ", log-sums" : "", is_modified ? ", modified" : "");
  draw_config(p, {q.array<T>(), k.array<KV>(), v.array<KV>(), o.array<T>(), call.causal, is_modified}, call);

  const auto sloped = [](Float32 score, const kernels::ScorePlace& at) {
    return score + cast<float>((at.key - at.query) * (at.head + at.batch)) * 0x1p-8F;
  };
  const auto attend = [&](const auto&... modifier) {
    kernels::attention(q.array<T>(), k.array<KV>(), v.array<KV>(), o.array<T>(), modifier..., call);
  };
  if (!p.launch([&] { is_modified ? attend(kernels::fuse(sloped)) : attend(); })) return;

  const auto expected_for = [&](const Place& row) {
    const DrawnSequences::Query at = s.query_at(row);
    const Modifier modifier = [=](float score, Number key) {
      return score + static_cast<float>((key - at.query) * (at.head + at.sequence)) * 0x1p-8F;
    };
    return attention_row(q, k, v, row, s.keys_of(at), *call.scale, is_modified ? modifier : nullptr);
  };
  const Number row_work = 3 * std::ranges::max(s.keys) * s.size;
  const double factor = call.value_scale.value_or(1);
  o.check(
      [&](const Place& row) {
        return [=, out = expected_for(row).out](Number d) {
          return Expected{out[d].exact * factor, out[d].slack * factor};
        };
      },
      row_work, 1);
  if (!call.log_sums) return;
  log_sums.check(
      [&](const Place& head) {
        return [&, head](Number row) { return expected_for({head[0], head[1], row}).log_sum; };
      },
      1, row_work);
}

}  // namespace

void serving_problem(Problem& problem) {
  problem.pick<void (*)(Problem&)>({serve<bfloat16_t, bfloat16_t>, serve<bfloat16_t, bfloat16_t>, serve<half_t, half_t>,
                                    serve<bfloat16_t, float_e4m3_t>, serve<half_t, half_t>,
                                    serve<half_t, float_e4m3_t>})(problem);
}

}  // namespace test::problems

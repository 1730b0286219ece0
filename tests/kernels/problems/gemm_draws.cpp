#include "kernels/problems/gemm_draws.hpp"

#include <cmath>

namespace test::problems {

using namespace cutejit;
using kernels::GemmConfig;

namespace {

void tamper(Problem& p, GemmConfig& c) {
  switch (p.integer(0, 16)) {
    case 0: return p.tamper(c.tma);
    case 1: return p.tamper(c.aligned);
    case 2: return p.tamper(c.pingpong);
    case 3: return p.tamper(c.trim_k);
    case 4: return p.tamper(c.swap_ab);
    case 5: return p.tamper(c.tile_m, {64, 128, 192, 256, 384, 100});
    case 6: return p.tamper(c.tile_n, {8, 16, 40, 96, 200, 208, 256, 264});
    case 7: return p.tamper(c.tile_k_bytes, {64, 128, 256, 384, 512, 1024});
    case 8: return p.tamper(c.consumers, {1, 2, 3, 4});
    case 9: return p.tamper(c.cluster_m, {1, 2, 3, 4, 8, 16});
    case 10: return p.tamper(c.cluster_n, {1, 2, 3, 4, 8, 16});
    case 11: return p.tamper(c.split_k, {1, 2, 3, 4, 6, 8, 12});
    case 12: return p.tamper(c.split_waves, {1, 2, 5});
    case 13: return p.tamper(c.pad_a);
    case 14: return p.tamper(c.pad_b);
    case 15: return p.tamper(c.direct);
    default: return p.tamper(c.group, {1, 2, 3, 100});
  }
}

}  // namespace

GemmSize::GemmSize(Problem& p, bool may_be_batched) : batched(p.chance(0.4) && may_be_batched) {
  const Number most_elements = p.by_scale(40'000, 1 << 24, Number{1} << 33);
  const Number longest = p.by_scale(400, 60'000, 1 << 21);
  batches = batched ? p.extent(p.by_scale(3, 40, 200)) : 1;
  const auto beside = [&](Number other) {
    return p.extent(std::min(longest, most_elements / std::max<Number>(other * batches, 1)));
  };
  m = beside(p.by_scale(1, 1024, 4096));
  n = beside(m);
  if (p.chance(0.5)) std::swap(m, n);
  k = p.extent(std::min(3 * longest, most_elements / std::max<Number>(std::max(m, n) * batches, 1)));
  for (Number* extent : {&m, &n, &k}) {
    if (p.is_tidy() && p.chance(0.5)) *extent = round_up(*extent, 16);
  }
}

std::array<Values, 2> draw_values(Problem& p, const Format& format, bool tame) {
  using enum Values::Kind;
  constexpr int byte_exponent = 7;
  if (format.is_integer()) return {{{Even, byte_exponent}, {p.pick({Even, ConstantRows}), byte_exponent}}};
  const Values::Kind kind = p.pick({Even, Even, Whole, Whole, ConstantRows, Ragged});
  const auto reach = static_cast<int>(std::min(std::log2(format.largest) - 2, 100.0));
  const int exponent = p.chance(0.6) ? 0 : static_cast<int>(p.integer(-reach, reach));
  return {{{kind, exponent}, {kind, tame || p.chance(0.5) || std::abs(exponent) > 40 ? -exponent : exponent}}};
}

kernels::GemmCall draw_call(Problem& p, kernels::GemmProblem problem) {
  kernels::GemmCall call{.fast_accumulation =
                             problem.a.element_bytes == 1 && p.chance(0.3) && problem.kind == kernels::GemmKind::Dense};
  problem = detail::gemm_problem(problem, call, Device::current());
  if (!p.has_memory()) problem.sm_count = kernels::GemmProblem{problem.a, problem.b, problem.c}.sm_count;
  const std::vector<GemmConfig> candidates = kernels::gemm_candidates(problem);
  const bool is_default = p.chance(0.6);
  constexpr Number tuned = 32;
  GemmConfig config =
      candidates[is_default ? 0 : p.integer(0, p.chance(0.5) ? tuned - 1 : 1 << 20) % candidates.size()];
  for (Number changes = is_default || p.chance(0.4) ? 0 : p.integer(1, 3); changes > 0; --changes) tamper(p, config);
  if (!is_default || !p.has_memory()) call.config = config;
  if (!is_default) p.allow_warnings();
  p.note("{}{}{}{}", is_default ? "the default config, " : "the config ", to_string(config),
         config.aligned ? ", aligned" : "", call.fast_accumulation ? ", fast sums" : "");
  return call;
}

Expected computed(double exact, double slack) { return {exact, slack + 4 * f32_rounding * std::abs(exact) + 0x1p-149}; }

}  // namespace test::problems

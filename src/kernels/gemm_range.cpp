// Choosing a few configs for a whole range of M, and compiling them.
#include <cutejit/core/parallel.hpp>
#include <cutejit/kernels/prepared_gemm.hpp>

#include "kernels/gemm_candidates.hpp"
#include "kernels/gemm_model.hpp"
#include "kernels/operand_facts.hpp"

#include <fmt/format.h>

namespace cutejit::detail {
namespace {

using kernels::GemmConfig;
using kernels::GemmProblem;
using namespace ready;

GemmProblem with_rows(GemmProblem problem, std::int64_t rows) {
  for (kernels::OperandFacts* x : {&problem.a, &problem.c}) {
    std::vector<std::int64_t> shape{x->shape.begin(), x->shape.end()};
    shape[shape.size() - 2] = rows;
    x->shape = shape;
  }
  return problem;
}

/// The values of M at which the time may jump: multiples of 8 at first, and then 16 for each doubling.
std::vector<std::int64_t> sampled_rows(std::int64_t most) {
  constexpr std::int64_t finest = 8;
  constexpr std::int64_t per_doubling = 16;
  std::vector<std::int64_t> rows;
  for (std::int64_t m = finest; m < most;
       m += std::max(finest, static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(m)) / per_doubling))
    rows.push_back(m);
  rows.push_back(most);
  return rows;
}

/// The best few configs for each of `rows`. They are chosen for odd M, which rules out those that need M in whole
/// vectors.
std::vector<GemmConfig> shortlist(const GemmProblem& largest, const std::vector<std::int64_t>& rows) {
  constexpr std::size_t kept = 8;
  constexpr std::size_t every = 3;
  const GemmProblem strictest = with_rows(largest, std::max<std::int64_t>(rows.back() | 1, 3));
  const bool a_is_transposed = unit_mode(largest.a) == largest.a.shape.size() - 2;
  const Access a{strictest.a, strictest};
  std::vector<GemmConfig> configs;
  for (std::size_t i = (rows.size() - 1) % every; i < rows.size(); i += every) {
    std::vector<GemmConfig> best = gemm_candidates(with_rows(largest, std::max<std::int64_t>(rows[i] - 1, 3) | 1));
    // What is too large to pad at the end of the range cannot be padded at its start.
    std::erase_if(best, [&](const GemmConfig& c) {
      return (c.pad_a && !a.can_pad) || (!c.tma && c.aligned && a_is_transposed && !c.pad_a);
    });
    best.resize(std::min(best.size(), kept));
    std::ranges::copy_if(best, std::back_inserter(configs),
                         [&](const GemmConfig& c) { return !std::ranges::count(configs, c); });
  }
  return configs;
}

}  // namespace

GemmRange::GemmRange(const GemmProblem& largest, const kernels::GemmCall& call, int most_configs) : largest_(largest) {
  if (!has_right_ranks(largest))
    throw ArgumentError("the operands of a GEMM all have 2 modes, or all have 3, with the batches first.");
  const std::vector<std::int64_t> rows = sampled_rows(GemmShape{largest}.m);
  const std::vector<GemmConfig> all = call.config ? std::vector{*call.config} : shortlist(largest, rows);
  if (all.size() == 1) {
    configs_ = all;
    best_up_to_ = {{rows.back(), 0}};
    return;
  }

  // The logarithm of each config's time at each M, so that what is minimised is the geometric mean.
  std::vector<std::vector<double>> costs(all.size());
  for (const std::int64_t m : rows) {
    const GemmShape shape{with_rows(largest, std::max<std::int64_t>(m, 1))};
    for (std::size_t i = 0; i < all.size(); ++i) costs[i].push_back(std::log(modelled_cycles(shape, all[i], {}, true)));
  }

  // Each round takes the config that gains most over those taken so far, until the gain is not worth a compile.
  constexpr double least_gain = 1e-4;
  constexpr double unserved = 1e3;
  std::vector<double> best(rows.size(), unserved);
  for (const std::int64_t m : rows) best_up_to_.emplace_back(m, 0);
  const auto gain_of = [&](const std::vector<double>& cost) {
    double gain = 0;
    for (std::size_t j = 0; j < rows.size(); ++j) gain += std::max(best[j] - cost[j], 0.0);
    return gain / static_cast<double>(rows.size());
  };
  while (std::ssize(configs_) < most_configs) {
    const auto next = std::ranges::max_element(costs, {}, gain_of);
    if (gain_of(*next) < least_gain) break;
    for (std::size_t j = 0; j < rows.size(); ++j) {
      if ((*next)[j] < best[j]) best_up_to_[j].second = configs_.size();
      best[j] = std::min(best[j], (*next)[j]);
    }
    configs_.push_back(all[next - costs.begin()]);
  }
  // Later rounds may have taken every M from an earlier config.
  for (std::size_t i = configs_.size(); i-- > 0;) {
    if (std::ranges::count(best_up_to_, i, &std::pair<std::int64_t, std::size_t>::second) != 0) continue;
    configs_.erase(configs_.begin() + static_cast<std::ptrdiff_t>(i));
    for (auto& [m, chosen] : best_up_to_) chosen -= chosen > i ? 1 : 0;
  }
}

std::size_t GemmRange::choose(const Extents& c) const {
  if (c.size() != largest_.c.shape.size())
    throw ArgumentError(
        fmt::format("this GEMM was prepared for a C of {} modes, not {}.", largest_.c.shape.size(), c.size()));
  const std::int64_t m = c[c.size() - 2];
  const auto found = std::ranges::lower_bound(best_up_to_, m, {}, &std::pair<std::int64_t, std::size_t>::first);
  if (found == best_up_to_.end())
    throw ArgumentError(
        fmt::format("this GEMM was prepared for an M of up to {}, not {}.", best_up_to_.back().first, m));
  return found->second;
}

void compile_all(std::span<const std::shared_ptr<const Specialisation>> traced) {
  on_all_cores(traced.size(), [&](std::size_t i) { compiled(traced[i]); });
}

}  // namespace cutejit::detail

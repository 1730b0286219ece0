// Choosing a GEMM's config.
#include "kernels/gemm_candidates.hpp"
#include "kernels/gemm_model.hpp"

#include <fmt/format.h>

#include <list>
#include <mutex>

namespace cutejit::detail::ready {
namespace {

using kernels::GemmConfig;
using kernels::GemmProblem;

/// Going through the model takes longer than a launch, and a program meets the same few shapes again and again.
/// `tuned_for` is the kernel that a config was timed in, or null for the model's choice.
class RecentChoices {
 public:
  std::optional<GemmConfig> find(const GemmProblem& problem, const void* tuned_for) {
    const std::scoped_lock lock{mutex_};
    const auto found = std::ranges::find_if(
        choices_, [&](const Choice& c) { return c.tuned_for == tuned_for && c.problem == problem; });
    if (found == choices_.end()) return std::nullopt;
    choices_.splice(choices_.begin(), choices_, found);
    return found->config;
  }

  void add(const GemmProblem& problem, const void* tuned_for, const GemmConfig& config) {
    constexpr std::size_t most_remembered = 1024;
    const std::scoped_lock lock{mutex_};
    if (choices_.size() == most_remembered) choices_.pop_back();
    choices_.push_front({problem, tuned_for, config});
  }

 private:
  struct Choice {
    GemmProblem problem;
    const void* tuned_for;
    GemmConfig config;
  };

  std::mutex mutex_;
  std::list<Choice> choices_;
};

}  // namespace
}  // namespace cutejit::detail::ready

namespace cutejit::kernels {

using namespace detail::ready;

std::string to_string(const GemmConfig& c) {
  const auto note = [](bool holds, const char* text) { return holds ? text : ""; };
  const std::string last =
      fmt::format("{}{}{}", c.split_waves != 0 ? fmt::format(", parts for {} waves", c.split_waves) : "",
                  note(c.pad_a, ", A padded"), note(c.pad_b, ", B padded"));
  if (c.direct) return fmt::format("direct {}x{}{}{}", c.tile_m, c.tile_n, note(c.swap_ab, ", swapped"), last);
  if (c.tcgen05 && c.tma) {
    return fmt::format("tcgen05 {}x{}x{}B by {}, cluster {}x{}, group {}{}{}", c.tile_m, c.tile_n, c.tile_k_bytes,
                       c.consumers, c.cluster_m, c.cluster_n, c.group, note(c.swap_ab, ", swapped"), last);
  }
  if (!c.tma)
    return fmt::format("portable {}x{}x{}B{}{}", c.tile_m, c.tile_n, c.tile_k_bytes, note(c.aligned, " with cp.async"),
                       last);
  return fmt::format("{}x{}x{}B by {}, cluster {}x{}, split {}, group {}{}{}{}", c.tile_m, c.tile_n, c.tile_k_bytes,
                     c.pingpong ? "pingpong" : std::to_string(c.consumers), c.cluster_m, c.cluster_n, c.split_k,
                     c.group, note(c.trim_k, ", trimmed"), note(c.swap_ab, ", swapped"), last);
}

std::vector<GemmConfig> gemm_candidates(const GemmProblem& problem) {
  if (!has_right_ranks(problem)) return {{}};
  if (problem.kind == GemmKind::Int4) return int4_candidates(problem);
  if (problem.kind == GemmKind::Grouped || problem.kind == GemmKind::GroupedByPointers)
    return grouped_candidates(problem);
  const GemmShape shape{problem};
  if (shape.m == 0 || shape.n == 0 || shape.batches == 0)
    return {problem.kind == GemmKind::Microscaled ? microscaled_configs(problem).front() : GemmConfig{}};
  return fastest_first(problem.kind == GemmKind::Microscaled ? microscaled_configs(problem) : dense_configs(problem),
                       [&](const GemmConfig& config) { return modelled_cycles(shape, config); });
}

GemmConfig choose_gemm(const GemmProblem& problem) { return gemm_candidates(problem).front(); }

}  // namespace cutejit::kernels

namespace cutejit::detail {

kernels::GemmProblem gemm_problem(kernels::GemmProblem problem, const kernels::GemmCall& call, Device device) {
  problem.fast_accumulation = call.fast_accumulation && problem.a.type == ElementType::Float8E4M3;
  problem.batch_invariant = call.batch_invariant;
  problem.hopper = targets_hopper(device);
  problem.tcgen05 = targets_tcgen05(
      device, problem.kind == kernels::GemmKind::Microscaled ? ElementType::Float8E4M3 : problem.a.type);
  problem.sm_count = device.sm_count();
  return problem;
}

void check_gemm_overlaps(const kernels::GemmProblem& problem, const ArrayInfo& c,
                         std::initializer_list<KernelInput> inputs) {
  const std::size_t modes = c.shape.size();
  if (modes >= 2 && problem.b.shape.size() == modes && problem.b.shape[modes - 2] == c.shape[modes - 1])
    check_overlaps("C", c, inputs);
}

kernels::GemmConfig gemm_config(const kernels::GemmProblem& problem, const kernels::GemmCall& call,
                                const void* function,
                                FunctionRef<kernels::GemmConfig(const std::vector<kernels::GemmConfig>&)> tune) {
  if (call.config) return *call.config;
  constexpr std::size_t most_tried = 32;
  static ready::RecentChoices recent;
  const void* tuned_for = call.autotune ? function : nullptr;
  if (const auto known = recent.find(problem, tuned_for)) return *known;
  std::vector<kernels::GemmConfig> candidates = gemm_candidates(problem);
  candidates.resize(std::min(candidates.size(), call.autotune ? most_tried : 1));
  const kernels::GemmConfig config = candidates.size() > 1 ? tune(candidates) : candidates.front();
  recent.add(problem, tuned_for, config);
  return config;
}

}  // namespace cutejit::detail

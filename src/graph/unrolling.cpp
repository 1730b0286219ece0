#include "graph/unrolling.hpp"

#include <unordered_set>

namespace cutejit::detail {
namespace {

// Weights are rough numbers of instructions.
constexpr std::int64_t heaviest_whole_loop = 600;
constexpr std::int64_t heaviest_pass = 256;
/// What unrolling may add to a whole kernel, so that one with many loops still compiles quickly.
constexpr std::int64_t most_added_weight = 4000;
constexpr std::int64_t weight_of_subroutine = 12;  ///< That of a division, or of a function such as `exp`.
constexpr std::int64_t too_heavy = 1 << 16;

/// More loads than those of this many steps find no registers to land in.
constexpr std::int64_t most_steps_with_loads = 16;
constexpr std::int64_t most_steps = 32;
constexpr std::int64_t short_passes_in_long_one = 4;

/// Nothing is followed deeper than this, which keeps the time linear however deep loops or expressions nest.
constexpr int deepest = 8;

/// The number of steps, if the bounds are constants.
std::optional<std::int64_t> length_of(const Graph& graph, const Node& loop) {
  const auto is_small_constant = [&](NodeId id) {
    return isa<inst::Constant>(graph[id]) && graph[id].facts.within(INT32_MIN, INT32_MAX);
  };
  if (!std::ranges::all_of(loop.operands, is_small_constant)) return std::nullopt;
  const auto range = as<inst::For>(loop);
  const std::int64_t step = graph[range.step].facts.min;
  if (step == 0) return std::nullopt;
  const std::int64_t distance = (graph[range.stop].facts.min - graph[range.start].facts.min) * (step > 0 ? 1 : -1);
  return std::max<std::int64_t>((distance + std::abs(step) - 1) / std::abs(step), 0);
}

/// Whether the operands of `node` follow from host values and constants, in a few steps of arithmetic.
bool has_operands_from_host(const Graph& graph, const Node& node, int depth = 0) {
  return depth <= deepest && std::ranges::all_of(node.operands, [&](NodeId id) {
           const Node& operand = graph[id];
           return !is_inside<inst::Launch>(graph, operand) ||
                  (host_computes_alike(graph, operand) && has_operands_from_host(graph, operand, depth + 1));
         });
}

/// Weighs one step of a loop. What is the same in every step weighs nothing, since it is computed before the loop.
class Scales {
 public:
  explicit Scales(const Graph& graph) : graph_(graph) {}

  std::int64_t weigh_region(RegionId region, int depth = 0) {
    if (depth > deepest) return too_heavy;
    std::int64_t weight = 1;
    for (const NodeId id : graph_.regions[region].body) {
      const Node& node = graph_[id];
      const auto varies = [&](NodeId operand) { return varying_.contains(operand); };
      if (traits_of(node).effect == Effect::Pure && std::ranges::none_of(node.operands, varies)) continue;
      varying_.insert(id);
      weight += weigh(node, depth);
      if (weight >= too_heavy) return too_heavy;
    }
    return weight;
  }

 private:
  std::int64_t weigh(const Node& node, int depth) {
    if (const auto range = try_as<inst::For>(node)) {
      const std::optional<std::int64_t> length = range->unroll == 0 ? length_of(graph_, node) : std::nullopt;
      const std::int64_t whole = length ? *length * weigh_region(node.body(), depth + 1) : too_heavy;
      return whole <= heaviest_whole_loop ? whole : too_heavy;
    }
    if (isa<inst::If>(node)) {
      std::int64_t weight = 0;
      for (const RegionId side : node.regions) weight += weigh_region(side, depth + 1);
      return weight;
    }
    if (isa<inst::Induction, inst::Variable, inst::Read, inst::Write, inst::Result, inst::Assume>(node)) return 0;
    if (const auto math = try_as<inst::Math>(node))
      return info(math->function).kind == MathKind::Library ? weight_of_subroutine : 1;
    if (as_binary(node, Op::Div) || as_binary(node, Op::Rem)) return weight_of_subroutine;
    const bool is_plain = traits_of(node).effect == Effect::Pure ||
                          isa<inst::Load, inst::Store, inst::Break, inst::Continue, inst::Return>(node) ||
                          (isa<inst::Atomic>(node) && as<inst::Atomic>(node).order == MemoryOrder::Relaxed);
    return is_plain ? 1 : too_heavy;
  }

  const Graph& graph_;
  std::unordered_set<NodeId> varying_;
};

}  // namespace

Unrolling unrolling_as_asked(const Graph& graph, const Node& loop) {
  return {.steps = unrolled_steps(graph, loop), .leaves_rest_to_assembler = as<inst::For>(loop).unroll == 0};
}

Unrolling UnrollingChooser::choose(const Graph& graph, const Node& loop) {
  const Unrolling as_asked = unrolling_as_asked(graph, loop);
  if (!as_asked.leaves_rest_to_assembler || added_weight_ > most_added_weight) return as_asked;
  const std::int64_t weight = Scales{graph}.weigh_region(loop.body());
  if (const auto length = length_of(graph, loop); length && *length * weight <= heaviest_whole_loop) {
    added_weight_ += *length * weight;
    return {.steps = *length, .is_whole = true};
  }
  if (2 * weight > heaviest_pass) return as_asked;

  const std::int64_t most = has_any<inst::Load>(graph, loop.body()) ? most_steps_with_loads : most_steps;
  const Facts& counter = graph[counter_of(graph, loop)].facts;
  const std::int64_t possible = counter.within(0, most) ? counter.max - counter.min + 1 : most;
  const std::int64_t fitting = std::min({heaviest_pass / weight, possible, most});
  const auto steps = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(fitting)));
  added_weight_ += steps * weight;
  // The assembler unrolls the rest well only if it has the same length in all threads.
  if (has_operands_from_host(graph, loop)) return {.steps = steps, .leaves_rest_to_assembler = true};
  return {.steps = steps, .steps_of_short_pass = std::max<std::int64_t>(steps / short_passes_in_long_one, 1)};
}

}  // namespace cutejit::detail

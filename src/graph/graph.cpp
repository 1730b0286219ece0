#include "graph/graph.hpp"

namespace cutejit::detail {
namespace {

class ResultLister : public Describer {
 public:
  using Describer::Describer;

  void results(Type type, int count) { types.assign(std::max(count, 0), type); }
  void mixed_results(List<Type> listed) {
    for (std::size_t i = 0; i < listed.size(); ++i) types.push_back(listed[i]);
  }

  std::vector<Type> types;
};

}  // namespace

const Node& origin_of(const Graph& graph, NodeId pointer) {
  for (;;) {
    const Node& node = graph[pointer];
    if (const auto advance = try_as<inst::Advance>(node)) {
      pointer = advance->pointer;
    } else if (const auto guard = try_as<inst::Guard>(node)) {
      pointer = guard->pointer;
    } else if (const auto mapped = try_as<inst::MapShared>(node)) {
      pointer = mapped->pointer;
    } else {
      return node;
    }
  }
}

bool has_known_bounds(const Node& origin) {
  if (const auto allocation = try_as<inst::SharedAlloc>(origin)) return !allocation->takes_the_rest;
  return !isa<inst::Select, inst::Read, inst::Convert, inst::ConstantTable>(origin);
}

bool host_computes_alike(const Graph& graph, const Node& node) {
  const Traits& traits = traits_of(node);
  if (traits.effect != Effect::Pure || traits.place != Place::Anywhere) return false;
  // These show the bits of a NaN, which each processor chooses in its own way.
  if (isa<inst::Bitcast, inst::Pack>(node)) {
    return std::ranges::all_of(node.operands,
                               [&](NodeId id) { return !is_float(graph[id].type) || isa<inst::Parameter>(graph[id]); });
  }
  if (!isa<inst::Math>(node)) return true;
  const MathKind kind = info(as<inst::Math>(node).function).kind;
  return kind == MathKind::Exact || kind == MathKind::Bits;
}

std::int64_t unrolled_steps(const Graph& graph, const Node& loop) {
  const auto range = as<inst::For>(loop);
  const Facts& counter = graph[counter_of(graph, loop)].facts;
  const Facts& step = graph[range.step].facts;
  const auto unsigned_of = [](std::int64_t n) { return static_cast<std::uint64_t>(n); };
  const std::uint64_t shortest = step.min > 0 ? unsigned_of(step.min) : step.max < 0 ? -unsigned_of(step.max) : 1;
  const std::uint64_t further_steps = (unsigned_of(counter.max) - unsigned_of(counter.min)) / shortest;
  const std::int64_t asked = std::max(range.unroll, 1);
  return further_steps < unsigned_of(asked) ? static_cast<std::int64_t>(further_steps) + 1 : asked;
}

std::optional<MemoryAccess> memory_access(const Node& node) {
  if (const auto load = try_as<inst::Load>(node)) return MemoryAccess{load->pointer, load->bytes()};
  if (const auto store = try_as<inst::Store>(node)) return MemoryAccess{store->pointer, store->bytes()};
  if (const auto atomic = try_as<inst::Atomic>(node)) return MemoryAccess{atomic->pointer, atomic->bytes()};
  return std::nullopt;
}

std::optional<VariableAccess> variable_access(const Node& node) {
  if (const auto read = try_as<inst::Read>(node)) return VariableAccess{read->variable, read->slot};
  if (const auto write = try_as<inst::Write>(node)) return VariableAccess{write->variable, write->slot};
  return std::nullopt;
}

std::unordered_set<NodeId> accumulators_in(const Graph& graph, RegionId region) {
  std::unordered_set<NodeId> accumulators;
  graph.walk(region, [&](NodeId id) {
    if (const auto wgmma = try_as<inst::Wgmma>(graph[id])) accumulators.insert(wgmma->accumulator);
  });
  return accumulators;
}

std::vector<Type> listed_results(const Graph& graph, const Node& node) {
  ResultLister lister{graph};
  describe_to(lister, node);
  return std::move(lister.types);
}

std::optional<Input> lane_mask(const Node& node) {
  return visit(node, []<class X>(const X& instruction) -> std::optional<Input> {
    if constexpr (X::traits.party == Party::Mask) return instruction.mask;
    return std::nullopt;
  });
}

std::optional<inst::Check> check_of(const Node& node) {
  if (const auto guard = try_as<inst::Guard>(node)) return guard->check;
  if (const auto requirement = try_as<inst::Require>(node)) return requirement->check;
  return std::nullopt;
}

}  // namespace cutejit::detail

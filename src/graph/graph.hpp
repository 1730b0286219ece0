// Questions about a graph that several stages ask.
#pragma once

#include "graph/families.hpp"

#include <unordered_set>

namespace cutejit::detail {

/// `node` as a Binary, if it is one of `op`.
inline std::optional<inst::Binary> as_binary(const Node& node, Op op) {
  const auto binary = try_as<inst::Binary>(node);
  return binary && binary->op == op ? binary : std::nullopt;
}

/// Whether `node` lies inside a node of the family `X`, however deeply.
template <Instruction X>
bool is_inside(const Graph& graph, const Node& node) {
  const NodeId owner = graph.regions[node.parent].owner;
  return owner != no_node && (isa<X>(graph[owner]) || is_inside<X>(graph, graph[owner]));
}

/// Whether `region` has a node of one of these families, however deeply.
template <Instruction... Xs>
bool has_any(const Graph& graph, RegionId region) {
  return graph.any_in(region, isa<Xs...>);
}

/// What `pointer` was derived from by arithmetic alone. Mostly that is a Parameter or a SharedAlloc.
const Node& origin_of(const Graph& graph, NodeId pointer);

/// Whether the emulator knows the bounds of the memory that the pointer `origin` starts. If not, a Guard checks them.
bool has_known_bounds(const Node& origin);

/// The name that the user gave a Launch, or else that of its function.
inline std::string_view kernel_name(const Graph& graph, const Node& launch) {
  const std::string_view given = as<inst::Launch>(launch).name;
  return given.empty() ? graph.name : given;
}

/// The Induction of a For.
inline NodeId counter_of(const Graph& graph, const Node& loop) { return graph.regions[loop.body()].body.front(); }

/// Whether the host, given the operands of a kernel's `node`, is certain to get the bits that a GPU gets.
bool host_computes_alike(const Graph& graph, const Node& node);

/// How many steps each pass of a For takes: what `unroll` asked for, or fewer if the loop is certainly shorter.
std::int64_t unrolled_steps(const Graph& graph, const Node& loop);

/// What a Load, a Store or an Atomic accesses.
struct MemoryAccess {
  Input pointer;
  int bytes;
};
std::optional<MemoryAccess> memory_access(const Node& node);

/// What a Read or a Write accesses.
struct VariableAccess {
  Input variable;
  Input slot;
};
std::optional<VariableAccess> variable_access(const Node& node);

/// The Variables that the wgmmas in `region` add to.
std::unordered_set<NodeId> accumulators_in(const Graph& graph, RegionId region);

/// The types of the results that Result nodes pick from `node`. There are none if it is itself its result.
std::vector<Type> listed_results(const Graph& graph, const Node& node);

/// The operand that names the lanes of a collective whose party is a mask.
std::optional<Input> lane_mask(const Node& node);

/// The check that a Require or a Guard makes.
std::optional<inst::Check> check_of(const Node& node);

/// What C's printf writes for the format of a Print and these values.
std::string printed_text(std::string_view format, std::span<const std::uint64_t> values);

/// The message of a failed check, given the values of all operands of its node.
std::string failure_message(const inst::Check& check, const std::uint64_t* operands);

}  // namespace cutejit::detail

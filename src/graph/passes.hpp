// What happens to a graph between tracing and lowering.
#pragma once

#include "graph/graph.hpp"

namespace cutejit::detail {

/// `traced` without its unused nodes, numbered in program order. Graphs with equal hashes have equal numbers, so
/// cached code can refer to a node of the live graph by its number.
Graph canonicalize(Graph traced);

/// Throws InternalError unless every node is as its description says and exists on `target`, so that LLVM is never
/// given bad input.
void verify(const Graph& graph, const Target& target);

/// The bytes that identify a canonical graph. Source locations count only if they are to reach the code.
std::string fingerprint(const Graph& graph, bool with_locations);

/// The first node of the canonical graph `b` that is not as in `a`, or of `a` if `b` only lacks some; null for none.
const Node* first_difference(const Graph& a, const Graph& b);

/// The graph as text, a node a line.
std::string to_string(const Graph& graph);

struct GraphLine {
  std::string text;
  Where where;
};
std::vector<GraphLine> graph_lines(const Graph& graph);

/// The name of the variant of `node`, such as "add", or else of its family.
std::string_view name_of(const Graph& graph, const Node& node);
std::string constant_text(Ref constant);
/// A constant's value, or "%N".
std::string operand_text(const Graph& graph, NodeId id);

/// A Launch's region, as a function of the host values that it uses.
struct OutlinedKernel {
  NodeId launch;
  std::string symbol;
  std::vector<NodeId> parameters;
};

/// The kernels of a canonical graph, in program order.
std::vector<OutlinedKernel> outline(const Graph& graph);

/// False if each slot of `variable` is certainly written before it is read.
bool needs_zeros(const Graph& graph, NodeId variable);

}  // namespace cutejit::detail

// The kernel graph: typed SSA nodes in nested regions.
#pragma once

#include <cutejit/graph/record.hpp>

#include "core/target.hpp"

#include <span>

namespace cutejit::detail {

using NodeId = std::uint32_t;
using RegionId = std::uint32_t;

inline constexpr NodeId no_node = ~NodeId{0};
inline constexpr RegionId root_region = 0;

struct Node {
  Op op = Op::Const;
  Type type = Type::Void;  ///< Of the result, or of each when there are several.
  std::vector<NodeId> operands{};
  Attributes attributes{};
  std::string text{};
  Facts facts{};
  std::vector<RegionId> regions{};
  RegionId parent = root_region;
  Where where{};

  template <class T>
  [[nodiscard]] T attribute(std::size_t index) const {
    return static_cast<T>(attributes[index]);
  }
};

struct Region {
  NodeId owner = no_node;
  std::vector<NodeId> body{};  ///< In order of execution. Constants belong to no body.
};

/// One host function. The region of each Launch in it is a kernel.
struct Graph {
  std::string name;
  std::vector<Node> nodes;
  std::vector<Region> regions{1};

  const Node& operator[](NodeId id) const { return nodes[id]; }
  [[nodiscard]] const Node& operand(const Node& node, std::size_t index) const { return nodes[node.operands[index]]; }

  /// Calls `visit(id)` for each node of `region` and of the regions nested in it, in program order.
  template <class Visit>
  void walk(RegionId region, const Visit& visit) const {
    for (const NodeId id : regions[region].body) {
      visit(id);
      for (const RegionId inner : nodes[id].regions) walk(inner, visit);
    }
  }

  /// The Param, SharedAlloc or other node that `pointer` was advanced from.
  [[nodiscard]] const Node& origin(NodeId pointer) const {
    const Node* node = &nodes[pointer];
    while (node->op == Op::Advance || node->op == Op::MapShared) node = &operand(*node, 0);
    return *node;
  }

  /// Whether `pointer` may lead into another block of the cluster.
  [[nodiscard]] bool is_mapped(NodeId pointer) const {
    while (nodes[pointer].op == Op::Advance) pointer = nodes[pointer].operands[0];
    return nodes[pointer].op == Op::MapShared;
  }
};

enum class Effect : std::uint8_t {
  Pure,      ///< Decided by its operands: equal nodes are merged.
  Reads,     ///< Not merged, but dropped when unused.
  Writes,    ///< Always kept.
  Blocking,  ///< Always kept, and may wait for other threads.
};

enum class Place : std::uint8_t { Anywhere, Host, Kernel };

struct OpInfo {
  Op op;
  std::string_view name;
  Effect effect;
  Place place;
  int min_operands;
  int max_operands;
  int min_sm = 0;
  bool only_that_sm = false;  ///< Only on the "a" target of `min_sm`.

  [[nodiscard]] bool exists_on(const Target& target) const {
    return only_that_sm ? target.specific && target.sm == min_sm : target.sm >= min_sm;
  }
};

const OpInfo& info(Op op);

/// The name of the C function for `double`.
std::string_view to_string(MathFunction function);

/// How many results `node` has, if they are read through Result nodes; else 0.
int result_count(const Node& node);

/// A Require's message, with `values` in place of its "{}".
std::string requirement_message(const Node& node, std::span<const std::uint64_t> values);

}  // namespace cutejit::detail

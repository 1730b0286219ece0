// Dropping the unused nodes of a trace, and numbering the rest in program order.
#include "graph/passes.hpp"

#include <algorithm>
#include <utility>

namespace cutejit::detail {
namespace {

/// A Write matters only if its variable is read, so it is marked through the variable.
std::vector<bool> find_live(const Graph& graph) {
  std::vector<std::vector<NodeId>> writes(graph.nodes.size());
  std::vector<NodeId> pending;
  graph.walk(root_region, [&](NodeId id) {
    if (const auto write = try_as<inst::Write>(graph[id])) {
      writes[write->variable].push_back(id);
    } else if (traits_of(graph[id]).is_always_kept()) {
      pending.push_back(id);
    }
  });

  std::vector<bool> live(graph.nodes.size());
  while (!pending.empty()) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (live[id]) continue;
    live[id] = true;
    pending.insert(pending.end(), graph[id].operands.begin(), graph[id].operands.end());
    pending.insert(pending.end(), writes[id].begin(), writes[id].end());
  }
  return live;
}

class Mover {
 public:
  explicit Mover(Graph source) : source_(std::move(source)), live_(find_live(source_)), moved_(live_.size(), no_node) {}

  Graph run() && {
    result_.name = source_.name;
    result_.nodes.reserve(std::ranges::count(live_, true));
    move_region(root_region, root_region);
    return std::move(result_);
  }

 private:
  void move_region(RegionId from, RegionId to) {
    for (const NodeId id : source_.regions[from].body) {
      if (!live_[id]) continue;
      const std::vector<RegionId> regions = std::exchange(source_.nodes[id].regions, {});
      const NodeId moved = move_node(id, to);
      result_.regions[to].body.push_back(moved);
      for (const RegionId inner : regions) {
        const auto region = static_cast<RegionId>(result_.regions.size());
        result_.regions.push_back({.owner = moved});
        result_.nodes[moved].regions.push_back(region);
        move_region(inner, region);
      }
    }
  }

  NodeId move_node(NodeId id, RegionId parent) {
    Node node = std::move(source_.nodes[id]);
    for (NodeId& operand : node.operands) {
      const bool is_new_constant = moved_[operand] == no_node && isa<inst::Constant>(source_[operand]);
      operand = is_new_constant ? move_node(operand, root_region) : moved_[operand];
    }
    node.parent = parent;
    result_.nodes.push_back(std::move(node));
    return moved_[id] = static_cast<NodeId>(result_.nodes.size() - 1);
  }

  Graph source_;
  std::vector<bool> live_;
  std::vector<NodeId> moved_;
  Graph result_;
};

}  // namespace

Graph canonicalize(Graph traced) { return Mover{std::move(traced)}.run(); }

}  // namespace cutejit::detail

// Whether anything can see a variable's first zeros.
#include "graph/passes.hpp"

#include <algorithm>

namespace cutejit::detail {
namespace {

class FirstUse {
 public:
  using Slots = std::vector<bool>;

  FirstUse(const Graph& graph, NodeId variable) : graph_(graph), variable_(variable) {}

  /// Adds the slots that `region` certainly writes to `written`. True if it may read one before that.
  bool reads_unwritten(RegionId region, Slots& written) const {
    return std::ranges::any_of(graph_.regions[region].body, [&](NodeId id) {
      const Node& node = graph_[id];
      for (const RegionId inner : node.regions) {
        Slots inside = written;
        if (reads_unwritten(inner, inside)) return true;
        if (runs_whole_once(node)) written = std::move(inside);
      }
      return std::ranges::count(node.operands, variable_) != 0 && access(node, written);
    });
  }

 private:
  bool access(const Node& node, Slots& written) const {
    if (node.op == Op::Wgmma) {
      const bool replaces = is_false_at_first(node);
      return std::ranges::any_of(std::span{node.attributes}.subspan(WgmmaAttribute::FirstSlot), [&](std::int64_t slot) {
        if (replaces) written[slot] = true;
        return !written[slot];
      });
    }
    if ((node.op != Op::Read && node.op != Op::Write) || graph_.operand(node, 1).op != Op::Const) return true;
    const std::int64_t slot = graph_.operand(node, 1).facts.min;
    if (node.op == Op::Write) written[slot] = true;
    return !written[slot];
  }

  [[nodiscard]] bool has_jumps(const Node& loop) const {
    return graph_.any_in(loop.regions[0],
                         [](const Node& node) { return node.op == Op::Break || node.op == Op::Continue; });
  }

  [[nodiscard]] bool runs_whole_once(const Node& node) const {
    return node.op == Op::For && graph_.operand(node, 2).facts.min > 0 &&
           graph_.operand(node, 0).facts.max < graph_.operand(node, 1).facts.min && !has_jumps(node);
  }

  /// Whether the wgmma does not accumulate; or only where `k > start`, in every pass of a loop over `k`.
  [[nodiscard]] bool is_false_at_first(const Node& wgmma) const {
    const Node& test = graph_.operand(wgmma, 1);
    if (test.op == Op::Const) return test.attributes[0] == 0;
    const Region& region = graph_.regions[wgmma.parent];
    const Node& loop = graph_[region.owner];
    return loop.op == Op::For && !has_jumps(loop) && (test.op == Op::Lt || test.op == Op::Ne) &&
           std::ranges::is_permutation(test.operands, std::array{loop.operands[0], region.body.front()});
  }

  const Graph& graph_;
  NodeId variable_;
};

}  // namespace

bool needs_zeros(const Graph& graph, NodeId variable) {
  FirstUse::Slots written(graph[variable].attribute<std::size_t>(0));
  return FirstUse{graph, variable}.reads_unwritten(graph[variable].parent, written);
}

}  // namespace cutejit::detail

// Moving a kernel's run-time checks to the host, where they can throw before anything is launched.
#include "graph/builder.hpp"

namespace cutejit::detail {

std::optional<NodeId> Builder::hoist(NodeId id, std::unordered_map<NodeId, std::optional<NodeId>>& done) {
  if (on_host(id)) return id;
  if (const auto known = done.find(id); known != done.end()) return known->second;
  Node copy = graph_[id];
  const OpInfo& op = info(copy.op);
  if (op.effect != Effect::Pure || op.place != Place::Anywhere) return done[id];
  for (NodeId& operand : copy.operands) {
    const auto hoisted = hoist(operand, done);
    if (!hoisted) return done[id];
    operand = *hoisted;
  }
  return done[id] = place(std::move(copy), host_region());
}

/// `condition`, or true wherever the host can tell that `guard` does not equal `holds`.
NodeId Builder::excuse(NodeId condition, NodeId guard, bool holds) {
  std::unordered_map<NodeId, std::optional<NodeId>> done;
  if (const auto hoisted = hoist(guard, done)) {
    Node skipped{.op = Op::Xor, .type = Type::Bool, .operands = {*hoisted, use(constant(holds))}};
    const NodeId skip = place(std::move(skipped), host_region());
    return place({.op = Op::Or, .type = Type::Bool, .operands = {condition, skip}}, host_region());
  }
  if (graph_[guard].op == (holds ? Op::And : Op::Or)) {
    for (const NodeId part : std::vector{graph_[guard].operands}) condition = excuse(condition, part, holds);
  }
  return condition;
}

void Builder::require(Node check) {
  if (kernel_depth_ == 0) {
    add(std::move(check));
    return;
  }
  Node on_the_host = check;
  std::unordered_map<NodeId, std::optional<NodeId>> done;
  for (NodeId& operand : on_the_host.operands) {
    const auto hoisted = hoist(operand, done);
    if (!hoisted) {
      add(std::move(check));
      return;
    }
    operand = *hoisted;
  }
  for (std::size_t depth = kernel_depth_ + 1; depth < stack_.size(); ++depth) {
    const Node& owner = graph_[graph_.regions[stack_[depth]].owner];
    if (owner.op != Op::If) continue;
    on_the_host.operands[0] = excuse(on_the_host.operands[0], owner.operands[0], owner.regions[0] == stack_[depth]);
  }
  place(std::move(on_the_host), host_region());
}

}  // namespace cutejit::detail

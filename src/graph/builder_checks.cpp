// Moving a kernel's run-time checks to the host, where they can throw before anything is launched.
#include "graph/builder.hpp"

#include <numeric>

namespace cutejit::detail {

/// The node must be uniform.
NodeId Builder::hoist(NodeId id) {
  if (on_host(id)) return id;
  if (const auto known = hoisted_.find(id); known != hoisted_.end()) return known->second;
  Node copy = graph_[id];
  for (NodeId& operand : copy.operands) operand = hoist(operand);
  return hoisted_[id] = place(std::move(copy), host_region());
}

/// `condition`, or true wherever the host can tell that `guard` does not equal `holds`.
NodeId Builder::excuse(NodeId condition, NodeId guard, bool holds) {
  if (uniform_[guard]) {
    Node skipped{.op = Op::Xor, .type = Type::Bool, .operands = {hoist(guard), use(constant(holds))}};
    const NodeId skip = place(std::move(skipped), host_region());
    return place({.op = Op::Or, .type = Type::Bool, .operands = {condition, skip}}, host_region());
  }
  if (graph_[guard].op == (holds ? Op::And : Op::Or)) {
    for (const NodeId part : std::vector{graph_[guard].operands}) condition = excuse(condition, part, holds);
  }
  return condition;
}

void Builder::require(Node check) {
  const bool always = check.attribute<Requirement>(0) == Requirement::Always;
  if (always && !required_.emplace(check.operands[0], stack_.back()).second) return;
  if (kernel_depth_ == 0 || !std::ranges::all_of(check.operands, [&](NodeId id) { return uniform_[id]; })) {
    add(std::move(check));
    return;
  }
  for (NodeId& operand : check.operands) operand = hoist(operand);
  for (std::size_t depth = kernel_depth_ + 1; depth < stack_.size(); ++depth) {
    const NodeId owner = graph_.regions[stack_[depth]].owner;
    if (graph_[owner].op != Op::If) continue;
    check.operands[0] = excuse(check.operands[0], graph_[owner].operands[0], graph_[owner].regions[0] == stack_[depth]);
  }
  place(std::move(check), host_region());
}

namespace {

struct Demand {
  Ref value;
  std::int64_t divisor;
};

/// Adds what host values must be multiples of, for `index` to be a multiple of `divisor`. False if none would do.
bool collect_demands(Ref index, std::int64_t divisor, std::vector<Demand>& demands) {
  if (facts_of(index).multiple_of(divisor)) return true;
  if (index.is_constant()) return false;
  Builder& builder = Builder::current();
  const Node node = builder.graph()[builder.use(index)];
  const auto operand = [&](std::size_t i) { return builder.ref(node.operands[i]); };
  const std::size_t before = demands.size();
  if (node.op == Op::Add || node.op == Op::Sub) {
    if (collect_demands(operand(0), divisor, demands) && collect_demands(operand(1), divisor, demands)) return true;
  } else if (node.op == Op::Mul && !builder.is_uniform(index)) {
    for (const std::size_t i : {0, 1}) {
      demands.resize(before);
      const std::int64_t rest = divisor / std::gcd(divisor, facts_of(operand(1 - i)).divisor);
      if (collect_demands(operand(i), rest, demands)) return true;
    }
  }
  demands.resize(before);
  if (builder.is_uniform(index)) demands.push_back({index, divisor});
  return builder.is_uniform(index);
}

}  // namespace

std::optional<Ref> require_multiple(Ref index, std::int64_t divisor, const std::string& message) {
  std::vector<Demand> demands;
  if (!collect_demands(index, divisor, demands)) return std::nullopt;
  for (const auto& [value, factor] : demands) {
    require(binary(Op::Eq, binary(Op::Rem, value, index_constant(factor)), index_constant(0)), message, {value});
  }
  const Sum sum = split_sum(index);
  if (sum.constant % divisor != 0) return assume_facts(index, {.divisor = divisor});
  return binary(Op::Add, assume_facts(sum.variable, {.divisor = divisor}), index_constant(sum.constant));
}

}  // namespace cutejit::detail

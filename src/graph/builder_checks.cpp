// Moving a kernel's run-time checks to the host, where they can throw before anything is launched.
#include <cutejit/graph/argument_checks.hpp>

#include "graph/builder.hpp"
#include "graph/reach.hpp"

namespace cutejit::detail {

ArgumentChecks::ArgumentChecks() { Builder::current().count_argument_checks(1); }
ArgumentChecks::~ArgumentChecks() { Builder::current_or_null()->count_argument_checks(-1); }

bool Builder::has_host_values(const inst::Check& check) const {
  return is_uniform(check.condition.id) &&
         std::ranges::all_of(check.shown.ids(), [&](NodeId id) { return is_uniform(id); });
}

void Builder::require(inst::Require requirement) {
  if (argument_checks_ > 0 && has_host_values(requirement.check)) requirement.when = Requirement::OnArguments;
  const bool is_certainly_made = requirement.when != Requirement::Assertion;
  if (is_certainly_made && !required_.emplace(requirement.check.condition, stack_.back()).second) return;
  add(encode(std::move(requirement)));
}

/// It runs once the kernel is whole, since only then is it known which branches and jumps guard each check.
void Builder::move_checks_to_host(NodeId launch) {
  std::vector<NodeId> checks;
  graph_.walk(graph_[launch].body(), [&](NodeId id) {
    const auto requirement = try_as<inst::Require>(graph_[id]);
    if (requirement && has_host_values(requirement->check)) checks.push_back(id);
  });
  if (checks.empty()) return;

  std::set<RegionId> changed;
  std::set<NodeId> moved;
  find_reach(*this, launch, checks, [&](const ReachedNode& reached) {
    const auto [id, may_be_reached, is_exact] = reached;
    const Node original = graph_[id];  // Recording moves the nodes.
    const auto [check, when] = as<inst::Require>(original);
    if (!is_exact && when != Requirement::OnArguments) {
      // It stays in the kernel, where a GPU checks host values even without assertions.
      rewrite(id, encode(inst::Require{check, Requirement::Always}));
      return;
    }
    changed.insert(original.parent);
    moved.insert(id);
    at(original.where);
    const Ref is_skipped = binary(Op::Xor, may_be_reached, constant(true));
    const Ref passes = binary(Op::Or, move_to_host(check.condition), is_skipped);
    if (passes == constant(true)) return;
    Refs shown;
    for (const NodeId value : check.shown.ids()) shown.push_back(move_to_host(value));
    require({{passes, shown, check.message}, when});
  });
  for (const RegionId region : changed)
    std::erase_if(graph_.regions[region].body, [&](NodeId id) { return moved.contains(id); });
}

}  // namespace cutejit::detail

#include "codegen/taints.hpp"

#include <llvm/IR/Intrinsics.h>

namespace cutejit::detail {

Taints::Taints(Lowering& lowering, RegionId body) : lowering_(lowering), graph_(lowering.graph()), ir_(lowering.ir()) {
  find_tainted_variables(body);
}

bool Taints::passes_on(const Node& node) {
  return traits_of(node).effect == Effect::Pure || isa<inst::Result, inst::CallArgument, inst::Pin, inst::Guard>(node);
}

void Taints::find_tainted_variables(RegionId body) {
  // A wgmma writes its accumulators unseen, so they have no taints. Writing one is a use of the value.
  const std::unordered_set<NodeId> accumulators = accumulators_in(graph_, body);
  std::vector<bool> tainted(graph_.nodes.size());
  const auto is_tainted = [&](NodeId id) -> bool { return tainted[id]; };
  // A write late in a loop taints the reads in front of it, so this repeats until it finds no further variable.
  for (bool found = true; std::exchange(found, false);) {
    graph_.walk(body, [&](NodeId id) {
      const Node& node = graph_[id];
      if (const auto write = try_as<inst::Write>(node)) {
        if (!tainted[write->value] || tainted[write->variable] || accumulators.contains(write->variable)) return;
        tainted[write->variable] = found = true;
        variables_[write->variable] = nullptr;
      } else if (isa<inst::Load, inst::Shuffle>(node)) {
        tainted[id] = true;
      } else if (passes_on(node) || isa<inst::Read>(node)) {
        tainted[id] = std::ranges::any_of(node.operands, is_tainted);
      }
    });
  }
}

llvm::Value* Taints::either(llvm::Value* a, llvm::Value* b) {
  if (a == nullptr || a == b) return b;
  return b == nullptr ? a : ir_.CreateBinaryIntrinsic(llvm::Intrinsic::umax, a, b);
}

llvm::Value* Taints::of(std::span<const NodeId> nodes) {
  llvm::Value* taint = nullptr;
  for (const NodeId node : nodes) taint = either(taint, of(node));
  return taint;
}

void Taints::define(NodeId id, Values of_results) {
  taints_[id] = of_results.front();
  result_taints_[id] = std::move(of_results);
}

void Taints::follow(NodeId id) {
  const Node& node = graph_[id];
  if (isa<inst::Variable, inst::Read, inst::Write>(node)) return follow_variable(id);
  if (!passes_on(node)) return;
  llvm::Value* taint = nullptr;
  if (const auto result = try_as<inst::Result>(node); result && result_taints_.contains(result->of)) {
    taint = result_taints_[result->of][result->index];
  } else if (const auto binary = try_as<inst::Binary>(node)) {
    taint = of_binary(*binary);
  } else if (const auto select = try_as<inst::Select>(node)) {
    taint = of_select(*select);
  } else {
    taint = of(node.operands);
  }
  taints_[id] = taint;
}

void Taints::follow_variable(NodeId id) {
  const auto access = variable_access(graph_[id]);
  const auto found = variables_.find(access ? access->variable.id : id);
  if (found == variables_.end()) return;
  llvm::Type* word = ir_.getInt64Ty();
  if (!access) {
    const std::int64_t slots = as<inst::Variable>(graph_[id]).slots;
    found->second = lowering_.allocate(llvm::ArrayType::get(word, slots));
    for (std::int64_t slot = 0; slot < slots; ++slot)
      ir_.CreateStore(ir_.getInt64(0), lowering_.word_at(found->second, slot));
    return;
  }
  llvm::Value* place = ir_.CreateInBoundsGEP(word, found->second, lowering_.value(access->slot));
  if (const auto write = try_as<inst::Write>(graph_[id])) {
    ir_.CreateStore(or_zero(of(write->value)), place);
  } else {
    taints_[id] = ir_.CreateLoad(word, place);
  }
}

llvm::Value* Taints::of_select(const inst::Select& select) {
  llvm::Value* if_true = of(select.if_true);
  llvm::Value* if_false = of(select.if_false);
  if (if_true == if_false) return either(of(select.condition), if_true);
  return either(of(select.condition),
                ir_.CreateSelect(lowering_.value(select.condition), or_zero(if_true), or_zero(if_false)));
}

/// A defined operand can decide the result alone, as a false one does in `i < n && x(i) > 0`.
llvm::Value* Taints::of_binary(const inst::Binary& binary) {
  llvm::Value* taint = either(of(binary.left), of(binary.right));
  const Type type = graph_[binary.left].type;
  const bool zero_decides = binary.op == Op::And || (binary.op == Op::Mul && !is_float(type));
  const bool true_decides = binary.op == Op::Or && type == Type::Bool;
  if (taint == nullptr || (!zero_decides && !true_decides)) return taint;
  for (const NodeId operand : {binary.left.id, binary.right.id}) {
    llvm::Value* value = lowering_.value(operand);
    llvm::Value* decides = zero_decides ? ir_.CreateIsNull(value) : value;
    decides = ir_.CreateAnd(decides, ir_.CreateIsNull(or_zero(of(operand))));
    taint = ir_.CreateSelect(decides, ir_.getInt64(0), taint);
  }
  return taint;
}

}  // namespace cutejit::detail

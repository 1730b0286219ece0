#include "codegen/large_functions.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

namespace cutejit::detail {
namespace {

constexpr std::size_t most_blocks = 1000;

/// The accesses to each slot of `variable`. Nothing unless all are loads and stores at constant places.
llvm::MapVector<std::int64_t, llvm::SmallVector<llvm::Instruction*>> accesses_by_slot(llvm::AllocaInst& variable) {
  llvm::MapVector<std::int64_t, llvm::SmallVector<llvm::Instruction*>> slots;
  const auto* array = llvm::dyn_cast<llvm::ArrayType>(variable.getAllocatedType());
  for (llvm::User* user : variable.users()) {
    auto* place = llvm::dyn_cast<llvm::GetElementPtrInst>(user);
    if (array == nullptr || place == nullptr || place->getNumIndices() != 1 || !place->hasAllConstantIndices() ||
        place->getSourceElementType() != array->getElementType())
      return {};
    for (llvm::User* access : place->users()) {
      if (llvm::getLoadStorePointerOperand(access) != place ||
          llvm::getLoadStoreType(access) != array->getElementType())
        return {};
      slots[llvm::cast<llvm::ConstantInt>(place->getOperand(1))->getSExtValue()].push_back(
          llvm::cast<llvm::Instruction>(access));
    }
  }
  return slots;
}

}  // namespace

bool is_large(const llvm::Function& function) { return function.size() > most_blocks; }

bool has_large_function(const llvm::Module& module) { return llvm::any_of(module, is_large); }

void promote_variables_of_large_functions(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (!is_large(function)) continue;
    std::vector<llvm::AllocaInst*> variables;
    for (llvm::Instruction& instruction : function.getEntryBlock()) {
      if (auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) variables.push_back(variable);
    }
    for (llvm::AllocaInst* variable : variables) {
      for (const auto& [slot, accesses] : accesses_by_slot(*variable)) {
        llvm::SSAUpdater values;
        llvm::LoadAndStorePromoter{accesses, values}.run(accesses);
      }
    }
  }
}

}  // namespace cutejit::detail

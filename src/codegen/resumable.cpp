#include "codegen/resumable.hpp"

#include "codegen/abi.hpp"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

namespace cutejit::detail {
namespace {

class ResumableKernel {
 public:
  explicit ResumableKernel(llvm::Function& function)
      : function_(function), layout_(function.getDataLayout()), ir_(function.getContext()) {}

  void split_at(llvm::ArrayRef<llvm::CallInst*> waits) {
    llvm::SwitchInst* dispatch = add_entry();
    // From the last, so that each split moves only the instructions up to the next wait.
    for (llvm::CallInst* wait : llvm::reverse(waits)) {
      llvm::ConstantInt* point = ir_.getInt32(dispatch->getNumCases() + 1);
      llvm::BasicBlock* before = wait->getParent();
      dispatch->addCase(point, before->splitBasicBlock(wait, "resume"));
      wait->eraseFromParent();
      before->getTerminator()->eraseFromParent();
      ir_.SetInsertPoint(before);
      ir_.CreateStore(point, resume_point());
      ir_.CreateRetVoid();
    }
    keep_values_in_frame();
    frame_->setArgOperand(1, ir_.getInt64(frame_bytes_));
  }

 private:
  llvm::Value* resume_point() {
    return ir_.CreateConstGEP1_64(ir_.getInt8Ty(), function_.getArg(0), offsetof(ThreadState, resume_point));
  }

  /// The new first block finds the thread's frame, and jumps to where the thread stopped.
  llvm::SwitchInst* add_entry() {
    llvm::BasicBlock* start = &function_.getEntryBlock();
    ir_.SetInsertPoint(llvm::BasicBlock::Create(ir_.getContext(), "dispatch", &function_, start));
    const llvm::FunctionCallee frame =
        function_.getParent()->getOrInsertFunction(Imports::frame, ir_.getPtrTy(), ir_.getPtrTy(), ir_.getInt64Ty());
    frame_ = ir_.CreateCall(frame, {function_.getArg(0), ir_.getInt64(0)});
    return ir_.CreateSwitch(ir_.CreateLoad(ir_.getInt32Ty(), resume_point()), start);
  }

  std::uint64_t reserve(llvm::Type* type, llvm::Align alignment) {
    const std::uint64_t offset = llvm::alignTo(frame_bytes_, alignment);
    frame_bytes_ = offset + layout_.getTypeAllocSize(type);
    return offset;
  }

  llvm::Value* in_frame(std::uint64_t offset) { return ir_.CreateConstGEP1_64(ir_.getInt8Ty(), frame_, offset); }

  /// A use that its value no longer dominates can be reached after a wait, when the registers are gone.
  void keep_values_in_frame() {
    const llvm::DominatorTree dominators{function_};
    dominators.updateDFSNumbers();
    const auto values = llvm::to_vector(llvm::make_pointer_range(llvm::instructions(function_)));
    for (llvm::Instruction* value : values) {
      if (auto* memory = llvm::dyn_cast<llvm::AllocaInst>(value)) {
        ir_.SetInsertPoint(memory);
        value = llvm::cast<llvm::Instruction>(in_frame(reserve(memory->getAllocatedType(), memory->getAlign())));
        memory->replaceAllUsesWith(value);
        memory->eraseFromParent();
      }
      llvm::SmallVector<llvm::Use*> cut_off;
      for (llvm::Use& use : value->uses()) {
        if (!dominators.dominates(value->getParent(), place_of(use)->getParent())) cut_off.push_back(&use);
      }
      if (!cut_off.empty()) carry(*value, cut_off);
    }
  }

  /// The instruction in front of which `use` needs its value.
  static llvm::Instruction* place_of(const llvm::Use& use) {
    auto* phi = llvm::dyn_cast<llvm::PHINode>(use.getUser());
    return phi != nullptr ? phi->getIncomingBlock(use)->getTerminator() : llvm::cast<llvm::Instruction>(use.getUser());
  }

  void carry(llvm::Instruction& value, llvm::ArrayRef<llvm::Use*> uses) {
    // A fixed place in the thread's state or frame is cheaper to compute again.
    llvm::APInt distance{64, 0};
    llvm::Value* base =
        value.getType()->isPointerTy() ? value.stripAndAccumulateConstantOffsets(layout_, distance, true) : nullptr;
    const bool is_fixed_place = base == frame_ || llvm::isa_and_present<llvm::Argument>(base);
    std::uint64_t offset = 0;
    if (!is_fixed_place) {
      offset = reserve(value.getType(), layout_.getABITypeAlign(value.getType()));
      ir_.SetInsertPoint(*value.getInsertionPointAfterDef());  // NOLINT(bugprone-unchecked-optional-access)
      ir_.CreateStore(&value, in_frame(offset));
    }
    llvm::SmallDenseMap<llvm::Instruction*, llvm::Value*> copies;  // A phi must get one value from each block.
    for (llvm::Use* use : uses) {
      llvm::Value*& copy = copies[place_of(*use)];
      ir_.SetInsertPoint(place_of(*use));
      if (copy == nullptr) {
        copy = is_fixed_place ? ir_.CreatePtrAdd(base, ir_.getInt(distance))
                              : ir_.CreateLoad(value.getType(), in_frame(offset));
      }
      use->set(copy);
    }
  }

  llvm::Function& function_;
  const llvm::DataLayout& layout_;
  llvm::IRBuilder<> ir_;
  llvm::CallInst* frame_ = nullptr;
  std::uint64_t frame_bytes_ = 0;
};

}  // namespace

void make_kernels_resumable(llvm::Module& module) {
  const llvm::Function* yield = module.getFunction(Imports::yield);
  if (yield == nullptr) return;
  for (llvm::Function& function : module) {
    llvm::SmallVector<llvm::CallInst*> waits;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (call != nullptr && call->getCalledFunction() == yield) waits.push_back(call);
    }
    if (!waits.empty()) ResumableKernel{function}.split_at(waits);
  }
}

}  // namespace cutejit::detail

#include "codegen/workarounds.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>

namespace cutejit::detail {
namespace {

/// The assembler multiplies a step by how often it unrolls, which can overflow unless this many top bits are spare.
constexpr unsigned spare_bits = 8;

/// What each iteration of `loop` adds to `value`, or 0 if that is no constant.
llvm::APInt step_of(llvm::Value* value, const llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  const auto* counter = llvm::dyn_cast<llvm::SCEVAddRecExpr>(evolution.getSCEV(value));
  const auto* step = counter != nullptr && counter->getLoop() == &loop
                         ? llvm::dyn_cast<llvm::SCEVConstant>(counter->getStepRecurrence(evolution))
                         : nullptr;
  return step != nullptr ? step->getAPInt() : llvm::APInt::getZero(value->getType()->getIntegerBitWidth());
}

/// The assembler takes the signed distance from a counter's start to its bound to fit their type. It need not, above
/// all in a loop that is entered with the counter far beyond its bound.
bool distance_may_overflow(llvm::Value* counter, llvm::Value* bound, const llvm::Loop& loop,
                           llvm::ScalarEvolution& evolution) {
  const auto* steps = llvm::cast<llvm::SCEVAddRecExpr>(evolution.getSCEV(counter));
  const auto at_entry = [&](const llvm::SCEV* value) {
    return evolution.getSignedRange(evolution.applyLoopGuards(value, &loop));
  };
  // The test may be of the counter before its step or after it.
  const llvm::SCEV* before_step = evolution.getMinusSCEV(steps->getStart(), steps->getStepRecurrence(evolution));
  const llvm::ConstantRange start =
      at_entry(steps->getStart()).unionWith(at_entry(before_step), llvm::ConstantRange::Signed);
  const llvm::ConstantRange end = at_entry(evolution.getSCEV(bound));
  const bool rises = !step_of(counter, loop, evolution).isNegative();
  return (rises ? end.signedSubMayOverflow(start) : start.signedSubMayOverflow(end)) !=
         llvm::ConstantRange::OverflowResult::NeverOverflows;
}

/// Whether `block` leaves the loop by the test of a counter that may wrap round on its way, or whose distance to its
/// bound may.
bool tests_wrapping_counter(const llvm::BasicBlock& block, const llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  const auto* branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
  if (branch == nullptr || !branch->isConditional()) return false;
  const auto* test = llvm::dyn_cast<llvm::ICmpInst>(branch->getCondition());
  if (test == nullptr || test->isEquality() || !test->getOperand(0)->getType()->isIntegerTy()) return false;

  // The loop goes on while `counter stays bound`.
  auto stays = loop.contains(branch->getSuccessor(0)) ? test->getPredicate() : test->getInversePredicate();
  llvm::Value* counter = test->getOperand(0);
  llvm::Value* bound = test->getOperand(1);
  if (step_of(counter, loop, evolution).isZero()) {
    std::swap(counter, bound);
    stays = llvm::ICmpInst::getSwappedPredicate(stays);
  }
  const llvm::APInt step = step_of(counter, loop, evolution);
  if (step.isZero()) return false;
  const bool must_rise = llvm::ICmpInst::isLT(stays) || llvm::ICmpInst::isLE(stays);
  if (step.isNegative() == must_rise || step.getNumSignBits() < spare_bits) return true;
  if (!step_of(bound, loop, evolution).isZero()) return true;

  const bool has_sign = llvm::ICmpInst::isSigned(stays);
  if (has_sign && distance_may_overflow(counter, bound, loop, evolution)) return true;
  const llvm::SCEV* limit = evolution.getSCEV(bound);
  const auto staying = llvm::ConstantRange::makeAllowedICmpRegion(
      stays, has_sign ? evolution.getSignedRange(limit) : evolution.getUnsignedRange(limit));
  const auto overflow = has_sign    ? staying.signedAddMayOverflow(step)
                        : must_rise ? staying.unsignedAddMayOverflow(step)
                                    : staying.unsignedSubMayOverflow(-step);
  return overflow != llvm::ConstantRange::OverflowResult::NeverOverflows;
}

llvm::ICmpInst* test_of(const llvm::BasicBlock& exit) {
  return llvm::cast<llvm::ICmpInst>(llvm::cast<llvm::BranchInst>(exit.getTerminator())->getCondition());
}

/// The assembler may test `counter + 1` against `bound + 1` instead, which differs where the counter wraps round. With
/// their sign bits flipped, the two compare alike in the other signedness, and it sees no counter.
void hide_counter(llvm::ICmpInst& test) {
  llvm::Type* type = test.getOperand(0)->getType();
  const unsigned bits = type->getIntegerBitWidth();
  if (bits != 16 && bits != 32 && bits != 64) return;
  const std::string kind = bits == 64 ? "l" : bits == 32 ? "r" : "h";
  const std::string text = "xor.b" + std::to_string(bits) + " $0, $1, 0x8" + std::string(bits / 4 - 1, '0') + ";";
  auto* flip = llvm::InlineAsm::get(llvm::FunctionType::get(type, {type}, false), text, "=" + kind + "," + kind, false);
  llvm::IRBuilder<> ir{&test};
  for (const unsigned i : {0, 1}) test.setOperand(i, ir.CreateCall(flip, {test.getOperand(i)}));
  test.setPredicate(test.getFlippedSignednessPredicate());
  test.setSameSign(false);
}

}  // namespace

void keep_wrapping_loops_rolled(llvm::Module& module) {
  llvm::LLVMContext& context = module.getContext();
  llvm::MDNode* const rolled = llvm::MDNode::get(context, llvm::MDString::get(context, "llvm.loop.unroll.disable"));
  const llvm::TargetLibraryInfoImpl no_library{module.getTargetTriple()};
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    llvm::DominatorTree dominators{function};
    llvm::LoopInfo loops{dominators};
    llvm::TargetLibraryInfo library{no_library};
    llvm::AssumptionCache assumptions{function};
    llvm::ScalarEvolution evolution{function, library, assumptions, dominators, loops};
    llvm::SetVector<llvm::ICmpInst*> tests;
    for (const llvm::Loop* loop : loops.getLoopsInPreorder()) {
      const bool is_rolled = llvm::findOptionMDForLoop(loop, "llvm.loop.unroll.disable") != nullptr;
      llvm::SmallVector<llvm::BasicBlock*> exits;
      loop->getExitingBlocks(exits);
      llvm::erase_if(exits, [&](const auto* exit) { return !tests_wrapping_counter(*exit, *loop, evolution); });
      if (!exits.empty() && !is_rolled)
        loop->setLoopID(llvm::makePostTransformationMetadata(context, loop->getLoopID(), {}, rolled));
      // LLVM can lose the mark that keeps a loop rolled, so the counter is hidden as well. The main loops that a user
      // has marked are spared that, unless their bound is a constant, which is what the assembler was seen to move.
      for (const llvm::BasicBlock* exit : exits) {
        if (!is_rolled || llvm::isa<llvm::Constant>(test_of(*exit)->getOperand(1))) tests.insert(test_of(*exit));
      }
    }
    for (llvm::ICmpInst* test : tests) hide_counter(*test);
  }
}

}  // namespace cutejit::detail

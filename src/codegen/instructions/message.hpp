// Checks and printing, on the GPU.
#pragma once

#include "codegen/abi.hpp"
#include "codegen/gpu.hpp"

#include <llvm/IR/Intrinsics.h>

namespace cutejit::detail::lowered {

/// The module's two words that `FailedCheck::symbol` describes.
inline llvm::Value* failure_channel(GpuLowering& gpu) {
  auto* type = llvm::ArrayType::get(gpu.ir().getInt64Ty(), 2);
  return gpu.module().getOrInsertGlobal(FailedCheck::symbol, type, [&] {
    return new llvm::GlobalVariable(gpu.module(), type, false, llvm::GlobalValue::ExternalLinkage,
                                    llvm::Constant::getNullValue(type), FailedCheck::symbol, nullptr,
                                    llvm::GlobalValue::NotThreadLocal, GlobalSpace, true);
  });
}

/// The first thread to fail tells the host, and traps. The others leave, so that they cannot trap before it has.
inline void trap_unless(GpuLowering& gpu, NodeId condition) {
  llvm::IRBuilder<>& ir = gpu.ir();
  gpu.unless(gpu.value(condition), [&] {
    llvm::BasicBlock* stop = gpu.new_block("trap");
    llvm::Value* channel = failure_channel(gpu);
    llvm::Value* address = ir.CreateLoad(ir.getInt64Ty(), channel);
    gpu.continue_if(ir.CreateIsNotNull(address), stop);
    llvm::Value* was_claimed =
        gpu.ptx("atom.global.exch.b32 $0, [$1], 1;", {ir.getInt32Ty()}, {gpu.word_at(channel, 1)}).front();
    // A return would not do: from a function that is not inlined, it would run on past the failed check.
    gpu.ptx("@$0 exit;", {}, {ir.CreateIsNotNull(was_claimed)});
    llvm::Value* record = ir.CreateIntToPtr(address, ir.getPtrTy(GlobalSpace));
    ir.CreateStore(ir.getInt64(gpu.id()), record);
    gpu.store_words(gpu.node().operands, gpu.word_at(record, offsetof(FailedCheck, operands) / sizeof(std::uint64_t)));
    gpu.ptx("fence.sc.sys;");
    ir.CreateBr(stop);
    ir.SetInsertPoint(stop);
    ir.CreateIntrinsic(llvm::Intrinsic::trap, {});
    ir.CreateUnreachable();
  });
}

inline void lower(GpuLowering& gpu, const inst::Require& requirement) {
  if (requirement.when != Requirement::Assertion || gpu.settings().assertions)
    trap_unless(gpu, requirement.check.condition);
}

inline llvm::Value* lower(GpuLowering& gpu, const inst::Guard& guard) {
  if (gpu.settings().assertions) trap_unless(gpu, guard.check.condition);
  return gpu.value(guard.pointer);
}

inline void lower(GpuLowering& gpu, const inst::Print& print) {
  llvm::IRBuilder<>& ir = gpu.ir();
  llvm::Value* words = gpu.allocate(llvm::ArrayType::get(ir.getInt64Ty(), print.values.size() + 1));
  gpu.store_words(print.values.ids(), words);
  llvm::Value* format = ir.CreateGlobalString(print.format, "format", GlobalSpace, &gpu.module());
  gpu.call("vprintf", ir.getInt32Ty(), {ir.CreateAddrSpaceCast(format, ir.getPtrTy()), words});
}

/// Names are for a debugger on the emulator.
inline void lower(GpuLowering& /*gpu*/, const inst::Name& /*name*/) {}

}  // namespace cutejit::detail::lowered

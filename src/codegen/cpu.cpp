#include "codegen/cpu.hpp"

#include "core/format.hpp"

#include <llvm/IR/Intrinsics.h>

namespace cutejit::detail {

llvm::Type* CpuLowering::pointer_type(Type type) {
  return space_of(type) == Space::Shared ? static_cast<llvm::Type*>(ir_.getInt32Ty()) : ir_.getPtrTy();
}

llvm::Value* CpuLowering::convert_narrow(llvm::Value* value, Type from, Type to) {
  const auto format = [&](Type type) { return ir_.getInt32(static_cast<std::uint32_t>(type)); };
  if (from == Type::F32)
    return ir_.CreateTrunc(call(Imports::narrow, ir_.getInt32Ty(), {value, format(to)}), type_of(to));
  llvm::Value* bits = ir_.CreateZExt(value, ir_.getInt32Ty());
  if (from == Type::BF16) return ir_.CreateBitCast(ir_.CreateShl(bits, 16), ir_.getFloatTy());
  return call(Imports::widen, ir_.getFloatTy(), {bits, format(from)});
}

llvm::Value* CpuLowering::call_math(MathFunction function, llvm::ArrayRef<llvm::Value*> arguments) {
  llvm::Type* type = arguments.front()->getType();
  if (function == MathFunction::BytePermute) return permute_bytes(arguments);
  if (info(function).kind == MathKind::Fast) return approximate(function, arguments.front());
  if (function != MathFunction::Rsqrt)
    return call(fmt::format("{}{}", name_of(function), type->isFloatTy() ? "f" : ""), type, arguments);
  return ir_.CreateFDiv(llvm::ConstantFP::get(type, 1), ir_.CreateIntrinsic(type, llvm::Intrinsic::sqrt, arguments));
}

llvm::Value* CpuLowering::permute_bytes(llvm::ArrayRef<llvm::Value*> arguments) {
  llvm::Value* bytes =
      ir_.CreateBitCast(to_vector(arguments.take_front(2)), llvm::FixedVectorType::get(ir_.getInt8Ty(), 8));
  Values chosen;
  for (int i = 0; i < 4; ++i)
    chosen.push_back(ir_.CreateExtractElement(bytes, ir_.CreateAnd(ir_.CreateLShr(arguments[2], 4 * i), 7)));
  return ir_.CreateBitCast(to_vector(chosen), ir_.getInt32Ty());
}

/// The exact function, with subnormal numbers flushed as the GPU's instruction does.
llvm::Value* CpuLowering::approximate(MathFunction function, llvm::Value* x) {
  using enum MathFunction;
  const auto flushed = [&](llvm::Value* value) {
    llvm::Value* zero = ir_.CreateCopySign(llvm::ConstantFP::get(value->getType(), 0), value);
    return ir_.CreateSelect(ir_.createIsFPClass(value, llvm::fcSubnormal), zero, value);
  };
  const auto like = [&](MathFunction exact) { return flushed(call_math(exact, flushed(x))); };
  switch (function) {
    case FastExp2: return like(Exp2);
    case FastLog2: return like(Log2);
    case FastSin: return like(Sin);
    case FastCos: return like(Cos);
    case FastSqrt: return like(Sqrt);
    case FastRsqrt: return like(Rsqrt);
    case FastTanh: return call_math(Tanh, x);
    case FastRcp: return flushed(ir_.CreateFDiv(llvm::ConstantFP::get(x->getType(), 1), flushed(x)));
    default: fail<InternalError>("{} is not an approximate function.", name_of(function));
  }
}

/// Unlike the GPU's code, this uses all 64 bits of an offset, so that a wild one cannot wrap back into a tensor's
/// bounds.
llvm::Value* CpuLowering::advanced(const inst::Advance& advance) {
  const auto bytes_of_step = [&](const inst::Advance& step) {
    return ir_.CreateMul(value(step.count), ir_.getInt64(step.element_bytes));
  };
  llvm::Value* bytes = bytes_of_step(advance);
  if (graph_[advance.pointer].type == Type::GlobalPtr) return ir_.CreatePtrAdd(value(advance.pointer), bytes);

  // A shared address has only 32 bits, and the upper ones name a block. So all offsets that could leave the block's
  // window become one that leads to no block. Steps may cancel each other, so it is their sum that counts.
  constexpr std::int64_t reach = ThreadState::shared_window / 2;
  const auto furthest = [&](const inst::Advance& step) {
    const Facts& count = graph_[step.count].facts;
    return count.within(-reach, reach) ? std::max(-count.min, count.max) * step.element_bytes : reach;
  };
  std::int64_t distance = furthest(advance);
  NodeId start = advance.pointer;
  for (; isa<inst::Advance>(graph_[start]); start = as<inst::Advance>(graph_[start]).pointer) {
    bytes = ir_.CreateAdd(bytes, bytes_of_step(as<inst::Advance>(graph_[start])));
    distance += furthest(as<inst::Advance>(graph_[start]));
  }
  if (distance >= reach) {
    llvm::Value* is_near = ir_.CreateICmpULT(ir_.CreateAdd(bytes, ir_.getInt64(reach)), ir_.getInt64(2 * reach));
    bytes = ir_.CreateSelect(is_near, bytes, ir_.getInt64(ThreadState::wild_offset));
  }
  return ir_.CreateAdd(value(start), ir_.CreateTrunc(bytes, ir_.getInt32Ty()));
}

llvm::Function* CpuLowering::begin_function(std::string_view name, unsigned parameters, const Where& where) {
  const llvm::SmallVector<llvm::Type*> pointers(parameters, ir_.getPtrTy());
  llvm::Function* function = llvm::Function::Create(llvm::FunctionType::get(ir_.getVoidTy(), pointers, false),
                                                    llvm::Function::ExternalLinkage, name, module_);
  begin(function, where);
  return function;
}

}  // namespace cutejit::detail

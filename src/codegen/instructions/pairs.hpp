// Instructions on two floats at once, on the GPU.
#pragma once

#include "codegen/gpu.hpp"

namespace cutejit::detail::lowered {

inline llvm::Value* lower(GpuLowering& gpu, const inst::PairArithmetic& pair) {
  llvm::IRBuilder<>& ir = gpu.ir();
  llvm::Type* halves = llvm::FixedVectorType::get(gpu.type_of(pair.element), 2);
  llvm::Value* left = ir.CreateBitCast(gpu.value(pair.left), halves);
  llvm::Value* right = ir.CreateBitCast(gpu.value(pair.right), halves);
  return ir.CreateBitCast(gpu.float_operation(pair.op, left, right), ir.getInt32Ty());
}

inline Values lower(GpuLowering& gpu, const inst::FloatPair& pair) {
  llvm::IRBuilder<>& ir = gpu.ir();
  Values arguments;
  for (const Inputs* operand : {&pair.a, &pair.b, &pair.c}) {
    if (!operand->empty()) arguments.push_back(ir.CreateBitCast(gpu.to_vector(gpu.values(*operand)), ir.getInt64Ty()));
  }
  const std::string text = fmt::format("{}.rn.f32x2 {};",
                                       pair.b.empty()   ? "add"
                                       : pair.c.empty() ? "mul"
                                                        : "fma",
                                       placeholders(0, 1 + arguments.size()));
  llvm::Value* both =
      ir.CreateBitCast(gpu.pure_ptx(text, ir.getInt64Ty(), arguments), llvm::FixedVectorType::get(ir.getFloatTy(), 2));
  return {ir.CreateExtractElement(both, std::uint64_t{0}), ir.CreateExtractElement(both, 1)};
}

/// The instruction puts its first operand into the upper half.
inline llvm::Value* lower(GpuLowering& gpu, const inst::PackE2m1& pack) {
  return gpu.pure_ptx("{ .reg .b8 both; cvt.rn.satfinite.e2m1x2.f32 both, $1, $2; cvt.u16.u8 $0, both; }",
                      gpu.ir().getInt8Ty(), {gpu.value(pack.high), gpu.value(pack.low)});
}

inline llvm::Value* lower(GpuLowering& gpu, const inst::UnpackE2m1& unpack) {
  return gpu.pure_ptx("{ .reg .b8 both; cvt.u8.u16 both, $1; cvt.rn.f16x2.e2m1x2 $0, both; }", gpu.ir().getInt32Ty(),
                      {gpu.value(unpack.byte)});
}

}  // namespace cutejit::detail::lowered

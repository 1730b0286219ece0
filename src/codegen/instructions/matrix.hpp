// A warp's matrix instructions, on the GPU.
#pragma once

#include "codegen/gpu.hpp"

namespace cutejit::detail::lowered {

inline Values lower(GpuLowering& gpu, const inst::LoadMatrix& load) {
  const std::string name =
      fmt::format("ldmatrix.sync.aligned.m8n8.x{}{}.b16", load.matrices, load.transpose ? ".trans" : "");
  return gpu.parts_of(
      gpu.nvvm(name, gpu.returning(Types(load.matrices, gpu.ir().getInt32Ty())), {gpu.value(load.row)}));
}

inline void lower(GpuLowering& gpu, const inst::StoreMatrix& store) {
  Values arguments{gpu.value(store.row)};
  arguments.append(gpu.values(store.registers));
  gpu.nvvm(fmt::format("stmatrix.sync.aligned.m8n8.x{}{}.b16", store.registers.size(), store.transpose ? ".trans" : ""),
           arguments);
}

/// LLVM's names for mma.sync give only the types that the others do not imply.
inline std::string type_suffix(const inst::ProductTypes& types) {
  const auto [a, b, c] = types;
  if (a == Type::F16) return fmt::format("{0}.{0}", c);
  if (inst::is_fp8(a)) return fmt::format("{0}.{1}.{2}.{0}", c, a, b);
  return a == b ? ptx_type(a) : fmt::format("{}.{}", ptx_type(a), ptx_type(b));
}

inline Values lower(GpuLowering& gpu, const inst::Mma& mma) {
  Values arguments;
  const auto add = [&](const Inputs& registers, Type element) {
    for (llvm::Value* word : gpu.values(registers))
      arguments.push_back(element == Type::F16 ? gpu.ir().CreateBitCast(word, gpu.type_of(Type::F16x2)) : word);
  };
  add(mma.a, mma.types.a);
  add(mma.b, mma.types.b);
  add(mma.c, mma.types.c);
  const Types results(mma.c.size(), arguments.back()->getType());
  llvm::Value* from_first_lanes = gpu.ir().getInt32(0);
  if (mma.metadata) arguments.append({gpu.value(*mma.metadata), from_first_lanes});
  const std::string name = fmt::format("mma{}.m{}n{}k{}.row.col.{}", mma.metadata ? ".sp.ordered.metadata" : "", mma.m,
                                       mma.n, mma.k, type_suffix(mma.types));
  Values sums = gpu.parts_of(gpu.nvvm(name, gpu.returning(results), arguments));
  for (llvm::Value*& sum : sums) sum = gpu.ir().CreateBitCast(sum, gpu.type_of(inst::matrix_register(mma.types.c)));
  return sums;
}

inline Values lower(GpuLowering& gpu, const inst::SmallMma& mma) {
  Values arguments = gpu.values(mma.a);
  arguments.append(gpu.values(mma.b));
  arguments.append(gpu.values(mma.c));
  std::string scaling;
  std::string scale_type;
  std::string scales;
  if (mma.a_scales && mma.b_scales) {
    arguments.append({gpu.value(*mma.a_scales), gpu.value(*mma.b_scales)});
    scaling = fmt::format(".block_scale.scale_vec::{}X", mma.k() / mma.scale_run);
    scale_type = mma.scale == Type::E4M3 ? ".ue4m3" : ".ue8m0";
    scales = fmt::format(", $14, {{{0}, 0}}, $15, {{{0}, 0}}", mma.first_byte);
  }
  return gpu.ptx(
      fmt::format("mma.sync.aligned.m16n8k{}.row.col.kind::{}{}.f32.{}.{}.f32{} {{{}}}, {{{}}}, {{{}}}, {{{}}}{};",
                  mma.k(), name_of(mma.kind()), scaling, mma.types.a, mma.types.b, scale_type, placeholders(0, 4),
                  placeholders(4, 4), placeholders(8, 2), placeholders(10, 4), scales),
      Types(mma.c.size(), gpu.ir().getFloatTy()), arguments);
}

}  // namespace cutejit::detail::lowered

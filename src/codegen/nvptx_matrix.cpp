// The tensor cores, and the loads that feed them.
#include <llvm/IR/InlineAsm.h>
#include "codegen/nvptx.hpp"

namespace cutejit::detail {
namespace {

std::string matrix_suffix(std::size_t count, bool transpose) {
  return cat(".sync.aligned.m8n8.x", count, transpose ? ".trans" : "", ".b16");
}

/// LLVM's names give only the types that the others do not imply.
std::string mma_types(const MmaShape& mma) {
  if (mma.a == Type::F16) return cat(mma.c, '.', mma.c);
  if (is_float(mma.a) && bytes_of(mma.a) == 1) return cat(mma.c, '.', mma.a, '.', mma.b, '.', mma.c);
  return mma.a == mma.b ? ptx_type(mma.a) : cat(ptx_type(mma.a), '.', ptx_type(mma.b));
}

}  // namespace

void NvptxLowering::lower_load_matrix(NodeId id) {
  const Node& node = graph_[id];
  const Types words(node.attribute<unsigned>(0), ir_.getInt32Ty());
  define_results(id, parts_of(nvvm("ldmatrix" + matrix_suffix(words.size(), node.attribute<bool>(1)), returning(words),
                                   operands(node))));
}

void NvptxLowering::lower_store_matrix(const Node& node) {
  nvvm("stmatrix" + matrix_suffix(node.operands.size() - 1, node.attribute<bool>(0)), operands(node));
}

void NvptxLowering::lower_mma(NodeId id) {
  const Node& node = graph_[id];
  const MmaShape mma{node};
  Values arguments = operands(node);
  for (int i = 0; i < std::ssize(arguments); ++i) {
    if ((i < mma.a_registers + mma.b_registers ? mma.a : mma.c) != Type::F16) continue;
    arguments[i] = ir_.CreateBitCast(arguments[i], llvm::FixedVectorType::get(ir_.getHalfTy(), 2));
  }
  Values results = parts_of(nvvm(cat("mma.m", mma.m, 'n', mma.n, 'k', mma.k, ".row.col.", mma_types(mma)),
                                 returning(Types(mma.c_registers, arguments.back()->getType())), arguments));
  for (llvm::Value*& result : results) result = ir_.CreateBitCast(result, type_of(node.type));
  define_results(id, std::move(results));
}

void NvptxLowering::lower_wgmma(const Node& node) {
  const NodeId variable = node.operands[0];
  const Type c = graph_[variable].type;
  const auto a = node.attribute<Type>(WgmmaAttribute::TypeA);
  const auto b = node.attribute<Type>(WgmmaAttribute::TypeB);

  // The accumulators go in and come out as tied registers, two to a register if they are halves.
  const std::size_t packed = 4 / bytes_of(c);
  llvm::Type* register_type = c == Type::F32 ? ir_.getFloatTy() : ir_.getInt32Ty();
  Values slots;
  Values held;
  for (const std::int64_t index : std::span{node.attributes}.subspan(WgmmaAttribute::FirstSlot)) {
    slots.push_back(slot(variable, ir_.getInt64(index)));
    held.push_back(ir_.CreateLoad(type_of(c), slots.back()));
  }
  const std::size_t count = slots.size() / packed;
  Values arguments;
  std::string outputs;
  std::string inputs;
  for (std::size_t i = 0; i < count; ++i) {
    arguments.push_back(ir_.CreateBitCast(to_vector(llvm::ArrayRef(held).slice(i * packed, packed)), register_type));
    outputs += c == Type::F32 ? "=f," : "=r,";
    inputs += cat(i, ',');
  }
  const bool a_in_registers = node.operands.size() > 4;
  arguments.append({ir_.CreateZExt(operand(node, 1), ir_.getInt32Ty()), operand(node, 2)});
  arguments.append(operands(node, 3));
  inputs += a_in_registers ? "r,l,r,r,r,r" : "r,l,l";

  std::string modifiers = c == Type::I32 ? "" : ", 1, 1";
  if (bytes_of(a) == 2 && !a_in_registers) modifiers += cat(", ", node.attributes[WgmmaAttribute::TransposeA]);
  if (bytes_of(a) == 2) modifiers += cat(", ", node.attributes[WgmmaAttribute::TransposeB]);
  const std::size_t rest = 2 * count;
  const std::string text = cat("{ .reg .pred p; setp.ne.b32 p, $", rest, ", 0; wgmma.mma_async.sync.aligned.m64n",
                               node.attributes[WgmmaAttribute::N], 'k', 32 / bytes_of(a), '.', ptx_type(c), '.',
                               ptx_type(a), '.', ptx_type(b), " {", placeholders(0, count), "}, ",
                               a_in_registers ? cat('{', placeholders(rest + 2, 4), '}') : placeholders(rest + 2, 1),
                               ", $", rest + 1, ", p", modifiers, "; }");

  llvm::SmallVector<llvm::Type*> types;
  for (const llvm::Value* argument : arguments) types.push_back(argument->getType());
  auto* signature = llvm::FunctionType::get(
      llvm::StructType::get(ir_.getContext(), llvm::ArrayRef(types).take_front(count)), types, false);
  llvm::CallInst* results =
      ir_.CreateCall(llvm::InlineAsm::get(signature, text, outputs + inputs + ",~{memory}", true), arguments);
  results->setConvergent();
  for (std::size_t i = 0; i < slots.size(); ++i) {
    llvm::Value* result = ir_.CreateExtractValue(results, i / packed);
    if (packed > 1)
      result = ir_.CreateExtractElement(ir_.CreateBitCast(result, llvm::FixedVectorType::get(type_of(c), packed)),
                                        i % packed);
    ir_.CreateStore(result, slots[i]);
  }
}

}  // namespace cutejit::detail

// Each instruction as NVVM intrinsics, or as inline PTX where LLVM has none.
#include "codegen/nvptx.hpp"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Intrinsics.h>

namespace cutejit::detail {
namespace {

std::string register_name(SpecialRegister which) {
  constexpr std::array families{"tid", "ctaid", "cluster.ctaid", "clusterid"};
  if (which == SpecialRegister::RankInCluster) return "cluster.ctarank";
  const auto number = static_cast<std::size_t>(which);
  return cat(families[number / 3], '.', "xyz"[number % 3]);
}

/// PTX's name for a type.
std::string ptx_type(Type type) { return is_signed(type) ? cat('s', bits_of(type)) : cat(type); }

std::string matrix_suffix(std::size_t count, bool transpose) {
  return cat(".sync.aligned.m8n8.x", count, transpose ? ".trans" : "", ".b16");
}

/// "$first, $first+1, ...".
std::string placeholders(std::size_t first, std::size_t count) {
  std::vector<std::string> names;
  names.reserve(count);
  for (std::size_t i = 0; i < count; ++i) names.push_back(cat('$', first + i));
  return join(names, ", ");
}

}  // namespace

void NvptxLowering::lower_instruction(NodeId id) {
  const Node& node = graph_[id];
  llvm::Type* i32 = ir_.getInt32Ty();
  const auto immediate = [&](std::size_t i) { return ir_.getInt32(node.attribute<std::uint32_t>(i)); };
  switch (node.op) {
    case Op::SharedAlloc: return define(id, ir_.CreatePtrAdd(shared_memory(), immediate(0)));
    case Op::Load: return load(id, operand(node, 0));
    case Op::Store: return store(node, operand(node, 0));
    case Op::Require:
      if (node.attribute<Requirement>(0) == Requirement::Assertion) return;
      return unless(operand(node, 0), [&] {
        ir_.CreateIntrinsic(llvm::Intrinsic::trap, {});
        ir_.CreateUnreachable();
      });

    case Op::Special: {
      auto* read =
          llvm::cast<llvm::CallInst>(nvvm("read.ptx.sreg." + register_name(node.attribute<SpecialRegister>(0)), i32));
      read->addRangeRetAttr({llvm::APInt(32, 0), llvm::APInt(32, node.facts.max + 1)});
      return define(id, read);
    }
    case Op::Barrier:
      return nvvm(node.operands.size() == 1 ? "barrier.cta.sync.aligned.all" : "barrier.cta.sync.aligned.count",
                  operands(node));
    case Op::BarrierArrive: return nvvm("barrier.cta.arrive.aligned.count", operands(node));
    case Op::SyncWarp: return nvvm("bar.warp.sync", operands(node));
    case Op::Shuffle: {
      constexpr std::array modes{"idx", "up", "down", "bfly"};
      return define(id, nvvm(cat("shfl.sync.", modes[node.attribute<std::size_t>(0)], ".i32"), i32, operands(node)));
    }
    case Op::Elect:
      return define(id, ir_.CreateExtractValue(
                            nvvm("elect.sync", llvm::StructType::get(i32, ir_.getInt1Ty()), {ir_.getInt32(~0U)}), 1));
    case Op::ClusterArrive:
      return nvvm(node.attribute<bool>(0) ? "barrier.cluster.arrive.relaxed" : "barrier.cluster.arrive");
    case Op::ClusterWait: return nvvm("barrier.cluster.wait");
    case Op::MapShared:
      return define(id, nvvm("mapa.shared.cluster", ir_.getPtrTy(Cluster),
                             {in_space(operand(node, 0), Shared), operand(node, 1)}));
    case Op::SetRegisters:
      return nvvm(cat("setmaxnreg.", node.attribute<bool>(1) ? "inc" : "dec", ".sync.aligned.u32"), {immediate(0)});
    case Op::ProxyFence: return nvvm("fence.proxy.async.shared_cta");

    case Op::MbarrierInit: return nvvm("mbarrier.init.shared", {in_space(operand(node, 0), Shared), operand(node, 1)});
    case Op::MbarrierInitFence: return nvvm("fence.mbarrier_init.release.cluster");
    case Op::MbarrierArrive: return lower_mbarrier_arrive(node);
    case Op::MbarrierWait: return lower_mbarrier_wait(node);

    case Op::TensorMapPrefetch: return nvvm("prefetch.tensormap", operands(node));
    case Op::TmaLoad:
    case Op::TmaStore: return lower_tma(node);
    case Op::BulkCommit: return nvvm("cp.async.bulk.commit.group");
    case Op::BulkWait:
      return nvvm(node.attribute<bool>(1) ? "cp.async.bulk.wait.group.read" : "cp.async.bulk.wait.group",
                  {immediate(0)});

    case Op::LoadMatrix: return lower_load_matrix(id);
    case Op::StoreMatrix:
      return nvvm("stmatrix" + matrix_suffix(node.operands.size() - 1, node.attribute<bool>(0)), operands(node));
    case Op::Wgmma: return lower_wgmma(node);
    case Op::WgmmaFence: return nvvm("wgmma.fence.sync.aligned");
    case Op::WgmmaCommit: return nvvm("wgmma.commit_group.sync.aligned");
    case Op::WgmmaWait: return nvvm("wgmma.wait_group.sync.aligned", {ir_.getInt64(node.attributes[0])});
    default: throw InternalError(cat("the GPU cannot run ", info(node.op).name, "."), node.where);
  }
}

/// A block's own shared addresses are valid in the cluster's window, so the bits stay as they are.
llvm::Value* NvptxLowering::in_space(llvm::Value* shared_pointer, AddressSpace space) {
  if (shared_pointer->getType()->getPointerAddressSpace() == space) return shared_pointer;
  return ir_.CreateIntToPtr(ir_.CreatePtrToInt(shared_pointer, ir_.getInt32Ty()), ir_.getPtrTy(space));
}

void NvptxLowering::lower_mbarrier_arrive(const Node& node) {
  llvm::Value* barrier = operand(node, 0);
  const bool remote = barrier->getType()->getPointerAddressSpace() == Cluster;
  const bool expects = node.operands.size() > 1;
  nvvm(cat("mbarrier.arrive", expects ? ".expect.tx" : "", ".scope.cta.space.", remote ? "cluster" : "cta"),
       remote ? ir_.getVoidTy() : ir_.getInt64Ty(), {barrier, expects ? operand(node, 1) : ir_.getInt32(1)});
}

/// The instruction may time out, so it is tried in a loop.
void NvptxLowering::lower_mbarrier_wait(const Node& node) {
  llvm::BasicBlock* attempt = new_block("try_wait");
  ir_.CreateBr(attempt);
  ir_.SetInsertPoint(attempt);
  continue_if(nvvm("mbarrier.try.wait.parity.scope.cta.space.cta", ir_.getInt1Ty(),
                   {in_space(operand(node, 0), Shared), operand(node, 1)}),
              attempt);
}

void NvptxLowering::lower_tma(const Node& node) {
  const bool loads = node.op == Op::TmaLoad;
  const Values coordinates = operands(node, loads ? 4 : 2);
  Values arguments{in_space(operand(node, 1), loads ? Cluster : Shared)};
  if (loads) arguments.push_back(in_space(operand(node, 2), Shared));
  arguments.push_back(operand(node, 0));
  arguments.append(coordinates);
  llvm::Value* no_cache_hint = ir_.getInt64(0);
  if (loads) {
    arguments.append(
        {operand(node, 3), no_cache_hint, ir_.getInt1(node.attribute<bool>(0)), ir_.getFalse(), ir_.getInt32(0)});
  } else {
    arguments.append({no_cache_hint, ir_.getFalse()});
  }
  nvvm(cat("cp.async.bulk.tensor.", loads ? "g2s" : "s2g", ".tile.", coordinates.size(), 'd'), arguments);
}

void NvptxLowering::lower_load_matrix(NodeId id) {
  const Node& node = graph_[id];
  const auto count = node.attribute<unsigned>(0);
  const llvm::SmallVector<llvm::Type*> words(count, ir_.getInt32Ty());
  llvm::Value* loaded =
      nvvm("ldmatrix" + matrix_suffix(count, node.attribute<bool>(1)),
           count == 1 ? words.front() : llvm::StructType::get(ir_.getContext(), words), operands(node));
  Values results;
  for (unsigned i = 0; i < count; ++i) results.push_back(count == 1 ? loaded : ir_.CreateExtractValue(loaded, i));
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

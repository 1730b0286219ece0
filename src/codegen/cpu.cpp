// The two CPU targets: the host part, and kernels for the emulator.
#include "codegen/abi.hpp"
#include "codegen/lowering.hpp"

#include <llvm/IR/Intrinsics.h>

namespace cutejit::detail {
namespace {

/// Narrow floats are their bits, and a shared pointer is the hardware's address as an integer.
class CpuLowering : public Lowering {
 public:
  using Lowering::Lowering;

 protected:
  llvm::Type* narrow_float_type(Type type) override { return ir_.getIntNTy(bits_of(type)); }

  llvm::Type* pointer_type(Type type) override {
    return type == Type::SharedPtr ? static_cast<llvm::Type*>(ir_.getInt32Ty()) : ir_.getPtrTy();
  }

  llvm::Value* convert_narrow(llvm::Value* value, Type from, Type to) override {
    const auto format = [&](Type type) { return ir_.getInt32(static_cast<std::uint32_t>(type)); };
    if (from == Type::F32)
      return ir_.CreateTrunc(call(Imports::narrow, ir_.getInt32Ty(), {value, format(to)}), type_of(to));
    llvm::Value* bits = ir_.CreateZExt(value, ir_.getInt32Ty());
    if (from == Type::BF16) return ir_.CreateBitCast(ir_.CreateShl(bits, 16), ir_.getFloatTy());
    return call(Imports::widen, ir_.getFloatTy(), {bits, format(from)});
  }

  llvm::Value* call_math(MathFunction function, llvm::ArrayRef<llvm::Value*> arguments) override {
    llvm::Type* type = arguments.front()->getType();
    if (function != MathFunction::Rsqrt) return call(cat(function, type->isFloatTy() ? "f" : ""), type, arguments);
    return ir_.CreateFDiv(llvm::ConstantFP::get(type, 1), ir_.CreateIntrinsic(type, llvm::Intrinsic::sqrt, arguments));
  }

  /// Always with the whole offset, so that a wild one cannot wrap back into a tensor's bounds.
  llvm::Value* advance(const Node& node) override {
    llvm::Value* bytes = ir_.CreateMul(operand(node, 1), ir_.getInt64(node.attributes[0]));
    if (node.type == Type::GlobalPtr) return ir_.CreatePtrAdd(operand(node, 0), bytes);
    return ir_.CreateAdd(operand(node, 0), ir_.CreateTrunc(bytes, ir_.getInt32Ty()));
  }

  llvm::Function* begin_function(std::string_view name, unsigned parameters) {
    const llvm::SmallVector<llvm::Type*> pointers(parameters, ir_.getPtrTy());
    llvm::Function* function = llvm::Function::Create(llvm::FunctionType::get(ir_.getVoidTy(), pointers, false),
                                                      llvm::Function::ExternalLinkage, name, module_);
    begin(function);
    return function;
  }

  /// Word `index` of the array at `base`.
  llvm::Value* word_at(llvm::Value* base, std::size_t index) {
    return ir_.CreateConstGEP1_64(ir_.getInt64Ty(), base, index);
  }

  void store_operands(const Node& node, llvm::Value* words) {
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      llvm::Value* word = to_word(node.operands[i]);
      ir_.CreateStore(word, word_at(words, i));
    }
  }

  /// A C++ `bool` that a call returned.
  llvm::Value* is_true(llvm::Value* byte) { return ir_.CreateTrunc(byte, ir_.getInt1Ty()); }
};

class HostLowering final : public CpuLowering {
 public:
  HostLowering(const Graph& graph, std::span<const OutlinedKernel> kernels, llvm::Module& module)
      : CpuLowering(graph, module), kernels_(kernels) {}

  void run() {
    const llvm::Function* function = begin_function(host_symbol, 2);
    calls_ = function->getArg(0);
    arguments_ = function->getArg(1);
    lower_body(root_region);
    ir_.CreateRetVoid();
  }

 private:
  void lower_instruction(NodeId id) override {
    const Node& node = graph_[id];
    switch (node.op) {
      case Op::Param: {
        llvm::Value* word = ir_.CreateLoad(ir_.getInt64Ty(), word_at(arguments_, node.attribute<std::size_t>(0)));
        return define(id, from_word(word, node.type));
      }
      case Op::Require:
        return unless(operand(node, 0), [&] {
          perform(id, llvm::ConstantPointerNull::get(ir_.getPtrTy()));
          ir_.CreateBr(exit_block());
        });
      case Op::MultiProcessors: {
        llvm::Value* count = allocate(ir_.getInt64Ty());
        perform(id, count);
        return define(id, ir_.CreateLoad(ir_.getInt64Ty(), count));
      }
      case Op::TensorMap:
        define(id, allocate(llvm::ArrayType::get(ir_.getInt8Ty(), bytes_of(Type::TensorMap)), 128));
        return perform(id, value(id));
      case Op::Launch: return perform(id, parameters(*std::ranges::find(kernels_, id, &OutlinedKernel::launch)));
      default: throw InternalError(cat("the host cannot run ", info(node.op).name, "."), node.where);
    }
  }

  llvm::Value* parameters(const OutlinedKernel& kernel) {
    llvm::Value* pointers = allocate(llvm::ArrayType::get(ir_.getPtrTy(), kernel.parameters.size() + 1));
    for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
      const NodeId id = kernel.parameters[i];
      llvm::Value* place = value(id);
      if (graph_[id].type != Type::TensorMap) {
        place = allocate(parameter_type(graph_[id]));
        ir_.CreateStore(to_parameter(id), place);
      }
      ir_.CreateStore(place, word_at(pointers, i));
    }
    return pointers;
  }

  void perform(NodeId id, llvm::Value* data) {
    llvm::Value* words = allocate(llvm::ArrayType::get(ir_.getInt64Ty(), graph_[id].operands.size() + 1));
    store_operands(graph_[id], words);
    llvm::Type* pointer = ir_.getPtrTy();
    auto* type = llvm::FunctionType::get(ir_.getInt8Ty(), {pointer, ir_.getInt32Ty(), pointer, pointer}, false);
    llvm::Value* succeeded =
        ir_.CreateCall(type, ir_.CreateLoad(pointer, calls_), {calls_, ir_.getInt32(id), words, data});
    continue_if(is_true(succeeded), exit_block());
  }

  std::span<const OutlinedKernel> kernels_;
  llvm::Value* calls_ = nullptr;
  llvm::Value* arguments_ = nullptr;
};

class EmulatorLowering final : public CpuLowering {
 public:
  EmulatorLowering(const Graph& graph, bool checks, llvm::Module& module)
      : CpuLowering(graph, module), checks_(checks) {}

  void lower_resume() {
    const llvm::Function* function = begin_function(resume_symbol, 1);
    ir_.CreateIntrinsic(llvm::Intrinsic::coro_resume, {function->getArg(0)});
    ir_.CreateRetVoid();
    exit_block()->eraseFromParent();
  }

  void lower_kernel(const OutlinedKernel& kernel) {
    llvm::Function* function = begin_function(kernel.symbol, 2);
    thread_ = function->getArg(0);
    stop_ = new_block("stop");
    const RegionId body = graph_[kernel.launch].regions[0];
    bool blocks = false;
    graph_.walk(body, [&](NodeId id) { blocks = blocks || info(graph_[id].op).effect == Effect::Blocking; });
    llvm::Value* coroutine = blocks ? begin_coroutine(*function) : nullptr;

    for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
      const Node& node = graph_[kernel.parameters[i]];
      llvm::Value* place = ir_.CreateLoad(ir_.getPtrTy(), word_at(function->getArg(1), i));
      define_from_parameter(kernel.parameters[i],
                            node.type == Type::TensorMap ? place : ir_.CreateLoad(parameter_type(node), place));
    }
    lower_body(body);
    ir_.CreateStore(ir_.getInt8(1), field(offsetof(ThreadState, finished)));
    ir_.CreateBr(stop_);

    ir_.SetInsertPoint(stop_);
    if (blocks) ir_.CreateIntrinsic(llvm::Intrinsic::coro_end, {coroutine, ir_.getFalse(), no_token()});
    ir_.CreateRetVoid();
  }

 private:
  llvm::Value* no_token() { return llvm::ConstantTokenNone::get(ir_.getContext()); }
  llvm::Value* field(std::size_t offset) { return ir_.CreateConstGEP1_64(ir_.getInt8Ty(), thread_, offset); }

  llvm::Value* special(SpecialRegister which) {
    return ir_.CreateLoad(ir_.getInt32Ty(),
                          field(offsetof(ThreadState, special) + 4 * static_cast<std::size_t>(which)));
  }

  llvm::Value* begin_coroutine(llvm::Function& function) {
    function.setPresplitCoroutine();
    llvm::Value* null = llvm::ConstantPointerNull::get(ir_.getPtrTy());
    llvm::Value* id = ir_.CreateIntrinsic(llvm::Intrinsic::coro_id, {ir_.getInt32(16), null, null, null});
    llvm::Value* bytes = ir_.CreateIntrinsic(ir_.getInt64Ty(), llvm::Intrinsic::coro_size, {});
    return ir_.CreateIntrinsic(llvm::Intrinsic::coro_begin,
                               {id, call(Imports::frame, ir_.getPtrTy(), {thread_, bytes})});
  }

  void lower_instruction(NodeId id) override {
    const Node& node = graph_[id];
    switch (node.op) {
      case Op::Special: return define(id, special(node.attribute<SpecialRegister>(0)));
      case Op::SharedAlloc: {
        llvm::Value* window =
            ir_.CreateMul(special(SpecialRegister::RankInCluster), ir_.getInt32(ThreadState::shared_window));
        return define(id, ir_.CreateAdd(window, ir_.getInt32(node.attribute<std::uint32_t>(0))));
      }
      case Op::Load: return load(id, memory(id));
      case Op::Store: return store(node, memory(id));
      case Op::Require:
        return unless(operand(node, 0), [&] {
          call_emulator(id);
          ir_.CreateBr(stop_);
        });
      default: return execute(id);
    }
  }

  llvm::Value* guard_accumulator(NodeId access, llvm::Value* value) override {
    if (checks_ && graph_[access].op != Op::Variable) continue_if(call_emulator(access), stop_);
    return value;
  }

  llvm::Value* call_emulator(NodeId id) {
    store_operands(graph_[id], field(offsetof(ThreadState, operands)));
    return is_true(call(Imports::execute, ir_.getInt8Ty(), {thread_, ir_.getInt32(id)}));
  }

  llvm::Value* memory(NodeId id) {
    const NodeId pointer = graph_[id].operands[0];
    if (checks_) {
      llvm::Value* place = call(Imports::access, ir_.getPtrTy(), {thread_, ir_.getInt32(id), to_word(pointer)});
      continue_if(ir_.CreateIsNotNull(place), stop_);
      return place;
    }
    if (graph_[pointer].type == Type::GlobalPtr) return value(pointer);
    llvm::Value* shared = ir_.CreateLoad(ir_.getPtrTy(), field(offsetof(ThreadState, shared)));
    return ir_.CreatePtrAdd(shared, to_word(pointer));
  }

  void execute(NodeId id) {
    const Node& node = graph_[id];
    llvm::Value* proceed = call_emulator(id);
    if (info(node.op).effect == Effect::Blocking) {
      llvm::BasicBlock* suspend = new_block("suspend");
      continue_if(proceed, suspend);
      llvm::BasicBlock* next = ir_.GetInsertBlock();
      ir_.SetInsertPoint(suspend);
      llvm::Value* outcome = ir_.CreateIntrinsic(llvm::Intrinsic::coro_suspend, {no_token(), ir_.getFalse()});
      ir_.CreateSwitch(outcome, stop_)->addCase(ir_.getInt8(0), next);
      ir_.SetInsertPoint(next);
    } else {
      continue_if(proceed, stop_);
    }

    const auto result = [&](int i) {
      return from_word(ir_.CreateLoad(ir_.getInt64Ty(), word_at(field(offsetof(ThreadState, results)), i)), node.type);
    };
    Values results;
    for (int i = 0; i < result_count(node); ++i) results.push_back(result(i));
    if (!results.empty()) return define_results(id, std::move(results));
    if (node.type != Type::Void) define(id, result(0));
  }

  bool checks_;
  llvm::Value* thread_ = nullptr;
  llvm::BasicBlock* stop_ = nullptr;
};

}  // namespace

void lower_for_host(const Graph& graph, std::span<const OutlinedKernel> kernels, llvm::Module& module) {
  HostLowering{graph, kernels, module}.run();
}

void lower_for_emulator(const Graph& graph, std::span<const OutlinedKernel> kernels, const Settings& /*settings*/,
                        bool checks, llvm::Module& module) {
  EmulatorLowering{graph, checks, module}.lower_resume();
  for (const OutlinedKernel& kernel : kernels) EmulatorLowering{graph, checks, module}.lower_kernel(kernel);
}

}  // namespace cutejit::detail

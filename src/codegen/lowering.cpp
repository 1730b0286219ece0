// Values, variables, memory and control flow.
#include "codegen/lowering.hpp"

namespace cutejit::detail {

Lowering::Lowering(const Graph& graph, llvm::Module& module, DebugInfo* debug)
    : graph_(graph),
      module_(module),
      ir_(module.getContext()),
      debug_(debug),
      values_(graph.nodes.size()),
      low_words_(graph.nodes.size()) {}

void Lowering::locate(const Where& where) {
  if (debug_ != nullptr) ir_.SetCurrentDebugLocation(debug_->location(where));
}

void Lowering::begin(llvm::Function* function, const Where& where) {
  if (debug_ != nullptr) debug_->begin(*function, where);
  locate(where);
  function_ = function;
  function->setDoesNotThrow();
  ir_.SetInsertPoint(new_block("entry"));
  exit_ = new_block("exit");
}

llvm::BasicBlock* Lowering::new_block(const char* name) {
  return llvm::BasicBlock::Create(ir_.getContext(), name, function_);
}

llvm::AllocaInst* Lowering::allocate(llvm::Type* type, unsigned alignment) {
  llvm::BasicBlock& entry = function_->getEntryBlock();
  llvm::AllocaInst* place = llvm::IRBuilder<>{&entry, entry.begin()}.CreateAlloca(type);
  if (alignment != 0) place->setAlignment(llvm::Align{alignment});
  return place;
}

llvm::Type* Lowering::type_of(Type type) {
  if (type == Type::Void) return ir_.getVoidTy();
  if (type == Type::Bool || is_integer(type)) return ir_.getIntNTy(bits_of(type));
  if (is_narrow_float(type)) return narrow_float_type(type);
  if (is_float(type)) return type == Type::F32 ? ir_.getFloatTy() : ir_.getDoubleTy();
  return type == Type::TensorMap ? ir_.getPtrTy() : pointer_type(type);
}

llvm::Type* Lowering::storage_type(Type type) { return type == Type::Bool ? ir_.getInt8Ty() : type_of(type); }

llvm::Value* Lowering::value(NodeId id) {
  return graph_[id].op == Op::Const ? lower_constant(graph_[id]) : values_[id];
}

Lowering::Values Lowering::operands(const Node& node, std::size_t first) {
  Values values;
  for (const NodeId id : std::span{node.operands}.subspan(first)) values.push_back(value(id));
  return values;
}

llvm::Value* Lowering::low_word(NodeId id) {
  return low_words_[id] != nullptr ? low_words_[id] : ir_.CreateTrunc(value(id), ir_.getInt32Ty());
}

void Lowering::define(NodeId id, llvm::Value* value) {
  const Node& node = graph_[id];
  if (node.type == Type::Index && value->getType() == ir_.getInt32Ty()) {
    low_words_[id] = value;
    value = ir_.CreateIntCast(value, ir_.getInt64Ty(), node.facts.min < 0);
  }
  values_[id] = value;
}

llvm::CallInst* Lowering::call(std::string_view name, llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments) {
  llvm::SmallVector<llvm::Type*> types;
  for (const llvm::Value* argument : arguments) types.push_back(argument->getType());
  return ir_.CreateCall(module_.getOrInsertFunction(name, llvm::FunctionType::get(result, types, false)), arguments);
}

llvm::Value* Lowering::to_word(NodeId id) {
  llvm::Value* x = value(id);
  if (x->getType()->isPointerTy()) return ir_.CreatePtrToInt(x, ir_.getInt64Ty());
  const Type type = graph_[id].type;
  return ir_.CreateIntCast(ir_.CreateBitCast(x, ir_.getIntNTy(bits_of(type))), ir_.getInt64Ty(), is_signed(type));
}

llvm::Value* Lowering::from_word(llvm::Value* word, Type type) {
  return ir_.CreateBitOrPointerCast(ir_.CreateTrunc(word, ir_.getIntNTy(bits_of(type))), type_of(type));
}

llvm::Type* Lowering::parameter_type(const Node& node) {
  if (node.type == Type::Index && fits_word(node.facts)) return ir_.getInt32Ty();
  if (node.type == Type::Bool || is_narrow_float(node.type)) return ir_.getIntNTy(8 * bytes_of(node.type));
  return type_of(node.type);
}

llvm::Value* Lowering::to_parameter(NodeId id) {
  llvm::Type* type = parameter_type(graph_[id]);
  return type->isIntegerTy() ? ir_.CreateTrunc(to_word(id), type) : value(id);
}

void Lowering::define_from_parameter(NodeId id, llvm::Value* parameter) {
  const Type type = graph_[id].type;
  const bool as_it_is = type == Type::Index || !parameter->getType()->isIntegerTy();
  define(id, as_it_is ? parameter : from_word(parameter, type));
}

llvm::Value* Lowering::slot(NodeId variable, llvm::Value* index) {
  return ir_.CreateInBoundsGEP(storage_type(graph_[variable].type), value(variable), index);
}

llvm::Value* Lowering::to_vector(llvm::ArrayRef<llvm::Value*> elements) {
  if (elements.size() == 1) return elements.front();

  // Halves are rounded in pairs. That is one instruction, and the assembler serialises wgmma if it has to pair them.
  Values unrounded;
  for (llvm::Value* element : elements) {
    auto* rounding = llvm::dyn_cast<llvm::FPTruncInst>(element);
    if (rounding != nullptr && rounding->getSrcTy()->isFloatTy()) unrounded.push_back(rounding->getOperand(0));
  }
  if (unrounded.size() == elements.size()) {
    return ir_.CreateFPTrunc(to_vector(unrounded),
                             llvm::FixedVectorType::get(elements.front()->getType(), elements.size()));
  }

  llvm::Value* vector =
      llvm::PoisonValue::get(llvm::FixedVectorType::get(elements.front()->getType(), elements.size()));
  for (std::size_t i = 0; i < elements.size(); ++i) vector = ir_.CreateInsertElement(vector, elements[i], i);
  return vector;
}

llvm::Type* Lowering::loaded_type(const Node& node) {
  const int count = result_count(node);
  return count == 1 ? storage_type(node.type) : llvm::FixedVectorType::get(storage_type(node.type), count);
}

llvm::LoadInst* Lowering::load(NodeId id, llvm::Value* pointer) {
  llvm::LoadInst* loaded =
      ir_.CreateAlignedLoad(loaded_type(graph_[id]), pointer, llvm::Align(access_bytes(graph_, graph_[id])));
  define_loaded(id, loaded);
  return loaded;
}

void Lowering::define_loaded(NodeId id, llvm::Value* loaded) {
  const int count = result_count(graph_[id]);
  Values results;
  for (int i = 0; i < count; ++i) {
    llvm::Value* x = count == 1 ? loaded : ir_.CreateExtractElement(loaded, i);
    results.push_back(graph_[id].type == Type::Bool ? ir_.CreateIsNotNull(x) : x);
  }
  define_results(id, std::move(results));
}

llvm::Value* Lowering::stored_value(const Node& node) {
  Values elements = operands(node, 1);
  for (llvm::Value*& x : elements) x = ir_.CreateZExtOrBitCast(x, storage_type(graph_.operand(node, 1).type));
  return to_vector(elements);
}

void Lowering::store(const Node& node, llvm::Value* pointer) {
  ir_.CreateAlignedStore(stored_value(node), pointer, llvm::Align(access_bytes(graph_, node)));
}

void Lowering::store_operands(const Node& node, llvm::Value* words) {
  for (std::size_t i = 0; i < node.operands.size(); ++i) {
    llvm::Value* word = to_word(node.operands[i]);
    ir_.CreateStore(word, word_at(words, i));
  }
}

void Lowering::lower_body(RegionId region) {
  graph_.walk(region, [&](NodeId id) {
    if (graph_[id].op == Op::Wgmma) accumulators_.insert(graph_[id].operands[0]);
  });
  lower_region(region);
  ir_.CreateBr(exit_);
  ir_.SetInsertPoint(exit_);
}

void Lowering::lower_region(RegionId region) {
  for (const NodeId id : graph_.regions[region].body) {
    locate(graph_[id].where);
    lower(id);
  }
}

void Lowering::lower(NodeId id) {
  const Node& node = graph_[id];
  if (node.op >= Op::Assume && node.op <= Op::Unpack) return lower_scalar(id);
  switch (node.op) {
    case Op::Result: return define(id, results_.at(node.operands[0])[node.attribute<std::size_t>(0)]);
    case Op::Variable: return lower_variable(id);
    case Op::Read: {
      llvm::Value* place = slot(node.operands[0], operand(node, 1));
      llvm::Value* held = ir_.CreateLoad(storage_type(node.type), place);
      llvm::Value* guarded = through_variable(node.operands[0], id, held);
      // With both left alive LLVM would copy the register.
      if (guarded != held) ir_.CreateStore(guarded, place);
      return define(id, ir_.CreateTruncOrBitCast(guarded, type_of(node.type)));
    }
    case Op::Write: {
      llvm::Value* stored = through_variable(node.operands[0], id, operand(node, 2));
      ir_.CreateStore(ir_.CreateZExtOrBitCast(stored, storage_type(graph_.operand(node, 2).type)),
                      slot(node.operands[0], operand(node, 1)));
      return;
    }
    case Op::Advance: return define(id, advance(node));
    case Op::If: return lower_if(node);
    case Op::For: return lower_for(node);
    case Op::Induction: return;  // Defined by its loop.
    case Op::Loop: return lower_loop(node);
    case Op::Break: return jump(loops_.back().after);
    case Op::Continue: return jump(loops_.back().next);
    case Op::Return: return jump(exit_);
    default: return lower_instruction(id);
  }
}

llvm::Value* Lowering::through_variable(NodeId variable, NodeId access, llvm::Value* value) {
  return accumulators_.contains(variable) ? guard_accumulator(access, value) : value;
}

void Lowering::lower_variable(NodeId id) {
  llvm::Type* element = storage_type(graph_[id].type);  // An array of single bits would stay in memory.
  const auto slots = graph_[id].attribute<std::uint64_t>(0);
  values_[id] = allocate(llvm::ArrayType::get(element, slots));
  // LLVM drops other unseen zeros, but cannot tell that a wgmma ignores these. They cost the assembler a tenth of its
  // time.
  if (accumulators_.contains(id) && !needs_zeros(graph_, id)) return;
  for (std::uint64_t i = 0; i < slots; ++i) {
    llvm::Value* zero = through_variable(id, id, llvm::Constant::getNullValue(element));
    ir_.CreateStore(zero, slot(id, ir_.getInt64(i)));
  }
}

void Lowering::jump(llvm::BasicBlock* target) {
  ir_.CreateBr(target);
  ir_.SetInsertPoint(new_block("unreachable"));
}

void Lowering::continue_if(llvm::Value* condition, llvm::BasicBlock* otherwise) {
  llvm::BasicBlock* next = new_block("next");
  ir_.CreateCondBr(condition, next, otherwise);
  ir_.SetInsertPoint(next);
}

void Lowering::unless(llvm::Value* condition, llvm::function_ref<void()> emit) {
  llvm::BasicBlock* failed = new_block("failed");
  continue_if(condition, failed);
  const llvm::IRBuilderBase::InsertPointGuard guard{ir_};
  ir_.SetInsertPoint(failed);
  emit();
}

void Lowering::lower_if(const Node& node) {
  llvm::BasicBlock* after = new_block("end_if");
  llvm::BasicBlock* otherwise = node.regions.size() > 1 ? new_block("else") : after;
  continue_if(operand(node, 0), otherwise);
  lower_region(node.regions[0]);
  ir_.CreateBr(after);
  if (otherwise != after) {
    ir_.SetInsertPoint(otherwise);
    lower_region(node.regions[1]);
    ir_.CreateBr(after);
  }
  ir_.SetInsertPoint(after);
}

void Lowering::lower_loop_body(const Node& node, const LoopTargets& targets) {
  loops_.push_back(targets);
  lower_region(node.regions[0]);
  loops_.pop_back();
  ir_.CreateBr(targets.next);
  locate(node.where);
}

void Lowering::lower_for(const Node& node) {
  const bool narrow = std::ranges::all_of(node.operands, [&](NodeId id) { return fits_signed_word(graph_[id].facts); });
  const auto bound = [&](std::size_t i) { return narrow ? low_word(node.operands[i]) : operand(node, i); };
  llvm::Value* start = bound(0);
  llvm::Value* stop = bound(1);
  llvm::Value* step = bound(2);
  const Facts& steps = graph_.operand(node, 2).facts;
  llvm::Value* rising = steps.min >= 0 || steps.max <= 0 ? ir_.getInt1(steps.min >= 0) : ir_.CreateIsNotNeg(step);

  const LoopTargets targets{new_block("step"), new_block("end_for")};
  llvm::BasicBlock* before = ir_.GetInsertBlock();
  llvm::Value* below = ir_.CreateICmpSLT(start, stop);
  continue_if(ir_.CreateSelect(rising, below, ir_.CreateICmpSGT(start, stop)), targets.after);
  llvm::BasicBlock* body = ir_.GetInsertBlock();
  llvm::PHINode* counter = ir_.CreatePHI(start->getType(), 2);
  define(graph_.regions[node.regions[0]].body.front(), counter);
  lower_loop_body(node, targets);

  // Testing the distance that is left, not the next counter, is right even where that would overflow.
  ir_.SetInsertPoint(targets.next);
  llvm::Value* next = ir_.CreateAdd(counter, step);
  const auto forwards = [&](llvm::Value* x) { return ir_.CreateSelect(rising, x, ir_.CreateNeg(x)); };
  llvm::Value* left = forwards(ir_.CreateSub(stop, counter));
  llvm::Value* again = steps.within(1, 1) ? ir_.CreateICmpSLT(next, stop) : ir_.CreateICmpUGT(left, forwards(step));
  llvm::Instruction* back_edge = ir_.CreateCondBr(again, body, targets.after);
  counter->addIncoming(start, before);
  counter->addIncoming(next, targets.next);

  if (const int times = node.attribute<int>(0); times != 0) {
    llvm::LLVMContext& context = ir_.getContext();
    llvm::SmallVector<llvm::Metadata*> hint{
        llvm::MDString::get(context, times == 1 ? "llvm.loop.unroll.disable" : "llvm.loop.unroll.count")};
    if (times > 1) hint.push_back(llvm::ConstantAsMetadata::get(ir_.getInt32(times)));
    llvm::MDNode* loop = llvm::MDNode::getDistinct(context, {nullptr, llvm::MDNode::get(context, hint)});
    loop->replaceOperandWith(0, loop);
    back_edge->setMetadata(llvm::LLVMContext::MD_loop, loop);
  }
  ir_.SetInsertPoint(targets.after);
}

void Lowering::lower_loop(const Node& node) {
  const LoopTargets targets{new_block("while"), new_block("end_while")};
  ir_.CreateBr(targets.next);
  ir_.SetInsertPoint(targets.next);
  lower_loop_body(node, targets);
  ir_.SetInsertPoint(targets.after);
}

}  // namespace cutejit::detail

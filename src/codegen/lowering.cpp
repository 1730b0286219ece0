// Values, variables and memory.
#include "codegen/lowering.hpp"

namespace cutejit::detail {

Lowering::Lowering(const Graph& graph, llvm::Module& module, DebugInfo* debug)
    : graph_(graph), module_(module), ir_(module.getContext()), debug_(debug) {}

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
  if (info(type).lanes > 1) return llvm::FixedVectorType::get(type_of(info(type).lane), info(type).lanes);
  if (type == Type::Bool || is_integer(type) || type == Type::TmemPtr) return ir_.getIntNTy(bits_of(type));
  if (is_narrow_float(type)) return narrow_float_type(type);
  if (is_float(type)) return type == Type::F32 ? ir_.getFloatTy() : ir_.getDoubleTy();
  return type == Type::TensorMap || type == Type::RegisterPtr ? ir_.getPtrTy() : pointer_type(type);
}

llvm::Type* Lowering::storage_type(Type type) { return type == Type::Bool ? ir_.getInt8Ty() : type_of(type); }

llvm::Value* Lowering::value(NodeId id) {
  const auto constant = try_as<inst::Constant>(graph_[id]);
  if (!constant) return values_.lookup(id);
  const llvm::APInt bits(bits_of(constant->type), constant->bits, false, true);
  return ir_.CreateBitCast(ir_.getInt(bits), type_of(constant->type));
}

Values Lowering::values(const Inputs& operands) {
  Values all;
  for (const NodeId id : operands.ids()) all.push_back(value(id));
  return all;
}

llvm::Value* Lowering::low_word(NodeId id) {
  llvm::Value* known = low_words_.lookup(id);
  return known != nullptr ? known : ir_.CreateTrunc(value(id), ir_.getInt32Ty());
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
  return ir_.CreateInBoundsGEP(storage_type(as<inst::Variable>(graph_[variable]).element), value(variable), index);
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

llvm::Type* Lowering::loaded_type(const inst::Load& load) {
  llvm::Type* element = storage_type(load.element);
  return load.count == 1 ? element : llvm::FixedVectorType::get(element, load.count);
}

llvm::LoadInst* Lowering::load_from(const inst::Load& load, llvm::Value* pointer) {
  return ir_.CreateAlignedLoad(loaded_type(load), pointer, llvm::Align(load.bytes()));
}

Values Lowering::elements_of(const inst::Load& load, llvm::Value* loaded) {
  Values elements;
  for (int i = 0; i < load.count; ++i) {
    llvm::Value* x = load.count == 1 ? loaded : ir_.CreateExtractElement(loaded, i);
    elements.push_back(load.element == Type::Bool ? ir_.CreateIsNotNull(x) : x);
  }
  return elements;
}

llvm::Value* Lowering::stored_value(const inst::Store& store) {
  Values elements = values(store.values);
  for (llvm::Value*& x : elements) x = ir_.CreateZExtOrBitCast(x, storage_type(store.element));
  return to_vector(elements);
}

llvm::StoreInst* Lowering::store_to(const inst::Store& store, llvm::Value* pointer) {
  return ir_.CreateAlignedStore(stored_value(store), pointer, llvm::Align(store.bytes()));
}

void Lowering::store_words(std::span<const NodeId> ids, llvm::Value* words) {
  for (std::size_t i = 0; i < ids.size(); ++i) {
    llvm::Value* word = to_word(ids[i]);
    ir_.CreateStore(word, word_at(words, i));
  }
}

void Lowering::lower_body(RegionId region) {
  accumulators_.merge(accumulators_in(graph_, region));
  lower_region(region);
  ir_.CreateBr(exit_);
  ir_.SetInsertPoint(exit_);
}

void Lowering::lower_region(RegionId region) {
  if (debug_ != nullptr) debug_->open_scope(graph_[graph_.regions[region].owner].where);
  begin_region(region);
  for (const NodeId id : graph_.regions[region].body) {
    locate(graph_[id].where);
    lower_node(id);
  }
  if (debug_ != nullptr) debug_->close_scope();
}

void Lowering::lower_node(NodeId id) {
  visit(graph_[id], [&]<class X>([[maybe_unused]] const X& instruction) {
    if constexpr (CommonFamilies::contains<X>) {
      lower(id, instruction);
    } else {
      lower_instruction(id);
    }
  });
}

void Lowering::lower(NodeId id, const inst::Result& result) { define(id, results_.at(result.of)[result.index]); }

void Lowering::lower(NodeId id, const inst::Read& read) {
  const Type element = graph_[id].type;
  llvm::Value* place = slot(read.variable, value(read.slot));
  llvm::Value* held = ir_.CreateLoad(storage_type(element), place);
  llvm::Value* guarded = through_variable(read.variable, id, held);
  // The guarded value takes the old one's place. With both left alive, LLVM would copy the register.
  if (guarded != held) ir_.CreateStore(guarded, place);
  define(id, ir_.CreateTruncOrBitCast(guarded, type_of(element)));
}

void Lowering::lower(NodeId id, const inst::Write& write) {
  llvm::Value* stored = through_variable(write.variable, id, value(write.value));
  llvm::Value* place = slot(write.variable, value(write.slot));
  ir_.CreateStore(ir_.CreateZExtOrBitCast(stored, storage_type(graph_[write.value].type)), place);
}

llvm::Value* Lowering::through_variable(NodeId variable, NodeId access, llvm::Value* value) {
  return accumulators_.contains(variable) ? guard_accumulator(access, value) : value;
}

void Lowering::lower(NodeId id, const inst::Variable& variable) {
  llvm::Type* element = storage_type(variable.element);  // An array of single bits would stay in memory.
  const std::uint64_t slots = variable.slots;
  values_[id] = allocate(llvm::ArrayType::get(element, slots));
  // LLVM drops other unseen zeros, but cannot tell that a wgmma ignores these. They cost the assembler a tenth of its
  // time.
  if (accumulators_.contains(id) && !needs_zeros(graph_, id)) return;
  for (std::uint64_t i = 0; i < slots; ++i) {
    llvm::Value* zero = through_variable(id, id, llvm::Constant::getNullValue(element));
    ir_.CreateStore(zero, slot(id, ir_.getInt64(i)));
  }
}

}  // namespace cutejit::detail

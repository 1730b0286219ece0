// A kernel's signature, types and addresses on the GPU.
#include "codegen/gpu.hpp"

#include "core/format.hpp"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Intrinsics.h>

namespace cutejit::detail {

namespace {

char constraint_for(const llvm::Type* type) {
  if (type->isFloatTy() || type->isDoubleTy()) return type->isFloatTy() ? 'f' : 'd';
  const unsigned bits = type->getIntegerBitWidth();
  return bits == 1 ? 'b' : bits == 16 ? 'h' : bits == 32 ? 'r' : 'l';
}

}  // namespace

GpuLowering::GpuLowering(const Graph& graph, const OutlinedKernel& kernel, const Settings& settings,
                         llvm::Module& module, DebugInfo* debug)
    : Lowering(graph, module, debug),
      kernel_(kernel),
      settings_(settings),
      stores_atomically_(graph.any_in(graph[kernel.launch].body(),
                                      [](const Node& node) {
                                        return isa<inst::Atomic>(node) &&
                                               as<inst::Atomic>(node).kind == AtomicKind::Store;
                                      })),
      waits_for_prior_grid_(has_any<inst::WaitForPriorGrid>(graph, graph[kernel.launch].body())) {}

void GpuLowering::run() {
  llvm::Function* function = declare_kernel();
  begin(function, graph_[kernel_.launch].where);
  for (llvm::Argument& argument : function->args())
    define_from_parameter(kernel_.parameters[argument.getArgNo()], &argument);
  lower_body(graph_[kernel_.launch].body());
  ir_.CreateRetVoid();
}

llvm::Function* GpuLowering::declare_kernel() {
  llvm::SmallVector<llvm::Type*> types;
  for (const NodeId id : kernel_.parameters) types.push_back(parameter_type(graph_[id]));
  llvm::Function* function = llvm::Function::Create(llvm::FunctionType::get(ir_.getVoidTy(), types, false),
                                                    llvm::Function::ExternalLinkage, kernel_.symbol, module_);
  function->setCallingConv(llvm::CallingConv::PTX_Kernel);
  function->setConvergent();

  // A tensor map is used where it lies, in the parameters. Without these attributes it would be copied.
  for (llvm::Argument& argument : function->args()) {
    if (graph_[kernel_.parameters[argument.getArgNo()]].type != Type::TensorMap) continue;
    llvm::AttrBuilder attributes{ir_.getContext()};
    attributes.addByValAttr(llvm::ArrayType::get(ir_.getInt8Ty(), bytes_of(Type::TensorMap)));
    argument.addAttrs(attributes.addAlignmentAttr(64).addAttribute("nvvm.grid_constant"));
  }

  const auto launch = as<inst::Launch>(graph_[kernel_.launch]);
  const Facts& asked = graph_[launch.shared_bytes].facts;
  if (const auto bytes = std::max(asked.min, launch.allocated_bytes); bytes > 0 && asked.max <= bytes) {
    module_.insertGlobalVariable(
        new llvm::GlobalVariable(ir_.getInt8Ty(), false, llvm::GlobalValue::ExternalLinkage, ir_.getInt8(0),
                                 fmt::format("{}{}_{}", shared_bytes_prefix, kernel_.symbol, bytes),
                                 llvm::GlobalValue::NotThreadLocal, GlobalSpace));
  }
  LaunchShape::Dims block{};
  bool block_is_constant = true;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const Node& side = graph_[launch.block[axis]];
    block[axis] = std::clamp<std::int64_t>(side.facts.max, 1, LaunchShape::max_block[0]);
    block_is_constant = block_is_constant && isa<inst::Constant>(side);
  }
  if (block_is_constant) {
    function->addFnAttr("nvvm.reqntid", join(block, ","));
  } else {
    function->addFnAttr("nvvm.maxntid", fmt::to_string(std::min(volume(block), LaunchShape::max_threads)));
  }
  if (launch.min_blocks > 0) function->addFnAttr("nvvm.minctasm", fmt::to_string(launch.min_blocks));
  return function;
}

llvm::Value* GpuLowering::nvvm(const std::string& name, llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments) {
  const llvm::Intrinsic::ID id = llvm::Intrinsic::lookupIntrinsicID("llvm.nvvm." + name);
  if (id == llvm::Intrinsic::not_intrinsic)
    throw InternalError(fmt::format("LLVM has no intrinsic llvm.nvvm.{}.", name));
  llvm::CallInst* made = ir_.CreateIntrinsic(result, id, arguments);
  // Without this LLVM may copy an mma into both sides of a branch, or sink it into one, where only some lanes come.
  if (current_ != no_node && traits_of(node()).is_collective()) made->setConvergent();
  return made;
}

void GpuLowering::nvvm(const std::string& name, llvm::ArrayRef<llvm::Value*> arguments) {
  nvvm(name, ir_.getVoidTy(), arguments);
}

Values GpuLowering::ptx(const std::string& text, llvm::ArrayRef<llvm::Type*> results, Values arguments) {
  return inline_ptx(text, results, std::move(arguments), traits_of(node()).effect == Effect::Pure);
}

llvm::Value* GpuLowering::pure_ptx(const std::string& text, llvm::Type* result, Values arguments) {
  return inline_ptx(text, {result}, std::move(arguments), true).front();
}

Values GpuLowering::inline_ptx(const std::string& text, llvm::ArrayRef<llvm::Type*> results, Values arguments,
                               bool is_pure) {
  // PTX has no registers of 8 bits, and inline text none for pointers or halves.
  const auto in_register = [&](llvm::Type* type) -> llvm::Type* {
    if (type->isFloatTy() || type->isDoubleTy() || type->isIntegerTy(1)) return type;
    return ir_.getIntNTy(std::max<unsigned>(module_.getDataLayout().getTypeSizeInBits(type), 16));
  };
  const auto cast_to = [&](llvm::Value* x, llvm::Type* type) {
    return x->getType()->isIntegerTy() && type->isIntegerTy() ? ir_.CreateZExtOrTrunc(x, type)
                                                              : ir_.CreateBitOrPointerCast(x, type);
  };
  std::vector<std::string> constraints;
  Types outputs;
  Types inputs;
  for (llvm::Type* type : results)
    constraints.push_back(fmt::format("={}", constraint_for(outputs.emplace_back(in_register(type)))));
  for (llvm::Value*& argument : arguments) {
    argument = cast_to(argument, inputs.emplace_back(in_register(argument->getType())));
    constraints.push_back(fmt::to_string(constraint_for(inputs.back())));
  }
  if (!is_pure) constraints.emplace_back("~{memory}");
  llvm::CallInst* made = ir_.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(returning(outputs), inputs, false),
                                                             text, join(constraints, ","), !is_pure),
                                        arguments);
  if (is_pure) {
    made->setDoesNotAccessMemory();
  } else {
    made->setConvergent();
  }
  Values parts = parts_of(made);
  for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = cast_to(parts[i], results[i]);
  return parts;
}

llvm::Value* GpuLowering::in_space(NodeId shared_pointer, AddressSpace space) {
  llvm::Value* pointer = value(shared_pointer);
  if (pointer->getType()->getPointerAddressSpace() == space) return pointer;
  return ir_.CreateIntToPtr(ir_.CreatePtrToInt(pointer, ir_.getInt32Ty()), ir_.getPtrTy(space));
}

void GpuLowering::wait_until(llvm::function_ref<llvm::Value*()> test) {
  llvm::BasicBlock* attempt = new_block("wait");
  ir_.CreateBr(attempt);
  ir_.SetInsertPoint(attempt);
  continue_if(test(), attempt);
}

llvm::Type* GpuLowering::returning(llvm::ArrayRef<llvm::Type*> results) {
  if (results.empty()) return ir_.getVoidTy();
  return results.size() == 1 ? results.front() : llvm::StructType::get(ir_.getContext(), results);
}

Values GpuLowering::parts_of(llvm::Value* returned) {
  const llvm::Type* type = returned->getType();
  if (!type->isStructTy()) return Values(type->isVoidTy() ? 0 : 1, returned);
  Values parts;
  for (unsigned i = 0; i < type->getStructNumElements(); ++i) parts.push_back(ir_.CreateExtractValue(returned, i));
  return parts;
}

std::string placeholders(std::size_t first, std::size_t count) {
  std::vector<std::string> names;
  names.reserve(count);
  for (std::size_t i = 0; i < count; ++i) names.push_back(fmt::format("${}", first + i));
  return join(names, ", ");
}

llvm::Type* GpuLowering::narrow_float_type(Type type) {
  if (type == Type::F16) return ir_.getHalfTy();
  return type == Type::BF16 ? ir_.getBFloatTy() : ir_.getIntNTy(bits_of(type));
}

llvm::Type* GpuLowering::pointer_type(Type type) {
  return ir_.getPtrTy(type == Type::PeerPtr ? ClusterSpace : type == Type::SharedPtr ? SharedSpace : GlobalSpace);
}

llvm::Value* GpuLowering::convert_narrow(llvm::Value* value, Type from, Type to) {
  const Type format = from == Type::F32 ? to : from;
  if (format == Type::F16 || format == Type::BF16) return ir_.CreateFPCast(value, type_of(to));
  if (to == Type::TF32) return nvvm("f2tf32.rna", ir_.getInt32Ty(), {value});
  if (from == Type::TF32) return ir_.CreateBitCast(ir_.CreateAnd(value, tf32_mask), ir_.getFloatTy());

  // The formats of up to 8 bits convert only in pairs.
  if (to == Type::UE8M0) return pure_ptx("cvt.rp.satfinite.ue8m0x2.f32 $0, $1, $1;", type_of(to), {value});
  if (from == Type::UE8M0) {
    llvm::Value* pair = pure_ptx("cvt.rn.bf16x2.ue8m0x2 $0, $1;", ir_.getInt32Ty(), {value});
    return ir_.CreateBitCast(ir_.CreateShl(pair, bits_of(Type::BF16)), ir_.getFloatTy());
  }
  const std::string_view saturating = format == Type::E2M3 || format == Type::E3M2 ? ".satfinite" : "";
  if (from == Type::F32)
    return ir_.CreateTrunc(nvvm(fmt::format("ff.to.{}x2.rn{}", to, saturating), ir_.getInt16Ty(), {value, value}),
                           type_of(to));
  llvm::Value* halves =
      nvvm(fmt::format("{}x2.to.f16x2.rn", from), type_of(Type::F16x2), {ir_.CreateZExt(value, ir_.getInt16Ty())});
  return ir_.CreateFPExt(ir_.CreateExtractElement(halves, std::uint64_t{0}), ir_.getFloatTy());
}

llvm::Value* GpuLowering::call_math(MathFunction function, llvm::ArrayRef<llvm::Value*> arguments) {
  llvm::Type* type = arguments.front()->getType();
  switch (function) {
    case MathFunction::BytePermute: return nvvm("prmt", type, arguments);
    case MathFunction::FastTanh: return pure_ptx("tanh.approx.f32 $0, $1;", type, {arguments.front()});
    case MathFunction::FastExp2: return nvvm("ex2.approx.ftz", type, arguments);
    case MathFunction::FastLog2: return nvvm("lg2.approx.ftz.f", type, arguments);
    case MathFunction::FastSin: return nvvm("sin.approx.ftz.f", type, arguments);
    case MathFunction::FastCos: return nvvm("cos.approx.ftz.f", type, arguments);
    case MathFunction::FastSqrt: return nvvm("sqrt.approx.ftz.f", type, arguments);
    case MathFunction::FastRsqrt: return nvvm("rsqrt.approx.ftz.f", type, arguments);
    case MathFunction::FastRcp: return nvvm("rcp.approx.ftz.f", type, arguments);
    default: return call(fmt::format("__nv_{}{}", name_of(function), type->isFloatTy() ? "f" : ""), type, arguments);
  }
}

llvm::Value* GpuLowering::advanced(const inst::Advance& advance) {
  const bool in_shared = space_of(graph_[advance.pointer].type) == Space::Shared;
  const bool narrow = in_shared || (advance.count_fits_word && !fits_word(graph_[advance.count].facts));
  return ir_.CreateGEP(llvm::ArrayType::get(ir_.getInt8Ty(), advance.element_bytes), value(advance.pointer),
                       narrow ? low_word(advance.count) : value(advance.count));
}

/// It uses intrinsics: given a product of 128 bits with a loop's counter, LLVM would make a counter that wide, and then
/// fail to multiply it.
llvm::Value* GpuLowering::multiply_high(llvm::Value* a, llvm::Value* b, bool with_sign) {
  const unsigned width = a->getType()->getIntegerBitWidth();
  if (width < 32) return Lowering::multiply_high(a, b, with_sign);
  return nvvm(fmt::format("mulhi.{}{}", with_sign ? "" : "u", width == 32 ? "i" : "ll"), a->getType(), {a, b});
}

/// An empty asm that LLVM takes to have effects.
llvm::Value* GpuLowering::pinned(llvm::Value* value) {
  llvm::Type* type = value->getType();
  const char* constraint = type->isFloatTy() ? "=f,0" : type->isHalfTy() ? "=h,0" : "=r,0";
  return ir_.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(type, {type}, false), "", constraint, true),
                        {value});
}

void lower_for_gpu(const Graph& graph, std::span<const OutlinedKernel> kernels, const Settings& settings,
                   llvm::Module& module) {
  std::optional<DebugInfo> lines;
  if (settings.line_info && !kernels.empty()) lines.emplace(module, graph[kernels.front().launch].where, true);
  for (const OutlinedKernel& kernel : kernels)
    GpuLowering{graph, kernel, settings, module, lines ? &*lines : nullptr}.run();
}

}  // namespace cutejit::detail

// Ordinary accesses to memory, on the GPU.
#pragma once

#include "codegen/addresses.hpp"
#include "codegen/cache_policy.hpp"

namespace cutejit::detail::lowered {

/// All allocations are parts of the kernel's dynamic shared memory.
inline llvm::Value* lower(GpuLowering& gpu, const inst::SharedAlloc& allocation) {
  constexpr const char* name = "shared_memory";
  constexpr unsigned alignment = 1024;  // The period of the widest swizzle.
  llvm::Type* bytes = llvm::ArrayType::get(gpu.ir().getInt8Ty(), 0);
  llvm::GlobalVariable* memory = gpu.module().getOrInsertGlobal(name, bytes, [&] {
    return new llvm::GlobalVariable(gpu.module(), bytes, false, llvm::GlobalValue::ExternalLinkage, nullptr, name,
                                    nullptr, llvm::GlobalValue::NotThreadLocal, SharedSpace);
  });
  memory->setAlignment(llvm::Align{alignment});
  return gpu.ir().CreatePtrAdd(memory, gpu.ir().getInt32(allocation.offset));
}

inline llvm::Value* lower(GpuLowering& gpu, const inst::ConstantTable& table) {
  const std::vector<std::uint64_t> words(table.words.numbers.begin(), table.words.numbers.end());
  llvm::Constant* contents = llvm::ConstantDataArray::get(gpu.ir().getContext(), words);
  // Equal tables share their memory. A variable that merely starts with the same bytes, as the one for failed checks
  // may, is written later.
  for (llvm::GlobalVariable& earlier : gpu.module().globals()) {
    if (earlier.isConstant() && earlier.hasInitializer() && earlier.getInitializer() == contents) return &earlier;
  }
  auto* memory =
      new llvm::GlobalVariable(gpu.module(), contents->getType(), true, llvm::GlobalValue::InternalLinkage, contents,
                               "constants", nullptr, llvm::GlobalValue::NotThreadLocal, GlobalSpace);
  memory->setAlignment(llvm::Align{inst::ConstantTable::alignment});
  return memory;
}

inline llvm::Value* lower(GpuLowering& gpu, const inst::MapShared& mapping) {
  return gpu.nvvm("mapa.shared.cluster", gpu.type_of(Type::PeerPtr),
                  {gpu.in_space(mapping.pointer, SharedSpace), gpu.value(mapping.rank)});
}

/// An access with a cache hint, which LLVM's loads and stores cannot carry. It moves `count` registers of one size.
struct HintedAccess {
  HintedAccess(int bytes, CacheHint cache_hint)
      : bits(std::min(8 * bytes, 32)), count(std::max(bytes / 4, 1)), hint(cache_hint) {}

  [[nodiscard]] std::string qualifiers() const {
    return fmt::format("global.{}{}.b{}", needs_policy(hint) ? "L2::cache_hint" : "L1::no_allocate",
                       count > 1 ? fmt::format(".v{}", count) : "", bits);
  }

  /// Adds the policy to `arguments` if there is one, and returns its place in the text, after the address and the data.
  std::string add_policy(GpuLowering& gpu, Values& arguments) const {
    if (!needs_policy(hint)) return "";
    arguments.push_back(cache_policy(gpu, hint).bits);
    return fmt::format(", ${}", count + 1);
  }

  int bits;
  int count;
  CacheHint hint;
};

/// Tells the optimiser if the `access` through `pointer` lies in a small array of global memory.
inline void note_array(const Graph& graph, NodeId pointer, llvm::Instruction& access) {
  if (graph[pointer].type != Type::GlobalPtr) return;
  auto advance = try_as<inst::Advance>(graph[pointer]);
  if (advance && isa<inst::Constant>(graph[advance->count])) advance = try_as<inst::Advance>(graph[advance->pointer]);
  if (advance && advance->count_fits_word) note_small_array(access, advance->element_bytes);
}

inline Values lower(GpuLowering& gpu, const inst::Load& load) {
  llvm::IRBuilder<>& ir = gpu.ir();
  if (load.hint == CacheHint::Normal || load.hint == CacheHint::ReadOnly) {
    llvm::LoadInst* loaded = gpu.load_from(load, gpu.value(load.pointer));
    note_array(gpu.graph(), load.pointer, *loaded);
    // LLVM and the assembler move an invariant load anywhere, also in front of the wait for the kernel that writes it.
    if (load.hint == CacheHint::ReadOnly && !gpu.waits_for_prior_grid())
      loaded->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(ir.getContext(), {}));
    return gpu.elements_of(load, loaded);
  }
  const HintedAccess access{load.bytes(), load.hint};
  Values arguments{gpu.value(load.pointer)};
  const std::string policy = access.add_policy(gpu, arguments);
  const Values words = gpu.ptx(
      fmt::format("ld.{} {{{}}}, [${}]{};", access.qualifiers(), placeholders(0, access.count), access.count, policy),
      Types(access.count, ir.getIntNTy(access.bits)), arguments);
  return gpu.elements_of(load, ir.CreateBitCast(gpu.to_vector(words), gpu.loaded_type(load)));
}

inline void lower(GpuLowering& gpu, const inst::Store& store) {
  if (store.hint == CacheHint::Normal)
    return note_array(gpu.graph(), store.pointer, *gpu.store_to(store, gpu.value(store.pointer)));
  llvm::IRBuilder<>& ir = gpu.ir();
  const HintedAccess access{store.bytes(), store.hint};
  llvm::Value* words =
      ir.CreateBitCast(gpu.stored_value(store), llvm::FixedVectorType::get(ir.getIntNTy(access.bits), access.count));
  Values arguments{gpu.value(store.pointer)};
  for (int i = 0; i < access.count; ++i) arguments.push_back(ir.CreateExtractElement(words, i));
  const std::string policy = access.add_policy(gpu, arguments);
  gpu.ptx(fmt::format("st.{} [$0], {{{}}}{};", access.qualifiers(), placeholders(1, access.count), policy), {},
          arguments);
}

inline void lower(GpuLowering& gpu, const inst::Prefetch& prefetch) {
  gpu.nvvm("prefetch.global.L2", {gpu.value(prefetch.pointer)});
}

inline void lower(GpuLowering& /*gpu*/, const inst::RacyMemory& /*only_for_the_emulator*/) {}
inline void lower(GpuLowering& /*gpu*/, const inst::RacyAccesses& /*only_for_the_emulator*/) {}

}  // namespace cutejit::detail::lowered

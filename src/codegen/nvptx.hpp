// Lowering a kernel for the GPU.
#pragma once

#include "codegen/lowering.hpp"

namespace cutejit::detail {

class NvptxLowering final : public Lowering {
 public:
  NvptxLowering(const Graph& graph, const OutlinedKernel& kernel, llvm::Module& module)
      : Lowering(graph, module), kernel_(kernel) {}

  void run();

 protected:
  llvm::Type* narrow_float_type(Type type) override;
  llvm::Type* pointer_type(Type type) override;
  llvm::Value* convert_narrow(llvm::Value* value, Type from, Type to) override;
  llvm::Value* call_math(MathFunction function, llvm::ArrayRef<llvm::Value*> arguments) override;
  llvm::Value* advance(const Node& node) override;
  llvm::Value* guard_accumulator(NodeId access, llvm::Value* value) override;
  void lower_instruction(NodeId id) override;

 private:
  enum AddressSpace : std::uint8_t { Global = 1, Shared = 3, Cluster = 7 };

  llvm::Function* declare_kernel();
  llvm::Value* shared_memory();

  /// Calls `llvm.nvvm.<name>`. Overloaded ones are resolved by the types given.
  llvm::Value* nvvm(const std::string& name, llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments = {});
  void nvvm(const std::string& name, llvm::ArrayRef<llvm::Value*> arguments = {});

  // In nvptx_instructions.cpp.
  llvm::Value* in_space(llvm::Value* shared_pointer, AddressSpace space);
  void lower_mbarrier_arrive(const Node& node);
  void lower_mbarrier_wait(const Node& node);
  void lower_tma(const Node& node);
  void lower_load_matrix(NodeId id);
  void lower_wgmma(const Node& node);

  const OutlinedKernel& kernel_;
};

}  // namespace cutejit::detail

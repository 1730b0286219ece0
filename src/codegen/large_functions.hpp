// Functions of so many blocks that some of LLVM's passes would take too long on them.
#pragma once

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace cutejit::detail {

bool is_large(const llvm::Function& function);
bool has_large_function(const llvm::Module& module);

/// Moves the variables of large functions into registers. LLVM's own pass visits every later block for each variable.
void promote_variables_of_large_functions(llvm::Module& module);

}  // namespace cutejit::detail

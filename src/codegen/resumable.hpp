// Turning an emulated kernel that waits into a state machine. LLVM's coroutines do the same, but in time and memory
// that grow with the square of the number of waits.
#pragma once

namespace llvm {
class Module;
}  // namespace llvm

namespace cutejit::detail {

/// Makes each emulated kernel return where it calls `Imports::yield`, and go on from there when it is next called. What
/// lives across such a wait moves into the thread's frame.
void make_kernels_resumable(llvm::Module& module);

}  // namespace cutejit::detail

// Runs PTX text on the processor, as a second opinion on the library's code generator and emulator. It was written from
// NVIDIA's manual without sight of either, and must never share code with them.
//
// It is a functional model, and finds no races. But asynchronous work is done late and fresh memory holds NaNs, so a
// missing wait tends to give a wrong result. Whatever it does not know, it refuses.
#pragma once

#include "error.hpp"
#include "kernel.hpp"

#include <span>

namespace ptx_runner {

struct Launch {
  Extents grid{1, 1, 1};
  Extents block{1, 1, 1};
  Extents cluster{1, 1, 1};
  std::size_t shared_bytes = 0;  ///< Of dynamic shared memory.
  /// How many blocks run at once, although a whole cluster always does. The others wait, and can be cancelled.
  std::size_t resident_blocks = 4;
  bool is_cooperative = false;            ///< Then `resident_blocks` must cover the grid.
  std::vector<Byte> parameters{};         ///< As `Kernel::pack` gives them.
  std::vector<std::span<Byte>> memory{};  ///< The global memory that the kernel may use. Its addresses are the host's.
};

struct Statistics {
  std::uint64_t thread_instructions = 0;
  std::uint64_t cancelled_clusters = 0;
};

/// One text of PTX, with the memory of its global variables.
class Module {
 public:
  explicit Module(std::string_view text) : Module(parse(text)) {}
  explicit Module(Syntax syntax);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  [[nodiscard]] const GlobalVariables& variables() const { return variables_; }

  /// Decodes the kernel when it is first asked for. Throws Error if it has an instruction that is not supported.
  const Kernel& kernel(const std::string& name);

 private:
  Syntax syntax_;
  std::vector<std::vector<Byte>> storage_;
  GlobalVariables variables_;
  std::map<std::string, Kernel> kernels_;
};

/// Runs a grid to its end. Throws Error if the kernel breaks a rule, traps or deadlocks.
Statistics run(const Kernel& kernel, const Launch& launch);

}  // namespace ptx_runner

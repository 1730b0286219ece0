#include "assembler/assembler.hpp"

#include <cutejit/core/error.hpp>

#include <nvPTXCompiler.h>

#include <memory>

namespace cutejit::detail {
namespace {

struct Destroy {
  void operator()(nvPTXCompilerHandle handle) const { nvPTXCompilerDestroy(&handle); }
};

void check(nvPTXCompileResult result) {
  if (result != NVPTXCOMPILE_SUCCESS)
    throw CompilationError(cat("the PTX assembler failed with code ", static_cast<int>(result), "."));
}

template <class Char>
std::string fetch(nvPTXCompilerHandle compiler, nvPTXCompileResult (*get_size)(nvPTXCompilerHandle, std::size_t*),
                  nvPTXCompileResult (*get)(nvPTXCompilerHandle, Char*)) {
  std::size_t size = 0;
  check(get_size(compiler, &size));
  std::string bytes(size, '\0');  // A log's terminator goes into the string's own.
  if (size != 0) check(get(compiler, bytes.data()));
  return bytes;
}

}  // namespace

Assembled assemble(std::string_view ptx, const Settings& settings) {
  const Target& target = *settings.target;
  nvPTXCompilerHandle compiler = nullptr;
  check(nvPTXCompilerCreate(&compiler, ptx.size(), ptx.data()));
  const std::unique_ptr<nvPTXCompiler, Destroy> owner{compiler};

  const std::string arch = cat("--gpu-name=", target.name);
  const std::string level = cat("--opt-level=", settings.opt_level);
  std::vector options{arch.c_str(), level.c_str(), "--verbose"};
  if (settings.line_info) options.push_back("--generate-line-info");
  if (nvPTXCompilerCompile(compiler, options.size(), options.data()) != NVPTXCOMPILE_SUCCESS) {
    throw CompilationError(cat("the assembler refused the PTX for ", target.name, ":\n",
                               fetch(compiler, nvPTXCompilerGetErrorLogSize, nvPTXCompilerGetErrorLog),
                               "Set CUTE_KEEP_PTX=1 to see the PTX."));
  }
  return {fetch(compiler, nvPTXCompilerGetCompiledProgramSize, nvPTXCompilerGetCompiledProgram),
          fetch(compiler, nvPTXCompilerGetInfoLogSize, nvPTXCompilerGetInfoLog) +
              fetch(compiler, nvPTXCompilerGetErrorLogSize, nvPTXCompilerGetErrorLog)};
}

std::string assembler_identity() {
  unsigned major = 0;
  unsigned minor = 0;
  check(nvPTXCompilerGetVersion(&major, &minor));
  return cat(major, '.', minor);
}

}  // namespace cutejit::detail

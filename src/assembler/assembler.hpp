// From PTX to a cubin, in this process.
#pragma once

#include <cutejit/core/report.hpp>

#include "core/settings.hpp"

#include <vector>

namespace cutejit::detail {

struct Assembled {
  std::string cubin;
  std::string log;
};

/// Throws CompilationError, with the assembler's log.
Assembled assemble(std::string_view ptx, const Settings& settings);

std::string assembler_identity();

/// What the log says of each kernel.
std::vector<KernelReport> read_assembler_log(std::string_view log);

}  // namespace cutejit::detail

// What kernels take of a GPU.
#pragma once

#include <cutejit/core/report.hpp>

#include "graph/passes.hpp"

namespace cutejit::detail {

/// From the cubin, the assembler's log and the launches, in the order of `kernels`.
std::vector<KernelReport> report_kernels(const Graph& graph, std::span<const OutlinedKernel> kernels,
                                         std::string_view cubin, std::string_view log);

}  // namespace cutejit::detail

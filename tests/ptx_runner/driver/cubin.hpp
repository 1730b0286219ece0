// Finds the PTX that a cubin was assembled from.
#pragma once

#include <optional>
#include <string>

namespace ptx_runner {

/// The assembler keeps the text in a cubin that has line info, without its comments but with each line at its number.
/// So the text is that of exactly the code which a GPU would have run. Any other cubin gives nothing.
std::optional<std::string> ptx_in_cubin(const void* cubin);

}  // namespace ptx_runner

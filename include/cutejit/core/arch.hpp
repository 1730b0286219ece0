// What the ready kernels ask of the library's table of targets.
#pragma once

#include <string_view>

#pragma GCC visibility push(default)
namespace cutejit::detail {

/// Whether the target named `arch` has tcgen05.mma: for 8-bit integers if `on_integers`, and else for floats.
/// Throws ArgumentError for an unknown name.
bool has_tcgen05(std::string_view arch, bool on_integers);

}  // namespace cutejit::detail
#pragma GCC visibility pop

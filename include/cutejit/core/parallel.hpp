// Sharing the library's own work among the host's cores.
#pragma once

#include <cutejit/core/function_ref.hpp>

#include <cstddef>

#pragma GCC visibility push(default)
namespace cutejit::detail {

/// Calls `work` with each number below `count`, on a thread for each core that the process may use. If a call throws,
/// its thread stops, and the error is thrown here once the others have ended.
void on_all_cores(std::size_t count, FunctionRef<void(std::size_t)> work);

}  // namespace cutejit::detail
#pragma GCC visibility pop

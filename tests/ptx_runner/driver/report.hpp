// How the driver tells of the runner's errors.
#pragma once

#include "error.hpp"

#include <cstdio>
#include <cstdlib>

namespace ptx_runner {

/// Does `work`. If the runner objects, the process ends with its message: a CUDA error code could not carry that, and a
/// program that caught one might fall back on something else and pass.
decltype(auto) or_exit(const auto& work) {
  try {
    return work();
  } catch (const Error& error) {
    std::fprintf(stderr, "ptx-runner: %s\n", error.what());
    std::fflush(nullptr);
    std::_Exit(EXIT_FAILURE);
  }
}

}  // namespace ptx_runner

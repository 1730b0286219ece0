#include "driver/api.hpp"

#include <dlfcn.h>

namespace cutejit::detail {
namespace {

void* open_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library != nullptr) return library;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
  throw DriverUnavailable(cat("there is no CUDA driver (", dlerror(), ")"));
}

}  // namespace

void* driver_symbol(const char* name) {
  static void* const library = open_driver();
  void* symbol = dlsym(library, name);
  if (symbol == nullptr)
    throw DriverError(cat("the CUDA driver has no ", name, ". CuteJIT needs a driver for CUDA 13.0 or later."));
  return symbol;
}

DriverApi::DriverApi() = default;

std::string describe_cuda(CUresult result) {
  const char* name = nullptr;
  const char* text = nullptr;
  const bool known =
      cuda().error_name(result, &name) == CUDA_SUCCESS && cuda().error_text(result, &text) == CUDA_SUCCESS;
  return known ? cat(text, " (", name, ')') : cat("CUDA error ", static_cast<int>(result));
}

void check_cuda(CUresult result, std::string_view doing) {
  if (result != CUDA_SUCCESS) throw DriverError(cat(doing, " failed: ", describe_cuda(result), "."));
}

}  // namespace cutejit::detail

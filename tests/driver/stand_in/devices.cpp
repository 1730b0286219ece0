// The stand-in's calls about itself, its GPUs and their contexts.
#include "model.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

using namespace stand_in;

namespace {

constinit thread_local CUcontext pushed_over = nullptr;

// The real driver registers exit handlers when it is loaded, which free its locks, and more when it starts, which shut
// it down. This one also does when it opens a context.
constinit bool locks_freed = false;
[[maybe_unused]] const int registered_at_load = std::atexit([] { locks_freed = true; });

void shut_down() {
  demand(!locks_freed, "the driver's exit handlers ran out of order");
  machine().shut_down = true;
}

Gpu& gpu_of(CUdevice device) {
  refuse_if(device < 0 || device >= std::ssize(machine().gpus), CUDA_ERROR_INVALID_DEVICE);
  touch("cuda:" + std::to_string(device));
  return machine().gpus[device];
}

/// Opens `context`, or if that is null a new one.
CUcontext open(CUdevice device, CUcontext context) {
  refuse_if(gpu_of(device).taken, CUDA_ERROR_DEVICE_UNAVAILABLE);
  auto& contexts = machine().contexts;
  if (contexts.empty()) std::atexit(shut_down);
  if (context == nullptr) {
    const auto dead = std::ranges::find_if(
        contexts, [](const CUctx_st& old) { return !old.alive && machine().gpus[old.device].primary != &old; });
    context = dead != contexts.end() ? &*dead : &contexts.emplace_back();
  }
  *context = {++machine().last_id, device, true};
  context->default_stream = new_stream(*context, false);
  return context;
}

void close(CUctx_st& context) {
  finish_all(context);
  for (CUstream_st& stream : machine().streams) stream.alive = stream.alive && stream.context != &context;
  for (const auto& [address, allocation] : std::map{machine().allocations}) {
    if (allocation.context == &context) deallocate(address);
  }
  context.alive = false;
}

}  // namespace

CUresult cuInit(unsigned /*flags*/) {
  const std::scoped_lock lock{machine().mutex};
  if (machine().gpus.empty()) return CUDA_ERROR_NO_DEVICE;
  if (!std::exchange(machine().started, true)) std::atexit(shut_down);
  return call([] {});
}

CUresult cuDriverGetVersion(int* version) {
  *version = machine().version;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char** name) {
  *name = error == CUDA_ERROR_OUT_OF_MEMORY                  ? "out of memory"
          : error == CUDA_ERROR_DEVICE_UNAVAILABLE           ? "busy or unavailable"
          : error == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE ? "too many blocks in cooperative launch"
                                                             : nullptr;
  if (*name != nullptr) return CUDA_SUCCESS;
  *name = "an error of the stand-in";
  return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char** text) { return cuGetErrorName(error, text); }

CUresult cuDeviceGetCount(int* count) {
  return call([&] { *count = static_cast<int>(machine().gpus.size()); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return call([&] { gpu_of(*device = ordinal); });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return call([&] { std::snprintf(name, length, "Stand-in sm_%d", gpu_of(device).sm); });
}

CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice device) {
  return call([&] {
    gpu_of(device);
    *bytes = machine().memory_bytes;
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice device) {
  return call([&] {
    const Gpu& gpu = gpu_of(device);
    *value =
        std::map<CUdevice_attribute, int>{{CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu.sm / 10},
                                          {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, gpu.sm % 10},
                                          {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, machine().multiprocessors},
                                          {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, gpu.shared_bytes()},
                                          {CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, gpu.has_pools}}
            .at(which);
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return call([&] {
    CUcontext& primary = gpu_of(device).primary;
    if (primary == nullptr || !primary->alive) primary = open(device, primary);
    *context = primary;
  });
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  return call([&] {
    if (CUcontext primary = gpu_of(device).primary) close(*primary);
  });
}

CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams* /*parameters*/, unsigned /*flags*/, CUdevice device) {
  return call([&] { current = *context = open(device, nullptr); });
}

CUresult cuCtxDestroy(CUcontext context) {
  return call([&] {
    close(context_of(context));
    if (current == context) current = nullptr;
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return call([&] { *context = current; });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return call([&] {
    demand(context == nullptr || context->alive || gpu_of(context->device).primary == context,
           "a destroyed context was made current");
    current = context;
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return call([&] { pushed_over = std::exchange(current, &context_of(context)); });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return call([&] { *context = std::exchange(current, pushed_over); });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return call([&] {
    refuse_if(current == nullptr, CUDA_ERROR_INVALID_CONTEXT);
    *device = current->device;
  });
}

CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext context) {
  return call([&] { *device = context_of(context).device; });
}

CUresult cuCtxGetId(CUcontext context, Id* id) {
  return call([&] { *id = context_of(context).id; });
}

CUresult cuCtxSynchronize() {
  return call([] {
    CUctx_st& context = context_of();
    end_captures_if([&](const CUstream_st& stream) { return stream.context == &context; });
    finish_all(context);
  });
}

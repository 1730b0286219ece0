// The libraries and launches of a libcuda.so.1 that runs PTX. Its devices, memory and streams are the stand-in's, whose
// variables choose the machine. A program runs on it, as on an sm_100, with
//
//   LD_LIBRARY_PATH=build/lib/ptx-runner STAND_IN_GPUS=100 CUTE_DEVICE=cuda CUTE_LINEINFO=1 program
//
// With PTX_RUNNER_LOG set, it prints a line for each kernel that has run.
#include "driver/cubin.hpp"
#include "driver/report.hpp"
#include "driver/stand_in/model.hpp"
#include "machine.hpp"

#include <algorithm>

using namespace stand_in;
using namespace ptx_runner;

/// A kernel, in any context.
struct CUfunc_st {
  std::shared_ptr<Module> module;
  const Kernel* kernel;
  int dynamic_shared_limit = 48 << 10;
  bool allows_large_clusters = false;
};

struct CUlib_st {
  std::shared_ptr<Module> module;
  std::map<std::string, CUfunc_st> kernels{};
};

namespace {

constexpr std::size_t largest_portable_cluster = 8;

CUfunc_st& function_of(CUkernel kernel) { return *reinterpret_cast<CUfunction>(kernel); }

int static_shared_bytes(const Kernel& kernel) {
  return static_cast<int>(kernel.dynamic_shared_offset - reserved_shared_bytes);
}

/// Code for an `a` target runs on that chip alone, and other code on the later chips of its generation too.
bool runs_on(const std::string& target, int sm) {
  const int built_for = std::stoi(target.substr(std::string_view{"sm_"}.size()));
  return target.ends_with('a') ? sm == built_for : sm >= built_for && sm / 10 == built_for / 10;
}

/// How many blocks fit on the GPU by their threads and their shared memory. Registers, which PTX does not count, may
/// leave room for fewer.
std::size_t resident_blocks(const Kernel& kernel, const Launch& launch, const Gpu& gpu) {
  constexpr std::size_t most_threads = 1536;
  constexpr std::size_t most_blocks = 16;
  const std::size_t by_threads = most_threads / std::max<std::size_t>(volume(launch.block), 1);
  const std::size_t by_memory =
      (gpu.shared_bytes() + reserved_shared_bytes) / (kernel.dynamic_shared_offset + launch.shared_bytes);
  return machine().multiprocessors * std::min({most_blocks, by_threads, by_memory});
}

Launch launch_of(const CUlaunchConfig& config) {
  Launch launch{.grid = {config.gridDimX, config.gridDimY, config.gridDimZ},
                .block = {config.blockDimX, config.blockDimY, config.blockDimZ},
                .shared_bytes = config.sharedMemBytes};
  for (const CUlaunchAttribute& attribute : std::span{config.attrs, config.numAttrs}) {
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
      launch.cluster = {attribute.value.clusterDim.x, attribute.value.clusterDim.y, attribute.value.clusterDim.z};
    } else if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
      launch.is_cooperative = attribute.value.cooperative != 0;
    } else {
      demand(attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
             "this attribute of a launch is not modelled");
    }
  }
  return launch;
}

/// The kernel may use whatever is allocated when it runs.
void run_now(const Kernel& kernel, Launch launch) {
  for (const auto& [address, allocation] : machine().allocations)
    launch.memory.emplace_back(std::bit_cast<Byte*>(address), allocation.bytes);
  const Statistics statistics = or_exit([&] { return run(kernel, launch); });
  ++machine().counts["kernels"];
  if (std::getenv("PTX_RUNNER_LOG") == nullptr) return;  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  std::fputs(
      join("ptx-runner: ran ", kernel.source->name, " for ", kernel.target, ": ", volume(launch.grid), " blocks, ",
           statistics.cancelled_clusters, " clusters cancelled, ", statistics.thread_instructions, " instructions\n")
          .c_str(),
      stderr);
}

}  // namespace

CUresult cuLibraryLoadData(CUlibrary* library, const void* code, CUjit_option* /*options*/, void** /*values*/,
                           unsigned /*count*/, CUlibraryOption* /*own_options*/, void** /*own_values*/,
                           unsigned /*own_count*/) {
  return call([&] {
    const auto module = or_exit([&] {
      const std::optional<std::string> text = ptx_in_cubin(code);
      if (!text) fail("a cubin does not hold its PTX. Set CUTE_LINEINFO=1.");
      return std::make_shared<Module>(*text);
    });
    // Copies may go to and from its variables.
    for (const auto& [name, bytes] : module->variables()) {
      machine().allocations.emplace(std::bit_cast<CUdeviceptr>(bytes.data()),
                                    Allocation{bytes.size(), ++machine().last_id, 0, nullptr});
    }
    *library = new CUlib_st{module};
  });
}

CUresult cuLibraryUnload(CUlibrary library) {
  return call([&] {
    forbid_in_capture();
    finish_all(context_of());
    const std::unique_ptr<CUlib_st> owned{library};
    for (const auto& [name, bytes] : owned->module->variables())
      machine().allocations.erase(std::bit_cast<CUdeviceptr>(bytes.data()));
  });
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  return call([&] {
    const CUfunc_st function{library->module, or_exit([&] { return &library->module->kernel(name); })};
    *kernel = reinterpret_cast<CUkernel>(&library->kernels.emplace(name, function).first->second);
  });
}

CUresult cuLibraryGetGlobal(CUdeviceptr* address, std::size_t* bytes, CUlibrary library, const char* name) {
  return call([&] {
    const auto found = library->module->variables().find(name);
    refuse_if(found == library->module->variables().end(), CUDA_ERROR_NOT_FOUND);
    if (address != nullptr) *address = std::bit_cast<CUdeviceptr>(found->second.data());
    if (bytes != nullptr) *bytes = found->second.size();
  });
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  return call([&] { *function = &function_of(kernel); });
}

CUresult cuKernelGetAttribute(int* value, CUfunction_attribute which, CUkernel kernel, CUdevice /*device*/) {
  return call([&] {
    demand(which == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, "this attribute of a kernel is not modelled");
    *value = static_shared_bytes(*function_of(kernel).kernel);
  });
}

CUresult cuKernelSetAttribute(CUfunction_attribute which, int value, CUkernel kernel, CUdevice device) {
  return call([&] {
    CUfunc_st& function = function_of(kernel);
    if (which == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) {
      function.allows_large_clusters = value != 0;
      return;
    }
    demand(which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, "this attribute of a kernel is not modelled");
    refuse_if(value + static_shared_bytes(*function.kernel) > machine().gpus.at(device).shared_bytes(),
              CUDA_ERROR_INVALID_VALUE);
    function.dynamic_shared_limit = value;
  });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** parameters, void** /*extra*/) {
  return call([&] {
    CUstream_st& stream = stream_of(config->hStream);
    const Gpu& gpu = machine().gpus[stream.context->device];
    Launch launch = launch_of(*config);
    refuse_if(!runs_on(function->kernel->target, gpu.sm), CUDA_ERROR_NO_BINARY_FOR_GPU);
    refuse_if(static_cast<int>(launch.shared_bytes) > function->dynamic_shared_limit, CUDA_ERROR_INVALID_VALUE);
    refuse_if(volume(launch.cluster) > largest_portable_cluster && !function->allows_large_clusters,
              CUDA_ERROR_INVALID_CLUSTER_SIZE);
    launch.resident_blocks = resident_blocks(*function->kernel, launch, gpu);
    refuse_if(launch.is_cooperative && volume(launch.grid) > launch.resident_blocks,
              CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
    launch.parameters = function->kernel->pack(parameters);
    submit(stream, {.run = [kept = *function, launch] { run_now(*kept.kernel, launch); }, .is_kernel = true});
  });
}

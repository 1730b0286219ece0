// The stand-in's libraries and launches. It runs no code, but acts out two kernels that it knows by name: `increment`
// adds 1 to the first int of its array, and `exchange` swaps the first ints of its two. Any other does nothing.
#include "model.hpp"

#include <list>
#include <utility>

using namespace stand_in;

/// A kernel, or the function that it is in one context.
struct CUfunc_st {
  std::string name;
  std::shared_ptr<bool> is_loaded;
  Id context = 0;
};

struct CUlib_st {
  std::shared_ptr<bool> is_loaded = std::make_shared<bool>(true);
};

namespace {

/// They are never freed, so that a stale one can be recognised.
CUfunction keep(CUfunc_st function) {
  static auto* const all = new std::list<CUfunc_st>;
  return &all->emplace_back(std::move(function));
}

Work work_of(const CUfunc_st& function, void** parameters) {
  const std::size_t arrays = function.name.starts_with("increment") ? 1 : function.name.starts_with("exchange") ? 2 : 0;
  std::vector<CUdeviceptr> touched;
  for (std::size_t i = 0; i < arrays; ++i) touched.push_back(*static_cast<CUdeviceptr*>(parameters[i]));
  const auto run = [touched, is_loaded = function.is_loaded] {
    demand(*is_loaded, "a kernel was unloaded before it had ended");
    ++machine().counts["kernels"];
    if (touched.size() == 1) ++*std::bit_cast<int*>(touched[0]);
    if (touched.size() == 2) std::swap(*std::bit_cast<int*>(touched[0]), *std::bit_cast<int*>(touched[1]));
  };
  return {run, touched, true};
}

}  // namespace

CUresult cuLibraryLoadData(CUlibrary* library, const void* /*code*/, CUjit_option* /*options*/, void** /*values*/,
                           unsigned /*count*/, CUlibraryOption* /*own_options*/, void** /*own_values*/,
                           unsigned /*own_count*/) {
  return call([&] {
    *library = new CUlib_st;
    ++machine().counts["libraries"];
  });
}

CUresult cuLibraryUnload(CUlibrary library) {
  return call([&] {
    forbid_in_capture();
    finish_all(context_of());
    *std::unique_ptr<CUlib_st>{library}->is_loaded = false;
    --machine().counts["libraries"];
  });
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  return call([&] { *kernel = reinterpret_cast<CUkernel>(keep({name, library->is_loaded})); });
}

CUresult cuLibraryGetGlobal(CUdeviceptr* /*address*/, std::size_t* /*bytes*/, CUlibrary /*library*/,
                            const char* /*name*/) {
  return call([] { throw Refusal{CUDA_ERROR_NOT_FOUND}; });
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  return call([&] {
    *function = keep(*reinterpret_cast<CUfunction>(kernel));
    (*function)->context = context_of().id;
  });
}

CUresult cuKernelGetAttribute(int* value, CUfunction_attribute /*which*/, CUkernel /*kernel*/, CUdevice device) {
  return call([&] {
    touch("cuda:" + std::to_string(device));
    *value = 0;
  });
}

CUresult cuKernelSetAttribute(CUfunction_attribute /*which*/, int /*value*/, CUkernel /*kernel*/, CUdevice device) {
  return call([&] { touch("cuda:" + std::to_string(device)); });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** parameters, void** /*extra*/) {
  return call([&] {
    CUstream_st& stream = stream_of(config->hStream);
    refuse_if(function->context != 0 && function->context != stream.context->id, CUDA_ERROR_INVALID_HANDLE);
    Work work = work_of(*function, parameters);
    for (const CUdeviceptr address : work.touches) {
      const auto found = allocation_at(address);
      demand(found != machine().allocations.end(), "a kernel was given memory that is not allocated");
      const Allocation& memory = found->second;
      demand(memory.device == stream.context->device || memory.managed || memory.type == CU_MEMORYTYPE_HOST,
             "a kernel was given another GPU's memory");
    }
    submit(stream, std::move(work));
  });
}

CUresult cuTensorMapEncodeIm2col(CUtensorMap* map, CUtensorMapDataType /*type*/, cuuint32_t /*rank*/, void* /*address*/,
                                 const cuuint64_t* /*extents*/, const cuuint64_t* /*strides*/, const int* /*lower*/,
                                 const int* /*upper*/, cuuint32_t /*channels*/, cuuint32_t /*pixels*/,
                                 const cuuint32_t* /*steps*/, CUtensorMapInterleave /*interleave*/,
                                 CUtensorMapSwizzle /*swizzle*/, CUtensorMapL2promotion /*promotion*/,
                                 CUtensorMapFloatOOBfill /*fill*/) {
  return call([&] {
    context_of();
    *map = {};
  });
}

CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType /*type*/, cuuint32_t /*rank*/, void* /*address*/,
                                const cuuint64_t* /*extents*/, const cuuint64_t* /*strides*/, const cuuint32_t* /*box*/,
                                const cuuint32_t* /*steps*/, CUtensorMapInterleave /*interleave*/,
                                CUtensorMapSwizzle /*swizzle*/, CUtensorMapL2promotion /*promotion*/,
                                CUtensorMapFloatOOBfill /*fill*/) {
  return call([&] {
    context_of();
    *map = {};
  });
}

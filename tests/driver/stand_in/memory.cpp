// The stand-in's memory, which is the host's, and its copies.
#include "model.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <set>

using namespace stand_in;

namespace {

constexpr std::size_t alignment = 256;

CUdeviceptr allocate(Allocation allocation) {
  forbid_in_capture();
  if (allocation.type == CU_MEMORYTYPE_DEVICE) {
    std::size_t& used = machine().gpus[allocation.device].used;
    refuse_if(allocation.bytes > machine().memory_bytes - used, CUDA_ERROR_OUT_OF_MEMORY);
    used += allocation.bytes;
  }
  allocation.id = ++machine().last_id;
  const auto address =
      std::bit_cast<CUdeviceptr>(std::aligned_alloc(alignment, (allocation.bytes / alignment + 1) * alignment));
  machine().allocations.emplace(address, allocation);
  return address;
}

/// All unfinished work that uses the allocation must come before `free`.
void demand_unused(CUdeviceptr address, const Work& free) {
  const auto freed = allocation_at(address);
  demand(freed != machine().allocations.end(), "memory that is not allocated was freed");
  std::set<const Work*> earlier;
  for (std::vector stack{&free}; !stack.empty();) {
    const Work* work = stack.back();
    stack.pop_back();
    if (!earlier.insert(work).second) continue;
    for (const auto& other : work->after) stack.push_back(other.get());
  }
  for (const CUctx_st& context : machine().contexts) {
    for (const auto& work : context.pending) {
      const bool uses =
          std::ranges::any_of(work->touches, [&](CUdeviceptr used) { return allocation_at(used) == freed; });
      demand(!uses || earlier.contains(work.get()), "memory was freed before a stream had passed its use");
    }
  }
}

/// As the real driver does, it first waits for the current context.
void free_now(CUdeviceptr address) {
  forbid_in_capture();
  finish_all(context_of());
  demand_unused(address, {});
  deallocate(address);
}

void* host_pointer(CUdeviceptr address) { return std::bit_cast<void*>(address); }

}  // namespace

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
  return call([&] { *address = allocate({bytes, 0, context_of().device, current}); });
}

CUresult cuMemAllocManaged(CUdeviceptr* address, std::size_t bytes, unsigned /*flags*/) {
  return call([&] { *address = allocate({bytes, 0, context_of().device, current, CU_MEMORYTYPE_DEVICE, true}); });
}

CUresult cuMemHostAlloc(void** address, std::size_t bytes, unsigned /*flags*/) {
  return call([&] { *address = host_pointer(allocate({bytes, 0, context_of().device, current, CU_MEMORYTYPE_HOST})); });
}

CUresult cuMemFree(CUdeviceptr address) {
  return call([&] { free_now(address); });
}

CUresult cuMemFreeHost(void* address) {
  return call([&] { free_now(std::bit_cast<CUdeviceptr>(address)); });
}

CUresult cuMemAllocAsync(CUdeviceptr* address, std::size_t bytes, CUstream stream) {
  return call([&] {
    const int device = stream_of(stream).context->device;
    refuse_if(!machine().gpus[device].has_pools, CUDA_ERROR_NOT_SUPPORTED);
    *address = allocate({bytes, 0, device, nullptr});
    ++machine().counts["pooled"];
  });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return call([&] {
    forbid_in_capture();
    CUstream_st& order = stream_of(stream);
    demand_unused(address, *enqueue(order, {}));
    enqueue(order, {[address] {
              deallocate(address);
              --machine().counts["pooled"];
            }});
  });
}

CUresult cuMemGetInfo(std::size_t* free, std::size_t* total) {
  return call([&] {
    *total = machine().memory_bytes;
    *free = machine().memory_bytes - machine().gpus[context_of().device].used;
  });
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
  return call([&] { *pool = reinterpret_cast<CUmemoryPool>(&machine().gpus[device]); });
}

/// Whatever is asked, it gives the bytes in use on the pool's GPU.
CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute /*which*/, void* bytes) {
  return call([&] { *static_cast<std::size_t*>(bytes) = reinterpret_cast<Gpu*>(pool)->used; });
}

CUresult cuIpcGetMemHandle(CUipcMemHandle* /*handle*/, CUdeviceptr address) {
  return call([&] { refuse_if(allocation_at(address)->second.context == nullptr, CUDA_ERROR_INVALID_VALUE); });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* wanted, void** answers, CUdeviceptr address) {
  return call([&] {
    const auto found = allocation_at(address);
    if (found == machine().allocations.end()) return;
    const Allocation& allocation = found->second;
    for (unsigned i = 0; i < count; ++i) {
      const auto answer = [&]<class T>(T value) { *static_cast<T*>(answers[i]) = value; };
      switch (wanted[i]) {
        case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: answer(unsigned{allocation.type}); break;
        case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: answer(allocation.device); break;
        case CU_POINTER_ATTRIBUTE_IS_MANAGED: answer(allocation.managed); break;
        case CU_POINTER_ATTRIBUTE_BUFFER_ID: answer(allocation.id); break;
        case CU_POINTER_ATTRIBUTE_CONTEXT: answer(allocation.context); break;
        default: demand(false, "this attribute of a pointer is not modelled");
      }
    }
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, std::size_t bytes, CUstream stream) {
  return call([&] { submit(stream_of(stream), {[=] { std::memset(host_pointer(to), value, bytes); }, {to}}); });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, std::size_t bytes, CUstream stream) {
  return call([&] {
    const std::string staged{static_cast<const char*>(from), bytes};
    enqueue(stream_of(stream), {[=] { staged.copy(static_cast<char*>(host_pointer(to)), bytes); }, {to}});
  });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  return call([&] {
    enqueue(stream_of(stream), {[=] { std::memmove(host_pointer(to), host_pointer(from), bytes); }, {to, from}});
  });
}

/// It reads pageable memory at once, and all else as late as it may.
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  return call([&] {
    CUstream_st& order = stream_of(stream);
    Work work{[=] { std::memcpy(host_pointer(to), host_pointer(from), bytes); }};
    for (const CUdeviceptr address : {to, from}) {
      const auto found = allocation_at(address);
      if (found == machine().allocations.end()) continue;
      demand(address + bytes <= found->first + found->second.bytes, "a copy went past the end of an allocation");
      work.touches.push_back(address);
    }
    demand(order.capture == nullptr || work.touches.size() == 2, "a graph was given pageable memory");
    if (allocation_at(from) == machine().allocations.end()) {
      const std::string staged{static_cast<const char*>(host_pointer(from)), bytes};
      work.run = [=] { staged.copy(static_cast<char*>(host_pointer(to)), bytes); };
    }
    submit(order, std::move(work));
  });
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, std::size_t bytes) {
  return call(
      [&] { finish(enqueue(stream_of(nullptr), {[=] { std::memcpy(to, host_pointer(from), bytes); }, {from}})); });
}

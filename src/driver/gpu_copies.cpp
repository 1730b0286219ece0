// Copies and fills in the order of a stream, and pinned memory.
#include "core/format.hpp"
#include "driver/launch_config.hpp"
#include "driver/stream_scope.hpp"

#include <cstring>

namespace cutejit::detail {
namespace {

CUdeviceptr address_of(const void* pointer) { return std::bit_cast<CUdeviceptr>(pointer); }

/// Puts what `call` asks of the driver into the stream, and notes that its memory is used there.
void enqueue(Gpu& gpu, const Turn& turn, std::string_view work, FunctionRef<CUresult()> call) {
  const StreamScope scope{gpu, turn.stream, turn.leases, work};
  scope.prepare_for_work();
  const OutsideCapture outside;
  const CUresult result = call();
  gpu.reclaimer.note_use(turn.leases, scope.id());
  scope.check(result, work);
}

/// For a capture that other CUDA code has begun. Its graph would keep the address of memory that is about to go.
void refuse_if_capturing(CUstream stream) {
  if (is_captured(stream))
    fail<CaptureError>("a copy to or from ordinary host memory cannot be captured. Use a PinnedBuffer.");
}

}  // namespace

OwnedMemory GpuStreams::allocate_pinned(std::size_t bytes) {
  gpu_.contexts.primary();
  gpu_.reclaimer.make_room();
  const ContextScope scope{gpu_.contexts, true};
  const OutsideCapture outside;
  void* memory = nullptr;
  scope.primary.failures.check(
      cuda().allocate_host(&memory, bytes, unsigned{CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP}),
      fmt::format("allocating {} bytes of pinned memory", bytes));
  std::memset(memory, 0, bytes);
  const PrimaryContext& home = scope.primary;
  const auto give_back = [&home, memory] {
    if (!home.is_alive()) return;
    const CurrentContext current{home.handle};
    cuda().free_host(memory);
  };
  return {memory, std::make_shared<GpuLease>(
                      gpu_.reclaimer,
                      GpuLease::Terms{.bytes = bytes, .give_back = give_back, .give_back_waits = true, .home = &home})};
}

void GpuStreams::copy(void* to, const void* from, std::size_t bytes, const Turn& turn) {
  enqueue(gpu_, turn, "the copy", [&] { return cuda().copy(address_of(to), address_of(from), bytes, turn.stream); });
}

void GpuStreams::fill(void* to, std::uint8_t value, std::size_t bytes, const Turn& turn) {
  enqueue(gpu_, turn, "the fill", [&] { return cuda().fill(address_of(to), value, bytes, turn.stream); });
}

void GpuStreams::upload(void* to, const void* host, std::size_t bytes, const Turn& turn) {
  enqueue(gpu_, turn, "the copy", [&] {
    refuse_if_capturing(turn.stream);
    // The driver has read pageable memory when it returns. It would read pinned or managed memory later.
    const bool is_pageable = PointerFacts{cuda().pointer_attributes, host}.type == 0;
    const auto* first = static_cast<const std::byte*>(host);
    const std::vector<std::byte> pageable(first, is_pageable ? first : first + bytes);
    return cuda().copy(address_of(to), address_of(is_pageable ? host : pageable.data()), bytes, turn.stream);
  });
}

void GpuStreams::download(void* host, const void* from, std::size_t bytes, const Turn& turn) {
  enqueue(gpu_, turn, "the copy", [&] {
    refuse_if_capturing(turn.stream);
    const CUresult result = cuda().copy(address_of(host), address_of(from), bytes, turn.stream);
    return result == CUDA_SUCCESS ? cuda().synchronize_stream(turn.stream) : result;
  });
}

}  // namespace cutejit::detail

#include "driver/gpu.hpp"

#include "core/format.hpp"
#include "core/settings.hpp"
#include "driver/launch_config.hpp"
#include "driver/stream_scope.hpp"
#include "driver/tensor_map.hpp"

namespace cutejit::detail {
namespace {

/// Dropped arrays may hold up to one part in this many of a GPU's memory before an allocation waits for them.
constexpr std::size_t dropped_share = 16;

/// Other threads may take the memory that an allocation has waited for, so it tries up to this many times.
constexpr int most_attempts = 4;

struct DestroyEvent {
  void operator()(CUevent event) const { cuda().destroy_event(event); }
};

OwnedMemory leased(void* address, Reclaimer& reclaimer, GpuLease::Terms terms) {
  return {address, std::make_shared<GpuLease>(reclaimer, std::move(terms))};
}

}  // namespace

Gpu::Gpu(Properties own, CUdevice device, std::size_t memory_bytes, bool pooled)
    : Backend(std::move(own)),
      uses_pool(pooled),
      contexts(device, properties.id),
      reclaimer(contexts, memory_bytes / dropped_share),
      operations_(*this) {}

CUresult Gpu::reserve(CUdeviceptr& memory, std::size_t bytes) {
  const ContextScope scope{contexts, true};
  return uses_pool ? cuda().allocate(&memory, bytes, scope.primary.setup_stream)
                   : cuda().allocate_plain(&memory, bytes);
}

void Gpu::free(CUdeviceptr memory, const PrimaryContext* home) noexcept {
  const PrimaryContext& primary = contexts.latest();
  const CurrentContext current{primary.handle};
  if (home == nullptr) cuda().free(memory, primary.setup_stream);
  if (home == &primary) cuda().free_plain(memory);
}

OwnedMemory Gpu::allocate(std::size_t bytes, const void* contents, bool clear) {
  contexts.primary();
  reclaimer.make_room();
  const OutsideCapture outside;
  CUdeviceptr memory = 0;
  CUresult result = reserve(memory, bytes);
  for (int attempt = 1; result == CUDA_ERROR_OUT_OF_MEMORY && attempt < most_attempts; ++attempt) {
    scratch.clear();
    if (!reclaimer.give_all_back()) attempt = most_attempts;
    result = reserve(memory, bytes);
  }

  const ContextScope scope{contexts, true};
  CUstream stream = scope.primary.setup_stream;
  const PrimaryContext* home = uses_pool ? nullptr : &scope.primary;
  OwnedMemory owned{};
  if (result == CUDA_SUCCESS) {
    owned = leased(std::bit_cast<void*>(memory), reclaimer,
                   {bytes, [this, memory, home] { free(memory, home); }, !uses_pool, home});
  }
  if (result == CUDA_SUCCESS && contents != nullptr) result = cuda().upload(memory, contents, bytes, stream);
  if (result == CUDA_SUCCESS && clear) result = cuda().fill(memory, 0, bytes, stream);
  if (result == CUDA_SUCCESS) result = cuda().synchronize_stream(stream);
  if (result != CUDA_SUCCESS)
    scope.primary.failures.check(result, fmt::format("allocating {} bytes on {}", bytes, properties.id));
  return owned;
}

OwnedMemory Gpu::adopt(void* address, std::size_t bytes, std::function<void()> give_back) {
  contexts.primary();
  reclaimer.make_room();
  return leased(address, reclaimer, {bytes, std::move(give_back)});
}

void Gpu::download(void* host, const void* memory, std::size_t bytes) {
  synchronize(nullptr);
  const ContextScope scope{contexts};
  check_cuda(cuda().download(host, std::bit_cast<CUdeviceptr>(memory), bytes), "copying from " + properties.id);
}

void Gpu::check_pointer(const void* pointer) {
  const ContextScope scope{contexts};
  const PointerFacts facts{cuda().pointer_attributes, pointer};
  check_cuda(facts.result, "looking up a pointer");
  if (facts.type == 0)
    fail<ArgumentError>("this pointer is to ordinary host memory, which {} cannot use. Copy it with to_device.",
                        properties.id);
  if (facts.has_owner() && facts.owner != contexts.device()) {
    fail<ArgumentError>("this pointer is to memory of cuda:{}, not of {}.", facts.owner, properties.id);
  }
}

CUstream Gpu::create_stream() {
  const ContextScope scope{contexts};
  CUstream stream = nullptr;
  check_cuda(cuda().create_stream(&stream, CU_STREAM_DEFAULT), "creating a stream");
  StreamId id = 0;
  check_cuda(cuda().stream_id(stream, &id), "creating a stream");
  const std::scoped_lock lock{mutex_};
  streams_.emplace(stream, OwnStream{id_of(), id});
  return stream;
}

// Of several with one handle, the oldest entry goes first, so the living stream stays until the last owner has gone.
void Gpu::destroy_stream(CUstream stream) noexcept {
  std::unique_lock lock{mutex_};
  const OwnStream own = streams_.extract(streams_.lower_bound(stream)).mapped();
  lock.unlock();
  scratch.forget(own.id);
  reclaimer.forget(own.id);
  if (contexts.is_alive(own.context)) cuda().destroy_stream(stream);
}

bool Gpu::is_captured_by_driver(CUstream stream) {
  const ContextScope scope{contexts};
  return is_captured(stream);
}

void Gpu::synchronize_own(CUstream stream) {
  std::unique_lock lock{mutex_};
  const OwnStream own = std::prev(streams_.upper_bound(stream))->second;
  lock.unlock();
  if (!contexts.is_alive(own.context))
    fail<DriverError>("this stream has gone, since {} was reset or the stream's context destroyed.", properties.id);
  PrimaryContext& primary = contexts.primary();
  reclaimer.after(own.id,
                  [&] { primary.failures.check(cuda().synchronize_stream(stream), "waiting for " + properties.id); });
}

void Gpu::synchronize(CUstream stream) {
  if (stream != nullptr) return synchronize_own(stream);
  PrimaryContext& primary = contexts.primary();
  scratch.clear();
  const std::uint64_t epoch = primary.failures.next_epoch();
  const auto wait = [&] { primary.failures.check(cuda().synchronize(), "waiting for " + properties.id); };
  const bool frees = reclaimer.after(any_stream, [&] { contexts.for_each(wait); });
  primary.failures.all_ended(epoch);
  // The pool hands freed memory on to other libraries and processes only when its stream is waited for.
  if (frees) cuda().synchronize_stream(primary.setup_stream);
}

double Gpu::milliseconds_for(FunctionRef<void()> work, CUstream stream) {
  const ContextScope scope{contexts};
  std::array<std::unique_ptr<CUevent_st, DestroyEvent>, 2> events;
  for (auto& owner : events) {
    CUevent event = nullptr;
    check_cuda(cuda().create_event(&event, CU_EVENT_DEFAULT), "creating an event");
    owner.reset(event);
  }
  check_cuda(cuda().record_event(events[0].get(), stream), "recording an event");
  work();
  check_cuda(cuda().record_event(events[1].get(), stream), "recording an event");
  scope.primary.failures.check(cuda().synchronize_event(events[1].get()), "waiting for " + properties.id);
  float milliseconds = 0;
  check_cuda(cuda().elapsed_time(&milliseconds, events[0].get(), events[1].get()), "timing");
  return milliseconds;
}

void Gpu::encode(const TensorMapSpec& spec, void* map) {
  // A program calls with the same few tensors again and again.
  struct Encoded {
    TensorMapSpec spec;
    CUtensorMap map;
  };
  constinit thread_local std::array<Encoded, 64> recent{};
  Encoded& slot = recent[((spec.address + spec.box[1]) * 0x9e3779b97f4a7c15) >> 58];
  if (slot.spec != spec) {
    const ContextScope scope{contexts};
    slot.spec = {};
    check_cuda(encode_tensor_map(cuda().encode_tensor_map, cuda().encode_im2col, cuda().version, spec, &slot.map),
               "encoding a tensor map");
    slot.spec = spec;
  }
  *static_cast<CUtensorMap*>(map) = slot.map;
}

std::unique_ptr<Backend> open_gpu(int ordinal) {
  int count = 0;
  check_cuda(cuda().device_count(&count), "counting GPUs");
  if (ordinal >= count)
    throw DriverUnavailable(fmt::format("there is no cuda:{}, as the CUDA driver finds {} GPU(s)", ordinal, count));

  CUdevice device = 0;
  std::array<char, 256> name{};
  check_cuda(cuda().device(&device, ordinal), "opening a GPU");
  check_cuda(cuda().device_name(name.data(), static_cast<int>(name.size()), device), "asking a GPU's name");
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    check_cuda(cuda().device_attribute(&value, which, device), "asking a GPU's properties");
    return value;
  };
  const int sm = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                 attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  Backend::Properties properties{fmt::format("cuda:{}", ordinal), name.data(), &Target::of_device(sm), sm,
                                 attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)};
  std::size_t memory_bytes = 0;
  check_cuda(cuda().device_memory(&memory_bytes, device), "asking a GPU's properties");
  const bool pooled =
      environment_switch("CUTE_MEMORY_POOL", true) && attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0;
  return std::make_unique<Gpu>(std::move(properties), device, memory_bytes, pooled);
}

int current_gpu() {
  // Asking for the device of no context is an error, which compute-sanitizer would report.
  CUcontext context = nullptr;
  if (cuda().current_context(&context) != CUDA_SUCCESS || context == nullptr) return 0;
  CUdevice device = 0;
  return cuda().current_device(&device) == CUDA_SUCCESS ? device : 0;
}

}  // namespace cutejit::detail

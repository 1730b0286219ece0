#include "driver/context.hpp"

namespace cutejit::detail {
namespace {

/// The allocation at an address. Both are 0 if there is none.
struct Allocated {
  explicit Allocated(CUdeviceptr address) {
    std::array wanted{CU_POINTER_ATTRIBUTE_BUFFER_ID, CU_POINTER_ATTRIBUTE_CONTEXT};
    std::array<void*, 2> answers{&id, static_cast<void*>(&context)};
    cuda().pointer_attributes(2U, wanted.data(), answers.data(), address);
  }

  unsigned long long id = 0;  ///< No two allocations ever have the same.
  CUcontext context = nullptr;
};

/// As `id_of()`, for a thread that may have no context. compute-sanitizer reports each call of the driver that fails.
ContextId id_of_current() {
  CUcontext current = nullptr;
  cuda().current_context(&current);
  return current != nullptr ? id_of(current) : 0;
}

}  // namespace

Contexts::Contexts(CUdevice device, std::string name) : device_(device), name_(std::move(name)) { open_primary(); }

PrimaryContext& Contexts::primary() {
  if (PrimaryContext& known = latest(); known.is_alive()) return known;
  const std::scoped_lock lock{mutex_};
  return latest().is_alive() ? latest() : open_primary();
}

PrimaryContext& Contexts::open_primary() {
  const OutsideCapture outside;
  CUcontext handle = nullptr;
  check_cuda(cuda().primary_context(&handle, device_), "opening " + name_);
  CurrentContext current{handle};
  if (device_ == 0) current.stay_if_first();
  CUstream stream = nullptr;
  check_cuda(cuda().create_stream(&stream, CU_STREAM_NON_BLOCKING), "creating a stream");
  PrimaryContext& opened = primaries_.emplace_back();
  opened.handle = handle;
  opened.id = id_of(handle);
  opened.setup_stream = stream;
  latest_ = &opened;
  return opened;
}

bool Contexts::Met::is_alive() const { return Allocated{witness}.id == witness_id; }

bool Contexts::meet_current() noexcept {
  const ContextId id = id_of_current();
  if (id == 0) return false;
  if (id == latest().id || id == last_met_) return true;
  CUdevice device = -1;
  CUcontext handle = nullptr;
  if (cuda().current_device(&device) != CUDA_SUCCESS || device != device_) return false;
  if (cuda().current_context(&handle) == CUDA_SUCCESS && handle == latest().handle) return true;

  const std::scoped_lock lock{mutex_};
  if (!met_.contains(id)) {
    std::erase_if(met_, [](const auto& entry) { return !entry.second.is_alive(); });
    const OutsideCapture outside;
    CUdeviceptr witness = 0;
    if (cuda().allocate_plain(&witness, std::size_t{1}) != CUDA_SUCCESS) return true;  // The next call tries again.
    const Allocated allocated{witness};
    met_[id] = {allocated.context == handle ? handle : nullptr, witness, allocated.id};
  }
  last_met_ = id;
  return true;
}

bool Contexts::is_alive(ContextId id) {
  if (id == id_of(latest().handle) || id == id_of_current()) return true;
  const std::scoped_lock lock{mutex_};
  const auto found = met_.find(id);
  return found != met_.end() && found->second.is_alive();
}

void Contexts::for_each(FunctionRef<void()> visit) {
  const auto visit_in = [&](CUcontext context) {
    const CurrentContext current{context};
    visit();
  };
  CUcontext callers = nullptr;
  if (meet_current()) cuda().current_context(&callers);
  std::unique_lock lock{mutex_};
  const std::map<ContextId, Met> met = met_;
  lock.unlock();
  for (const auto& [id, context] : met) {
    if (context.handle != nullptr && context.handle != callers && context.is_alive()) visit_in(context.handle);
  }
  // The current one is alive even if a full GPU had no room for its witness.
  if (callers != nullptr && callers != latest().handle) visit();
  visit_in(primary().handle);
}

ContextScope::ContextScope(Contexts& contexts, bool only_primary) : primary(contexts.primary()) {
  if (id_of_current() == primary.id || (contexts.meet_current() && !only_primary)) return;
  switched_.emplace(primary.handle);
  if (contexts.device() == 0) switched_->stay_if_first();
}

}  // namespace cutejit::detail

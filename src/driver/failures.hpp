// Saying which kernel, and which of its checks, made a GPU fail.
#pragma once

#include "driver/api.hpp"
#include "driver/backend.hpp"

#include <atomic>
#include <mutex>
#include <set>

namespace cutejit::detail {

class WatchedModule;

/// The modules of one GPU. A fault shows only in a later call, which knows nothing of its cause.
class FailureWatch {
 public:
  /// As `check_cuda`. If a kernel has faulted, the error names its failed check, or the kernels that were running.
  void check(CUresult result, std::string_view doing);

  /// All work that was launched before `next_epoch` gave this number has ended well.
  void all_ended(std::uint64_t before) { ended_ = before; }
  std::uint64_t next_epoch() { return ++epoch_; }

 private:
  friend class WatchedModule;

  std::mutex mutex_;
  std::set<const WatchedModule*> modules_;
  std::optional<DriverError> cause_;  ///< A fault lasts as long as the context, and may outlive its module.
  std::atomic<std::uint64_t> epoch_ = 1;
  std::atomic<std::uint64_t> ended_ = 1;
};

/// A context must be current while it is made and destroyed.
class WatchedModule {
 public:
  WatchedModule(FailureWatch& watch, CUlibrary library, CUstream stream, const DeviceCode& code);
  WatchedModule(const WatchedModule&) = delete;
  WatchedModule& operator=(const WatchedModule&) = delete;
  /// Waits for the device, since the module's kernels may still be running.
  ~WatchedModule();

  void launched(std::size_t kernel) const { launched_[kernel].store(watch_.epoch_, std::memory_order_relaxed); }

 private:
  friend class FailureWatch;

  struct Free {
    void operator()(FailedCheck* record) const { cuda().free_host(record); }
  };

  FailureWatch& watch_;
  const Graph& graph_;
  std::span<const OutlinedKernel> kernels_;
  mutable std::vector<std::atomic<std::uint64_t>> launched_;
  std::unique_ptr<FailedCheck, Free> record_;
};

}  // namespace cutejit::detail

// The emulator's memory is the host's, and a launch runs to its end before it returns.
#include "emulator/emulator.hpp"

#include "core/support.hpp"
#include "emulator/cluster.hpp"
#include "orc/loaded_object.hpp"

#include <sched.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <mutex>
#include <thread>

namespace cutejit::detail {
namespace {

std::optional<std::uint64_t> environment_number(const char* name) {
  const auto text = environment(name);
  if (!text) return std::nullopt;
  if (const auto number = parse_integer<std::uint64_t>(trim(*text))) return number;
  throw ArgumentError(cat(name, ": ", quote(*text), " is not a whole number."));
}

std::int64_t worker_count() {
  cpu_set_t allowed;
  const std::uint64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  return static_cast<std::int64_t>(
      std::clamp<std::uint64_t>(environment_number("CUTE_EMULATOR_WORKERS").value_or(cores), 1, 1024));
}

/// Hands the clusters of a launch out to workers, and keeps the failure of the earliest.
class Grid {
 public:
  explicit Grid(const Launch& launch)
      : launch_(launch),
        clusters_(volume(launch.request.shape.grid) / volume(launch.request.shape.cluster)),
        failed_at_(clusters_) {}

  void run() {
    const std::int64_t workers = std::min(worker_count(), clusters_);
    batch_ = std::clamp<std::int64_t>(clusters_ / (workers * 64), 1, 64);
    {
      std::vector<std::jthread> helpers;
      for (std::int64_t i = 1; i < workers; ++i) helpers.emplace_back([this] { work(); });
      work();
    }
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void work() noexcept {
    std::int64_t number = 0;
    try {
      Cluster cluster{launch_};
      for (std::int64_t first = 0; (first = next_.fetch_add(batch_)) < failed_at_;) {
        for (number = first; number < std::min(first + batch_, clusters_); ++number) cluster.run(number);
      }
    } catch (...) {
      const std::scoped_lock lock{mutex_};
      if (number >= failed_at_) return;
      failed_at_ = number;
      failure_ = std::current_exception();
    }
  }

  const Launch& launch_;
  std::int64_t clusters_;
  std::int64_t batch_ = 1;
  std::atomic<std::int64_t> next_ = 0;
  std::atomic<std::int64_t> failed_at_;
  std::mutex mutex_;
  std::exception_ptr failure_;
};

class EmulatedModule final : public Module {
 public:
  explicit EmulatedModule(const DeviceCode& code)
      : object_(code.bytes, std::array<Symbol, 3>{{{Imports::execute, Cluster::on_execute},
                                                   {Imports::access, Cluster::on_access},
                                                   {Imports::frame, Cluster::on_frame}}}) {
    for (const OutlinedKernel& kernel : code.kernels) {
      kernels_.emplace_back(code, kernel, object_.find<KernelStart>(kernel.symbol),
                            object_.find<KernelResume>(resume_symbol));
    }
  }

  void launch(const LaunchRequest& request) const override {
    const Launch launch{kernels_[request.kernel], request, environment_number("CUTE_EMULATOR_SEED").value_or(0)};
    Grid{launch}.run();
  }

 private:
  LoadedObject object_;
  std::vector<EmulatedKernel> kernels_;
};

class Emulator final : public Backend {
 public:
  // Few SMs, so that persistent kernels go round their loops on small problems.
  Emulator() : Backend({"emulator", "CPU emulator", &Target::parse("sm_90a"), 0, 4}) {}

  void* allocate(std::size_t bytes, const void* contents, bool clear) override {
    void* memory = operator new(bytes, alignment, std::nothrow);
    if (memory == nullptr)
      throw DriverError(cat("allocating ", bytes, " bytes on the emulator failed: out of memory."));
    if (contents != nullptr) std::memcpy(memory, contents, bytes);
    if (clear) std::memset(memory, 0, bytes);
    return memory;
  }

  void release(void* memory) noexcept override { operator delete(memory, alignment); }
  void download(void* host, const void* memory, std::size_t bytes) override { std::memcpy(host, memory, bytes); }
  void check_pointer(const void* /*pointer*/) override {}

  CUstream_st* create_stream() override { return std::bit_cast<CUstream_st*>(++streams_); }
  void destroy_stream(CUstream_st* /*stream*/) noexcept override {}
  void synchronize(CUstream_st* /*stream*/) override {}

  double milliseconds_for(FunctionRef<void()> work, CUstream_st* /*stream*/) override {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }

  void encode(const TensorMapSpec& spec, void* map) override {
    static_assert(int{sizeof spec} <= bytes_of(Type::TensorMap));
    std::memcpy(map, &spec, sizeof spec);
  }

  std::unique_ptr<Module> load(const DeviceCode& code) override { return std::make_unique<EmulatedModule>(code); }

 private:
  static constexpr std::align_val_t alignment{256};
  std::atomic<std::uintptr_t> streams_ = 0;
};

}  // namespace

std::unique_ptr<Backend> open_emulator() { return std::make_unique<Emulator>(); }

}  // namespace cutejit::detail

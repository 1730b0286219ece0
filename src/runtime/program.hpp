// One graph on its way to one device: the only place that runs the stages in order.
#pragma once

#include <cutejit/runtime/arguments.hpp>

#include "cache/cache.hpp"
#include "core/float_mode.hpp"
#include "core/libraries.hpp"
#include "driver/access_totals.hpp"
#include "driver/backend.hpp"
#include "inspect/observer.hpp"
#include "orc/loaded_object.hpp"
#include "runtime/host_call.hpp"
#include "runtime/nvtx.hpp"

#include <atomic>
#include <chrono>
#include <mutex>

namespace cutejit::detail {

/// Times one stage of a compile from its construction to `end`, and shows it to a profiler as a range.
class Stage {
 public:
  explicit Stage(const char* name) : name_(name), range_(std::in_place, name) {}

  /// `name` replaces the one that it began with.
  StageTime end(const char* name = nullptr);

 private:
  const char* name_;
  std::optional<NvtxRange> range_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// All functions may be called from any thread.
class Program final : public Subject, public std::enable_shared_from_this<Program> {
 public:
  Program(Graph traced, Settings settings, Backend& backend, StageTime tracing);

  [[nodiscard]] const Graph& graph() const override { return graph_; }
  [[nodiscard]] std::span<const OutlinedKernel> kernels() const override { return kernels_; }
  [[nodiscard]] const Settings& settings() const override { return settings_; }
  [[nodiscard]] const Digest& key() const override { return key_; }
  [[nodiscard]] std::string_view as_traced() const override { return as_traced_; }
  [[nodiscard]] const Target& target() const { return *settings_.target; }

  /// Compiles for the device, or with `for_gpu` for the target even on the emulator, and shows what the options ask
  /// for.
  void compile(bool for_gpu);

  [[nodiscard]] std::string llvm_ir() override;
  void replay_passes(SeePass see) override;
  [[nodiscard]] std::string_view ptx() override { return gpu_code().at("ptx"); }
  [[nodiscard]] std::string_view cubin() override { return gpu_code().at("code"); }
  [[nodiscard]] std::vector<KernelReport> reports() override;
  [[nodiscard]] std::vector<StageTime> stage_times() override;
  [[nodiscard]] bool from_cache() override;

  /// Shows the timeline of one of its launches to those who watch it.
  void show(const Timeline& timeline);

  /// Null unless the emulator counts its accesses.
  [[nodiscard]] const AccessTotals* access_totals() const { return access_totals_.get(); }
  /// Shows those counts to whoever watches it, the first time that there are some.
  void show_accesses();

  /// Loads it, unless that is done. False in a dry run, where it is not to be run.
  bool prepare() {
    if (host_ == nullptr && !settings_.dry_run) load();
    return !settings_.dry_run;
  }
  [[gnu::always_inline]] void run(std::span<const std::uint64_t> words, std::span<const Buffer> buffers,
                                  std::span<const Argument> arguments, CUstream_st* stream) {
    const DefaultFloatMode float_mode;
    std::optional<NvtxRange> range;
    if (profiled_) range.emplace(graph_.name.c_str());
    // A call allocates nothing, unless it has scores of arguments.
    std::array<Lease*, 64> few;
    std::vector<Lease*> many(arguments.size() > few.size() ? arguments.size() : 0);
    Lease** const leases = many.empty() ? few.data() : many.data();
    std::size_t count = 0;
    for (const Argument& argument : arguments) {
      if (argument.array != nullptr && argument.array->lease != nullptr) leases[count++] = argument.array->lease;
    }
    HostCall{graph_, launches_, target(), backend_, *module_, buffers, {leases, count}, stream}.run(host_, words);
  }

 private:
  const CacheEntry& gpu_code();
  const CacheEntry& device_code();
  CacheEntry cached(std::string_view kind, FunctionRef<CacheEntry()> build);
  CacheEntry build_for_gpu();
  void announce(const StageTime& time, std::string_view output = {});
  void ended(const StageTime& time, std::string_view output = {});
  void load();

  Graph graph_;
  std::vector<OutlinedKernel> kernels_;
  Settings settings_;
  Backend& backend_;
  std::vector<Library> libraries_;
  std::string as_traced_;
  Digest key_{};
  std::unique_ptr<AccessTotals> access_totals_;

  std::recursive_mutex mutex_;
  std::vector<std::unique_ptr<Observer>> observers_;
  std::vector<StageTime> times_;
  bool compiled_anything_ = false;
  bool has_shown_accesses_ = false;
  std::optional<CacheEntry> gpu_code_;
  std::optional<CacheEntry> emulator_code_;
  std::unique_ptr<LoadedObject> host_object_;
  std::vector<PlannedLaunch> launches_;
  std::unique_ptr<Module> module_;
  bool profiled_ = NvtxRange::is_seen();
  std::atomic<HostFunction> host_ = nullptr;  ///< Set last, once everything is loaded.
};

}  // namespace cutejit::detail

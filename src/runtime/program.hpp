// One graph on its way to one device: the only place that runs the stages in order.
#pragma once

#include <cutejit/core/report.hpp>

#include "cache/cache.hpp"
#include "core/settings.hpp"
#include "driver/backend.hpp"
#include "inspect/observer.hpp"
#include "orc/loaded_object.hpp"

#include <atomic>
#include <chrono>
#include <mutex>

namespace cutejit::detail {

class IrModule;

/// Times consecutive stages.
class Stopwatch {
 public:
  /// Ends a stage, and starts the next.
  void lap(std::string stage);

  /// Leaves out the time since the last lap.
  void restart() { start_ = std::chrono::steady_clock::now(); }

  [[nodiscard]] const std::vector<StageTime>& laps() const { return laps_; }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::vector<StageTime> laps_;
};

/// Each product is made when it is first asked for. All functions may be called from any thread.
class Program {
 public:
  /// `watch` holds the time of the trace.
  Program(const Graph& traced, Settings settings, Backend& backend, Stopwatch watch);

  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Target& target() const { return *settings_.target; }

  /// Equal for programs whose code is interchangeable.
  [[nodiscard]] const Digest& key() const { return key_; }

  /// Compiles for the device, and writes the files that the options keep.
  void compile();

  [[nodiscard]] std::string llvm_ir();
  [[nodiscard]] std::string_view ptx();
  [[nodiscard]] std::string_view cubin();
  [[nodiscard]] std::vector<KernelReport> reports();
  [[nodiscard]] std::vector<StageTime> stage_times();
  [[nodiscard]] bool from_cache();

  void run(std::span<const std::uint64_t> words, std::span<const Buffer> buffers, CUstream_st* stream);

 private:
  const CacheEntry& gpu_code();
  const CacheEntry& device_code();
  CacheEntry cached(std::string_view kind, FunctionRef<CacheEntry()> build);
  CacheEntry build_for_gpu();
  std::string finish(IrModule module, std::string stage);
  void show(Artifact artifact, FunctionRef<std::string()> bytes);
  void load();

  Graph graph_;
  std::vector<OutlinedKernel> kernels_;
  Settings settings_;
  Backend& backend_;
  Digest key_{};
  std::unique_ptr<Observer> observer_;

  std::recursive_mutex mutex_;
  Stopwatch watch_;
  bool compiled_anything_ = false;
  std::optional<CacheEntry> gpu_code_;
  std::optional<CacheEntry> emulator_code_;
  std::unique_ptr<LoadedObject> host_object_;
  std::unique_ptr<Module> module_;
  std::atomic<HostFunction> host_ = nullptr;  ///< Set last, once everything is loaded.
};

}  // namespace cutejit::detail

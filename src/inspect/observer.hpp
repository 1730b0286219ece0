// Watching the stages of a compile.
#pragma once

#include <cutejit/core/access_counts.hpp>
#include <cutejit/core/function_ref.hpp>
#include <cutejit/core/report.hpp>

#include "cache/entry.hpp"
#include "core/settings.hpp"
#include "graph/passes.hpp"

#include <memory>

namespace cutejit::detail {

struct Timeline;

/// A function on its way through the stages. Each product is made when it is first asked for, or comes from the cache.
class Subject {
 public:
  using SeePass = FunctionRef<void(std::string_view pass, const std::string& ir)>;

  virtual ~Subject() = default;

  [[nodiscard]] virtual const Graph& graph() const = 0;
  [[nodiscard]] virtual std::span<const OutlinedKernel> kernels() const = 0;
  [[nodiscard]] virtual const Settings& settings() const = 0;
  /// Equal for programs whose code is interchangeable.
  [[nodiscard]] virtual const Digest& key() const = 0;
  /// The graph with its unused nodes. It is kept only for PrintIR and reports.
  [[nodiscard]] virtual std::string_view as_traced() const = 0;

  /// The optimised IR. No entry of the cache holds it, so this and `replay_passes` lower the graph anew.
  [[nodiscard]] virtual std::string llvm_ir() = 0;
  virtual void replay_passes(SeePass see) = 0;

  [[nodiscard]] virtual std::string_view ptx() = 0;
  [[nodiscard]] virtual std::string_view cubin() = 0;
  [[nodiscard]] virtual std::vector<KernelReport> reports() = 0;
  [[nodiscard]] virtual std::vector<StageTime> stage_times() = 0;
  [[nodiscard]] virtual bool from_cache() = 0;
};

class Observer {
 public:
  virtual ~Observer() = default;
  /// Once the graph is whole, and before any stage that can fail.
  virtual void after_trace(Subject& /*subject*/) {}
  virtual void after_stage(Subject& /*subject*/, const StageEvent& /*event*/) {}
  /// Once the function is ready, also after a cache hit and in a dry run.
  virtual void after_compile(Subject& /*subject*/) {}
  /// After the first call in which the emulator has counted accesses.
  virtual void after_counting(Subject& /*subject*/, std::span<const AccessCounts> /*lines*/) {}
  /// Once a launch that recorded a timeline has ended.
  virtual void after_recording(Subject& /*subject*/, const Timeline& /*timeline*/) {}
};

/// Writes the files of the Keep options.
std::unique_ptr<Observer> make_dumper();
/// Prints what PrintIR, PrintPasses, TimeStages and CUTE_LOG_LEVEL ask for.
std::unique_ptr<Observer> make_printer();
/// Writes the folder of ReportDir.
std::unique_ptr<Observer> make_reporter();

}  // namespace cutejit::detail

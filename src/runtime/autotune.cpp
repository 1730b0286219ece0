// Finding the fastest of several candidates, and keeping the winner in the disk cache.
#include <cutejit/core/parallel.hpp>
#include <cutejit/runtime/measure.hpp>

#include "core/format.hpp"
#include "core/support.hpp"
#include "runtime/capture.hpp"
#include "runtime/scratch_arguments.hpp"
#include "runtime/specialisation.hpp"

#include <unistd.h>

#include <algorithm>

namespace cutejit::detail {
namespace {

struct Candidate {
  std::shared_ptr<const Specialisation> traced;
  std::exception_ptr failure;

  /// Runs `step` unless this candidate has failed, and keeps its error. A fault of the device ends the whole tuning.
  void attempt(FunctionRef<void()> step) {
    try {
      if (!failure) step();
    } catch (const DriverError&) {
      throw;
    } catch (const EmulationError&) {
      throw;
    } catch (const Error&) {
      failure = std::current_exception();
    }
  }
};

/// Rewrites one line of progress if stderr is a terminal, and erases it when `done` reaches `count`.
void show_progress(std::string_view name, std::string_view doing, std::size_t done, std::size_t count) {
  if (isatty(STDERR_FILENO) == 0 || !is_logged(LogLevel::Warning)) return;
  print_to_stderr(done == count
                      ? "\r\033[K"
                      : fmt::format("\r\033[Kcutejit: tuning {}: {} {} of {}", quote(name), doing, done + 1, count));
}

void compile_all(std::vector<Candidate>& candidates, std::string_view name) {
  on_all_cores(candidates.size(), [&](std::size_t i) {
    show_progress(name, "compiling", i, candidates.size());
    try {
      if (!candidates[i].failure) candidates[i].traced->compile();
    } catch (...) {
      candidates[i].failure = std::current_exception();
    }
  });
}

}  // namespace

std::size_t autotune(Stream stream, std::size_t count, std::span<const Argument> arguments,
                     FunctionRef<std::shared_ptr<const Specialisation>(std::size_t)> trace,
                     FunctionRef<Argument(std::size_t)> config) {
  if (count == 0) throw ArgumentError("autotune needs at least one candidate.");
  if (std::ranges::count(arguments, Argument::Kind::WritableTable, &Argument::kind) != 0) {
    throw ArgumentError(
        "autotune runs on copies of the arrays, and it cannot copy those that a PointerTable leads to. "
        "Give the table const elements, or time the candidates with benchmark.");
  }
  std::vector<Candidate> candidates(count);
  std::string identity = "autotune";
  std::shared_ptr<const Specialisation> any;
  for (std::size_t i = 0; i < count; ++i) {
    candidates[i].attempt([&] { any = candidates[i].traced = trace(i); });
    identity += candidates[i].failure ? "-" : to_hex(any->program->key());
    // Candidates that are run-time numbers all have one program, so only their values tell them apart.
    if (const Argument given = config(i); given.kind == Argument::Kind::Scalar)
      identity += fmt::format("={}|", given.bits);
  }
  if (!any) std::rethrow_exception(candidates.front().failure);
  const Device device = any->signature.device();
  identity += fmt::format("{}{}", device.name(), device.sm_count());
  for (const Argument& argument : arguments) {
    identity += argument.array != nullptr
                    ? fmt::format("|{}:{}", join(argument.array->shape, ","), join(argument.array->strides, ","))
                    : fmt::format("|{}", argument.type == Type::U64 || is_float(argument.type) ? 0 : argument.bits);
  }

  const std::string& name = any->program->graph().name;
  const auto race = [&] {
    Capture::check_wait("tuning");
    notify(fmt::format("tuning {} among {} candidates", quote(name), count));
    compile_all(candidates, name);
    const DeviceScope scope{device};
    const ScratchArguments scratch{arguments, stream};
    std::vector<Argument> all{config(0)};
    all.insert(all.end(), scratch.arguments().begin(), scratch.arguments().end());
    std::vector<std::pair<double, std::size_t>> times;
    for (std::size_t i = 0; i < count; ++i) {
      show_progress(name, "timing", i, count);
      all.front() = config(i);
      const auto run = [&] { candidates[i].traced->run({all, stream, {}}); };
      candidates[i].attempt([&] {
        times.emplace_back(benchmark(run, {.stream = stream, .seconds = 0.03, .cold_cache = true}).median_us, i);
      });
      notify(fmt::format("candidate {}{}", i,
                         candidates[i].failure ? " failed" : fmt::format(": {:.1f} us", times.back().first)),
             LogLevel::Info);
    }
    show_progress(name, "", count, count);
    if (times.empty()) std::rethrow_exception(candidates.front().failure);
    const auto [microseconds, winner] = std::ranges::min(times);
    notify(fmt::format("tuned {}: candidate {} takes {:.1f} us, and {} failed", quote(name), winner, microseconds,
                       count - times.size()));
    return CacheEntry{{"winner", fmt::to_string(winner)}, {"about", fmt::format("{} autotune", quote(name))}};
  };
  const Settings& settings = any->program->settings();
  CacheEntry entry =
      settings.no_cache || settings.dry_run ? race() : DiskCache{settings}.fetch(digest_of(identity), race);
  return std::min(parse_integer<std::size_t>(entry["winner"]).value_or(0), count - 1);
}

}  // namespace cutejit::detail

// Timing kernels, and choosing among them by their times.
#pragma once

#include <cutejit/runtime/jit.hpp>

namespace cutejit {

/// How `benchmark` measures.
struct BenchmarkOptions {
  Stream stream{};          ///< The one that the work is launched on.
  double seconds = 0.2;     ///< About how long to measure, after warming up for a quarter of that.
  bool cold_cache = false;  ///< Overwrites the L2 cache before each call. Otherwise calls run back to back.
};

/// The device's time for one call.
struct Timing {
  double median_us = 0;  ///< Over the samples, in microseconds.
  double min_us = 0;     ///< The fastest sample.
  double max_us = 0;     ///< The slowest sample.
  int samples = 0;       ///< How many there were.
};

namespace detail {

Timing benchmark(Trace work, const BenchmarkOptions& options);

/// The number of the fastest candidate.
std::size_t autotune(std::size_t count, std::span<const Argument> arguments,
                     FunctionRef<std::shared_ptr<const Specialisation>(std::size_t)> trace,
                     FunctionRef<Argument(std::size_t)> config);

}  // namespace detail

/// Calls `work` many times, and times what it launches on the current device. The first call is not timed.
Timing benchmark(std::invocable auto&& work, const BenchmarkOptions& options = {}) {
  return detail::benchmark([&] { work(); }, options);
}

/// The candidate with which `function(candidate, args...)` is fastest. They are compiled on all cores, and each is run
/// many times, so outputs are overwritten. One that cannot be compiled or launched is passed over; if none can, the
/// first one's error is thrown. Progress goes to stderr. The winner is kept in the disk cache, for this kind of device
/// and these shapes.
template <class F, class Config, class... Params>
Config autotune(const Jit<F, Config, Params...>& function, const std::type_identity_t<std::vector<Config>>& candidates,
                detail::Passed<Params>... args) {
  const std::array<detail::Argument, sizeof...(Params)> arguments{detail::Binding<Params>::erase(args)...};
  return candidates[detail::autotune(
      candidates.size(), arguments,
      [&](std::size_t i) { return detail::Insider::trace(function, Options{}, true, candidates[i], args...); },
      [&](std::size_t i) { return detail::Binding<Config>::erase(candidates[i]); })];
}

}  // namespace cutejit

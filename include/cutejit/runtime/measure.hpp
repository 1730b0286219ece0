// Measuring the time of kernels, and choosing among them by it.
#pragma once

#include <cutejit/runtime/jit.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// How `benchmark` measures.
struct BenchmarkOptions {
  Stream stream{};          ///< The stream that the work is launched on.
  double seconds = 0.2;     ///< About how long to measure, after warming up for a quarter of that.
  bool cold_cache = false;  ///< Overwrites the L2 cache before each call. Otherwise calls run back to back.
};

/// The device's time for one call.
struct Timing {
  double median_us = 0;  ///< The median of the samples, in microseconds.
  double min_us = 0;     ///< The fastest sample, in microseconds.
  double max_us = 0;     ///< The slowest sample, in microseconds.
  int samples = 0;       ///< The number of samples.
};

namespace detail {

Timing benchmark(Trace work, const BenchmarkOptions& options);

/// The first argument that is a stream, or else the default stream.
inline Stream first_stream() { return {}; }
template <class First>
Stream first_stream(const First& first, const auto&... rest) {
  if constexpr (std::same_as<First, Stream>) {
    return first;
  } else {
    return first_stream(rest...);
  }
}

/// The number of the fastest candidate.
std::size_t autotune(Stream stream, std::size_t count, std::span<const Argument> arguments,
                     FunctionRef<std::shared_ptr<const Specialisation>(std::size_t)> trace,
                     FunctionRef<Argument(std::size_t)> config);

}  // namespace detail

/// Calls `work` many times, and times what it launches on the current device. The first call is not timed.
Timing benchmark(std::invocable auto&& work, const BenchmarkOptions& options = {}) {
  return detail::benchmark([&] { work(); }, options);
}

/// The candidate with which `function.on(stream)(candidate, args...)` is fastest. They are compiled on all cores, and
/// run many times on copies of the arrays, so your own data stays as it is. One that cannot be compiled or launched is
/// passed over; if none can, the first one's error is thrown. Progress goes to stderr. The winner is kept in the disk
/// cache, for this kind of device and these shapes.
template <class F, class Config, class... Params>
Config autotune(Stream stream, const Jit<F, Config, Params...>& function,
                const std::type_identity_t<std::vector<Config>>& candidates, detail::Passed<Params>... args) {
  static_assert(!detail::Composite<Config>, "the first parameter of a function to tune is a trace-time constant");
  const auto arguments = detail::arguments_of<Params...>(args...);
  const Options unprofiled{ProfileDir{""}};  // So that a run with a timeline has the same winner as any other.
  return candidates[detail::autotune(
      stream, candidates.size(), arguments,
      [&](std::size_t i) { return detail::Insider::trace(function, unprofiled, true, candidates[i], args...); },
      [&](std::size_t i) { return detail::Binding<Config>::erase(candidates[i]); })];
}

/// Picks the fastest candidate, and times them on the first stream among `args`, or on the default stream if there is
/// none.
template <class F, class Config, class... Params>
Config autotune(const Jit<F, Config, Params...>& function, const std::type_identity_t<std::vector<Config>>& candidates,
                detail::Passed<Params>... args) {
  return autotune(detail::first_stream(args...), function, candidates, args...);
}

}  // namespace cutejit
#pragma GCC visibility pop

// Timing work on the current device.
#include <cutejit/arch/thread.hpp>
#include <cutejit/runtime/measure.hpp>

#include "runtime/capture.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

namespace cutejit::detail {
namespace {

/// Several times any L2 cache.
constexpr int flush_words = 64 << 20;

void overwrite(const Array<int>& words, Stream stream) {
  static const auto kernel = jit("overwrite_cache", [](Tensor<int> x) {
    launch({.grid = size(x) / 1024, .block = 1024}, [&] { x(block_idx().x * 1024 + thread_idx().x) = 0; });
  });
  kernel.on(stream)(words);
}

}  // namespace

Timing benchmark(Trace work, const BenchmarkOptions& options) {
  if (std::isnan(options.seconds) || options.seconds < 0 || options.seconds > 3600)
    throw ArgumentError("a benchmark lasts from 0 to 3600 seconds.");
  Capture::check_wait("benchmark");
  const Device device = Device::current();
  const auto flush = empty<int>({options.cold_cache && !device.is_emulator() ? flush_words : 0});
  // Whatever goes first keeps the device busy while the timed calls are queued.
  const auto sample = [&](int calls) {
    options.cold_cache ? overwrite(flush, options.stream) : work();
    const auto burst = [&] {
      for (int i = 0; i < calls; ++i) work();
    };
    return device.milliseconds_for(burst, options.stream) * 1000 / calls;
  };
  work();
  const int calls = options.cold_cache ? 1 : static_cast<int>(std::clamp(1000 / sample(1), 1.0, 50.0));
  const auto sample_for = [&](double seconds, std::size_t least) {
    const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>{seconds};
    std::vector<double> times;
    while (times.size() < least || std::chrono::steady_clock::now() < end) times.push_back(sample(calls));
    return times;
  };
  sample_for(options.seconds / 4, 0);
  std::vector<double> times = sample_for(options.seconds, 3);
  std::ranges::sort(times);
  return {times[times.size() / 2], times.front(), times.back(), static_cast<int>(times.size())};
}

}  // namespace cutejit::detail

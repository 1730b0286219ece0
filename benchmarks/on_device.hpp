// Making, checking and timing on the GPU.
#pragma once

#include <cutejit/kernels.hpp>

#include "suites.hpp"

#include <cmath>

namespace bench {

using namespace cutejit;

/// Uniform in [-1, 1], from a hash of the position. Integers span their type. With seed 0 it is all NaN, or 0.
template <class T>
void fill_random(const Array<T>& array, std::uint64_t seed) {
  static const auto fill = jit("fill_random", [](Tensor<T> x, UInt64 start) {
    launch({.grid = ceil_div(size(x), 256), .block = 256}, [&] {
      const Index i = block_idx().x * 256 + thread_idx().x;
      UInt64 bits = (start << 40) + i;
      for (int round = 0; round < 3; ++round) bits = (bits ^ (bits >> 29)) * 0x9e3779b97f4a7c15;
      Float32 value = select(start == 0, NAN, cast<float>(bits >> 40) * 0x1p-23F - 1);
      if constexpr (std::integral<T>) value = value * static_cast<float>(std::numeric_limits<T>::max());
      if_(i < size(x), [&] { x(i) = cast<T>(value); });
    });
  });
  fill(array.view({array.size()}, {1}), seed);
}

template <class T>
Array<T> random(const Extents& shape, std::uint64_t seed) {
  const Array<T> array = empty<T>(shape);
  fill_random(array, seed);
  return array;
}

/// Poisons the matrix `out`, runs `work`, and returns the norm of its error over the norm of `reference(row, column,
/// inputs...)`, at 2^16 scattered elements. Throws if any element is not finite, or the error is beyond `limit`.
template <class T, class F, class... Inputs>
double checked(const std::function<void()>& work, const Array<T>& out, double limit, F /*reference*/,
               const Array<Inputs>&... inputs) {
  static const auto compare = jit(
      "compare",
      [](Tensor<double> sums, Tensor<T> x, Tensor<Inputs>... given) {
        launch({.grid = 256, .block = 256}, [&] {
          const Index thread = block_idx().x * 256 + thread_idx().x;
          for (auto i : range(thread, size(x), 1 << 16))
            if_(!isfinite(cast<double>(x(i / size<1>(x), i % size<1>(x)))), [&] { atomic_add(sums(2), 1); });
          const Index i = (size(x) - 1) - thread * 2654435761 % size(x);
          const Float64 exact = F{}(i / size<1>(x), i % size<1>(x), given...);
          const Float64 error = cast<double>(x(i / size<1>(x), i % size<1>(x))) - exact;
          atomic_add(sums(0), error * error);
          atomic_add(sums(1), exact * exact);
        });
      },
      0);
  fill_random(out, 0);
  work();
  const auto sums = zeros<double>({3});
  compare(sums, out, inputs...);
  const std::vector<double> found = sums.to_host();
  const double error = std::sqrt(found[0] / found[1]);
  if (found[2] != 0 || !(error <= limit))
    throw std::runtime_error("a result is wrong: its relative error is " + std::to_string(error) + ", and " +
                             std::to_string(std::llround(found[2])) + " elements are not finite");
  return error;
}

/// How many copies of a problem's buffers together are well beyond the L2 cache.
inline int copies_for(std::int64_t bytes) {
  return static_cast<int>(std::clamp<std::int64_t>(ceil_div(200 << 20, bytes), 2, 64));
}

inline constexpr int held_back_us = 400;

/// Keeps the GPU waiting while a burst is queued, since the host takes longer over a call than a small kernel does.
inline void hold_back() {
  static const auto wait = jit("hold_back", [] {
    launch({}, [] {
      const UInt64 end = global_timer() + 1000 * held_back_us;
      while_([&] { return global_timer() < end; }, [] {});
    });
  });
  wait();
}

/// Runs on one of the copies.
using Launch = std::function<void(int copy)>;

/// How long a race runs, unless it is given another time.
inline constexpr double usual_seconds = 0.5;

/// Calls of less than this many microseconds are held back.
inline constexpr double small_us = 40;

/// Times bursts of launches that go round the copies of a problem.
class Bursts {
 public:
  static constexpr int usual_length = 10;

  explicit Bursts(int copies) : copies_(copies) {}

  /// The microseconds for each launch of one burst.
  double time(const Launch& launch, bool is_small = true, int length = usual_length) {
    if (is_small) hold_back();
    launch(next_++ % copies_);  // It keeps the GPU busy while the rest are queued.
    const auto all = [&] {
      for (int i = 0; i < length; ++i) launch(next_++ % copies_);
    };
    return Device::current().milliseconds_for(all) * 1000 / length;
  }

 private:
  int copies_;
  int next_ = 0;
};

/// The median device time of each, over bursts for about `seconds`.
inline std::pair<double, double> race(int copies, const Launch& ours, const Launch& peer,
                                      double seconds = usual_seconds) {
  Bursts bursts{copies};
  constexpr double longest_burst_us = 20'000;
  bool is_small = true;
  int length = 1;
  const auto timed = [&](const Launch& launch) { return [&] { return bursts.time(launch, is_small, length); }; };
  const auto [first, second] = interleave(1, timed(ours), timed(peer));
  is_small = std::min(first, second) < small_us;
  length = static_cast<int>(std::clamp<double>(longest_burst_us / std::max(first, second), 2, Bursts::usual_length));
  const double round_us = length * (first + second) + (is_small ? 2 * held_back_us : 0);
  const int rounds = static_cast<int>(std::clamp(seconds * 1e6 / round_us, 11.0, 301.0));
  interleave(rounds / 4, timed(ours), timed(peer));  // Until the clocks settle.
  return interleave(rounds, timed(ours), timed(peer));
}

}  // namespace bench

// The benchmark's suites. Each compares us with a peer, interleaved in one process, on the same data.
#pragma once

#include <cutejit/cute.hpp>

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

struct Measurement {
  std::string name;
  std::string peer;
  double ours_us = 0;
  double peer_us = 0;
  double relative_error = 0;
};

using Report = std::function<void(const Measurement&)>;

/// The Hopper GEMM against cuBLAS, on the current device.
void gemm_suite(const Report& report);

/// The emulator against plain C++ loops, and with its checks against without.
void emulator_suite(const Report& report);

/// The median microseconds of each. They take turns, and take turns going first, since a GPU slows as it warms.
inline std::pair<double, double> interleave(int rounds, const std::function<double()>& ours,
                                            const std::function<double()>& peer) {
  std::array<std::vector<double>, 2> times;
  for (int round = 0; round < rounds; ++round) {
    for (const int side : {round % 2, 1 - round % 2}) times[side].push_back(side == 0 ? ours() : peer());
  }
  for (std::vector<double>& side : times) std::ranges::sort(side);
  return {times[0][rounds / 2], times[1][rounds / 2]};
}

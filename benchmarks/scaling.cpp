// How the cost of compiling grows with the graph: each kind of kernel at one size, and at ten times that.
#include "suites.hpp"

#include <ctime>
#include <iomanip>
#include <iostream>
#include <map>
#include <ranges>
#include <sstream>

using namespace cutejit;

namespace {

/// One piece of a kernel, which is repeated. `sum` carries a value from each piece to the next.
using Piece = void (*)(const Tensor<int>& x, Var<int>& sum, int i);

const std::map<std::string, Piece> pieces{
    {"barriers",
     [](const Tensor<int>& x, Var<int>& sum, int i) {
       sum = sum * 3 + x(i);
       sync_threads();
     }},
    {"shuffles", [](const Tensor<int>& /*x*/, Var<int>& sum, int i) { sum = sum * 3 + shuffle_xor(sum, i % 32); }},
    {"branches", [](const Tensor<int>& x, Var<int>& sum, int i) { if_(sum > i, [&] { sum -= x(i); }); }},
    {"guarded_loads",
     [](const Tensor<int>& x, Var<int>& sum, int i) { sum += load_if(sum > i, [&] { return x(i); }); }},
    {"loops",
     [](const Tensor<int>& x, Var<int>& sum, int i) {
       for (auto k : range(x(i))) sum ^= x(k);
     }},
    {"updates", [](const Tensor<int>& x, Var<int>& /*sum*/, int i) { x(thread_idx().x + i) += 1; }},
    {"arithmetic", [](const Tensor<int>& /*x*/, Var<int>& sum, int i) { sum = (sum ^ i) * 3 + (sum >> 7); }},
};

constexpr int small = 200;
constexpr int growth = 10;

/// Thrown to end a compile once its PTX is made. The assembler's time is not ours to bound.
struct HasPtx {};

}  // namespace

Cost cost_of_compiling(const std::string& kind, int count, bool for_gpu) {
  const DeviceScope scope{Device{"emulator"}};
  const auto repeated = jit(kind, [piece = pieces.at(kind)](Tensor<int> x, int times) {
    launch({.block = 32}, [&] {
      Var<int> sum = x(thread_idx().x);
      for (int i = 0; i < times; ++i) piece(x, sum, i);
      x(thread_idx().x) = sum;
    });
  });
  const StageHook stop{[](const StageEvent& event) {
    if (event.stage == "ptx") throw HasPtx{};
  }};
  const auto x = for_gpu ? describe<int>({count}) : empty<int>({count});
  const auto microseconds = [&](int times) {
    const std::clock_t start = std::clock();  // The processor's time, which other programs do not disturb.
    try {
      compile(repeated, NoCache, x, times);
    } catch (const HasPtx&) {  // NOLINT(bugprone-empty-catch)
    }
    return 1e6 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  };
  microseconds(1);  // It starts LLVM.
  const double before = peak_mebibytes();
  const double first = microseconds(count);
  const double mebibytes = peak_mebibytes() - before;
  return {std::min({first, microseconds(count), microseconds(count)}), mebibytes};
}

void scaling_suite(const Report& report) {
  for (const std::string& repeated : std::views::keys(pieces)) {
    for (const std::string target : {"emulator", "ptx"}) {
      // Each runs in a new process, so that the peak of memory is its own.
      const auto measured = [&](int count) {
        std::istringstream printed{output_of({this_program(), "--repeat", repeated, std::to_string(count), target})};
        Cost cost;
        printed >> cost.microseconds >> cost.mebibytes;
        return cost;
      };
      const Cost one = measured(small);
      const Cost many = measured(growth * small);
      std::string name = repeated;
      name.append("_").append(target).append("_x10");
      report({name, "10 times a tenth", many.microseconds, growth * one.microseconds});
      std::cout << "    it raises the peak of memory by " << std::setprecision(1) << many.mebibytes
                << " MiB, and a tenth of it by " << one.mebibytes << '\n';
    }
  }
}

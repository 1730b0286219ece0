// The emulator's speed against C++ loops, and what its checks cost in time and in memory.
#include "gemm_problem.hpp"
#include "hopper_gemm_kernel.hpp"
#include "suites.hpp"
#include "vector_add.hpp"

#include <cstdlib>
#include <iomanip>
#include <iostream>

namespace {

using Work = std::function<void()>;

/// Calls of `function`, compiled with the checks on or off.
template <class Function, class... Args>
Work prepared(bool checks, const Function& function, const Args&... args) {
  setenv("CUTE_EMULATOR_CHECKS", checks ? "1" : "0", 1);  // NOLINT(concurrency-mt-unsafe): there is one thread.
  return [compiled = cute::compile(function, args...), args...] { compiled(args...); };
}

void compare(const Report& report, const std::string& name, const Work& unchecked, const Work& checked,
             const Work& plain, double error) {
  const auto timed = [](const Work& work) {
    return [&work] { return cute::Device::current().milliseconds_for(work) * 1000; };
  };
  const auto [fast_us, plain_us] = interleave(7, timed(unchecked), timed(plain));
  report({name, "a C++ loop", fast_us, plain_us, error});
  const auto [checked_us, unchecked_us] = interleave(7, timed(checked), timed(unchecked));
  report({name + "_checked", "no checks", checked_us, unchecked_us, error});
}

[[gnu::noinline]] void plain_add(const std::vector<float>& a, const std::vector<float>& b, std::vector<float>& out) {
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = a[i] + b[i];
}

[[gnu::noinline]] void plain_gemm(const std::vector<float>& a, const std::vector<float>& b, std::vector<float>& c,
                                  std::size_t n) {
  for (std::size_t i = 0; i < c.size(); ++i) {
    float sum = 0;
    for (std::size_t k = 0; k < n; ++k) sum += a[i / n * n + k] * b[i % n * n + k];
    c[i] = sum;
  }
}

void measure_add(const Report& report) {
  std::vector<float> a(1 << 22);
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = static_cast<float>(i);
  const std::vector<float> b(a.size(), 0.5F);
  std::vector<float> expected(a.size());
  const Work plain = [&] { plain_add(a, b, expected); };
  const auto out = cute::zeros<float>({a.size()});
  const auto with_checks = [&](bool on) {
    return prepared(on, vector_add, cute::to_device(a), cute::to_device(b), out);
  };
  const Work unchecked = with_checks(false);
  unchecked();
  plain();
  if (out.to_host() != expected) throw std::runtime_error("the emulated vector add is wrong");
  compare(report, "vector_add", unchecked, with_checks(true), plain, 0);
}

void measure_gemm(const Report& report) {
  constexpr std::size_t n = 512;
  const GemmProblem problem{n, n, n};
  const std::vector<float> a(problem.a.host.begin(), problem.a.host.end());
  const std::vector<float> b(problem.b.host.begin(), problem.b.host.end());
  std::vector<float> c(n * n);
  const auto with_checks = [&](bool on) {
    return prepared(on, hopper_gemm, problem.a.device, problem.b.device, problem.c.device);
  };
  const Work unchecked = with_checks(false);
  unchecked();
  const GemmCheck check = problem.check();
  if (check.wrong != 0) throw std::runtime_error("the emulated GEMM is wrong");
  compare(report, "gemm_512", unchecked, with_checks(true), [&] { plain_gemm(a, b, c, n); }, check.relative_error);
}

void measure_memory() {
  for (const int threads : {1 << 18, 1 << 21, 1 << 24}) {
    // Each runs in a new process, so that the peak of memory is its own.
    const double mebibytes = std::stod(output_of({this_program(), "--checks-memory", std::to_string(threads)}));
    std::cout << "    the checks of " << threads << " threads on the same data raise the peak of memory by "
              << std::setprecision(1) << mebibytes << " MiB\n";
  }
}

}  // namespace

double memory_of_checks(int threads) {
  using namespace cute;
  static constexpr int block = 256;
  static constexpr int bins = 4096;
  // The table, the bins and the flag lie in one array, so the checks must keep the history of each of them.
  const auto histogram = jit("histogram", [](Tensor<int> x, Index blocks) {
    launch({.grid = blocks, .block = block}, [&] {
      const Index i = block_idx().x * block + thread_idx().x;
      const Int32 weight = x(i % bins);
      atomic_add(x(bins + i * 37 % bins), weight);
      x(2 * bins) = 1;
    });
  });
  const DeviceScope scope{Device{"emulator"}};
  const auto x = zeros<int>({2 * bins + 1});
  const auto compiled = compile(histogram, x, 0);
  compiled(x, 0);
  const double before = peak_mebibytes();
  compiled(x, threads / block);
  return peak_mebibytes() - before;
}

void emulator_suite(const Report& report) {
  measure_add(report);
  measure_gemm(report);
  measure_memory();
}

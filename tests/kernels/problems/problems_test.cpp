// Every ready kernel on problems that are drawn from a seed, against plain loops.
#include "blackwell/blackwell.hpp"
#include "kernels/problems/problem.hpp"
#include "support/long_run.hpp"
#include "support/support.hpp"
#include "support/text.hpp"

#include <atomic>
#include <iostream>
#include <mutex>
#include <thread>

using namespace test::problems;

namespace {

struct Kernel {
  const char* name;
  void (*solve)(Problem&);
};

/// Seeds go round this list, so the kernels with the most paths get the most problems.
constexpr auto rota = std::to_array<Kernel>({{"gemm", gemm_problem},
                                             {"attention", attention_problem},
                                             {"softmax", softmax_problem},
                                             {"gemm", gemm_problem},
                                             {"rms_norm", rms_norm_problem},
                                             {"attention", attention_problem},
                                             {"layer_norm", layer_norm_problem},
                                             {"gated_gemm", gated_gemm_problem},
                                             {"transpose", transpose_problem},
                                             {"gemm", gemm_problem},
                                             {"elementwise", elementwise_problem},
                                             {"layer_norm", layer_norm_problem},
                                             {"attention", attention_problem},
                                             {"gemm in other types", other_types_problem},
                                             {"grouped_gemm", grouped_gemm_problem},
                                             {"block_scaled_gemm", block_scaled_problem},
                                             {"quantize_blocks", quantize_problem},
                                             {"int4_gemm", int4_problem},
                                             {"attention on sequences", serving_problem},
                                             {"attention on sequences", serving_problem},
                                             {"attention on sequences", serving_problem},
                                             {"attention_backward", backward_problem},
                                             {"attention_backward", backward_problem}});

/// Solves the problems of `count` seeds on all cores, and returns how many of them ran. With `only`, it leaves out
/// those for other kernels.
int solve_all(std::uint64_t first, std::uint64_t count, const char* only = nullptr) {
  std::atomic<std::uint64_t> next = 0;
  std::atomic<int> ran = 0;
  std::mutex mutex;
  std::vector<std::string> failures;
  const auto work = [&, device = cute::Device::current()] {
    const cute::DeviceScope scope{device};
    for (std::uint64_t i = 0; (i = next++) < count;) {
      const std::uint64_t seed = first + i;
      const Kernel& kernel = rota[seed % rota.size()];
      if (only != nullptr && std::string_view{kernel.name} != only) continue;
      Problem problem{seed};
      try {
        kernel.solve(problem);
        ran += problem.has_run() ? 1 : 0;
      } catch (const std::exception& error) {
        const std::scoped_lock lock{mutex};
        // It is shown at once, in case a later problem ends the process.
        std::cerr << failures.emplace_back(fmt::format("CUTEJIT_TEST_SEED={} CUTEJIT_TEST_COUNT=1: {}: {}", seed,
                                                       kernel.name, error.what()))
                  << problem.description() << '\n';
      }
    }
  };
  {
    std::vector<std::jthread> workers;
    while (workers.size() < std::max(std::thread::hardware_concurrency(), 1U)) workers.emplace_back(work);
  }
  CAPTURE(failures);
  CHECK(failures.empty());
  return ran;
}

/// Goes round the rota this many times, for the kernels that have code of their own for Blackwell.
void solve_on(const std::string& arch, std::uint64_t first, int rounds) {
  const test::OnTarget target{arch};
  int ran = 0;
  for (const char* kernel : {"gemm", "gated_gemm", "gemm in other types", "attention", "attention on sequences"})
    ran += solve_all(first, rounds * rota.size(), kernel);
  CHECK(ran >= 3 * rounds);
}

}  // namespace

TEST_CASE("random problems agree with their references") {
  constexpr int count = 2 * rota.size();
  CHECK(solve_all(0, count) >= count / 3);
}

// A ready kernel keeps its code whatever CUTE_ARCH says later, so each target has a test, and so a process, of its own.
TEST_CASE("sm_100a solves random problems on Blackwell") { solve_on("sm_100a", 1000, 3); }
TEST_CASE("sm_103a solves random problems on Blackwell") { solve_on("sm_103a", 2000, 1); }
TEST_CASE("sm_120a solves random problems on Blackwell") { solve_on("sm_120a", 3000, 1); }

TEST_CASE("problems whose default configs are short of registers assemble cleanly") {
  const auto [solve, seed] = GENERATE(table<void (*)(Problem&), std::uint64_t>(
      {{attention_problem, 52000590},    {attention_problem, 37245547},      {attention_problem, 37245641},
       {gemm_problem, 52000685},         {gated_gemm_problem, 52001619},     {gated_gemm_problem, 52001697},
       {gated_gemm_problem, 73000116},   {gemm_problem, 73001451},           {gemm_problem, 73002283},
       {gemm_problem, 73001357},         {gemm_problem, 73001984},           {attention_problem, 3658945836},
       {gemm_problem, 3658944735},       {grouped_gemm_problem, 3658944074}, {other_types_problem, 3658945423},
       {other_types_problem, 129478459}, {attention_problem, 129479725},     {gated_gemm_problem, 7701787},
       {grouped_gemm_problem, 61000108}, {serving_problem, 61001126},        {backward_problem, 61000461}}));
  Problem problem{seed};
  CHECK_NOTHROW(solve(problem));
}

TEST_CASE("many random problems agree with their references", "[.][long][problems]") {
  const auto [first, count] = test::long_run(2000);
  const int ran = solve_all(first, count, std::getenv("CUTEJIT_TEST_KERNEL"));  // NOLINT(concurrency-mt-unsafe)
  std::cout
      << "Of " << count << " problems from seed " << first << ", " << ran
      << " ran and were right. The others were too large "
      << "for the device and only assembled, or had a config that was rightly refused, unless they are shown above.\n";
}

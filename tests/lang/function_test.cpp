// Functions that are not inlined.
#include "support/support.hpp"

using namespace cutejit;

namespace {

constexpr int threads = 32;

const auto collatz_steps = noinline("collatz", [](const Int32& start, Index most) {
  Var<int> n = start;
  Var<int> steps;
  for ([[maybe_unused]] auto i : range(most)) {
    if_(n <= 1, [&] { break_(); });
    n = select(n % 2 == 0, n / 2, 3 * n + 1);
    steps += 1;
  }
  return std::tuple{steps.get(), n == 1};
});

int steps_on_host(int n, int most) {
  int steps = 0;
  for (; steps < most && n > 1; ++steps) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
  return n == 1 ? steps : -steps;
}

std::vector<int> random_ints() {
  std::mt19937 random{8};
  return test::tabulate<int>(threads, [&](int /*i*/) { return 1 + random() % 500; });
}

template <class Body>
CompiledFunction compiled(const Body& body, const Options& options = {}) {
  const auto f = jit([&](Tensor<int> in, Tensor<int> out) { launch({.block = threads}, [&] { body(in, out); }); });
  return compile(f, options, describe<int>({threads}), describe<int>({threads}));
}

/// Drops the lines that name source files, since a path may hold any word that a test looks for.
std::string without_paths(std::string_view ptx) {
  std::istringstream lines{std::string{ptx}};
  std::string kept;
  for (std::string line; std::getline(lines, line);) {
    if (line.find(".file") == std::string::npos) kept += line + '\n';
  }
  return kept;
}

}  // namespace

TEST_CASE("calls that differ only in their values share one function") {
  const auto body = [](const Tensor<int>& in, const Tensor<int>& out) {
    const Index t = thread_idx().x;
    const auto signed_steps = [](const Int32& n, const Index& most) {
      const auto [steps, ended] = collatz_steps(n, most);
      return select(ended, steps, -steps);
    };
    out(t) = signed_steps(in(t), 1000) + signed_steps(27, t);
    if_(t % 2 == 0, [&] { out(t) += signed_steps(in(t) + 1, size(in)); });
  };
  const auto input = random_ints();
  CHECK(test::run<int>({.block = threads}, input, threads, body) == test::tabulate<int>(threads, [&](int t) {
          return steps_on_host(input[t], 1000) + steps_on_host(27, t) +
                 (t % 2 == 0 ? steps_on_host(input[t] + 1, threads) : 0);
        }));
  const std::string ptx = without_paths(compiled(body, {GenerateLineInfo}).ptx());
  CHECK(test::occurrences(ptx, "call.uni") == 3);
  CHECK(test::occurrences(ptx, ".func") == 2);  // A declaration and a definition.
  CHECK_THAT(ptx, Says("collatz") && !Says(".local"));
}

TEST_CASE("a function uses the kernel's tensors, variables and barriers, and calls others") {
  const auto body = [](const Tensor<int>& in, const Tensor<int>& out) {
    const Index t = thread_idx().x;
    const auto shared = make_smem_tensor<int>(make_layout(threads));
    const auto held = make_fragment<int>(3);
    Var<bool> was_odd;
    const auto twice = noinline("twice", [](Float16 x) { return x * 2; });
    const auto rotate = noinline("rotate", [&](Var<int>& x, int by) {
      shared(t) = x;
      sync_threads();
      x = shared((t + by) % threads);
      sync_threads();
      held(by) += cast<int>(twice(x));
      if_(x % 2 == 1, [&] { was_odd = true; });
    });
    Var<int> mine = in(t);
    held(0) = 5;
    rotate(mine, 1);
    for ([[maybe_unused]] auto i : range(2)) rotate(mine, 2);
    out(t) = mine + held(0) + held(1) * 10 + held(2) * 100 + select(was_odd, 1, 0);
  };
  const auto x = random_ints();
  CHECK(test::run<int>({.block = threads}, x, threads, body) == test::tabulate<int>(threads, [&](int t) {
          const int a = x[(t + 1) % threads];
          const int b = x[(t + 3) % threads];
          const int c = x[(t + 5) % threads];
          return c + 5 + 20 * a + 200 * (b + c) + ((a | b | c) & 1);
        }));
  const std::string ptx{compiled(body).ptx()};
  CHECK(test::occurrences(ptx, "call.uni") == 4);
  CHECK_THAT(ptx, !Says(".local"));
}

TEST_CASE("a function's name stays text") {
  const auto f = noinline("a b\"; trap;\n", [](Int32 x) { return x + 1; });
  CHECK(test::map<int>(std::vector{1, 2}, [&](const Int32& x) { return f(x); }) == std::vector{2, 3});
}

TEST_CASE("what a function cannot hold is refused") {
  const auto in_function = [](const std::function<void()>& body) {
    return test::trace_error([&] {
      for ([[maybe_unused]] auto i : range(thread_idx().x)) noinline("f", [&] { body(); })();
    });
  };
  CHECK_THAT(in_function([] { return_(); }), Says("return_", "not inlined"));
  CHECK_THAT(in_function([] { break_(); }), Says("break_", "not inlined"));
  CHECK_THAT(in_function([] { wgmma_fence(); }), Says("wgmma_fence", "not inlined"));
  CHECK_THAT(error_of<TraceError>([] { test::trace_host([] { noinline("f", [] {})(); }); }), Says("host part"));
}

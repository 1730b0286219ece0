// Tracing, compiling and calling jit functions.
#include "support/support.hpp"

#include <thread>

using namespace cutejit;
using std::vector;

namespace {

int traces = 0;

const auto add = jit("add", [](Tensor<float> x, Float32 amount, int times) {
  ++traces;
  launch({.grid = ceil_div(size(x), 64), .block = 64}, [&] {
    const Index i = block_idx().x * 64 + thread_idx().x;
    if_(i < size(x), [&] { x(i) += amount * times; });
  });
});

}  // namespace

TEST_CASE("a jit function is traced once for each specialisation") {
  const auto x = zeros<float>({100});
  const int before = traces;
  add(x, 1, 7);
  add(x, 2, 7);
  add(zeros<float>({200}), 1, 7);
  CHECK(traces == before + 1);
  add(x, 1, 8);
  add(x.view({10, 10}, {10, 1}), 1, 8);
  CHECK(traces == before + 3);
  CHECK(x.to_host() == vector(100, 37.0F));
}

TEST_CASE("captures are never stale, and many specialisations draw one warning") {
  const auto x = zeros<int>({1});
  int step = 0;
  const auto captured = jit("captured", [&](Tensor<int> t) { launch({}, [&] { t(0) += step % 17; }); });
  const std::string log = test::stderr_of([&] {
    for (step = 0; step < 20; ++step) captured(x);
  });
  CHECK(x.to_host()[0] == 136 + 3);
  CHECK(test::occurrences(log, "16 specialisations, because a capture") == 1);
  CHECK(test::occurrences(log, "compile() gives") == 1);
}

TEST_CASE("a compiled function takes any size, and refuses what it was not compiled for") {
  const auto x = zeros<float>({32, 32});
  const auto compiled = compile(add, x, 0, 1);
  const auto refusal = [&](const auto& array, int times = 1) {
    return error_of<ArgumentError>([&] { compiled(array, 1, times); });
  };
  CHECK_THAT(refusal(zeros<float>({4})), Says("argument 1 of \"add\"", "rank 1", "rank 2"));
  CHECK_THAT(refusal(zeros<int>({4, 4})), Says("holds i32", "takes f32"));
  CHECK_THAT(refusal(x.view({32, 32}, {1, 32})), Says("stride 32 in mode 1"));
  CHECK_THAT(refusal(x.view({4, 4}, {32, 1}, 1)), Says("aligned to 4 bytes"));
  CHECK_THAT(refusal(x, 2), Says("argument 3", "trace-time constant"));
  CHECK(x.to_host() == vector(1024, 0.0F));

  // The stride of a mode of extent 1 does not count.
  compiled(x.view({32, 1}, {1, 1}), 1, 1);
  compiled(x.view({32, 1}, {1, 7}), 1, 1);
  compiled(x.view({0, 5}, {5, 1}), 1, 1);
  CHECK(x.to_host() == test::tabulate<float>(1024, [](int i) { return i < 32 ? 2 : 0; }));
}

TEST_CASE("an impossible launch is refused, with its cause") {
  const auto traced = [](const LaunchConfig& config) {
    return error_of<TraceError>([&] { test::trace_host([&] { launch(config, [] {}); }, {GPUArch{"sm_90a"}}); });
  };
  CHECK_THAT(traced({.block = 1025}), Says(test::line(-2), "at most 1024 threads"));
  CHECK_THAT(traced({.grid = 3, .cluster = 2}), Says("not a whole number of"));
  CHECK_THAT(test::trace_error([] { make_smem_tensor<float>(make_layout(65536)); }, {GPUArch{"sm_90a"}}),
             Says(test::line(), "262144 bytes of shared memory", "232448"));
  const auto sized = jit([](Int32 threads, Int32 bytes) { launch({.block = threads, .smem = bytes}, [] {}); });
  CHECK_THAT(error_of<ArgumentError>([&] { sized(0, 0); }), Says(test::line(-1), "a block of (0,1,1) threads"));
  CHECK_THAT(error_of<ArgumentError>([&] { sized(32, 1 << 20); }), Says("1048576 bytes of shared memory"));
}

TEST_CASE("an unknown architecture or device is refused") {
  CHECK_THAT(error_of<ArgumentError>([] { Options{GPUArch{"sm_90b"}}; }), Says("\"sm_90b\"", "Did you mean sm_90"));
  CHECK(test::trace_kernel([] {}, 32, {GPUArch{"sm_101a"}}).arch() == "sm_110a");
  CHECK_THAT(error_of<ArgumentError>([] { Device{"gpu"}; }), Says("\"gpu\"", "cuda:N"));
  CHECK_THAT(error_of<DriverUnavailable>([] { Device{"cuda:99"}; }), Says("cuda:99", "CUTE_DEVICE=emulator"));
  const test::ScopedVariable hidden{"CUDA_VISIBLE_DEVICES", "-1"};
  const test::ScopedVariable device{"CUTE_DEVICE", "cuda"};
  CHECK_THAT(test::run_program({test::program("faulting"), "none"}).output, Says("DriverError", "CUDA driver"));
}

TEST_CASE("arrays on two devices, and host memory on a GPU, are refused") {
  test::need_gpu();
  const auto on_gpu = zeros<float>({4});
  vector<float> host(4);
  CHECK_THAT(error_of<ArgumentError>([&] { borrow(host.data(), {4}); }), Says("host memory", "cuda:0"));
  const DeviceScope scope{Device{"emulator"}};
  CHECK_THAT(error_of<ArgumentError>([&] { jit([](Tensor<float>, Tensor<float>) {})(on_gpu, zeros<float>({4})); }),
             Says("emulator", "cuda:0"));
}

TEST_CASE("an impossible array is refused") {
  CHECK_THAT(error_of<ArgumentError>([] { empty<float>({-1}); }), Says("negative extent"));
  CHECK_THAT(error_of<ArgumentError>([] { empty<float>({1L << 40, 1L << 40}); }), Says("2^48"));
  CHECK_THAT(error_of<ArgumentError>([] { to_device(vector{1, 2, 3}, {2, 2}); }), Says("3 elements", "(2,2)"));
  CHECK_THAT(error_of<ArgumentError>([] { (void)zeros<int>({4}).view({4}, {1}, 1); }), Says("outside"));
  CHECK_THAT(error_of<DriverError>([] { empty<double>({1L << 45}); }), Says("out of memory"));
}

TEST_CASE("new threads call one function on their own streams", "[threads]") {
  const auto triple = jit([](Tensor<int> x) { launch({.block = 32}, [&] { x(thread_idx().x) += 3; }); });
  vector<vector<int>> results(8);
  {
    vector<std::jthread> threads;
    for (vector<int>& result : results) {
      threads.emplace_back([&] {
        const UniqueStream stream;
        const auto x = zeros<int>({32});
        for (int i = 0; i < 50; ++i) triple.on(stream)(x);
        result = x.to_host();
      });
    }
  }
  CHECK(results == vector(8, vector(32, 150)));
}

TEST_CASE("an exception in a trace leaves the library usable") {
  const auto throwing = [] {
    for (auto i : range(4)) if_(i > thread_idx().x, [] { throw std::domain_error("mine"); });
  };
  CHECK(error_of<std::domain_error>([&] { test::trace_kernel(throwing); }) == "mine");
  CHECK(test::run<int>({}, 1, [](const auto& x) { x(0) = 5; }) == vector{5});
}

TEST_CASE("any name gives a valid symbol") {
  const std::string name = GENERATE("", "7 up", "a\n}/*\"", "../ünï", "vprintf");
  const auto named_oddly = jit(name, [](Tensor<int> x) { kernel([&] { x(0) = 1; })().launch({}); });
  const auto x = zeros<int>({1});
  const auto compiled = compile(named_oddly, x);
  compiled(x);
  CHECK(x.to_host() == vector{1});
  CHECK(compiled.kernels().size() == 1);
}

TEST_CASE("with CUTE_DEBUG, a global that changes between calls is reported") {
  static int scale = 2;
  const test::TemporaryFolder folder;
  const test::ScopedVariable debugging{"CUTE_DEBUG", "1"};
  const test::ScopedVariable dumps{"CUTE_DUMP_DIR", folder.path()};
  const std::string where = test::line(1);
  const auto scaled = jit("scaled", [](Tensor<int> x) { launch({}, [&] { x(0) += scale; }); });
  const auto x = zeros<int>({1});
  test::stderr_of([&] { scaled(x), scaled(x); });
  scale = 3;
  CHECK_THAT(error_of<TraceError>([&] { scaled(x); }), Says(where, "differs from its first trace", "global"));
  CHECK(x.to_host() == vector{4});
}

TEST_CASE("every portable example assembles for every target") {
  if (!Device::current().is_emulator()) SKIP("a GPU runs only its own target");
  const std::string example =
      GENERATE("hello", "vector_add", "swiglu", "transpose", "reduction", "gemm_simt", "gemm_ampere");
  const test::TemporaryFolder folder;
  const test::ScopedVariable keep{"CUTE_KEEP_CUBIN", "1"};
  const test::ScopedVariable dumps{"CUTE_DUMP_DIR", folder.path()};
  const test::ScopedVariable quick{"CUTE_EMULATOR_CHECKS", "0"};
  const vector<std::string> targets{"80",  "86",   "89",  "90",   "90a", "100", "100a",
                                    "103", "103a", "110", "110a", "120", "120a"};
  for (const std::string& target : targets) {
    const test::ScopedVariable arch{"CUTE_ARCH", "sm_" + target};
    const test::Outcome outcome = test::run_program({test::install_root() / "bin" / example});
    INFO(example << " on sm_" << target << ": " << outcome.output);
    CHECK(outcome.status == 0);
  }
  CHECK(folder.names().size() == targets.size());
}

#include "gemm_program.hpp"

#include <CLI/CLI.hpp>

#include <iostream>

int run_gemm_program(int argc, char** argv, const std::string& instructions, const PrepareGemm& prepare,
                     const std::function<cute::Device()>& choose_device) try {
  CLI::App app{"C = A * B^T in bf16 with " + instructions + ", checked against double precision."};
  // No tile divides these, so every edge is ragged.
  std::int64_t m = 300;
  std::int64_t n = 203;
  std::int64_t k = 328;
  int repeats = 20;
  const CLI::Range sizes{1, 1 << 24};
  app.add_option("--m", m, "Rows of A and C")->check(sizes)->capture_default_str();
  app.add_option("--n", n, "Rows of B, columns of C")->check(sizes)->capture_default_str();
  app.add_option("--k", k, "Columns of A and B")->check(sizes)->capture_default_str();
  app.add_option("--repeats", repeats, "Launches to time on a GPU")
      ->check(CLI::Range{0, 1 << 20})
      ->capture_default_str();
  CLI11_PARSE(app, argc, argv);

  const cute::Device device = choose_device();
  const cute::DeviceScope scope{device};
  const GemmProblem problem{m, n, k};
  const auto run = prepare(problem);
  run();
  const GemmCheck check = problem.check();
  std::cout << m << 'x' << n << 'x' << k << " on " << device.name() << ": " << check.wrong << " wrong, "
            << check.compared << " elements compared, relative error " << check.relative_error << '\n';
  if (!device.is_emulator() && repeats > 0) {
    const double milliseconds = device.milliseconds_for([&] {
      for (int i = 0; i < repeats; ++i) run();
    });
    std::cout << problem.flops() * repeats / milliseconds / 1e9 << " TFLOP/s\n";
  }
  return check.wrong == 0 ? 0 : 1;
} catch (const std::bad_alloc&) {
  std::cerr << "error: the matrices do not fit in this machine's memory.\n";
  return 1;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}

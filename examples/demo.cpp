// Takes two functions through every stage, checks their results, and shows where the time went.
#include "gemm_problem.hpp"
#include "hopper_gemm_kernel.hpp"

#include <cmath>
#include <iomanip>
#include <iostream>

namespace {

using cute::Tensor;

const auto swiglu = cute::jit("swiglu", [](Tensor<float> x, Tensor<float> up, Tensor<float> out) {
  cute::launch({.grid = cute::ceil_div(cute::size(out), 256), .block = 256}, [&] {
    auto i = cute::block_idx().x * 256 + cute::thread_idx().x;
    cute::if_(i < cute::size(out), [&] { out(i) = x(i) / (1 + cute::exp(-x(i))) * up(i); });
  });
});

bool report(std::string_view title, const cute::CompiledFunction& function, bool right) {
  const cute::KernelReport kernel = function.kernels().front();  // On the emulator, this builds the cubin.
  std::cout << '\n' << title << ": " << (right ? "right" : "WRONG") << '\n';
  std::cout << "  " << function.arch() << " cubin of " << function.cubin().size() << " bytes, " << kernel.registers
            << " registers, " << kernel.spill_bytes << " bytes of spills; "
            << (function.from_cache() ? "from the cache\n" : "compiled now, so run again for the cache hit\n");
  double total = 0;
  const auto row = [](std::string_view stage, double milliseconds) {
    std::cout << "  " << std::left << std::setw(14) << stage << std::right << std::setw(9) << milliseconds << " ms\n";
  };
  for (const auto& [stage, milliseconds] : function.stage_times()) {
    row(stage, milliseconds);
    total += milliseconds;
  }
  row("total", total);
  return right;
}

bool run_swiglu() {
  std::vector<float> x(100000);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = std::sin(static_cast<float>(i)) * 4;
  const auto input = cute::to_device(x);
  const auto out = cute::empty<float>({x.size()});
  const auto compiled = cute::compile(swiglu, input, input, out);
  compiled(input, input, out);
  const auto close = [](float in, float result) { return std::abs(result - in / (1 + std::exp(-in)) * in) < 1e-5F; };
  return report("SwiGLU on 100000 floats", compiled, std::ranges::equal(x, out.to_host(), close));
}

bool run_gemm(int size) {
  const GemmProblem problem{size, size, size};
  const auto compiled = cute::compile(hopper_gemm, problem.a.device, problem.b.device, problem.c.device);
  compiled(problem.a.device, problem.b.device, problem.c.device);
  return report("Hopper GEMM (TMA, wgmma, clusters) at " + std::to_string(size) + "^3", compiled,
                problem.check().wrong == 0);
}

}  // namespace

int main() try {
  const cute::Device device = cute::Device::current();
  std::cout << std::fixed << std::setprecision(2) << "Device: " << device.name() << '\n';
  bool right = run_swiglu();
  if (device.arch() == "sm_90a") {
    right = run_gemm(device.is_emulator() ? 500 : 4096) && right;
  } else {
    std::cout << "\nThe Hopper GEMM needs sm_90a. Set CUTE_DEVICE=emulator to run it on the CPU.\n";
  }
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}

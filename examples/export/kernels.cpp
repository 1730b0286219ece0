// Runs at build time, with no GPU, and exports three functions for C and for Python.
#include <cutejit/kernels.hpp>
#include <cutejit/runtime/export.hpp>

#include <iostream>

using namespace cutejit;
using bf16 = bfloat16_t;

const auto scale = jit("scale", [](Tensor<float> x, Float32 factor) {
  launch({.grid = ceil_div(size(x), 256), .block = 256}, [&] {
    const Index i = block_idx().x * 256 + thread_idx().x;
    if_(i < size(x), [&] { x(i) *= factor; });
  });
});

const auto linear_gelu = jit("linear_gelu", [](Tensor<bf16> x, Tensor<bf16> weight, Tensor<bf16> bias, Tensor<bf16> y) {
  const kernels::GemmConfig config{
      .tma = target_sm() == 90, .aligned = true, .tile_n = 192, .pingpong = true, .cluster_m = 2};
  require(size(bias) == size<1>(y), "there are {} biases for {} columns.", size(bias), size<1>(y));
  kernels::gemm(x, weight, y, config,
                [&](const Float32& sum, const kernels::GemmPlace& at) { return kernels::gelu(sum + bias(at.n)); });
});

const auto rms_norm = jit("rms_norm", [](Tensor<bf16> x, Tensor<bf16> weight, Tensor<bf16> y, Float32 epsilon) {
  kernels::rms_norm(x, weight, y, epsilon, {.aligned = true, .loads = 2});
});

int main(int argc, char** argv) try {
  const std::filesystem::path folder = argc > 1 ? argv[1] : ".";
  const auto for_each_gpu = [&](const auto& function, const auto&... args) {
    export_to_c(folder, {compile(function, {GPUArch{"sm_90a"}, EnableTVMFFI}, args...),
                         compile(function, {GPUArch{"sm_80"}}, args...)});
  };
  // Any number of rows, each a multiple of 16 bytes.
  const auto matrix = describe<bf16>({64, 64}).mark_dynamic(1, 8);
  const auto row = describe<bf16>({64}).mark_dynamic(0, 8);
  for_each_gpu(scale, describe<float>({64}), 1.0F);
  for_each_gpu(linear_gelu, matrix, matrix, row, matrix);
  for_each_gpu(rms_norm, matrix, row, matrix, 1.0F);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

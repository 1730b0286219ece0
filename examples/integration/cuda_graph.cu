// Beside other CUDA code: nvcc compiles this file, and a graph holds its kernel and ours.
//   nvcc -std=c++20 cuda_graph.cu $(pkg-config --cflags --libs cutejit)
#include <cutejit/cutejit.hpp>

#include <iostream>

namespace cj = cutejit;

__global__ void add_one(float* x) { x[threadIdx.x] += 1; }

int main() {
  const auto twice = cj::jit(
      "twice", [](cj::Tensor<float> x) { cj::launch({.block = cj::size(x)}, [&] { x(cj::thread_idx().x) *= 2; }); });
  float* data = nullptr;
  cudaStream_t stream = nullptr;
  cudaMalloc(&data, 32 * sizeof(float));
  cudaStreamCreate(&stream);
  cudaMemsetAsync(data, 0, 32 * sizeof(float), stream);
  const auto x = cj::borrow(data, {32});

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  add_one<<<1, 32, 0, stream>>>(data);
  twice.on(stream)(x);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&runnable, graph);
  for (int i = 0; i < 3; ++i) cudaGraphLaunch(runnable, stream);

  const bool right = x.to_host() == std::vector(32, 14.0F) && cudaGetLastError() == cudaSuccess;
  std::cout << (right ? "right\n" : "wrong\n");
  return right ? 0 : 1;
}

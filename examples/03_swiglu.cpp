// Whole tensors in one expression. Each thread takes 16 bytes of a (32,1,896) tensor, and the layout decides the rest:
// one vector load for each input, one pass of arithmetic, and one vector store.
#include <cutejit/cute.hpp>

#include <cmath>
#include <iostream>

using cute::Tensor;
using bf16 = cute::bfloat16_t;

constexpr int vector = 8;
constexpr int threads = 128;

const auto swiglu = cute::jit("swiglu", [](Tensor<bf16> gate, Tensor<bf16> up, Tensor<bf16> out) {
  const cute::Index vectors = cute::assume(cute::size<2>(out), vector) / vector;
  const cute::Dim3 grid{cute::size<0>(out), cute::size<1>(out), cute::ceil_div(vectors, threads)};
  cute::launch({.grid = grid, .block = threads}, [&] {
    const cute::Dim3 block = cute::block_idx();
    const cute::Index i = block.z * threads + cute::thread_idx().x;
    const auto mine = [&](const Tensor<bf16>& x) { return cute::local_tile(x(block.x, block.y, cute::_), vector, i); };
    cute::if_(i < vectors, [&] {
      const auto x = cute::cast<float>(mine(gate));
      mine(out) = x / (1 + cute::exp(-x)) * mine(up);
    });
  });
});

int main() {
  const cute::Extents shape{32, 1, 896};
  std::vector<bf16> gate;
  std::vector<bf16> up;
  for (int i = 0; i < 32 * 896; ++i) {
    gate.emplace_back(4 * std::sin(static_cast<float>(i)));
    up.emplace_back(std::cos(static_cast<float>(i)));
  }
  const auto out = cute::empty<bf16>(shape);
  swiglu(cute::to_device(gate, shape), cute::to_device(up, shape), out);

  const std::vector<bf16> result = out.to_host();
  bool right = true;
  for (std::size_t i = 0; i < result.size(); ++i) {
    const float exact = gate[i] / (1 + std::exp(-gate[i])) * up[i];
    right = right && std::abs(result[i] - exact) <= std::abs(exact) / 250;
  }
  std::cout << (right ? "right\n" : "wrong\n");
  return right ? 0 : 1;
}

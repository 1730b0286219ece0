// One thread for each element. The grid is computed from the run-time size, and `if_` guards the ragged end.
#include <cutejit/cute.hpp>

#include <iostream>
#include <vector>

using cute::Tensor;

const auto add = cute::jit("add", [](Tensor<float> a, Tensor<float> b, Tensor<float> out) {
  cute::launch({.grid = cute::ceil_div(cute::size(out), 256), .block = 256}, [&] {
    auto i = cute::block_idx().x * 256 + cute::thread_idx().x;
    cute::if_(i < cute::size(out), [&] { out(i) = a(i) + b(i); });
  });
});

int main() {
  auto out = cute::empty<float>({3});
  add(cute::to_device(std::vector{1.0F, 2.0F, 3.0F}), cute::to_device(std::vector{10.0F, 20.0F, 30.0F}), out);
  const bool right = out.to_host() == std::vector{11.0F, 22.0F, 33.0F};
  std::cout << (right ? "right\n" : "wrong\n");
  return right ? 0 : 1;
}

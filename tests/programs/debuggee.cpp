// What the debugger's tests stop in. They find their lines by the comments.
#include <cutejit/cute.hpp>

using namespace cutejit;

const auto reverse = jit("reverse", [](Tensor<float> x) {
  launch({.grid = 2, .block = 64}, [&] {
    const Layout square = make_layout({8, 8}, LayoutRight{});
    const auto shared = make_smem_tensor<float>(composition(Swizzle{1, 0, 3}, square));
    const Index i = named("i", block_idx().x * 64 + thread_idx().x);
    const Float32 doubled = named("doubled", x(i) * 2);
    shared(thread_idx().x) = doubled;  // before the barrier
    sync_threads();
    const Float32 other = named("other", shared(63 - thread_idx().x));
    x(i) = other;  // after the barrier
  });
});

int main() {
  std::vector<float> numbers(128);
  for (int i = 0; i < 128; ++i) numbers[i] = static_cast<float>(i) + 0.25F;
  const auto x = to_device(numbers);
  reverse(x);  // the call
  return x.to_host()[0] == 126.5F ? 0 : 1;
}

// Counts what calls of a compiled function and of a jit function take from the heap.
#include <cutejit/cute.hpp>

#include <cstdio>
#include <cstdlib>

namespace {
thread_local int allocations = 0;
}  // namespace

void* operator new(std::size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc{};
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

int main() try {
  const auto add = cute::jit([](cute::Tensor<int> x, cute::Int32 n) { cute::launch({}, [&] { x(0) += n; }); });
  const auto x = cute::zeros<int>({1});
  const auto compiled = cute::compile(add, x, 0);
  for (int i = 0; i < 100; ++i) {
    if (i == 1) allocations = 0;
    add(x, i);
    compiled(x, i);
  }
  std::printf("%d allocations\n", allocations);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}

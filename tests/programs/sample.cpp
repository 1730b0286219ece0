// A small program for the tests of the command and the cache. It compiles and runs each function that is named.
#include <cutejit/cute.hpp>

#include <iostream>

using namespace cute;

int main(int argc, char** argv) try {
  for (const std::string& name : std::vector<std::string>(argv + 1, argv + argc)) {
    const auto twice = jit(name, [](Tensor<float> x) {
      launch({.block = 32}, [&] {
        const Index i = thread_idx().x;                 // </script><img src=x onerror="document.title='broken'">
        if_(i < size(x), [&] { x(i) = x(i) * 2.5F; });  // scale
      });
    });
    const auto x = to_device(std::vector{2.0F, 4.0F});
    const auto compiled = compile(twice, x);
    compiled(x);
    std::cout << name << " gives " << x.to_host()[1] << (compiled.from_cache() ? " cached " : " compiled ")
              << compiled.key() << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

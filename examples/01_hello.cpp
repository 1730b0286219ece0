// The smallest program: an empty kernel with no arguments, launched from a jit function.
#include <cutejit/cute.hpp>

#include <iostream>

const auto hello = cute::jit("hello", [] { cute::launch({.grid = 1, .block = 32}, [] {}); });

int main() {
  hello();  // Traces the lambda, compiles it and launches it.
  cute::Device::current().synchronize();
  std::cout << "A kernel ran on " << cute::Device::current().name() << ".\n";
}

// Multiplies two matrices of ones with the library's GEMM, and prints the last element of the product.
#include <cutejit/kernels.hpp>

#include <iostream>

#if CUTEJIT_VERSION_NUMBER < 200
#error "The version macros are missing or wrong."
#endif

int main() try {
  const auto ones = cutejit::to_device(std::vector(64 * 96, cutejit::bfloat16_t{1.0F}), {64, 96});
  const auto product = cutejit::empty<float>({64, 64});
  cutejit::kernels::gemm(ones, ones, product);
  std::cout << "CuteJIT " CUTEJIT_VERSION " gives " << product.to_host().back() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

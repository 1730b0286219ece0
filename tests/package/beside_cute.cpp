// Our headers and NVIDIA's CuTe in one file, in either order, in a process that has loaded another LLVM.
#ifdef CUTE_FIRST
#include <cute/tensor.hpp>
#endif
#include <cutejit/kernels.hpp>

#ifndef CUTE_FIRST
#include <cute/tensor.hpp>
#endif
#include <dlfcn.h>

int main(int /*argc*/, char** argv) {
  void* llvm = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
  if (llvm == nullptr) return 2;
  reinterpret_cast<void (*)()>(dlsym(llvm, "LLVMInitializeNVPTXTargetInfo"))();
  const auto theirs = cute::make_layout(cute::make_shape(4, 8));
  const auto x = cutejit::zeros<int>({1});
  const auto store = cutejit::jit([&](cutejit::Tensor<int> y) { cutejit::launch({}, [&] { y(0) = theirs(1, 2); }); });
  const auto compiled = cutejit::compile(store, {cutejit::NoCache}, x);
  compiled(x);
  return x.to_host()[0] == 9 && !compiled.cubin().empty() ? 0 : 1;
}

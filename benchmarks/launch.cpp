// The host's time for a call, against a bare launch of the same kernel.
#include "library.hpp"
#include "suites.hpp"
#include "vector_add.hpp"

#include <cuda.h>

void launch_suite(const Report& report) {
  int count = 1024;
  const auto x = cute::to_device(std::vector(count, 1.0F));
  const auto out = cute::zeros<float>({count});
  const auto compiled = cute::compile(vector_add, x, x, out);
  const cute::UniqueStream owner;
  const cute::Stream stream = owner;

  const Library driver{"libcuda.so.1"};
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  driver.call("cuModuleLoadData", &module, compiled.cubin().data());
  driver.call("cuModuleGetFunction", &function, module, compiled.kernels().front().symbol.c_str());
  const auto launch = driver.find<const CUlaunchConfig*, CUfunction, void**, void**>("cuLaunchKernelEx");
  const CUlaunchConfig config{4, 1, 1, 256, 1, 1, 0, stream.handle(), nullptr, 0};
  std::array pointers{x.data(), x.data(), out.data()};
  std::array<void*, 4> parameters{static_cast<void*>(pointers.data()), static_cast<void*>(&pointers[1]),
                                  static_cast<void*>(&pointers[2]), &count};
  const auto bare = [&] { launch(&config, function, parameters.data(), nullptr); };
  bare();
  if (out.to_host() != std::vector(count, 2.0F)) throw std::runtime_error("the bare launch is wrong");

  // Short bursts on an idle stream, since a full queue would hide the difference.
  constexpr int burst = 32;
  const auto timed = [&](const auto& call) {
    return [&] {
      owner.synchronize();
      return microseconds_for([&] {
               for (int i = 0; i < burst; ++i) call();
             }) /
             burst;
    };
  };
  const auto compare = [&](const char* name, const auto& call) {
    const auto [ours_us, peer_us] = interleave(1001, timed(call), timed(bare));
    report({name, "cuLaunchKernelEx", ours_us, peer_us});
  };
  compare("compiled", [&] { compiled.on(stream)(x, x, out); });
  compare("jit", [&] { vector_add.on(stream)(x, x, out); });
  owner.synchronize();
  driver.call("cuModuleUnload", module);
}

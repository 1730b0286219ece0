// The runtime inside an exported object, on the same machines as the library.
#include "driver/caller.hpp"
#include "driver/exported_function.hpp"

using namespace cute;
using namespace test;

namespace {

/// `increment`, exported for sm_80 and for the current GPU or else sm_90a.
ExportedFunction export_increment() {
  const std::string own{has_stand_in() ? "sm_90a" : Device::current().arch()};
  const DeviceScope scope{Device{"emulator"}};
  const auto x = describe<int>({1}).assume_aligned(4);
  return {"increment", {compile(increment, {GPUArch{own}}, x), compile(increment, {GPUArch{"sm_80"}}, x)}};
}

class Exported {
 public:
  /// The message, or nothing if the call succeeds.
  std::string operator()(CUdeviceptr data, CUstream stream = nullptr) const {
    const auto tensor = one_int_at(std::bit_cast<void*>(data));
    return function_({&tensor}, stream);
  }

 private:
  ExportedFunction function_ = export_increment();
};

CUdeviceptr new_zero() {
  CUdeviceptr data = 0;
  CUDA(cuMemAlloc, &data, sizeof(int));
  CUDA(cuMemsetD8Async, data, 0, sizeof(int), nullptr);
  CUDA(cuCtxSynchronize);
  return data;
}

int value_at(CUdeviceptr data) {
  int value = 0;
  CUDA(cuCtxSynchronize);
  CUDA(cuMemcpyDtoH, &value, data, sizeof value);
  return value;
}

}  // namespace

TEST_CASE("an exported function runs on its tensors' GPU, or else the current one, and touches no other") {
  if (!under_stand_in({"STAND_IN_GPUS=90-taken 80 90"})) return;
  const Exported function;
  set_device(1);
  const CUdeviceptr elsewhere = new_zero();
  CUcontext context = set_device(2);
  CUdeviceptr managed = 0;
  CUDA(cuMemAllocManaged, &managed, sizeof(int), CU_MEM_ATTACH_GLOBAL);
  CUDA(cuMemsetD8Async, managed, 0, sizeof(int), nullptr);

  DRIVER(stand_in_log)();
  CHECK(function(managed, new_stream()).empty());
  CHECK_THAT(DRIVER(stand_in_log)(), Says("cuLaunchKernelEx cuda:2") && !Says("cuda:0") && !Says("cuda:1"));
  CHECK(function(elsewhere).empty());
  CHECK_THAT(DRIVER(stand_in_log)(), Says("cuLaunchKernelEx cuda:1") && !Says("cuda:0"));
  CHECK_THAT(function(elsewhere, new_stream()), Says("stream belongs to cuda:2", "cuda:1"));
  CHECK(current_context() == context);
  CHECK(value_at(managed) == 1);
}

TEST_CASE("an exported function names the driver or the GPU that is too old") {
  if (!under_stand_in({"STAND_IN_VERSION=12080"}) && !under_stand_in({"STAND_IN_GPUS=75"})) return;
  set_device(0);
  int version = 0;
  CUDA(cuDriverGetVersion, &version);
  CHECK_THAT(Exported{}(new_zero()),
             version < 13000 ? Says("CUDA 12.8", "580 or later") : Says("sm_75", "sm_90a, sm_80"));
}

TEST_CASE("an exported function works in a context of the caller's, and after a reset") {
  if (!under_each_driver()) return;
  const Exported function;
  for (int pass = 0; pass < 3; ++pass) {
    CUcontext context = pass == 2 ? new_context() : set_device(0);
    const CUdeviceptr data = new_zero();
    CHECK(function(data, new_stream()).empty());
    CHECK(current_context() == context);
    CHECK(value_at(data) == 1);
    if (pass == 0) CUDA(cuDevicePrimaryCtxReset, 0);
  }
}

// Launches, kernels and pointers as the driver sees them. It is all inline, for exported functions too.
#pragma once

#include "core/target.hpp"

#include <cuda.h>

#include <bit>

namespace cutejit::detail {

class DriverLaunch {
 public:
  DriverLaunch(const LaunchShape& shape, bool cooperative, bool dependent, CUstream stream)
      : config_{narrow(shape.grid[0]),      narrow(shape.grid[1]),
                narrow(shape.grid[2]),      narrow(shape.block[0]),
                narrow(shape.block[1]),     narrow(shape.block[2]),
                narrow(shape.shared_bytes), stream,
                attributes_.data(),         0} {
    if (volume(shape.cluster) > 1) {
      add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {narrow(shape.cluster[0]), narrow(shape.cluster[1]),
                                                               narrow(shape.cluster[2])};
    }
    if (cooperative) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
    if (dependent)
      add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION).programmaticStreamSerializationAllowed = 1;
  }
  DriverLaunch(const DriverLaunch&) = delete;
  DriverLaunch& operator=(const DriverLaunch&) = delete;

  [[nodiscard]] const CUlaunchConfig* get() const { return &config_; }

 private:
  static unsigned narrow(std::int64_t n) { return static_cast<unsigned>(n); }

  CUlaunchAttributeValue& add(CUlaunchAttributeID id) {
    attributes_[config_.numAttrs] = {.id = id, .pad{}, .value{}};
    return attributes_[config_.numAttrs++].value;
  }

  std::array<CUlaunchAttribute, 3> attributes_;  ///< Most launches have none, so each is cleared as it is added.
  CUlaunchConfig config_;
};

/// Lets `kernel` have all of a block's shared memory, and the largest clusters. `get` and `set` are the driver's
/// functions for a kernel's attributes.
CUresult lift_limits(const auto& get, const auto& set, CUkernel kernel, CUdevice device, int sm, int max_shared_bytes) {
  int taken = 0;  // Code from a linked library may have shared memory of its own.
  CUresult result = get(&taken, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel, device);
  if (result == CUDA_SUCCESS)
    result = set(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, max_shared_bytes - taken, kernel, device);
  if (result == CUDA_SUCCESS && sm >= 90)
    result = set(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1, kernel, device);
  return result;
}

struct PointerFacts {
  /// `look_up` is the driver's cuPointerGetAttributes.
  PointerFacts(const auto& look_up, const void* pointer) {
    std::array wanted{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                      CU_POINTER_ATTRIBUTE_IS_MANAGED};
    std::array<void*, 3> answers{&type, &owner, &managed};
    result = look_up(3U, wanted.data(), answers.data(), std::bit_cast<CUdeviceptr>(pointer));
  }

  /// Whether it belongs to one GPU.
  [[nodiscard]] bool has_owner() const { return type == CU_MEMORYTYPE_DEVICE && managed == 0; }

  CUresult result;
  unsigned type = 0;  ///< 0 for ordinary host memory.
  int owner = 0;
  unsigned managed = 0;
};

}  // namespace cutejit::detail

// Encoding tensor maps. It is all inline, for exported functions too.
#pragma once

#include "codegen/abi.hpp"

#include <cuda.h>

namespace cutejit::detail {

/// The driver's type for a map of `element`. Only reductions and padding need more than an integer of the right size.
/// The driver's TF32 types are avoided, since they would round what they move.
inline CUtensorMapDataType data_type(Type element) {
  switch (element) {
    case Type::F16: return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
    case Type::BF16: return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
    case Type::F32: return CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    case Type::I32: return CU_TENSOR_MAP_DATA_TYPE_INT32;
    case Type::I64: return CU_TENSOR_MAP_DATA_TYPE_INT64;
    case Type::PaddedE2M1: return CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B;
    case Type::PaddedE2M3:
    case Type::PaddedE3M2: return CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B;
    default: break;
  }
  switch (bytes_of(element)) {
    case 1: return CU_TENSOR_MAP_DATA_TYPE_UINT8;
    case 2: return CU_TENSOR_MAP_DATA_TYPE_UINT16;
    case 4: return CU_TENSOR_MAP_DATA_TYPE_UINT32;
    default: return CU_TENSOR_MAP_DATA_TYPE_UINT64;
  }
}

inline CUtensorMapSwizzle swizzle_mode(int bytes) {
  switch (bytes) {
    case 32: return CU_TENSOR_MAP_SWIZZLE_32B;
    case 64: return CU_TENSOR_MAP_SWIZZLE_64B;
    case 128: return CU_TENSOR_MAP_SWIZZLE_128B;
    default: return CU_TENSOR_MAP_SWIZZLE_NONE;
  }
}

/// Wide fetches into L2 help only where rows start on a cache line; elsewhere they fetch lines that nobody wants.
inline CUtensorMapL2promotion promotion(const TensorMapSpec& spec) {
  constexpr std::uint64_t line_bytes = 128;
  return spec.rank < 2 || spec.strides[1] % line_bytes == 0 ? CU_TENSOR_MAP_L2_PROMOTION_L2_256B
                                                            : CU_TENSOR_MAP_L2_PROMOTION_L2_128B;
}

/// `encode` is the driver's cuTensorMapEncodeIm2col.
CUresult encode_for_im2col(const auto& encode, const TensorMapSpec& spec, CUtensorMap* map) {
  std::array<int, TensorMapSpec::max_rank - 2> lower{};
  std::array<int, TensorMapSpec::max_rank - 2> upper{};
  std::array<cuuint32_t, TensorMapSpec::max_rank> steps{1, 1, 1, 1, 1};
  std::ranges::copy(spec.lower_corner, lower.begin());
  std::ranges::copy(spec.upper_corner, upper.begin());
  std::copy_n(spec.steps.begin(), spec.rank - 2, steps.begin() + 1);
  return encode(map, data_type(spec.element), spec.rank, std::bit_cast<void*>(spec.address), spec.extents.data(),
                spec.strides.data() + 1, lower.data(), upper.data(), spec.box[0], spec.box[1], steps.data(),
                CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle_mode(spec.swizzle_bytes), promotion(spec),
                CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

/// `encode` is the driver's cuTensorMapEncodeTiled, and `encode_im2col` its cuTensorMapEncodeIm2col.
CUresult encode_tensor_map(const auto& encode, const auto& encode_im2col, int driver_version, const TensorMapSpec& spec,
                           CUtensorMap* map) {
  constexpr std::array<cuuint32_t, TensorMapSpec::max_rank> every_element{1, 1, 1, 1, 1};
  const CUresult result =
      spec.is_im2col()
          ? encode_for_im2col(encode_im2col, spec, map)
          : encode(map, data_type(spec.element), spec.rank, std::bit_cast<void*>(spec.address), spec.extents.data(),
                   spec.strides.data() + 1, spec.box.data(), every_element.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
                   swizzle_mode(spec.swizzle_bytes), promotion(spec), CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  // Drivers up to CUDA 13.1 set a bit that is wrong for tensors under 128 KiB. CuTe clears it too.
  if (driver_version <= 13010 && spec.span_bytes() < (128U << 10)) map->opaque[1] &= ~(cuuint64_t{1} << 21);
  return result;
}

}  // namespace cutejit::detail

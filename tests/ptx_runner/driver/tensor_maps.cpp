// The driver's functions that make tensor maps. They write the runner's own form.
#include "driver/report.hpp"
#include "driver/stand_in/model.hpp"
#include "tensor_map.hpp"

#include <algorithm>

using namespace ptx_runner;

namespace {

TensorMap::Element element_of(CUtensorMapDataType type) {
  using enum TensorMap::Element;
  switch (type) {
    case CU_TENSOR_MAP_DATA_TYPE_UINT8: return u8;
    case CU_TENSOR_MAP_DATA_TYPE_UINT16: return u16;
    case CU_TENSOR_MAP_DATA_TYPE_UINT32: return u32;
    case CU_TENSOR_MAP_DATA_TYPE_INT32: return s32;
    case CU_TENSOR_MAP_DATA_TYPE_UINT64: return u64;
    case CU_TENSOR_MAP_DATA_TYPE_INT64: return s64;
    case CU_TENSOR_MAP_DATA_TYPE_FLOAT16: return f16;
    case CU_TENSOR_MAP_DATA_TYPE_BFLOAT16: return bf16;
    case CU_TENSOR_MAP_DATA_TYPE_FLOAT32: return f32;
    case CU_TENSOR_MAP_DATA_TYPE_FLOAT64: return f64;
    case CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B: return packed4;
    case CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B: return padded4;
    case CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B: return padded6;
    default: fail("a tensor map that rounds or flushes its elements is not supported");
  }
}

Swizzle swizzle_of(CUtensorMapSwizzle swizzle) {
  switch (swizzle) {
    case CU_TENSOR_MAP_SWIZZLE_NONE: return {};
    case CU_TENSOR_MAP_SWIZZLE_32B: return {32};
    case CU_TENSOR_MAP_SWIZZLE_64B: return {64};
    case CU_TENSOR_MAP_SWIZZLE_128B: return {128};
    case CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B: return {128, 32};
    default: fail("this swizzle of a tensor map is not supported");
  }
}

/// A number that is too large for its field stays too large for `TensorMap::check`.
template <class Field>
Field narrowed(cuuint32_t value) {
  return static_cast<Field>(std::min<cuuint32_t>(value, std::numeric_limits<Field>::max()));
}

}  // namespace

CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                const cuuint64_t* extents, const cuuint64_t* strides, const cuuint32_t* box,
                                const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion /*promotion*/, CUtensorMapFloatOOBfill fill) {
  return stand_in::call([&] {
    stand_in::context_of();
    or_exit([&] {
      require(std::bit_cast<Bits>(map) % alignof(TensorMap) == 0, "a tensor map must be aligned to 64 bytes");
      require(interleave == CU_TENSOR_MAP_INTERLEAVE_NONE, "an interleaved tensor map is not supported");
      require(fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE, "a tensor map that fills with NaNs is not supported");
      TensorMap own{.address = std::bit_cast<Bits>(address),
                    .element = element_of(type),
                    .rank = static_cast<int>(rank),
                    .swizzle = swizzle_of(swizzle)};
      for (int i = 0; i < std::min(own.rank, TensorMap::most_dimensions); ++i) {
        own.extents[i] = extents[i];
        own.strides[i] = i > 0 ? strides[i - 1] : 0;
        own.box[i] = narrowed<std::uint16_t>(box[i]);
        own.steps[i] = narrowed<Byte>(steps[i]);
      }
      own.check();
      std::memcpy(map, &own, sizeof own);
    });
  });
}

CUresult cuTensorMapEncodeIm2col(CUtensorMap* /*map*/, CUtensorMapDataType /*type*/, cuuint32_t /*rank*/,
                                 void* /*address*/, const cuuint64_t* /*extents*/, const cuuint64_t* /*strides*/,
                                 const int* /*lower*/, const int* /*upper*/, cuuint32_t /*channels*/,
                                 cuuint32_t /*pixels*/, const cuuint32_t* /*steps*/,
                                 CUtensorMapInterleave /*interleave*/, CUtensorMapSwizzle /*swizzle*/,
                                 CUtensorMapL2promotion /*promotion*/, CUtensorMapFloatOOBfill /*fill*/) {
  return or_exit([]() -> CUresult { fail("im2col tensor maps are not supported"); });
}

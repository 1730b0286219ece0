#include "tensor_map.hpp"

#include "error.hpp"

namespace ptx_runner {
namespace {

constexpr Bits largest_extent = Bits{1} << 32;
constexpr Bits stride_limit = Bits{1} << 40;
constexpr int largest_box = 256;
constexpr int largest_step = 8;
constexpr int padded_row = 128;

}  // namespace

int TensorMap::element_bits() const {
  switch (element) {
    case Element::packed4:
    case Element::padded4: return 4;
    case Element::padded6: return 6;
    case Element::u8: return 8;
    case Element::u16:
    case Element::f16:
    case Element::bf16: return 16;
    case Element::u32:
    case Element::s32:
    case Element::f32: return 32;
    default: return 64;
  }
}

void TensorMap::check() const {
  require(signature == valid, "that is not a tensor map");
  require(rank >= 1 && rank <= most_dimensions, "a tensor map cannot have ", rank, " dimensions");
  const Bits alignment = is_padded() ? 32 : 16;
  require(address % alignment == 0, "the tensor's address is not a multiple of ", alignment);
  for (int i = 0; i < rank; ++i) {
    require(extents[i] >= 1 && extents[i] <= largest_extent, "a tensor cannot have an extent of ", extents[i]);
    require(box[i] >= 1 && box[i] <= largest_box, "a box cannot have an extent of ", box[i]);
    require(steps[i] >= 1 && steps[i] <= largest_step, "a box cannot have a step of ", steps[i]);
    require(i == 0 || (strides[i] % alignment == 0 && strides[i] < stride_limit), "the stride ", strides[i],
            " is too large, or is not a multiple of ", alignment);
  }
  require(box[0] * element_bits() % (8 * chunk_bytes) == 0, "a row of the box is not a multiple of 16 bytes");
  require(element != Element::packed4 || extents[0] % 2 == 0, "a row of 4-bit values must be whole bytes");
  if (is_padded()) {
    require(box[0] == padded_row && extents[0] % padded_row == 0,
            "padded values need a box of 128, and rows that are a multiple of that");
  }
  if (swizzle.is_none()) return;
  require(row_bytes() <= swizzle.span, "a row of ", row_bytes(), " bytes is wider than its swizzle of ", swizzle.span);
  require(row_bytes() == swizzle.span, "a row that is narrower than its swizzle is not supported");
}

}  // namespace ptx_runner

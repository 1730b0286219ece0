#include <cutejit/atom/padded.hpp>

#include "atom/support.hpp"
#include "core/format.hpp"
#include "graph/emit.hpp"
#include "layout/modes.hpp"

namespace cutejit::detail {

TmaPlan padding_plan(const View& bytes, Type padded, const ComposedLayout& tile, Multicast multicast) {
  constexpr int line_elements = 128;
  constexpr int alignment = 32;
  require_feature(Feature::SmallFloats, "TMA that pads small floats");
  const Layout& layout = bytes.layout;
  if (depth(layout) > 1 || rank(layout) < 2 || !layout.stride()[1].index().is(1))
    fail<TraceError>("TMA pads only a tensor whose second mode has stride 1, and this one is {}.", layout);
  if (hardware_swizzle_bytes(tile.swizzle, padded) != line_elements)
    fail<TraceError>("TMA pads only into a tile with a swizzle of 128 bytes, and this one is {}.", tile);
  if (multicast.blocks > 1 && !traced_target().has(Feature::TensorMemory))
    fail<TraceError>("on {}, a load that pads cannot multicast.", traced_target().name);

  const int line_bytes = line_elements * packed_bits(padded) / bits_of(Type::U8);
  require(ref_of(size<1>(layout) % line_bytes == 0),
          fmt::format("TMA pads rows of a multiple of 128 elements, which are {} bytes, and these have {{}} bytes.",
                      line_bytes),
          {ref_of(size<1>(layout))});
  const auto require_aligned = [&](const Index& distance, std::string_view what) {
    require(ref_of(distance % alignment == 0),
            fmt::format("TMA that pads needs {} to be a multiple of 32 bytes, and it is {{}} past one.", what),
            {ref_of(distance % alignment)});
  };
  require_aligned(Index{UInt64{convert(bytes.address.pointer(), Type::U64)} % alignment}, "the tensor's address");
  std::vector<Layout> modes = split(layout);
  for (int mode = 0; mode < rank(layout); ++mode) {
    if (mode != 1) require_aligned(layout.stride()[mode].index(), fmt::format("the stride of mode {}", mode));
  }
  modes[1] = make_layout(size<1>(layout) / line_bytes * line_elements);
  return {{bytes.address.recast(padded), make_layout(modes)}, tile, multicast};
}

}  // namespace cutejit::detail

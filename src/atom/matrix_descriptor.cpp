#include "atom/matrix_descriptor.hpp"

#include <cutejit/atom/tcgen05.hpp>

#include "atom/support.hpp"
#include "core/format.hpp"
#include "graph/emit.hpp"

namespace cutejit::detail {
namespace {

using inst::MatrixDescriptor;

constexpr int core_bytes = 16;  ///< A core matrix is 8 rows of 16 bytes.
constexpr int core_rows = 8;
constexpr int widest_swizzle = 128;

/// How a tile lies in shared memory, in the terms of a descriptor. Distances are in elements.
struct Geometry {
  Major major;
  std::int64_t leading;
  std::int64_t stride;
};

/// The lines of a tile, which run along its contiguous mode.
struct Lines {
  int swizzle_bytes;
  int in_group = core_rows;  ///< How many follow each other without a gap.
};

/// Only tcgen05 can read an MN-major tf32. Its swizzle then moves 32 bytes at a time, within four lines.
Swizzle swizzle_of_words() { return {2, 3, 2}; }

/// Reads the two free strides off `tile`, and checks that the rest is as the hardware expects.
std::optional<Geometry> match_geometry(const Layout& tile, Major major, const Lines& lines, int element_bytes) {
  const std::int64_t line = std::max(lines.swizzle_bytes, core_bytes) / element_bytes;
  const std::int64_t rows = size<0>(tile).value();
  const std::int64_t depth = size<1>(tile).value();
  const std::int64_t inner_rows = std::min(major == Major::K ? lines.in_group : line, rows);
  const std::int64_t inner_depth = std::min(major == Major::K ? line : lines.in_group, depth);
  const std::int64_t next_rows = rows > inner_rows ? tile(inner_rows, 0).value() : 0;
  const std::int64_t next_depth = depth > inner_depth ? tile(0, inner_depth).value() : 0;

  const std::int64_t unit = core_bytes / element_bytes;
  const bool has_whole_chunks = major == Major::K || rows % unit == 0;
  if (!has_whole_chunks || next_rows < 0 || next_depth < 0 || next_rows % unit != 0 || next_depth % unit != 0)
    return std::nullopt;
  const auto steps_as = [&](int mode, std::int64_t inner, std::int64_t step, std::int64_t next) {
    const std::int64_t extent = size(tile[mode]).value();
    return extent % inner == 0 && same_function(tile[mode], Layout{{inner, extent / inner}, {step, next}});
  };
  if (!steps_as(0, inner_rows, major == Major::K ? line : 1, next_rows) ||
      !steps_as(1, inner_depth, major == Major::K ? 1 : line, next_depth))
    return std::nullopt;
  const bool swapped = major == Major::MN && lines.swizzle_bytes != 0;
  return Geometry{major, swapped ? next_rows : next_depth, swapped ? next_depth : next_rows};
}

/// The bits of a descriptor that name its swizzle and its version.
std::uint64_t mode_bits(const Lines& lines, TileReader reader) {
  constexpr std::uint64_t tcgen05_version = std::uint64_t{1} << 46;
  constexpr std::uint64_t moves_words = std::uint64_t{1} << (MatrixDescriptor::swizzle_shift - 1);
  const std::uint64_t mode =
      lines.swizzle_bytes == 0 ? 0 : 8 - std::countr_zero(static_cast<unsigned>(lines.swizzle_bytes));
  return (lines.in_group == core_rows ? mode << MatrixDescriptor::swizzle_shift : moves_words) |
         (reader == TileReader::Tcgen05 ? tcgen05_version : 0);
}

}  // namespace

TileDescriptor describe_tile(const View& tile, TileReader reader, std::string_view name) {
  const std::string_view instruction = reader == TileReader::Wgmma ? "wgmma" : "tcgen05";
  expect_shared(tile.address, fmt::format("the {} operand of this {}", name, instruction));
  if (tile.address.base.type == Type::PeerPtr) refuse_peer_pointer(instruction);
  const int bytes = bytes_of(tile.address.element);
  const bool has_word_swizzle =
      reader == TileReader::Tcgen05 && bytes == 4 && tile.address.swizzle == swizzle_of_words();
  const Lines lines = has_word_swizzle ? Lines{widest_swizzle, core_rows / 2}
                                       : Lines{hardware_swizzle_bytes(tile.address.swizzle, tile.address.element)};
  const bool may_be_mn_major = bytes == 2 || has_word_swizzle || (bytes == 1 && reader == TileReader::Tcgen05);
  std::optional<Geometry> geometry =
      has_word_swizzle ? std::nullopt : match_geometry(tile.layout, Major::K, lines, bytes);
  if (!geometry && may_be_mn_major) geometry = match_geometry(tile.layout, Major::MN, lines, bytes);
  const Address start = unswizzled(tile.address);
  if (!geometry || !start.is_aligned(core_bytes)) {
    fail<TraceError>(
        "{} cannot read {} from the layout {} with {}. Build it with tile_to_shape(smem_layout_atom<T>(...), ...); {}.",
        instruction, name, tile.layout, tile.address.swizzle,
        reader == TileReader::Wgmma ? "only 16-bit types may be MN-major"
                                    : "an MN-major tf32 needs smem_layout_atom_mn_tf32");
  }
  // The hardware steps along K from one core matrix to the next only where there is no swizzle.
  const std::int64_t depth_bytes = size<1>(tile.layout).value() * bytes;
  if (geometry->major == Major::K && lines.swizzle_bytes != 0 && lines.swizzle_bytes < depth_bytes) {
    fail<TraceError>("this {} reads {} bytes of each row of {}, so its swizzle cannot be {} bytes wide.", instruction,
                     depth_bytes, name, lines.swizzle_bytes);
  }

  const auto field = [&](std::int64_t elements) { return static_cast<std::uint64_t>(elements * bytes / core_bytes); };
  // The manual says that tcgen05 takes an unused leading offset for 1.
  const bool is_unused = reader == TileReader::Tcgen05 && geometry->major == Major::K && geometry->leading == 0;
  const std::uint64_t low = (is_unused ? 1 : field(geometry->leading)) << MatrixDescriptor::leading_shift;
  const std::uint64_t high = mode_bits(lines, reader) | (field(geometry->stride) << MatrixDescriptor::stride_shift);

  // The steps of one tile differ only in a constant, which is added last so that they share the rest.
  const Sum offset = split_sum(ref_of(start.offset));
  const int unit = core_bytes / bytes;
  const std::int64_t step = offset.constant % unit == 0 ? offset.constant : 0;
  const UInt32 base{convert(start.base, Type::U32)};
  const Int32 moved = Int32{start.offset - step} >> std::countr_zero(static_cast<unsigned>(unit));
  constexpr int unit_bits = 4;
  constexpr int address_mask = (MatrixDescriptor::field_mask + 1) * MatrixDescriptor::unit_bytes - 1;
  const UInt32 first_word =
      ((base & address_mask) >> unit_bits) + moved + static_cast<std::uint32_t>(low + step / unit);
  return {ref_of(UInt64{first_word} | high), geometry->major};
}

ComposedLayout smem_layout_atom(Type element, Major major, int swizzle_bytes) {
  if (swizzle_bytes < core_bytes || swizzle_bytes > widest_swizzle ||
      !std::has_single_bit(static_cast<unsigned>(swizzle_bytes))) {
    fail<LayoutError>("a swizzle is 32, 64 or 128 bytes wide, or 16 for none, not {}.", swizzle_bytes);
  }
  const auto log2 = [](int n) { return std::countr_zero(static_cast<unsigned>(n)); };
  const int line = swizzle_bytes / bytes_of(element);
  return {Swizzle{log2(swizzle_bytes / core_bytes), log2(core_bytes / bytes_of(element)), 3},
          major == Major::K ? Layout{{core_rows, line}, {line, 1}} : Layout{{line, core_rows}, {1, line}}};
}

}  // namespace cutejit::detail

cutejit::ComposedLayout cutejit::smem_layout_atom_mn_tf32() {
  using namespace detail;
  return {swizzle_of_words(), make_layout({widest_swizzle / sizeof(tfloat32_t), core_rows / 2})};
}

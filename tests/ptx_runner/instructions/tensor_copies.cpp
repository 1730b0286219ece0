// TMA's copies of a tile, between a tensor in global memory and shared memory.
#include "instructions/delivery.hpp"
#include "instructions/reduction.hpp"
#include "instructions/table.hpp"
#include "tensor_map.hpp"

#include <algorithm>

namespace ptx_runner {
namespace {

using Element = TensorMap::Element;

constexpr int tile_alignment = 128;

/// The box of a map, placed at some coordinates. It is copied one innermost row at a time.
class Tile {
 public:
  Tile(Thread t, const Address& map_address, const std::vector<Slot>& origin) : grid_(&t.cluster().grid) {
    std::memcpy(&map, readable(t, map_address, sizeof map, alignof(TensorMap)), sizeof map);
    map.check();
    require(map.rank == std::ssize(origin), "the tensor map has ", map.rank, " dimensions");
    for (int i = 0; i < map.rank; ++i) origin_[i] = static_cast<std::int32_t>(t[origin[i]]);
    require(
        origin_[0] * map.element_bits() % (8 * chunk_bytes) == 0 && (!map.is_padded() || origin_[0] % map.box[0] == 0),
        "the box cannot start at the inner coordinate ", origin_[0], ", which is not aligned");
  }

  /// The part of a row that is inside the tensor.
  struct Inside {
    std::size_t skipped = 0;  ///< The bytes of the row that come before it.
    std::span<Byte> bytes{};
  };

  [[nodiscard]] int rows() const {
    int count = 1;
    for (int i = 1; i < map.rank; ++i) count *= taken_along(i);
    return count;
  }

  /// The bytes of a row in global memory.
  [[nodiscard]] std::size_t packed_row_bytes() const { return bytes_of(map.box[0]); }

  [[nodiscard]] bool starts_before_tensor() const { return std::ranges::min(origin_) < 0; }

  [[nodiscard]] Inside inside(int row) const {
    Bits address = map.address;
    for (int i = 1; i < map.rank; row /= taken_along(i++)) {
      const std::int64_t coordinate = origin_[i] + row % taken_along(i) * map.steps[i];
      if (coordinate < 0 || static_cast<Bits>(coordinate) >= map.extents[i]) return {};
      address += coordinate * map.strides[i];
    }
    const std::int64_t first = std::max<std::int64_t>(origin_[0], 0);
    const std::int64_t end = std::min(origin_[0] + map.box[0], static_cast<std::int64_t>(map.extents[0]));
    if (first >= end) return {};
    const std::size_t count = bytes_of(end - first);
    return {bytes_of(first - origin_[0]), {grid_->global(address + bytes_of(first), count), count}};
  }

  /// Where one chunk of a row lies, if the tile starts at `start`.
  [[nodiscard]] Byte* chunk(const SharedPlace& start, int row, int index) const {
    require(start.offset % tile_alignment == 0, "the tile's shared address ", start.offset,
            " is not a multiple of 128");
    return start.block->shared(map.swizzle(start.offset + row * map.row_bytes() + index * chunk_bytes), chunk_bytes);
  }

  TensorMap map;

 private:
  [[nodiscard]] int taken_along(int dimension) const { return (map.box[dimension] - 1) / map.steps[dimension] + 1; }
  [[nodiscard]] std::size_t bytes_of(std::int64_t elements) const { return elements * map.element_bits() / 8; }

  Grid* grid_;
  std::array<std::int64_t, TensorMap::most_dimensions> origin_{};
};

/// Elements outside the tensor become zeros. The mbarrier counts them, but does not count padding.
void load_tile(const Tile& tile, const Receiver& receiver) {
  const int chunks = tile.map.row_bytes() / chunk_bytes;
  std::vector<Byte> packed(tile.packed_row_bytes());
  const std::size_t filled = packed.size() / chunks;
  for (int row = 0; row < tile.rows(); ++row) {
    const Tile::Inside inside = tile.inside(row);
    std::ranges::fill(packed, 0);
    std::ranges::copy(inside.bytes, &packed[inside.skipped]);
    for (int i = 0; i < chunks; ++i) {
      Byte* to = tile.chunk(receiver.data, row, i);
      std::fill(std::copy_n(&packed[i * filled], filled, to), to + chunk_bytes, poison_byte);
    }
  }
  Mbarrier::at(receiver.barrier).complete_bytes(static_cast<std::int64_t>(tile.rows() * packed.size()));
}

/// A store of 6-bit values does not undo their load: it expects one in the low bits of each byte.
void pack_six_bit_values(std::vector<Byte>& row) {
  constexpr int values = 4;
  constexpr int bytes = 3;
  for (std::size_t group = 0; group < row.size() / values; ++group) {
    Bits packed = 0;
    for (int i = 0; i < values; ++i) packed |= field(row[group * values + i], 0, 6) << 6 * i;
    store_bytes(&row[group * bytes], bytes, packed);
  }
}

Type reduced_type(Element element) {
  // In the order of `Element`.
  constexpr std::array names{"", "", "u32", "s32", "u64", "s64", "f16", "bf16", "f32", "f64", "", "", ""};
  const std::optional<Type> type = type_named(names[static_cast<int>(element)]);
  if (!type) fail("this tensor map's elements cannot be reduced");
  return *type;
}

/// Elements outside the tensor are left out.
void store_tile(const Tile& tile, const SharedPlace& source, const std::optional<Reduction>& reduction) {
  require(tile.map.element != Element::padded4, "padded 4-bit values cannot be stored");
  require(!tile.starts_before_tensor(), "a store cannot have a negative coordinate");
  std::vector<Byte> bytes(tile.map.row_bytes());
  for (int row = 0; row < tile.rows(); ++row) {
    for (int i = 0; i * chunk_bytes < tile.map.row_bytes(); ++i)
      std::copy_n(tile.chunk(source, row, i), chunk_bytes, &bytes[i * chunk_bytes]);
    if (tile.map.element == Element::padded6) pack_six_bit_values(bytes);
    const std::span<Byte> to = tile.inside(row).bytes;
    if (reduction) {
      reduction->apply(reduced_type(tile.map.element), to.data(), bytes.data(), to.size());
    } else {
      std::copy_n(bytes.begin(), to.size(), to.begin());
    }
  }
}

std::pair<Address, std::vector<Slot>> tile_operand(Decoder& in) {
  auto operand = in.tensor_address();
  require(in.numbered("", "d") == std::ssize(operand.second), "the coordinates do not match the dimensions");
  return operand;
}

Action load(Decoder& in, Space space) {
  in.one_of({"global"});
  const Address destination = in.address(space);
  const auto operand = tile_operand(in);
  return per_thread([=, delivery = Delivery{in, destination}](Thread t) {
    const Tile tile{t, operand.first, operand.second};
    const bool is_small = tile.map.element_bits() < 8;
    require(!is_small || space == Space::shared || !t.cluster().grid.kernel.target.starts_with("sm_12"),
            "sm_120 cannot load 4- or 6-bit values with the .shared::cluster form");
    t.cluster().in_flight.push_back(t.warp.deferred([=, receivers = delivery.receivers(t)] {
      for (const Receiver& receiver : receivers) load_tile(tile, receiver);
    }));
  });
}

template <bool reduces>
Action copy(Decoder& in) {
  in.ignore({"tile"});
  in.ignore_cache_hints();
  if (const Space space = in.space(); space != Space::global) return load(in, space);
  in.one_of({"bulk_group"});
  const auto reduction = reduces ? std::optional{Reduction{in}} : std::nullopt;
  const auto operand = tile_operand(in);
  return per_thread([=, source = in.address(in.space())](Thread t) {
    t.warp.bulk_copies[t.lane].add(
        t.warp.deferred([=, tile = Tile{t, operand.first, operand.second}, from = shared_place(t, source)] {
          store_tile(tile, from, reduction);
        }));
  });
}

}  // namespace

Instructions tensor_copy_instructions() {
  return {{"cp.async.bulk.tensor", copy<false>}, {"cp.reduce.async.bulk.tensor", copy<true>}};
}

}  // namespace ptx_runner

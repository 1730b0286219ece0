#include <cutejit/arch/thread.hpp>
#include <cutejit/atom/tma.hpp>
#include <cutejit/lang/math.hpp>

#include "atom/support.hpp"
#include "atom/tma_operands.hpp"
#include "core/format.hpp"
#include "graph/emit.hpp"
#include "layout/modes.hpp"

#include <algorithm>

namespace cutejit::detail {
namespace {

constexpr int max_rank = inst::TensorMap::max_rank;

bool reduces(Reduction reduction, Type type) {
  const bool orders = reduction == Reduction::Min || reduction == Reduction::Max;
  if (type == Type::F16 || type == Type::BF16) return orders || reduction == Reduction::Add;
  if (type == Type::F32) return reduction == Reduction::Add;
  return type == Type::I32 || type == Type::U32 || type == Type::U64 || (type == Type::I64 && orders);
}

/// The pointer to a slot for a tensor map. Its alignment is checked when the kernel runs, as an array's is not known.
Ref checked_slot(const Address& slot) {
  constexpr int bytes = bytes_of(Type::TensorMap);
  if (slot.space() != Space::Global) fail<TraceError>("the slot of a tensor map must lie in global memory.");
  const Ref pointer = slot.pointer(bytes);
  const UInt64 past_boundary = UInt64{convert(pointer, Type::U64)} % bytes;
  require(ref_of(past_boundary == 0),
          "the slot of a tensor map must start at a multiple of 128 bytes, not {} bytes past one.",
          {ref_of(past_boundary)});
  return pointer;
}

}  // namespace

TmaPlan::TmaPlan(const View& global, const ComposedLayout& tile, Multicast multicast)
    : shape_(product_each(global.layout.shape())), tile_(tile), multicast_(multicast), hint_(global.address.hint) {
  if (global.address.space() != Space::Global) fail<TraceError>("TMA needs a tensor in global memory.");
  if (depth(global.layout) > 1 || rank(shape_) < 1 || rank(shape_) > max_rank) {
    fail<TraceError>("TMA needs a tensor of 1 to {} modes that are not nested, and this one is {}.", max_rank,
                     global.layout);
  }
  if (!is_static(tile.layout) || rank(tile.layout) > rank(shape_) || size(right_inverse(tile.layout)) != size(tile)) {
    fail<TraceError>(
        "TMA needs a constant tile without gaps, with at most the tensor's {} modes, and this one is {}. Leave out any "
        "mode of stages.",
        rank(shape_), tile.layout);
  }
  if (multicast.blocks < 1 || multicast.axis < 0 || multicast.axis > 2) {
    fail<TraceError>("a multicast goes to 1 or more blocks along axis 0, 1 or 2.");
  }
  coordinates_ =
      coalesce(composition(make_identity_layout(product_each(tile.layout.shape())), right_inverse(tile.layout)));
  choose_box(global);
  encode(global);
}

/// The box is the longest start of the tile that steps through one mode after another.
void TmaPlan::choose_box(const View& global) {
  for (const Mode& mode : flat_modes(coordinates_)) {
    if (!mode.stride.is(1) || std::ranges::count(axes_, mode.axis) != 0) break;
    std::int64_t side = std::min(mode.extent.value(), tma_max_box_side);
    while (mode.extent % side != 0) --side;
    axes_.push_back(mode.axis);
    box_.push_back(side);
    box_elements_ *= side;
    if (mode.extent != side) break;
  }
  if (axes_.empty() || !global.layout.stride()[axes_.front()].index().is(1)) {
    fail<TraceError>(
        "TMA cannot transpose: the mode that is contiguous in the tile {} must have stride 1 in the tensor {}.",
        tile_.layout, global.layout);
  }

  const int bytes = bytes_of(global.address.element);
  const bool divides = box_.back() % multicast_.blocks == 0;
  box_.back() /= multicast_.blocks;
  const std::int64_t part = box_elements_ / multicast_.blocks;
  if (!divides || (size(tile_) != part && part * bytes % tma_shared_alignment != 0)) {
    fail<TraceError>(
        "TMA cannot move the tile {} for {} block(s): it does not divide into boxes that are multiples of {} bytes.",
        tile_.layout, multicast_.blocks, tma_shared_alignment);
  }
  check_tma_rows(tile_, global.address.element, box_.front());
  for (int axis = 0; axis < rank(shape_); ++axis) {
    if (std::ranges::count(axes_, axis) != 0) continue;
    axes_.push_back(axis);
    box_.push_back(1);
  }
}

void TmaPlan::encode(const View& global) {
  const auto [start, extents, strides] = mapped_tensor(global, axes_);
  const Type element = global.address.element;
  map_ = emit(inst::TensorMap{.address = start,
                              .extents = extents,
                              .strides = strides,
                              .element = element,
                              .swizzle_bytes = hardware_swizzle_bytes(tile_.swizzle, element),
                              .box = {box_}});
  model_ = map_;
}

void TmaPlan::write_map(const Address& slot, const View& global) const {
  if (global.address.space() != Space::Global) fail<TraceError>("TMA needs a tensor in global memory.");
  if (depth(global.layout) > 1 || rank(global.layout) != rank(shape_) ||
      !global.layout.stride()[axes_.front()].index().is(1)) {
    fail<TraceError>(
        "the model of this tensor map has {} modes, and a stride of 1 in mode {}. The tensor must too, and it is {}.",
        rank(shape_), axes_.front(), global.layout);
  }
  if (slot.hint == CacheHint::ReadOnly) fail<TraceError>("this writes to a tensor that has the cache hint ReadOnly.");
  const auto [start, extents, strides] = mapped_tensor(global, axes_);
  emit(inst::TensorMapWrite{
      .slot = checked_slot(slot), .model = model_, .address = start, .extents = extents, .strides = strides});
}

TmaPlan TmaPlan::with_map_at(const Address& slot, const Shape& shape) const {
  if (depth(shape) > 1 || rank(shape) != rank(shape_))
    fail<TraceError>("the model of this tensor map has {} modes, so it cannot be for the shape {}.", rank(shape_),
                     shape);
  const Ref map = emit(inst::TensorMapAcquire{.slot = checked_slot(slot), .model = model_});
  return {*this, product_each(shape), map};
}

TmaPlan::TmaPlan(const TmaPlan& model, const Shape& shape, Ref map)
    : shape_(shape),
      tile_(model.tile_),
      multicast_(model.multicast_),
      hint_(model.hint_),
      coordinates_(model.coordinates_),
      axes_(model.axes_),
      box_(model.box_),
      box_elements_(model.box_elements_),
      map_(map),
      model_(model.model_) {}

void TmaPlan::prefetch() const { emit(inst::TensorMapPrefetch{map_}); }

void TmaPlan::for_each_box(const Tensor<Coord>& global, const Index& part,
                           FunctionRef<void(const Index&, const Refs&)> issue) const {
  const Shape tile_shape = product_each(tile_.layout.shape());
  const std::vector<Tuple> origin = leaves(global.data().origin());
  if (!same_function(global.layout(), make_identity_layout(tile_shape)) || std::ssize(origin) != rank(shape_)) {
    fail<TraceError>("this TMA copy moves one {} tile of its coordinates(), not {}.", tile_shape, global.layout());
  }
  for (std::int64_t box = 0; box < size(tile_); box += box_elements_) {
    const Index first = box + part * (box_elements_ / multicast_.blocks);
    Refs steps = offset_of(coordinates_, first).axes;
    steps.resize(origin.size(), index_constant(0));
    Refs coordinates;
    for (const int axis : axes_)
      coordinates.push_back(convert(ref_of(origin[axis].index() + Index{steps[axis]}), Type::I32));
    issue(first, coordinates);
  }
}

void TmaPlan::prefetch(const Tensor<Coord>& tile) const {
  for (int part = 0; part < multicast_.blocks; ++part) {
    for_each_box(tile, part, [&](const Index& /*first*/, const Refs& coordinates) {
      emit(inst::TmaPrefetch{{map_, coordinates, hint_}});
    });
  }
}

void TmaPlan::load(const Tensor<Coord>& from, const View& to, const Mbarrier& barrier) const {
  Index part = 0;
  std::optional<Index> receivers;
  if (multicast_.blocks > 1) {
    const auto cluster = traced_launch().cluster;
    if (cluster[multicast_.axis] != multicast_.blocks) {
      fail<TraceError>("this TMA copy multicasts to {} blocks along axis {}, where the cluster has {}.",
                       multicast_.blocks, multicast_.axis, cluster[multicast_.axis]);
    }
    const std::int64_t apart = std::array<std::int64_t, 3>{1, cluster[0], cluster[0] * cluster[1]}[multicast_.axis];
    std::int64_t pattern = 0;
    for (int i = 0; i < multicast_.blocks; ++i) pattern |= std::int64_t{1} << (i * apart);
    const Index block = block_rank_in_cluster();
    part = block / apart % multicast_.blocks;
    receivers = pattern << (block - part * apart);
  }
  const Address start = checked_tma_tile(to, tile_);
  const bool for_pair = address_of(barrier.storage()).base.type == Type::PeerPtr &&
                        start.base.type == Type::SharedPtr && traced_target().has(Feature::TensorMemory);
  for_each_box(from, part, [&](const Index& first, const Refs& coordinates) {
    inst::TmaLoad load{.source = {map_, coordinates, hint_},
                       .destination = start.advanced(first).pointer(),
                       .barrier = address_of(barrier.storage()).pointer()};
    load.for_pair = for_pair;
    if (receivers) load.receivers = convert(ref_of(*receivers), Type::U16);
    emit(std::move(load));
  });
}

void TmaPlan::store(const View& from, const Tensor<Coord>& to, std::optional<Reduction> reduction) const {
  if (reduction && !reduces(*reduction, from.address.element)) {
    fail<TraceError>("TMA has no {} reduction on {}.", *reduction, from.address.element);
  }
  if (is_padded(from.address.element)) fail<TraceError>("TMA only loads padded tiles.");
  if (multicast_.blocks > 1) fail<TraceError>("a TMA store cannot multicast. Make a second copy without it.");
  const Index row_bytes = shape_[axes_.front()].index() * bytes_of(from.address.element);
  require(ref_of(row_bytes % tma_global_alignment == 0),
          "a TMA store writes 16 bytes at a time, so it would overrun the tensor's rows, which are {} bytes long. "
          "Make the copy for their first {} bytes, and let threads store the rest.",
          {ref_of(row_bytes), ref_of(row_bytes - row_bytes % tma_global_alignment)}, Requirement::OnArguments);
  const Address start = checked_tma_tile(from, tile_);
  for_each_box(to, 0, [&](const Index& first, const Refs& coordinates) {
    emit(inst::TmaStore{
        .destination = {map_, coordinates, hint_}, .source = start.advanced(first).pointer(), .reduction = reduction});
  });
}

}  // namespace cutejit::detail

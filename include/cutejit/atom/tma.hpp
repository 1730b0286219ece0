// The tensor memory accelerator: one thread moves a whole tile between global and shared memory.
#pragma once

#include <cutejit/arch/barrier.hpp>
#include <cutejit/tensor/tensor.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// The blocks along one axis of the cluster that load the same tile. Each fetches a part of it for all of them.
struct Multicast {
  int blocks = 1;  ///< The blocks that share the tile: all that the cluster has along the axis, or 1 for no multicast.
  int axis = 0;    ///< The axis of the cluster: 0 for x, 1 for y, 2 for z.
};

namespace detail {

/// A tensor map, and how a tile divides into the boxes that single instructions move.
class TmaPlan {
 public:
  TmaPlan(const View& global, const ComposedLayout& tile, Multicast multicast);

  [[nodiscard]] const Shape& shape() const { return shape_; }
  void prefetch() const;
  void load(const Tensor<Coord>& from, const View& to, const Mbarrier& barrier) const;
  void store(const View& from, const Tensor<Coord>& to, std::optional<Reduction> reduction = {}) const;
  void prefetch(const Tensor<Coord>& tile) const;

  /// Writes at `slot` a map for the same tiles of another tensor.
  void write_map(const Address& slot, const View& global) const;
  /// This plan, for the tensor of `shape` whose map lies at `slot`.
  [[nodiscard]] TmaPlan with_map_at(const Address& slot, const Shape& shape) const;

 private:
  TmaPlan(const TmaPlan& model, const Shape& shape, Ref map);

  void choose_box(const View& global);
  void encode(const View& global);

  /// Calls `issue(offset in the tile, coordinates)` for each box. This block's part of a box starts `part` parts into
  /// it.
  void for_each_box(const Tensor<Coord>& global, const Index& part,
                    FunctionRef<void(const Index&, const Refs&)> issue) const;

  Shape shape_;
  ComposedLayout tile_;
  Multicast multicast_;
  CacheHint hint_;
  Layout coordinates_;     ///< From an offset in the tile to the coordinate that it holds.
  std::vector<int> axes_;  ///< The tensor's mode for each dimension of the map, innermost first.
  std::vector<std::int64_t> box_;
  std::int64_t box_elements_ = 1;  ///< The elements of a box, before it is divided for multicast.
  Ref map_;
  Ref model_;  ///< The map that the host made. It is `map_`, unless a kernel made that from it.
};

template <class T>
struct TmaLoad {
  TmaPlan plan;
  Mbarrier barrier;
};

template <class T>
struct TmaReduce {
  TmaPlan plan;
  Reduction reduction;
};

}  // namespace detail

/// A tensor in global memory as TMA sees it, for tiles with one layout in shared memory. Make it in the host part.
/// Loads give zeros outside the tensor, and stores skip what is outside, so ragged edges need no predicates. The
/// hardware stores 16 bytes at a time, so for a store the contiguous mode must be a multiple of 16 bytes long.
template <Element T>
class TmaCopy {
 public:
  explicit TmaCopy(detail::TmaPlan plan) : plan_(std::move(plan)) {}

  /// A tensor of coordinates that stands for the global tensor in `copy`. Take tiles of it with `local_tile`.
  [[nodiscard]] Tensor<Coord> coordinates() const { return make_identity_tensor(plan_.shape()); }

  /// The first argument of `copy` for a load that counts its bytes on `barrier`. In the sm_100 family that may lie in
  /// the other block of a pair.
  [[nodiscard]] detail::TmaLoad<std::remove_const_t<T>> with(const Mbarrier& barrier) const { return {plan_, barrier}; }

  /// The first argument of `copy` for a store that combines the tile with what the tensor holds, atomically for each
  /// element. All reductions take 32-bit integers and `uint64_t`; Add, Min and Max take f16 and bf16; Add takes
  /// `float`; Min and Max take `int64_t`.
  [[nodiscard]] detail::TmaReduce<T> with(Reduction reduction) const
    requires(!std::is_const_v<T>)
  {
    return {plan_, reduction};
  }

  /// Fetches the tensor map ahead of its first use.
  void prefetch_descriptor(const Where& where = Where::current()) const {
    detail::at(where);
    plan_.prefetch();
  }

 private:
  friend struct detail::Insider;

  [[nodiscard]] const detail::TmaPlan& inside() const { return plan_; }

  detail::TmaPlan plan_;
};

/// Describes `tensor` to TMA, in the host part. `tensor` has 1 to 5 modes, one of stride 1; its address and its other
/// strides are multiples of 16 bytes, and no extent is 0. `tile` is the layout of one tile in shared memory, with a
/// mode for each of the tensor's first modes.
template <Element T>
TmaCopy<T> make_tma_copy(const Tensor<T>& tensor, const ComposedLayout& tile, Multicast multicast = {},
                         const Where& where = Where::current()) {
  detail::at(where);
  return TmaCopy<T>{{detail::view_of(tensor), tile, multicast}};
}

/// Starts loading the tile `from` into shared memory: `copy(tma.with(barrier), from, to)`. One thread calls it; with
/// multicast, one in each block that takes part.
template <Element T>
void copy(const detail::TmaLoad<T>& load, const Tensor<Coord>& from, const Tensor<T>& to,
          const Where& where = Where::current()) {
  detail::at(where);
  load.plan.load(from, detail::view_of(to), load.barrier);
}

/// Starts storing a tile from shared memory at the coordinates `to`. One thread calls it, after `fence_proxy_async` in
/// the writers and a barrier; then come `tma_store_commit` and `tma_store_wait`.
template <Element T>
  requires(!std::is_const_v<T>)
void copy(const TmaCopy<T>& tma, const Tensor<T>& from, const Tensor<Coord>& to,
          const Where& where = Where::current()) {
  detail::at(where);
  detail::Insider::inside(tma).store(detail::view_of(from), to);
}

/// Starts combining a tile of shared memory into the tensor: `copy(tma.with(reduction), from, to)`. It is fenced,
/// committed and awaited as a store is.
template <Element T>
void copy(const detail::TmaReduce<T>& reduce, const Tensor<T>& from, const Tensor<Coord>& to,
          const Where& where = Where::current()) {
  detail::at(where);
  reduce.plan.store(detail::view_of(from), to, reduce.reduction);
}

/// Starts bringing `tile` into the L2 cache.
template <Element T>
void prefetch(const TmaCopy<T>& tma, const Tensor<Coord>& tile, const Where& where = Where::current()) {
  detail::at(where);
  detail::Insider::inside(tma).prefetch(tile);
}

}  // namespace cutejit
#pragma GCC visibility pop

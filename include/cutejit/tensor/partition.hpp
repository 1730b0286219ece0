// Other views of a tensor's memory: the layout algebra, tiles and partitions.
#pragma once

#include <cutejit/tensor/tensor.hpp>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {

Slice tile_of(const Layout& layout, const Tiler& tiler, const Coord& coord);
Slice partition_of(const Layout& layout, const Layout& threads, const Index& thread);

}  // namespace detail

/// Cuts `tensor` into tiles of `tiler`, and gives the one at `coord`, as (tile modes..., the rest modes that `coord`
/// keeps with `_` or does not reach...). Tiles at a ragged edge reach past the tensor; an identity tensor tells which
/// elements do.
template <class T>
Tensor<T> local_tile(const Tensor<T>& tensor, const Tiler& tiler, const Coord& coord,
                     const Where& where = Where::current()) {
  detail::at(where);
  return detail::part_of(tensor, detail::tile_of(tensor.layout(), tiler, coord));
}

/// One thread's element of every tile that has the shape of `threads`, which maps tile coordinates to threads.
template <class T>
Tensor<T> local_partition(const Tensor<T>& tensor, const Layout& threads, const Index& thread,
                          const Where& where = Where::current()) {
  detail::at(where);
  return detail::part_of(tensor, detail::partition_of(tensor.layout(), threads, thread));
}

/// A view with the layout of `tensor` that starts at its element `coord`. The shape does not shrink.
template <class T>
Tensor<T> domain_offset(const Coord& coord, const Tensor<T>& tensor, const Where& where = Where::current()) {
  detail::at(where);
  return detail::part_of(tensor, {tensor.layout(), detail::offset_of(tensor.layout(), coord)});
}

/// A view of the bytes of `tensor` as elements of type `U`. The mode of stride 1 changes length.
template <Storable U, Storable T>
Tensor<U> recast(const Tensor<T>& tensor, const Where& where = Where::current()) {
  return {recast_ptr<U>(tensor.data(), where), recast_layout(tensor.layout(), sizeof_bits<T>, sizeof_bits<U>)};
}

/// The same tensor in global memory, with every access to it hinted: by threads, cp.async, TMA and bulk copies.
template <Element T>
Tensor<T> with_cache_hint(const Tensor<T>& tensor, CacheHint hint, const Where& where = Where::current()) {
  detail::at(where);
  return {Pointer<T>{detail::address_of(tensor.data()).hinted(hint)}, tensor.layout()};
}

/// A view of `tensor` through the `composition` of its layout with `tiler`.
template <class T>
Tensor<T> composition(const Tensor<T>& tensor, const Tiler& tiler, const Where& where = Where::current()) {
  return {tensor.data(), composition(tensor.layout(), tiler, where)};
}

/// A view of `tensor` through the `logical_divide` of its layout: (tile, rest), in each mode for a by-mode tiler.
template <class T>
Tensor<T> logical_divide(const Tensor<T>& tensor, const Tiler& tiler, const Where& where = Where::current()) {
  return {tensor.data(), logical_divide(tensor.layout(), tiler, where)};
}

/// A view of `tensor` in tiles, as ((tile modes), (rest modes)).
template <class T>
Tensor<T> zipped_divide(const Tensor<T>& tensor, const Tiler& tiler, const Where& where = Where::current()) {
  return {tensor.data(), zipped_divide(tensor.layout(), tiler, where)};
}

/// A view of `tensor` in tiles, as ((tile modes), rest modes...).
template <class T>
Tensor<T> tiled_divide(const Tensor<T>& tensor, const Tiler& tiler, const Where& where = Where::current()) {
  return {tensor.data(), tiled_divide(tensor.layout(), tiler, where)};
}

/// A view of `tensor` in tiles, as (tile modes..., rest modes...).
template <class T>
Tensor<T> flat_divide(const Tensor<T>& tensor, const Tiler& tiler, const Where& where = Where::current()) {
  return {tensor.data(), flat_divide(tensor.layout(), tiler, where)};
}

/// A view of `tensor` with the modes from `begin` to just before `end` nested as one.
template <class T>
Tensor<T> group_modes(const Tensor<T>& tensor, int begin, int end, const Where& where = Where::current()) {
  return {tensor.data(), group_modes(tensor.layout(), begin, end, where)};
}

/// A view of the modes that `modes` names, in that order: `select(x, {1, 0})` transposes.
template <class T>
Tensor<T> select(const Tensor<T>& tensor, std::initializer_list<int> modes, const Where& where = Where::current()) {
  return {tensor.data(), select(tensor.layout(), modes, where)};
}

/// A view of `tensor` without nesting: each leaf of its layout becomes a mode.
template <class T>
Tensor<T> flatten(const Tensor<T>& tensor) {
  return {tensor.data(), flatten(tensor.layout())};
}

/// A view of the elements of `tensor` in the same order, with the fewest modes.
template <class T>
Tensor<T> coalesce(const Tensor<T>& tensor) {
  return {tensor.data(), coalesce(tensor.layout())};
}

}  // namespace cutejit
#pragma GCC visibility pop

// Taking a tile of a matrix into shared memory with all the threads of a block, whatever its strides.
#pragma once

#include <cutejit/blocks/shared_tiles.hpp>

namespace cutejit {

/// How a block loads its tiles.
struct TileLoaderConfig {
  int threads = 0;  ///< All threads of the block: a power of two.
  /// The matrix is made of whole, aligned vectors of 16 bytes, along the mode that `major_of` names. Otherwise it is
  /// read by single elements.
  bool vectors = false;
};

/// Loads tiles of one matrix, with zeros where a tile reaches past it. The sides of a tile are powers of two.
///
/// Between `start` and `finish` the loads are in flight, so do other work there. Then come `cp_async_commit`,
/// `cp_async_wait` and a barrier, as a CpAsyncPipeline has them.
template <Element T>
class TileLoader {
 public:
  /// Prepares loads of tiles of the shape `tile` from `matrix`. Call it in a kernel.
  TileLoader(const Tensor<T>& matrix, const Shape& tile, const TileLoaderConfig& config,
             const Where& where = Where::current())
      : config_(config),
        first_is_contiguous_(config.vectors ? major_of(matrix) == Major::MN : matrix.stride()[0].index().is(1)),
        matrix_(matrix),
        tile_(tile),
        held_(make_fragment<T>(config.vectors ? Index{1} : ceil_div(size(tile), config.threads), where)) {}

  /// Starts loading the tile whose first element is at `corner` into `to`. Vectors go there by cp.async, and single
  /// elements wait in registers until `finish`.
  void start(const Coord& corner, const Tensor<T>& to, const Where& where = Where::current()) const {
    if (config_.vectors) return start_vectors(corner, to, where);
    const auto from = own_elements(tile_at(matrix_, corner, where));
    const auto places = own_elements(make_identity_tensor(tile_));
    const Shape inside = room_from(corner);
    // Tests of the edges would take more instructions than the loads do.
    if_(size<0>(inside) == size<0>(tile_) && size<1>(inside) == size<1>(tile_), [&] {
      for (int i = 0; i < size(held_); ++i) held_(i) = from(i);
    }).else_([&] {
      for (int i = 0; i < size(held_); ++i) held_(i) = load_if(elem_less(places(i), inside), [&] { return from(i); });
    });
  }

  /// Stores what `start` has left in registers. `to` is the tensor that it was given.
  void finish(const Tensor<T>& to, const Where& where = Where::current()) const {
    if (config_.vectors) return;
    const auto mine = own_elements(to);
    for (int i = 0; i < size(held_); ++i) mine(i, where) = held_(i);
  }

 private:
  template <class U>
  [[nodiscard]] Tensor<U> contiguous_first(const Tensor<U>& x) const {
    return first_is_contiguous_ ? x : select(x, {1, 0});
  }

  [[nodiscard]] Tensor<T> tile_at(const Tensor<T>& x, const Coord& corner, const Where& where) const {
    return make_tensor(domain_offset(corner, x, where).data(), Layout{tile_, x.stride()});
  }

  /// How much of a tile lies inside the matrix. It is small, so the tests against it take 32 bits.
  [[nodiscard]] Shape room_from(const Coord& corner) const {
    const auto room = [&](int mode) {
      return clamp(size(matrix_.shape()[mode]) - corner[mode].index(), 0, tile_[mode].index());
    };
    return {room(0), room(1)};
  }

  /// The threads as (along the contiguous mode, across it), where each takes `run` elements at a time.
  [[nodiscard]] Layout threads_for(int run) const {
    const auto along = static_cast<int>(tile_[first_is_contiguous_ ? 0 : 1].index().value()) / run;
    const int threads = std::min(config_.threads, static_cast<int>(size(tile_).value()) / run);
    return make_layout({std::min(along, threads), std::max(threads / along, 1)});
  }

  /// In a tile with fewer elements than threads, several threads have the same one.
  template <class U>
  [[nodiscard]] Tensor<U> own_elements(const Tensor<U>& tile) const {
    const Layout threads = threads_for(1);
    return local_partition(contiguous_first(tile), threads, thread_idx().x % size(threads));
  }

  void start_vectors(const Coord& corner, const Tensor<T>& to, const Where& where) const {
    constexpr int vector = vector_bytes / sizeof(T);
    const Layout threads = threads_for(vector);
    const TiledCopy load =
        make_tiled_copy(make_copy_atom<T>(CpAsync{.zero_fill = true}, where), threads, make_layout({vector, 1}));
    const ThrCopy mine = load.get_slice(thread_idx().x % size(threads));
    const auto places = mine.partition_S(contiguous_first(make_identity_tensor(tile_)));
    if_(thread_idx().x < size(threads), [&] {
      copy_if(load, elem_less(places(0, _, _), room_from(corner)),
              mine.partition_S(contiguous_first(tile_at(matrix_, corner, where))),
              mine.partition_D(contiguous_first(to)));
    });
  }

  TileLoaderConfig config_;
  bool first_is_contiguous_;
  Tensor<T> matrix_;
  Shape tile_;
  Tensor<T> held_;
};

}  // namespace cutejit

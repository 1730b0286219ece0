// Taking a warp's accumulators to global memory by TMA.
#pragma once

#include "kernels/support.hpp"

namespace cutejit::detail::ready {

/// A warp holds 16 rows. They leave in chunks of columns, through a ring of buffers that is the warp's own, so it waits
/// for no other warp.
template <class C>
class WarpStore {
 public:
  static constexpr int rows = 16;

  /// In the host part. The first two modes of `out` are rows and columns, and a warp has `ring_bytes` of buffers.
  WarpStore(const Tensor<C>& out, int width, int ring_bytes)
      : chunk_(std::gcd(width, 128 / static_cast<int>(sizeof(C)))),
        buffers_(ring_bytes / (rows * chunk_ * static_cast<int>(sizeof(C)))),
        tma_(make_tma_copy(out, swizzled<C>(Major::K, {rows, chunk_}))) {}

  [[nodiscard]] const TmaCopy<C>& tma() const { return tma_; }

  /// In the kernel: (rows, columns, buffers, warps).
  [[nodiscard]] Tensor<C> allocate(int warps) const {
    return make_smem_tensor<C>(swizzled<C>(Major::K, {rows, chunk_, buffers_, warps}));
  }

  /// `value(i)` is accumulator `i` of this thread, and `place` holds the coordinates of the warp's (16, width) block.
  /// `written` counts the chunks since `drain`.
  void store(const Tensor<C>& ring, const Tensor<Coord>& place, int& written,
             const std::function<Float32(int)>& value) const {
    const TiledMma warp = make_tiled_mma(make_mma_atom<half_t>(), {}, {16, 16, 16});
    const auto rounded = partition_fragment_C<C>(warp, {rows, chunk_});
    const int count = static_cast<int>(size(rounded).value());
    const Index lane = lane_idx();
    for (int chunk = 0; chunk < size<1>(place) / chunk_; ++chunk, ++written) {
      for (int i = 0; i < count; ++i) rounded(i) = value(chunk * count + i);
      const auto buffer = ring(_, _, written % buffers_);
      if (written >= buffers_) await(buffers_ - 1);
      if constexpr (sizeof(C) == 2) {
        const TiledCopy to_shared = make_tiled_copy_C(make_copy_atom<C>(StMatrix{}), warp);
        copy(to_shared, to_shared.get_slice(lane).retile(rounded), to_shared.get_slice(lane).partition_D(buffer));
      } else {
        copy(rounded, warp.get_slice(lane).partition_C(buffer));
      }
      fence_proxy_async();
      sync_warp();
      if_(elect_one(), [&] {
        copy(tma_, buffer, local_tile(place, {rows, chunk_}, {0, chunk}));
        tma_store_commit();
      });
    }
  }

  /// Frees all buffers. Call it before each tile, and at the end.
  static void drain() { await(0); }

 private:
  static void await(int pending) {
    tma_store_wait_read(pending);
    sync_warp();
  }

  int chunk_;
  int buffers_;
  TmaCopy<C> tma_;
};

}  // namespace cutejit::detail::ready

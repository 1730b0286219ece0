// Taking a warp's accumulators to global memory by TMA.
#pragma once

#include "kernels/support.hpp"

namespace cutejit::detail::ready {

inline constexpr int store_buffer_bytes = 2048;

/// A warp holds 16 rows. They leave in pieces of 128 bytes a row, of which the last may be narrower.
struct StorePieces {
  static constexpr int rows = 16;

  [[nodiscard]] int widest() const { return store_buffer_bytes / rows / element_bytes; }
  [[nodiscard]] int count() const { return (width + widest() - 1) / widest(); }
  [[nodiscard]] int first(int piece) const { return piece * widest(); }
  [[nodiscard]] int columns(int piece) const { return std::min(widest(), width - first(piece)); }
  /// Of each thread.
  [[nodiscard]] int registers(int piece) const { return rows * columns(piece) * element_bytes / (32 * 4); }

  int width;  ///< A multiple of 8.
  int element_bytes;
};

/// Where a warp's results go.
struct StorePlace {
  Coord corner;       ///< Of the first.
  Index skipped = 0;  ///< Columns that are left out at the start: a multiple of 64.
};

/// The pieces go through a ring of buffers that is the warp's own, so it waits for no other warp.
template <class C>
class WarpStore {
 public:
  /// In the host part. The first two modes of `out` are rows and columns, of which either may be contiguous.
  WarpStore(const Tensor<C>& out, int width, int buffers)
      : by_columns_(out.stride()[0].index().is(1)),
        pieces_{width, sizeof(C)},
        buffers_(buffers),
        first_(make_tma_copy(out, layout(0))),
        last_(is_narrower(pieces() - 1) ? make_tma_copy(out, layout(pieces() - 1)) : first_) {}

  [[nodiscard]] int pieces() const { return pieces_.count(); }

  void prefetch_descriptors() const {
    first_.prefetch_descriptor();
    if (is_narrower(pieces() - 1)) last_.prefetch_descriptor();
  }

  /// In the kernel: (elements, buffers, warps).
  [[nodiscard]] Tensor<C> allocate(int warps) const {
    return make_smem_tensor<C>(make_layout({rows * pieces_.widest(), buffers_, warps}), 1024);
  }

  /// Packed registers for a thread's part of a piece.
  [[nodiscard]] Tensor<C> make_registers(int piece) const {
    const Layout held = partition_fragment_C<C>(warp(piece), {rows, columns(piece)}).layout();
    const auto words = make_fragment<std::uint32_t>(pieces_.registers(piece));
    return make_tensor(recast_ptr<C>(words.data()), held);
  }

  /// `value(i)` is accumulator `i` of this thread.
  void round(int piece, const std::function<Float32(int)>& value, const Tensor<C>& registers) const {
    // Each few are packed before the next are computed, which frees their registers.
    const auto few = make_fragment<C>(4);
    for (int first = 0; first < size(registers); first += 4) {
      for (int i = 0; i < 4; ++i) few(i) = value(pieces_.first(piece) / 2 + first + i);
      copy(few, make_tensor(registers.data() + first, few.layout()));
    }
  }

  /// `sent` counts the pieces since `drain`.
  void send(int piece, const Tensor<C>& registers, const Tensor<C>& ring, const StorePlace& to, int sent) const {
    const auto buffer = make_tensor(ring(_, sent % buffers_).data(), layout(piece));
    const Index lane = lane_idx();
    if (sent >= buffers_) await(buffers_ - 1);
    if constexpr (sizeof(C) == 2) {
      const TiledCopy how = make_tiled_copy_C(make_copy_atom<C>(StMatrix{step(piece) / 4, by_columns_}), warp(piece));
      copy(how, how.get_slice(lane).retile(registers), how.get_slice(lane).partition_D(buffer));
    } else {
      copy(registers, warp(piece).get_slice(lane).partition_C(buffer));
    }
    fence_proxy_async();
    sync_warp();
    if_(elect_one(), [&] {
      const auto place = make_tensor(Pointer<Coord>{to.corner}, make_identity_layout({rows, columns(piece)}));
      if_(to.skipped <= pieces_.first(piece),
          [&] { copy(is_narrower(piece) ? last_ : first_, buffer, domain_offset({0, pieces_.first(piece)}, place)); });
      tma_store_commit();
    });
  }

  /// Rounds and sends one piece.
  void store(int piece, const std::function<Float32(int)>& value, const Tensor<C>& ring, const StorePlace& to,
             int sent) const {
    const auto registers = make_registers(piece);
    round(piece, value, registers);
    send(piece, registers, ring, to, sent);
  }

  /// Frees all buffers. Call it before each tile, and at the end.
  static void drain() { await(0); }

 private:
  static constexpr int rows = StorePieces::rows;

  [[nodiscard]] int columns(int piece) const { return pieces_.columns(piece); }
  [[nodiscard]] bool is_narrower(int piece) const { return columns(piece) < columns(0); }

  /// The columns of one stmatrix.
  [[nodiscard]] int step(int piece) const { return std::gcd(columns(piece), 16); }
  [[nodiscard]] TiledMma warp(int piece) const {
    return make_tiled_mma(make_mma_atom<half_t>(), {}, {rows, step(piece), 16});
  }

  /// Only rows whose length is a power of two can be swizzled.
  [[nodiscard]] ComposedLayout layout(int piece) const {
    const Shape shape{rows, columns(piece)};
    if (by_columns_) return swizzled<C>(Major::MN, shape);
    if (std::has_single_bit(static_cast<unsigned>(columns(piece)))) return swizzled<C>(Major::K, shape);
    return make_layout(shape, LayoutRight{});
  }

  static void await(int pending) {
    tma_store_wait_read(pending);
    sync_warp();
  }

  bool by_columns_;
  StorePieces pieces_;
  int buffers_;
  TmaCopy<C> first_;
  TmaCopy<C> last_;
};

}  // namespace cutejit::detail::ready

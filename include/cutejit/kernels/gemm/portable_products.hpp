// How the portable GEMM multiplies one stage, for each type: by mma.sync, or for `float` by plain multiply-adds.
#pragma once

#include <cutejit/kernels/gemm/operands.hpp>
#include <cutejit/kernels/gemm/resources.hpp>

namespace cutejit::kernels {

/// The instructions with which a block multiplies tiles of `T`.
template <GemmInput T>
class StageProduct {
 public:
  /// Chooses the instructions for `tile`. Call it in a trace, since they depend on the target.
  explicit StageProduct(const PortableTile& tile) : mma_(tiled(tile)) {}

  /// How the threads share a tile.
  [[nodiscard]] const TiledMma& mma() const { return mma_; }

  /// What the sums must be multiplied by at the end.
  [[nodiscard]] static float correction() { return widens() ? widening_loss * widening_loss : 1; }

  /// A thread's part of a slice of K: for `float` one vector, and for `double` one instruction.
  struct Slice {
    Tensor<T> a;  ///< The thread's elements of A.
    Tensor<T> b;  ///< The thread's elements of B.
  };

  /// `sums += a * b`, for tiles in shared memory that are laid out as `major_a` and `major_b` say.
  void add(const Tensor<Accumulator<T>>& sums, const Tensor<T>& a, Major major_a, const Tensor<T>& b,
           Major major_b) const {
    if constexpr (std::floating_point<T>) {
      // A whole stage of multiply-adds would not fit the cache of instructions.
      for (auto i : range(slices_in(a)).unroll(1)) add(sums, load_slice(a, b, i));
    } else {
      const auto from_a = load_fragment(mma_, MmaOperand::A, a, major_a);
      const auto from_b = load_fragment(mma_, MmaOperand::B, b, major_b);
      if constexpr (std::same_as<T, float_e4m3_t>) {
        if (widens()) return gemm(make_tiled_mma(make_mma_atom<half_t>()), sums, widened(from_a), widened(from_b));
      }
      gemm(mma_, sums, from_a, from_b);
    }
  }

  /// Adds the product of a slice.
  void add(const Tensor<Accumulator<T>>& sums, const Slice& slice) const { gemm(mma_, sums, slice.a, slice.b); }

  /// Allocates registers, as zeros, for a slice of the tiles `a` and `b`.
  [[nodiscard]] Slice make_slice(const Tensor<T>& a, const Tensor<T>& b) const {
    const auto like = [](const Tensor<T>& part) {
      return make_fragment<T>(make_ordered_layout(product_each(part.shape()), {0, 2, 1}));
    };
    const Slice first = in_shared(a, b, 0);
    return {like(first.a), like(first.b)};
  }

  /// As `add`, but one slice behind: it starts with the product of `held`, and leaves the last slice there. The tensor
  /// cores then have work while the first slice after a barrier is loaded.
  void add_behind(const Tensor<Accumulator<T>>& sums, const Tensor<T>& a, const Tensor<T>& b, const Slice& held) const {
    for (int i = 0; i < slices_in(a); ++i) {
      const Slice next = load_slice(a, b, i);
      add(sums, held);
      copy(next.a, held.a);
      copy(next.b, held.b);
    }
  }

 private:
  static constexpr int slice_length = std::same_as<T, float> ? vector_bytes / sizeof(T) : 1;

  [[nodiscard]] Index slices_in(const Tensor<T>& a) const {
    return size<2>(mma_.get_slice(0).partition_A(a)) / slice_length;
  }

  [[nodiscard]] Slice in_shared(const Tensor<T>& a, const Tensor<T>& b, const Index& i) const {
    const ThrMma mine = mma_.get_slice(thread_idx().x);
    return {local_tile(mine.partition_A(a), {_, _, slice_length}, {0, 0, i}),
            local_tile(mine.partition_B(b), {_, _, slice_length}, {0, 0, i})};
  }

  [[nodiscard]] Slice load_slice(const Tensor<T>& a, const Tensor<T>& b, const Index& i) const {
    const Slice from = in_shared(a, b, i);
    const Slice held = make_slice(a, b);
    copy(select(from.a, {2, 1, 0}), select(held.a, {2, 1, 0}));
    copy(select(from.b, {2, 1, 0}), select(held.b, {2, 1, 0}));
    return held;
  }

  /// The exponent of f16 has a bias that is larger by 8, so the bits of e4m3 stand for values this much too small in
  /// it.
  static constexpr float widening_loss = 256;

  /// Before sm_89 there is no instruction for 8-bit floats, so their bits are moved into f16.
  static bool widens() { return std::same_as<T, float_e4m3_t> && target_sm() < 89; }

  static TiledMma tiled(const PortableTile& tile) {
    const int m = tile.warps_m;
    const int n = tile.warps_n;
    if constexpr (std::same_as<T, float>) {
      // A warp covers 4 rows by 8 columns. Pairs of its lanes load the same vector, which halves the time of a load.
      const Layout threads{{{2, 2, m}, {2, 4, n}}, {{1, 4, warp_size}, {2, 8, warp_size * m}}};
      return make_tiled_mma(make_fma_atom<float>(), threads);
    } else if constexpr (std::same_as<T, double>) {
      // The order of K is free. In this one the lanes of a warp load from different banks.
      const MmaAtom atom = make_mma_atom<double, double, double>(target_sm() >= 90 ? 8 : 0);
      return make_tiled_mma(atom, make_layout({m, n}), {_, _, Layout{{2, 2, 4}, {1, 8, 2}}});
    } else {
      // Each warp covers 16 columns at a time, so that one ldmatrix serves two instructions.
      constexpr int side = PortableTile::least_side;
      return make_tiled_mma(make_mma_atom<T, T, Accumulator<T>>(), make_layout({m, n}), {side * m, side * n, _});
    }
  }

  /// The e4m3 in the high byte of each half of `pair`, as f16 that is `widening_loss` too small.
  static UInt32 widened_pair(const UInt32& pair) {
    const UInt32 magnitudes = pair & 0x7f007f00U;
    const UInt32 nans = (magnitudes + 0x01000100U) & 0x80008000U;  // Only the largest magnitude carries.
    return (pair & 0x80008000U) | ((magnitudes | nans) >> 1);
  }

  /// A fragment of e4m3 for mma.sync, as one of f16 with twice the steps. K changes its order, alike in A and B.
  static Tensor<half_t> widened(const Tensor<T>& x) {
    // An instruction takes as many words of either type. One step has the even bytes of each word, and the next the
    // odd.
    const Index words = size<0>(x) / 4;
    const auto narrow = make_fragment<T>({size<0>(x), size<1>(x), size<2>(x)});
    copy(x, narrow);
    const auto from =
        make_tensor(recast_ptr<std::uint32_t>(narrow.data()), make_layout({words, size<1>(x), size<2>(x)}));
    const auto to = make_fragment<std::uint32_t>({size(from(_, _, 0)), 2, size<2>(x)});
    for (int i = 0; i < size(from); ++i) {
      to(i % size<0>(to), 0, i / size<0>(to)) = widened_pair(from(i) << 8);
      to(i % size<0>(to), 1, i / size<0>(to)) = widened_pair(from(i));
    }
    return make_tensor(recast_ptr<half_t>(to.data()), make_layout({2 * words, size<1>(x), 2 * size<2>(x)}));
  }

  TiledMma mma_;
};

}  // namespace cutejit::kernels

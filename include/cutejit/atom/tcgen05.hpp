// The MMA of the sm_100 family. One thread starts it for the whole block, or for a pair of blocks, so its operands are
// whole tiles and need no partition. D lies in tensor memory, B in shared memory, and A in either.
#pragma once

#include <cutejit/arch/tensor_memory.hpp>
#include <cutejit/atom/scales.hpp>
#include <cutejit/tensor/partition.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// The shape and the options of a Tcgen05Mma.
struct Tcgen05Config {
  int m = 128;  ///< The rows of D: 64 or 128, or for a pair 128 or 256. With scales it is the larger.
  /// The columns of D, up to 256: a multiple of 8, or for a pair of 16. Some types and layouts need twice that.
  int n = 0;
  /// Whether one block or a pair does the MMA. In a pair, each block has half of the rows of A and of D, and half of
  /// those of B.
  BlockGroup group = BlockGroup::One;
  bool negate_a = false;  ///< Negates A. Only floats allow it.
  bool negate_b = false;  ///< Negates B. Only floats allow it.
  bool saturate = false;  ///< Makes integer sums saturate, and not wrap round.
};

/// The scales of one Tcgen05Mma, in tensor memory. Each is (rows, scales along K) as `tmem_scale_layout` has it.
template <ScaleElement S>
struct Tcgen05Scales {
  Tensor<S> a;  ///< The scales of this block's rows of A.
  Tensor<S> b;  ///< The scales of all N rows of B, which both blocks of a pair hold.
};

namespace detail {

struct Tcgen05Types {
  Type a;
  Type b;
  Type d;
};

/// A Tcgen05Mma with its types erased. Packed operands are views of their bytes.
class Tcgen05Plan {
 public:
  Tcgen05Plan(const Tcgen05Types& types, const Tcgen05Config& config);

  [[nodiscard]] const Tcgen05Config& config() const { return config_; }
  [[nodiscard]] Layout d_layout() const;
  [[nodiscard]] Layout a_layout(int k) const;
  void issue(const View& d, const View& a, const View& b, std::span<const View> scales,
             const Boolean& accumulate) const;

 private:
  Tcgen05Types types_;
  Tcgen05Config config_;
};

template <Storable T>
View bytes_or_elements(const Tensor<T>& tensor) {
  if constexpr (Packed<T>) {
    return view_of(recast<std::uint8_t>(tensor));
  } else {
    return view_of(tensor);
  }
}

Layout tmem_scale_layout(int rows, int scales);

}  // namespace detail

/// The tcgen05 instruction for `D += A * B`, which `gemm` starts. A and B are both f16, bf16 or tf32; or 8-bit
/// integers; or any two of e4m3, e5m2 and the Padded floats; or with scales both `float_e2m1_t`. D is `float`, for
/// integers `int32_t`, and for f16 and the small floats also f16.
template <Storable A, Storable B = A, Element D = float>
class Tcgen05Mma {
 public:
  /// Chooses the instruction. Throws TraceError if the hardware has none for these types and this config.
  explicit Tcgen05Mma(const Tcgen05Config& config, const Where& where = Where::current())
      : plan_((detail::at(where),
               detail::Tcgen05Types{detail::operand_type<A>, detail::operand_type<B>, detail::type_of<D>}),
              config) {}

  /// The config that this MMA was made with.
  [[nodiscard]] const Tcgen05Config& config() const { return plan_.config(); }

  /// How a block's (rows, N) of D lie in tensor memory. With an M of 128 for each block, row `m` is lane `m`. An f16
  /// has a cell to itself.
  [[nodiscard]] Layout d_layout() const { return plan_.d_layout(); }
  /// How a block's (rows, `k`) of A lie in tensor memory, if they are there. A pair with an M of 128 needs its 64 rows
  /// twice, so that layout has 128.
  [[nodiscard]] Layout a_layout(int k) const { return plan_.a_layout(k); }

 private:
  friend struct detail::Insider;

  [[nodiscard]] const detail::Tcgen05Plan& inside() const { return plan_; }

  detail::Tcgen05Plan plan_;
};

/// The block, as (MN,K), that `tile_to_shape` repeats for an MN-major tf32 operand. TMA does not load it.
ComposedLayout smem_layout_atom_mn_tf32();

/// How `rows` by `scales` scales lie in tensor memory, both rounded up to whole blocks. It names the first of four
/// copies, which `copy_scales` makes.
inline Layout tmem_scale_layout(int rows, int scales, const Where& where = Where::current()) {
  detail::at(where);
  return detail::tmem_scale_layout(rows, scales);
}

/// Starts `d += a * b` on this block's tiles: `d` is (rows,N), `a` is (rows,K) and `b` is (its rows,K). One thread
/// calls it, for a pair one of the even block. The other block's tiles lie at the same places. Then comes
/// `tcgen05_commit`.
template <Storable A, Storable B, Element D>
void gemm(const Tcgen05Mma<A, B, D>& mma, const Tensor<D>& d, const Tensor<A>& a, const Tensor<B>& b,
          const GemmOptions& options = {}, const Where& where = Where::current()) {
  using namespace detail;
  at(where);
  Insider::inside(mma).issue(view_of(d), bytes_or_elements(a), bytes_or_elements(b), {}, options.accumulate);
}

/// Starts `d += a * b` as the form without scales does, with each element of `a` and `b` times its scale. How many
/// scales a row has for this K says how many elements share one: 32, or for `float_e2m1_t` also 16.
template <Storable A, Storable B, ScaleElement S>
void gemm(const Tcgen05Mma<A, B>& mma, const Tensor<float>& d, const Tensor<A>& a, const Tensor<B>& b,
          const Tcgen05Scales<S>& scales, const GemmOptions& options = {}, const Where& where = Where::current()) {
  using namespace detail;
  at(where);
  Insider::inside(mma).issue(view_of(d), bytes_or_elements(a), bytes_or_elements(b),
                             std::array{view_of(scales.a), view_of(scales.b)}, options.accumulate);
}

}  // namespace cutejit
#pragma GCC visibility pop

// Matrix multiply-accumulate: one instruction (an atom), tiled over threads, and `gemm`.
// As in CuTe, A is (M,K), B is (N,K) and C is (M,N), whichever way they lie in memory.
#pragma once

#include <cutejit/tensor/allocate.hpp>

#include <memory>
#include <optional>
#include <span>

#pragma GCC visibility push(default)
namespace cutejit {

namespace detail {

struct MmaOperands;

/// What an MMA atom issues.
class MmaInstruction {
 public:
  MmaInstruction(Type a, Type b, Type c) : a_type(a), b_type(b), c_type(c) {}
  virtual ~MmaInstruction() = default;

  /// Issues the instructions for all of one thread's partitions.
  virtual void issue(const MmaOperands& operands) const = 0;

  Type a_type;
  Type b_type;
  Type c_type;
  std::vector<Type> extra_types;  ///< The element types of its further operands, such as scales.
  /// If A is sparse: from (thread, value) to an index into the (M, words) tile of its metadata.
  std::optional<Layout> metadata_layout;

  struct Scales {
    Layout a;  ///< From (thread, value) to an index into the (M, scales) tile of one instruction.
    Layout b;
    int columns;  ///< The columns of an operand that share each scale.
  };
  std::optional<Scales> scales;
};

}  // namespace detail

/// One MMA instruction, and which of its threads holds which elements.
struct MmaAtom {
  std::shared_ptr<const detail::MmaInstruction> detail;
  Shape shape_mnk;  ///< The (M,N,K) of one instruction.
  Layout a_layout;  ///< From (thread, value) to an index into the tile of A as it is stored, first mode fastest.
  Layout b_layout;  ///< From (thread, value) to an index into the tile of B.
  Layout c_layout;  ///< From (thread, value) to an index into the tile of C.
};

/// Where a wgmma takes its A operand from.
enum class OperandSource : std::uint8_t {
  Shared,     ///< A tensor in shared memory.
  Registers,  ///< A fragment.
};

/// Which mode of an operand is contiguous in shared memory.
enum class Major : std::uint8_t {
  K,   ///< K, the mode that is summed over, is contiguous.
  MN,  ///< M is contiguous in A, or N in B.
};

/// The tensors of `C += A * B`.
enum class MmaOperand : std::uint8_t {
  A,  ///< The left factor, of shape (M,K).
  B,  ///< The right factor, of shape (N,K).
  C,  ///< The accumulators, of shape (M,N).
};

class TiledMma;

namespace detail {

Shape accumulator_shape(const TiledMma& mma, const Shape& tile);
void gemm(const TiledMma& mma, const View& c, const View& a, const View& b, const Boolean& accumulate);
void gemm(const MmaAtom& atom, const View& c, const View& a, const View& b, const Boolean& accumulate,
          std::span<const View> extras = {});
MmaAtom fma_atom(Type a, Type b, Type c);
MmaAtom mma_atom(Type a, Type b, Type c, int k);
MmaAtom mma_atom(Type a, Type b, Type c, const Shape& shape_mnk);
MmaAtom wgmma_atom(Type a, Type b, Type c, int n, OperandSource a_source);
ComposedLayout smem_layout_atom(Type element, Major major, int swizzle_bytes);

}  // namespace detail

/// The atom of one thread's multiply-add, 1 by 1 by 1, computed in `C`.
template <Element A, Element B = A, Element C = A>
MmaAtom make_fma_atom(const Where& where = Where::current()) {
  detail::at(where);
  return detail::fma_atom(detail::type_of<A>, detail::type_of<B>, detail::type_of<C>);
}

/// The atom of a warp's mma.sync. M is 16, N is 8, and K is 32 bytes, or half that if `k`, in elements, says so. For
/// `double` it is 8 by 8 by 4, or from sm_90 on 16 by 8 by a `k` of 8 or 16.
template <Element A, Element B = A, Element C = float>
MmaAtom make_mma_atom(int k = 0, const Where& where = Where::current()) {
  detail::at(where);
  return detail::mma_atom(detail::type_of<A>, detail::type_of<B>, detail::type_of<C>, k);
}

/// The atom of the mma.sync of this (M,N,K). From sm_90 on, `double` also has (16,8,4), which only this form names.
template <Element A, Element B = A, Element C = float>
MmaAtom make_mma_atom(const Shape& shape_mnk, const Where& where = Where::current()) {
  detail::at(where);
  return detail::mma_atom(detail::type_of<A>, detail::type_of<B>, detail::type_of<C>, shape_mnk);
}

/// The atom of Hopper's wgmma, which a warpgroup issues. M is 64, N is `n`, and K is 32 bytes. `gemm` reads from the
/// layouts of the operands how they lie in shared memory.
template <Element A, Element B = A, Element C = float>
MmaAtom make_wgmma_atom(int n, OperandSource a_source = OperandSource::Shared, const Where& where = Where::current()) {
  detail::at(where);
  return detail::wgmma_atom(detail::type_of<A>, detail::type_of<B>, detail::type_of<C>, n, a_source);
}

/// The block, as (MN,K), that `tile_to_shape` repeats to give a layout that both TMA and wgmma can use. Its contiguous
/// mode is `swizzle_bytes` long: 32, 64 or 128, or 16 for no swizzle.
template <Element T>
ComposedLayout smem_layout_atom(Major major, int swizzle_bytes = 128, const Where& where = Where::current()) {
  detail::at(where);
  return detail::smem_layout_atom(detail::type_of<T>, major, swizzle_bytes);
}

class ThrMma;

/// An MMA atom repeated over groups of threads.
class TiledMma {
 public:
  TiledMma(MmaAtom atom, const Layout& atoms_mnk, const Tiler& permutation_mnk);

  /// The atom that is repeated.
  [[nodiscard]] const MmaAtom& atom() const { return atom_; }

  /// From (thread in the atom, M, N, K) to the thread.
  [[nodiscard]] const Layout& thread_layout() const { return threads_; }

  /// The (M,N,K) that all threads cover together.
  [[nodiscard]] Shape tile_shape() const;

  /// The view of the thread with this number, which partitions tensors for it.
  [[nodiscard]] ThrMma get_slice(const Index& thread) const;

  /// From (thread, value) to an index into one operand's part of `tile_shape()`. A sparse A has half its K.
  [[nodiscard]] ThreadValueLayout layout_tv(MmaOperand operand) const;

  /// This MMA with the further operands that its atom takes, such as scales: `gemm(mma.with(scales), c, a, b)`.
  template <Element... Extras>
  [[nodiscard]] TiledMma with(const Tensor<Extras>&... extras) const {
    TiledMma bound = *this;
    bound.extras_ = {detail::view_of(extras)...};
    return bound;
  }

 private:
  friend class ThrMma;
  friend void detail::gemm(const TiledMma& mma, const detail::View& c, const detail::View& a, const detail::View& b,
                           const Boolean& accumulate);
  friend Shape detail::accumulator_shape(const TiledMma& mma, const Shape& tile);

  /// How a tensor takes part in each instruction.
  struct Share;

  [[nodiscard]] Share share_of(MmaOperand operand) const;
  [[nodiscard]] Share share_of_metadata() const;
  [[nodiscard]] Share share_of_scales(MmaOperand operand) const;
  /// (thread, (values, rest of the first mode, rest of the second, further modes...)).
  [[nodiscard]] Layout distribute(const Share& share, const Layout& layout) const;

  MmaAtom atom_;
  Layout threads_;
  std::vector<Layout> permutation_;
  std::vector<detail::View> extras_;
};

/// One thread's view of a tiled MMA. A partition is (values of one instruction, M or N, N or K, further modes...).
class ThrMma {
 public:
  ThrMma(TiledMma mma, const Index& thread) : mma_(std::move(mma)), thread_(thread) {}

  /// This thread's part of `a`, whose first modes are (M,K).
  template <class T>
  [[nodiscard]] Tensor<T> partition_A(const Tensor<T>& a, const Where& where = Where::current()) const {
    return detail::part_of(a, partition(MmaOperand::A, a.layout(), where));
  }

  /// This thread's part of `b`, whose first modes are (N,K).
  template <class T>
  [[nodiscard]] Tensor<T> partition_B(const Tensor<T>& b, const Where& where = Where::current()) const {
    return detail::part_of(b, partition(MmaOperand::B, b.layout(), where));
  }

  /// This thread's part of `c`, whose first modes are (M,N).
  template <class T>
  [[nodiscard]] Tensor<T> partition_C(const Tensor<T>& c, const Where& where = Where::current()) const {
    return detail::part_of(c, partition(MmaOperand::C, c.layout(), where));
  }

  /// This thread's part of the metadata of a sparse A, whose first modes are M and the words along K. It goes to
  /// `TiledMma::with`. Throws TraceError unless the atom is sparse.
  template <class T>
    requires std::same_as<std::remove_const_t<T>, std::uint16_t>
  [[nodiscard]] Tensor<T> partition_metadata(const Tensor<T>& metadata, const Where& where = Where::current()) const {
    detail::at(where);
    return detail::part_of(metadata, metadata_slice(metadata.layout()));
  }

  /// This thread's part of the scales of A or of B, whose first modes are its rows and their scales along K. Both go to
  /// `TiledMma::with`. Throws TraceError unless the atom has scales.
  template <Element S>
  [[nodiscard]] Tensor<S> partition_scales(MmaOperand operand, const Tensor<S>& scales,
                                           const Where& where = Where::current()) const {
    detail::at(where);
    return detail::part_of(scales, scales_slice(operand, scales.layout()));
  }

  /// Allocates registers in the shape of `partition_A(a)`.
  template <Element T>
  [[nodiscard]] auto partition_fragment_A(const Tensor<T>& a, const Where& where = Where::current()) const {
    return make_fragment_like(partition_A(a, where));
  }

  /// Allocates registers in the shape of `partition_B(b)`.
  template <Element T>
  [[nodiscard]] auto partition_fragment_B(const Tensor<T>& b, const Where& where = Where::current()) const {
    return make_fragment_like(partition_B(b, where));
  }

 private:
  [[nodiscard]] detail::Slice partition(MmaOperand operand, const Layout& layout, const Where& where) const;
  [[nodiscard]] detail::Slice metadata_slice(const Layout& layout) const;
  [[nodiscard]] detail::Slice scales_slice(MmaOperand operand, const Layout& layout) const;
  [[nodiscard]] detail::Slice own_slice(const Layout& by_thread) const;

  TiledMma mma_;
  Index thread_;
};

/// Makes a tiled MMA. `atoms_mnk` lays copies of the atom, each with its own threads, over (M,N,K). `permutation_mnk`
/// may enlarge the tile, or reorder it, in each mode.
TiledMma make_tiled_mma(const MmaAtom& atom, const Layout& atoms_mnk = {}, const Tiler& permutation_mnk = _,
                        const Where& where = Where::current());

/// The number of threads that take part in `mma`.
inline Index size(const TiledMma& mma) { return size(mma.thread_layout()); }

/// Allocates a thread's accumulators, as zeros, for a tile of C with this (M,N) shape.
template <Element T = float>
Tensor<T> partition_fragment_C(const TiledMma& mma, const Shape& shape, const Where& where = Where::current()) {
  detail::at(where);
  return make_fragment<T>(detail::accumulator_shape(mma, shape), where);
}

/// The last argument of a tiled `gemm`.
struct GemmOptions {
  /// Where false, the product replaces the accumulators, which saves clearing them.
  Boolean accumulate = true;
};

/// `c += a * b` on one thread's partitions: c is (V,M,N), a is (V,M,K) and b is (V,N,K); K may be left out.
/// A wgmma only starts here: put `wgmma_fence` before it, and `wgmma_commit` and `wgmma_wait` after. One that
/// takes A from registers packs them first, and so has a fence of its own.
template <Element C, Element A, Element B>
void gemm(const TiledMma& mma, const Tensor<C>& c, const Tensor<A>& a, const Tensor<B>& b,
          const GemmOptions& options = {}, const Where& where = Where::current()) {
  detail::at(where);
  detail::gemm(mma, view_of(c), view_of(a), view_of(b), options.accumulate);
}

/// `c += a * b` by one thread alone: c is (M,N), a is (M,K) and b is (N,K).
template <Element C, Element A, Element B>
void gemm(const Tensor<C>& c, const Tensor<A>& a, const Tensor<B>& b, const Where& where = Where::current()) {
  const auto by_value = [](const detail::View& view) {
    return detail::View{view.address, prepend(view.layout, Layout{})};
  };
  detail::gemm(make_fma_atom<A, B, C>(where), by_value(view_of(c)), by_value(view_of(a)), by_value(view_of(b)), true);
}

}  // namespace cutejit
#pragma GCC visibility pop

// Tiles of a product's operands in shared memory: how they lie there, and how mma.sync gets at them.
#pragma once

#include <cutejit/cutejit.hpp>

#include <numeric>

namespace cutejit {

/// The bytes of the widest access that one thread can make.
inline constexpr int vector_bytes = 16;

/// Which mode should be contiguous when a tile of `x`, whose first two modes are (MN,K), lies in shared memory. It is
/// MN if the elements have 16 bits and that mode is contiguous in `x`. Otherwise it is K.
template <Element T>
Major major_of(const Tensor<T>& x) {
  return sizeof(T) == 2 && x.stride()[0].index().is(1) ? Major::MN : Major::K;
}

/// A layout of `shape`, which is (MN,K) or (MN,K,stages), that TMA, wgmma and ldmatrix can all use without bank
/// conflicts. If a tile is loaded in parts, `run` is the number of contiguous elements in a part.
template <Element T>
ComposedLayout swizzled_layout(Major major, const Shape& shape, int run = 0, const Where& where = Where::current()) {
  constexpr int widest_swizzle = 128;
  if (run == 0) run = static_cast<int>(size(shape[major == Major::K ? 1 : 0]).value(where));
  const ComposedLayout atom =
      smem_layout_atom<T>(major, std::gcd(run * static_cast<int>(sizeof(T)), widest_swizzle), where);
  if (major == Major::K) return tile_to_shape(atom, shape);
  return tile_to_shape(atom, shape, rank(shape) == 2 ? Tuple{1, 0} : Tuple{1, 0, 2});
}

/// This thread's part of operand A or B of an mma.sync, loaded by ldmatrix from a tile that is `major` in shared
/// memory. If the block is larger than `mma`, each run of that many threads loads for itself.
template <Element T>
Tensor<T> load_fragment(const TiledMma& mma, MmaOperand operand, const Tensor<T>& shared, Major major,
                        const Where& where = Where::current()) {
  const CopyAtom atom = make_copy_atom<T>(LdMatrix{.transpose = major == Major::MN}, where);
  const TiledCopy how = operand == MmaOperand::A ? make_tiled_copy_A(atom, mma) : make_tiled_copy_B(atom, mma);
  const Index thread = thread_idx().x % size(mma);
  const ThrMma mine = mma.get_slice(thread);
  const auto held = operand == MmaOperand::A ? mine.partition_fragment_A(shared) : mine.partition_fragment_B(shared);
  const ThrCopy loader = how.get_slice(thread);
  copy(how, loader.partition_S(shared), loader.retile(held));
  return held;
}

}  // namespace cutejit

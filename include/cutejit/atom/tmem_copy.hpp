// Copy atoms for tensor memory: a warp's loads and stores, and one thread's copies from shared memory.
#pragma once

#include <cutejit/arch/tensor_memory.hpp>
#include <cutejit/atom/copy.hpp>
#include <cutejit/atom/scales.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// How a warp's threads share the cells of one load or store. PTX names each by its lanes and their bits.
enum class TmemShape : std::uint8_t {
  Rows,         ///< 32x32b: thread `t` has lane `t`.
  HalfRows,     ///< 16x32bx2: of 16 lanes, each thread has the first or the second half of one.
  Alternating,  ///< 16x64b: of 16 lanes, each thread has every second cell of one.
  Operand,      ///< 16x128b: 16 lanes, as mma.sync holds its A.
  Accumulator,  ///< 16x256b: 16 lanes, as mma.sync holds its sums.
};

/// tcgen05.ld: a warp loads from tensor memory. The registers can be used at once. Call `tmem_wait_loads` before the
/// cells are overwritten.
struct TmemLoad {
  TmemShape shape = TmemShape::Rows;  ///< How the threads share the cells of one instruction.
  int repeats = 1;  ///< How often the shape repeats along the columns: a power of two, for at most 128 registers.
  bool one_to_a_cell = false;  ///< Each element of 16 bits has a cell to itself, as the sums of an MMA have.
};

/// tcgen05.st: a warp stores to tensor memory. Call `tmem_wait_stores` before the cells are used.
struct TmemStore {
  TmemShape shape = TmemShape::Rows;  ///< How the threads share the cells of one instruction.
  int repeats = 1;  ///< How often the shape repeats along the columns: a power of two, for at most 128 registers.
  bool one_to_a_cell = false;  ///< Each element of 16 bits has a cell to itself, as the sums of an MMA have.
};

/// What one copy from shared memory moves. Its source is K-major, as an operand of a Tcgen05Mma is.
enum class TmemCopyShape : std::uint8_t {
  Wide,          ///< 128 rows of 32 bytes.
  Narrow,        ///< 128 rows of 16 bytes.
  ToHalves,      ///< 64 rows of 16 bytes. Row `r` goes to lane `r`, and again 64 above.
  ToNeighbours,  ///< 64 rows of 16 bytes. Row `r` goes to lane `r % 32 + r / 32 * 64`, and again 32 above.
  ToQuarters,    ///< 32 rows of 16 bytes. Row `r` goes to lane `r` of each quarter.
};

/// tcgen05.cp: a copy from shared memory to tensor memory. One thread starts it, and it is awaited as an MMA is. The
/// thread's later MMAs need not wait for it. In a kernel of pairs, a thread of the even block starts it for both.
struct TmemCopy {
  TmemCopyShape shape = TmemCopyShape::Wide;  ///< What one instruction moves.
};

namespace detail {
void copy_scales(const View& from, const View& to);
}  // namespace detail

/// Makes the tiled copy of an atom for tensor memory, which one warp does, or for a TmemCopy one thread. Its tile is
/// the (lanes, elements of each) of one instruction, and larger tensors take several. A partition of the side in tensor
/// memory names all cells of an instruction; partition an identity tensor on the other side to learn which elements a
/// thread has.
TiledCopy make_tmem_copy(const CopyAtom& atom, const Where& where = Where::current());

/// Starts copying scales from shared memory, where they lie in the blocks of `scale_layout`, to all quarters of tensor
/// memory, where they lie as `tmem_scale_layout` says. It is made of TmemCopy instructions.
template <ScaleElement S>
void copy_scales(const Tensor<S>& from, const Tensor<S>& to, const Where& where = Where::current()) {
  detail::at(where);
  detail::copy_scales(detail::view_of(from), detail::view_of(to));
}

}  // namespace cutejit
#pragma GCC visibility pop

// Tensor memory, where the MMAs of the sm_100 family keep their sums. These are the bare instructions; TensorMemory and
// the pipelines of tcgen05_pipeline.hpp call them for you.
//
// A block has 128 lanes by 512 columns of 32-bit cells. Threads cannot read or write a tensor in it element by element:
// see the atoms of tmem_copy.hpp. Warp `w` reaches only the 32 lanes from `32 * (w % 4)` on.
#pragma once

#include <cutejit/arch/barrier.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// The lanes of a block's tensor memory.
inline constexpr int tmem_lanes = 128;
/// The columns of a block's tensor memory.
inline constexpr int tmem_columns = 512;
/// The stride of a layout in tensor memory from one lane to the next. That from one column to the next is
/// `4 / sizeof(T)`.
template <Element T>
inline constexpr int tmem_lane_stride = (4 << 16) / sizeof(T);

/// Whose tensor memory and MMAs a kernel's instructions are for. It is the same for all of them.
enum class BlockGroup : std::uint8_t {
  One,   ///< Each block uses its own tensor memory, and starts its own MMAs.
  Pair,  ///< Two blocks whose ranks in the cluster differ in bit 0 work together. The even one starts the MMAs.
};

/// Allocates `columns` in all lanes, a power of two from 32 to 512, and stores their address at `slot` in shared
/// memory. One whole warp calls it, or for a pair the same warp of each block. It waits until there is room. A later
/// request may not be larger. Other warps need a barrier before they read the slot.
void tmem_allocate(const Pointer<std::uint32_t>& slot, int columns, BlockGroup group = BlockGroup::One,
                   const Where& where = Where::current());

/// Promises that this block will allocate no more, so that another block of its SM can. One whole warp calls it.
void tmem_relinquish(const Where& where = Where::current());

/// Frees one allocation. Each must be freed before the kernel ends, by one whole warp that knows all uses to have
/// ended.
void tmem_free(const UInt32& address, int columns, const Where& where = Where::current());

namespace detail {
Address tmem_address(const UInt32& address, Type element);
}

/// The start of an allocation, from the `address` that `tmem_allocate` has stored.
template <Element T>
  requires(sizeof(T) <= 4)
Pointer<T> make_tmem_ptr(const UInt32& address, const Where& where = Where::current()) {
  detail::at(where);
  return Pointer<T>{detail::tmem_address(address, detail::type_of<T>)};
}

/// Waits until this warp's loads from tensor memory have read their cells, which may then be overwritten. The whole
/// warp calls it.
void tmem_wait_loads(const Where& where = Where::current());
/// Waits until this warp's stores to tensor memory have written their cells, which may then be used. The whole warp
/// calls it.
void tmem_wait_stores(const Where& where = Where::current());

/// Orders this thread's work on tensor memory before the barrier that follows, which hands that memory to another
/// thread.
void tmem_fence_before_sync(const Where& where = Where::current());
/// Orders this thread's later work on tensor memory after the barrier at which another thread has handed it over.
void tmem_fence_after_sync(const Where& where = Where::current());

/// Arrives on `barrier` once all MMAs and copies to tensor memory that this thread has started are complete. Only a
/// thread that has waited for that may read their results, or overwrite their sources. In a kernel of pairs it arrives
/// on the barrier at the same place in the other block too.
void tcgen05_commit(const Mbarrier& barrier, const Where& where = Where::current());
/// Once this thread's MMAs and copies to tensor memory are complete, arrives on the barrier at the place of `barrier`
/// in each block of the cluster whose rank has a bit in `blocks`.
void tcgen05_commit(const Mbarrier& barrier, const Index& blocks, const Where& where = Where::current());

}  // namespace cutejit
#pragma GCC visibility pop

// Ordering and awaiting asynchronous work. The work itself starts in `copy` and `gemm`.
#pragma once

#include <cutejit/arch/barrier.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// Closes a group of the cp.async copies that this thread has started.
void cp_async_commit(const Where& where = Where::current());

/// Waits until at most `pending` of this thread's groups of cp.async copies are incomplete. Other threads need a
/// barrier after it before they read the data.
void cp_async_wait(int pending, const Where& where = Where::current());

/// Arrives on `barrier` once all cp.async copies that this thread has started have landed.
void cp_async_arrive(const Mbarrier& barrier, const Where& where = Where::current());

/// Closes a group of the TMA stores that this thread has started.
void tma_store_commit(const Where& where = Where::current());

/// Waits until at most `pending` of this thread's groups of TMA stores are incomplete.
void tma_store_wait(int pending, const Where& where = Where::current());

/// Waits until all but the latest `pending` of this thread's groups of TMA stores have read their shared memory, which
/// may then be reused. Their writes may still be under way.
void tma_store_wait_read(int pending, const Where& where = Where::current());

/// Orders earlier uses of a wgmma's registers before it. A whole warpgroup calls it before the first wgmma of a batch,
/// and after any other use of those registers.
void wgmma_fence(const Where& where = Where::current());

/// Closes a group of the wgmmas that this warpgroup has started.
void wgmma_commit(const Where& where = Where::current());

/// Waits until at most `pending` of this warpgroup's groups of wgmmas are incomplete. Only then may the accumulators of
/// the earlier groups be read, and their operands overwritten.
void wgmma_wait(int pending, const Where& where = Where::current());

namespace detail {
void prefetch_line(const Address& address);
}

/// Starts bringing the cache line of `place`, an element of global memory, into the L2 cache.
template <Element T>
void prefetch(const Reference<T>& place, const Where& where = Where::current()) {
  detail::at(where);
  detail::prefetch_line(detail::address_of(place));
}

/// In a `dependent` launch, waits until the kernel before it has ended and its writes can be seen.
void wait_for_prior_grid(const Where& where = Where::current());

/// Lets a `dependent` launch after this kernel start, once every block has called it or exited.
void launch_dependent_grids(const Where& where = Where::current());

}  // namespace cutejit
#pragma GCC visibility pop

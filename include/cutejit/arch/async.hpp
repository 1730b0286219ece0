// Ordering and awaiting asynchronous work. The work itself starts in `copy` and `gemm`.
#pragma once

#include <cutejit/core/location.hpp>

namespace cutejit {

/// Closes a group of the TMA stores that this thread has started.
void tma_store_commit(const Where& where = Where::current());

/// Waits until at most `pending` of this thread's groups are incomplete.
void tma_store_wait(int pending, const Where& where = Where::current());

/// As `tma_store_wait`, but only until their shared memory has been read and may be reused.
void tma_store_wait_read(int pending, const Where& where = Where::current());

/// Comes before the first wgmma of a batch, after any other use of its registers. A whole warpgroup calls it.
void wgmma_fence(const Where& where = Where::current());

/// Closes a group of the wgmmas that this warpgroup has started.
void wgmma_commit(const Where& where = Where::current());

/// Waits until at most `pending` groups are incomplete. Only then may the others' accumulators be read, and their
/// operands overwritten.
void wgmma_wait(int pending, const Where& where = Where::current());

}  // namespace cutejit

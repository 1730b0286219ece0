// Barriers for blocks and clusters, and memory barriers (mbarriers).
#pragma once

#include <cutejit/tensor/pointer.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// Waits for all threads of the block that have not exited, and orders their accesses to memory.
void sync_threads(const Where& where = Where::current());

/// Waits as `sync_threads` does, and returns the number of the block's threads for which `condition` holds.
Int32 sync_threads_count(const Boolean& condition, const Where& where = Where::current());
/// Waits as `sync_threads` does, and returns whether `condition` holds for all threads of the block.
Boolean sync_threads_and(const Boolean& condition, const Where& where = Where::current());
/// Waits as `sync_threads` does, and returns whether `condition` holds for any thread of the block.
Boolean sync_threads_or(const Boolean& condition, const Where& where = Where::current());

/// Waits for every thread of a `cooperative` launch, none of which may have exited, and orders their accesses to
/// memory.
void grid_sync(const Where& where = Where::current());

/// One of the block's barriers 1 to 15, for `threads` threads in whole warps. `sync_threads` uses barrier 0.
class NamedBarrier {
 public:
  NamedBarrier(const Index& id, const Index& threads, const Where& where = Where::current());

  /// Arrives, and waits until all of the barrier's threads have arrived.
  void sync(const Where& where = Where::current()) const;

  /// Counts this thread as arrived, and goes on without waiting.
  void arrive(const Where& where = Where::current()) const;

 private:
  detail::Ref number_;
  detail::Ref threads_;
};

/// Arrives on the barrier of all threads of the cluster, without waiting. `cluster_wait` must follow.
void cluster_arrive(const Where& where = Where::current());
/// Arrives on the cluster's barrier as `cluster_arrive` does, but orders no accesses to memory.
void cluster_arrive_relaxed(const Where& where = Where::current());
/// Waits until all threads of the cluster have arrived. It follows this thread's own `cluster_arrive`.
void cluster_wait(const Where& where = Where::current());
/// Waits for all threads of the cluster, and orders their accesses to memory: `cluster_arrive`, then `cluster_wait`.
void cluster_sync(const Where& where = Where::current());

namespace detail {

/// Throws TraceError, naming `what`, unless `address` is in shared memory.
void expect_shared(const Address& address, std::string_view what);

Address map_shared(const Address& address, const Index& rank);

}  // namespace detail

/// The same place in the shared memory of block `rank` of the cluster. That block must have started, and not exited.
template <Element T>
Pointer<T> map_shared_rank(const Pointer<T>& pointer, const Index& rank, const Where& where = Where::current()) {
  detail::at(where);
  return Pointer<T>{detail::map_shared(detail::address_of(pointer), rank)};
}

/// Makes this thread's earlier accesses to shared memory visible to TMA and wgmma. Each writer calls it, then all
/// synchronise, then one starts the operation.
void fence_proxy_async(const Where& where = Where::current());

/// Makes this thread's earlier accesses to both shared and global memory visible to TMA and wgmma.
void fence_proxy_async_all(const Where& where = Where::current());

/// A barrier in shared memory that counts arrivals and bytes. A phase ends when both counts are met.
class Mbarrier {
 public:
  /// Names the barrier at `storage`, a word of shared memory. It does not initialise it: see `init`.
  explicit Mbarrier(const Pointer<std::uint64_t>& storage, const Where& where = Where::current());

  /// Sets the barrier up so that each phase takes `arrivals` arrivals. One thread calls it. Before any use come
  /// `mbarrier_init_fence` and a block or cluster barrier.
  void init(const Index& arrivals, const Where& where = Where::current()) const;

  /// Counts one arrival. Whoever sees the phase end also sees this thread's earlier accesses.
  void arrive(const Where& where = Where::current()) const;

  /// Arrives, and makes the phase wait for `bytes` more from asynchronous copies.
  void arrive_and_expect_tx(const Index& bytes, const Where& where = Where::current()) const;

  /// Makes the phase wait for `bytes` more from asynchronous copies, without arriving.
  void expect_tx(const Index& bytes, const Where& where = Where::current()) const;
  /// Arrives on the barrier that lies at the same place in block `rank` of the cluster.
  void arrive_at(const Index& rank, const Where& where = Where::current()) const;

  /// Waits until the phase with this parity has ended. On a new barrier, parity 1 passes at once.
  void wait(const Index& parity, const Where& where = Where::current()) const;
  /// Whether the phase with this parity has ended, without waiting. If so, it orders accesses as `wait` does.
  [[nodiscard]] Boolean test(const Index& parity, const Where& where = Where::current()) const;

  /// The word of shared memory that holds the barrier.
  [[nodiscard]] const Pointer<std::uint64_t>& storage() const { return storage_; }

 private:
  Pointer<std::uint64_t> storage_;
};

/// Makes initialised mbarriers visible to the cluster and to TMA.
void mbarrier_init_fence(const Where& where = Where::current());

}  // namespace cutejit
#pragma GCC visibility pop

// Cluster launch control, from sm_100 on: a running cluster cancels one that has not started, and does its work.
// These are the bare instructions. StealingTileScheduler calls them for you.
#pragma once

#include <cutejit/arch/barrier.hpp>
#include <cutejit/lang/launch.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// The 64-bit words of an answer to `try_cancel_cluster`. It lies in shared memory, at a multiple of its size.
inline constexpr int cancel_answer_words = 2;

/// Asks to cancel a cluster. One thread calls it. The 16 bytes of the answer arrive at `answer`, and are counted on
/// `barrier`, in every block of the cluster. None of those may have exited. Once a block has seen a request fail, it
/// must not ask again. Between reading an answer and asking for the next in its place comes `fence_proxy_async`.
void try_cancel_cluster(const Pointer<std::uint64_t>& answer, const Mbarrier& barrier,
                        const Where& where = Where::current());

/// The answer to a `try_cancel_cluster`.
class CancelAnswer {
 public:
  /// Loads the answer at `answer`. Wait on the request's barrier first.
  explicit CancelAnswer(const Pointer<std::uint64_t>& answer, const Where& where = Where::current());

  /// Whether a cluster was cancelled. The request may fail even while clusters remain; those then start as usual.
  [[nodiscard]] Boolean was_cancelled(const Where& where = Where::current()) const;
  /// The `block_idx` of the first block of the cancelled cluster. It is undefined if none was cancelled.
  [[nodiscard]] Dim3 first_block(const Where& where = Where::current()) const;

 private:
  detail::Refs words_;
};

}  // namespace cutejit
#pragma GCC visibility pop

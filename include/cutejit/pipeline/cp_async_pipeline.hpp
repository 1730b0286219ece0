// A ring of shared-memory stages that all threads of a block fill by cp.async, and then all use.
#pragma once

#include <cutejit/pipeline/ring.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// Tracks a ring of stages that are filled by cp.async. Produce `stages - 1` times before the main loop. Then, in each
/// step, wait, produce once, and use the stage that the wait gave. Past the end of the data, produce all the same, and
/// copy nothing.
class CpAsyncPipeline {
 public:
  explicit CpAsyncPipeline(int stages, const Where& where = Where::current());

  /// The number of the stage to copy into next.
  [[nodiscard]] Index producer_acquire(const Where& where = Where::current()) const;
  /// Commits the copies into the stage that `producer_acquire` gave, and moves on to the next.
  void producer_commit(const Where& where = Where::current());
  /// Waits until the oldest stage has landed for the whole block, and returns it. This frees the stage before it.
  Index consumer_wait(const Where& where = Where::current());

 private:
  int stages_;
  detail::RingPosition produced_;
  detail::RingPosition consumed_;
};

}  // namespace cutejit
#pragma GCC visibility pop

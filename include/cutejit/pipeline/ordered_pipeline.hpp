// Groups of threads that take turns, as two warpgroups do at the tensor cores.
#pragma once

#include <cutejit/arch/barrier.hpp>
#include <cutejit/lang/variable.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// Makes groups of threads take turns. Group 0 goes first, and each passes the turn to the next, round and round.
class OrderedPipeline {
 public:
  /// Every thread of the block constructs it, before the threads branch into their roles. Each group has `threads`
  /// threads.
  OrderedPipeline(int groups, int threads, const Where& where = Where::current());

  /// Waits for the turn of `group`, this thread's own, and sees all that the group before it did.
  void wait(const Index& group, const Where& where = Where::current()) const;
  /// Passes the turn on, once all threads of the group have called it.
  void arrive(const Index& group, const Where& where = Where::current());

 private:
  int groups_;
  Pointer<std::uint64_t> barriers_;
  Var<std::uint32_t> lap_;
};

}  // namespace cutejit
#pragma GCC visibility pop

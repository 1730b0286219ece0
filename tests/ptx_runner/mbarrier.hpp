// The barriers that live in shared memory.
#pragma once

#include "bits.hpp"

namespace ptx_runner {

struct SharedPlace;

/// A phase ends when all its arrivals have been made, and all the bytes that it expects have come.
class Mbarrier {
 public:
  static void initialise(const SharedPlace& place, std::uint32_t arrivals);
  static void invalidate(const SharedPlace& place);

  /// The barrier at `place`, which must have been initialised and not overwritten since.
  static Mbarrier& at(const SharedPlace& place);

  /// The number of phases that have ended.
  [[nodiscard]] Bits phase() const { return phase_; }

  void arrive(std::uint32_t count = 1);

  /// Expects fewer arrivals in all later phases.
  void drop(std::uint32_t count) { expected_ -= count; }

  void expect_bytes(std::int64_t count);
  void complete_bytes(std::int64_t count) { expect_bytes(-count); }

 private:
  void end_phase_if_complete();

  Bits phase_ = 0;
  std::int64_t expected_ = 0;
  std::int64_t pending_ = 0;
  std::int64_t pending_bytes_ = 0;  ///< Negative while bytes have come before they were expected.
};

}  // namespace ptx_runner

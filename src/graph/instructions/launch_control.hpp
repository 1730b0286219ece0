// Cluster launch control: a running cluster takes over the work of one that has not started.
#pragma once

#include "graph/description.hpp"

namespace cutejit::detail::inst {

/// Asks to cancel a cluster. The answer is stored at `answer`, and its bytes are counted on `barrier`.
struct TryCancel {
  static constexpr Traits traits{.name = "try_cancel_cluster", .needs = Feature::LaunchControl};
  static constexpr int answer_bytes = 16;
  Input answer;
  Input barrier;
  bool to_all_blocks = false;  ///< Each block of the cluster gets the answer, at the same two places.

  void describe(auto& d) {
    d.attribute("to_all_blocks", to_all_blocks);
    d.operand("answer", answer, types::own_shared, Use::Writes);
    d.operand("barrier", barrier, types::own_shared, Use::Writes);
    if (to_all_blocks) d.needs(Feature::LaunchControlMulticast, "an answer for all blocks of a cluster");
  }
};

/// The two halves of an answer, whose bits are opaque.
struct CancelAnswer {
  Input low;
  Input high;

  void describe_answer(auto& d) {
    d.operand("low", low, Type::U64);
    d.operand("high", high, Type::U64);
  }
};

struct WasCancelled {
  static constexpr Traits traits{.name = "was_cancelled", .effect = Effect::Reads, .needs = Feature::LaunchControl};
  CancelAnswer answer;

  void describe(auto& d) {
    answer.describe_answer(d);
    d.result(Type::Bool);
  }
};

/// The x, y and z of the first block of the cluster that was cancelled.
struct CancelledBlock {
  static constexpr Traits traits{.name = "cancelled_block", .effect = Effect::Reads, .needs = Feature::LaunchControl};
  CancelAnswer answer;

  void describe(auto& d) {
    answer.describe_answer(d);
    d.results(Type::U32, 3);
  }
};

using LaunchControlFamilies = FamilyList<TryCancel, WasCancelled, CancelledBlock>;

}  // namespace cutejit::detail::inst

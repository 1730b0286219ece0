// Timelines as files in Chrome's JSON trace format, which Perfetto opens.
//
// A launch is a "process", and each of its tracks a "thread". The format leaves "otherData" to the writer: here it has
// "launches", which says of each what became of it, and sums its waits and ranges.
#pragma once

#include "inspect/artifacts.hpp"
#include "inspect/facts.hpp"

#include <ostream>
#include "core/visibility.hpp"

namespace cutejit::detail {

/// A launch that was chosen for recording.
struct ChosenLaunch {
  const Subject& subject;
  const OutlinedKernel& kernel;
  std::int64_t number;
  std::string device;
  bool is_captured;
};

/// The trace of one launch.
std::string trace_text(const ChosenLaunch& launch, const Timeline& timeline);

/// A trace with no events. `reason` completes "the launch has no timeline, since".
std::string empty_trace_text(const ChosenLaunch& launch, std::string_view reason);

/// Writes all traces in `folder` to `out` as one, in the order of their names. Returns its "launches".
CUTEJIT_EXPORT Json merge_traces(const std::filesystem::path& folder, std::ostream& out);

}  // namespace cutejit::detail

// Ranges on a profiler's timeline.
#pragma once

namespace cutejit::detail {

/// In the domain "CuteJIT".
class NvtxRange {
 public:
  explicit NvtxRange(const char* name);
  NvtxRange(const NvtxRange&) = delete;
  NvtxRange& operator=(const NvtxRange&) = delete;
  ~NvtxRange();

  /// Whether a profiler is listening. That never changes in a process.
  static bool is_seen();
};

}  // namespace cutejit::detail

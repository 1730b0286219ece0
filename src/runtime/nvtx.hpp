// Ranges on a profiler's timeline.
#pragma once

namespace cutejit::detail {

/// A range in NVTX's domain "CuteJIT", which lasts as long as this object.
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

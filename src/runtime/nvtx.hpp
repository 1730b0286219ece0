// Ranges on a profiler's timeline. Without a profiler they cost a test of one pointer.
#pragma once

namespace cutejit::detail {

/// In the domain "CuteJIT".
class NvtxRange {
 public:
  explicit NvtxRange(const char* name);
  NvtxRange(const NvtxRange&) = delete;
  NvtxRange& operator=(const NvtxRange&) = delete;
  ~NvtxRange();
};

}  // namespace cutejit::detail

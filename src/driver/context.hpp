// Which context, and which mode of capture, the driver's calls run in.
#pragma once

#include "driver/api.hpp"

namespace cutejit::detail {

struct PrimaryContext {
  CUcontext handle = nullptr;
  CUdevice device = 0;
};

/// Keeps the caller's context current if it is on the device, and otherwise makes the primary one current for a while.
/// A thread that had none keeps that of device 0, as it would with the CUDA runtime.
class ContextScope {
 public:
  /// `only_primary` is for calls on the library's own stream.
  [[gnu::always_inline]] explicit ContextScope(const PrimaryContext& primary, bool only_primary = false) noexcept {
    cuda().current_context(&previous_);
    if (previous_ == primary.handle) return;
    CUdevice device = -1;
    is_primary_ = only_primary || previous_ == nullptr || cuda().current_device(&device) != CUDA_SUCCESS ||
                  device != primary.device;
    if (!is_primary_) return;
    cuda().set_context(primary.handle);  // A failure shows in the call that follows.
    restores_ = previous_ != nullptr || primary.device != 0;
  }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() {
    if (restores_) cuda().set_context(previous_);
  }

  [[nodiscard]] bool is_primary() const { return is_primary_; }

 private:
  CUcontext previous_ = nullptr;
  bool is_primary_ = true;
  bool restores_ = false;
};

/// Lets this thread set things up on its own stream while the caller is capturing a graph.
class OutsideCapture {
 public:
  OutsideCapture() noexcept { cuda().exchange_capture_mode(&mode_); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture() { cuda().exchange_capture_mode(&mode_); }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace cutejit::detail

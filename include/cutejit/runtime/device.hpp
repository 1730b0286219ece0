// Devices and streams.
#pragma once

#include <cutejit/lang/launch.hpp>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {
class Backend;
}

/// A GPU, or the emulator. Copies refer to the same device, which stays open until the process ends.
class Device {
 public:
  /// Opens the device that `which` names: `auto`, `cuda`, `cuda:N` or `emulator`. `cuda` is the GPU of the thread's
  /// current CUDA context, or else the first. So is `auto`, but where there is no driver or no GPU it takes the
  /// emulator, with a line on stderr. Throws DriverUnavailable for a GPU that is not there, DriverError if it or its
  /// driver is too old or it cannot be opened, and ArgumentError for any other word.
  explicit Device(std::string_view which);

  /// The device of the innermost `DeviceScope` on this thread, or else the one that CUTE_DEVICE names. If that is
  /// `auto` or `cuda`, it is the GPU of the thread's current CUDA context, so `cudaSetDevice` chooses it.
  static Device current();

  /// The name that opens this device: `cuda:N` or `emulator`.
  [[nodiscard]] const std::string& id() const;
  /// The device's product name, such as "NVIDIA H100 80GB HBM3".
  [[nodiscard]] const std::string& name() const;
  /// Whether kernels run on the CPU.
  [[nodiscard]] bool is_emulator() const;

  /// The device's own target, such as "sm_90a". See also `default_arch`.
  [[nodiscard]] std::string_view arch() const;
  /// The number of multiprocessors.
  [[nodiscard]] int sm_count() const;

  /// Waits for all work, in every context that the library has been called in, and frees all that was dropped. Throws
  /// DriverError if a kernel has faulted.
  void synchronize() const;

  /// The device's time for what `work` launches on `stream`. It waits for that work.
  [[nodiscard]] double milliseconds_for(std::invocable auto&& work, Stream stream = {}) const {
    return time([&] { work(); }, stream);
  }

  friend bool operator==(const Device&, const Device&) = default;

  explicit Device(detail::Backend& backend) : backend_(&backend) {}

 private:
  friend struct detail::Insider;

  [[nodiscard]] detail::Backend& inside() const { return *backend_; }

  [[nodiscard]] double time(detail::Trace work, Stream stream) const;

  detail::Backend* backend_;
};

namespace detail {

inline Backend& backend_of(Device device) { return Insider::inside(device); }

/// The current device. If that GPU cannot be opened, one that code can be compiled for, and whose every use throws why.
Device device_to_compile_for();

}  // namespace detail

/// Makes a device the current one of this thread while it lives.
class DeviceScope {
 public:
  explicit DeviceScope(Device device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  detail::Backend* previous_;
};

/// A new stream. Work that it still holds when it is destroyed runs to its end.
class UniqueStream {
 public:
  explicit UniqueStream(Device device = Device::current());

  operator Stream() const { return handle_.get(); }

  /// Waits for the stream's work.
  void synchronize() const;

 private:
  struct Destroy {
    Device device;
    void operator()(CUstream_st* handle) const;
  };

  std::unique_ptr<CUstream_st, Destroy> handle_;
};

/// The target that calls on `device` are compiled for: that of CUTE_ARCH, or else its own.
std::string_view default_arch(Device device);

}  // namespace cutejit
#pragma GCC visibility pop

#include <cutejit/runtime/device.hpp>

#include "core/format.hpp"
#include "core/support.hpp"
#include "driver/backend.hpp"
#include "emulator/emulator.hpp"
#include "runtime/capture.hpp"

#include <map>
#include <mutex>
#include <utility>

namespace cutejit {
namespace {

using detail::Backend;

constinit thread_local Backend* scoped = nullptr;

constexpr int emulator_ordinal = -1;

/// Devices are never closed: arrays and functions with static lifetime use them during exit.
Backend& open(int ordinal) {
  static std::mutex mutex;
  static auto* const devices = new std::map<int, std::unique_ptr<Backend>>;
  const std::scoped_lock lock{mutex};
  std::unique_ptr<Backend>& device = (*devices)[ordinal];
  if (!device) device = ordinal == emulator_ordinal ? detail::open_emulator() : detail::open_gpu(ordinal);
  return *device;
}

/// What CUTE_DEVICE, or the argument of Device, asks for.
class Choice {
 public:
  explicit Choice(std::string_view which) : word_(detail::lower_case(detail::trim(which))) {
    if (word_ == "emulator" || (word_ == "auto" && !has_gpu())) {
      ordinal_ = emulator_ordinal;
    } else if (word_ != "auto" && word_ != "cuda") {
      if (word_.starts_with("cuda:")) ordinal_ = detail::parse_integer<int>(word_.substr(5));
      if (ordinal_.value_or(-1) >= 0) return;
      throw ArgumentError(fmt::format("unknown device {}. CUTE_DEVICE and Device take auto, cuda, cuda:N or emulator.",
                                      detail::quote(which)));
    }
  }

  [[nodiscard]] Backend& device() const try {
    // Every call without arrays comes here, and a thread mostly stays with one device.
    constinit thread_local std::pair<int, Backend*> last{};
    const int ordinal = ordinal_ ? *ordinal_ : detail::current_gpu();
    if (last.second == nullptr || last.first != ordinal) last = {ordinal, &open(ordinal)};
    return *last.second;
  } catch (const DriverUnavailable& absent) {
    throw DriverUnavailable(
        fmt::format("cannot use the device {}: {}. Set CUTE_DEVICE=emulator to run on the CPU.", word_, absent.what()));
  }

 private:
  /// Whether there is a GPU. If there is none, the first call says why on stderr.
  static bool has_gpu() {
    static const bool found = [] {
      try {
        return detail::current_gpu() >= 0;
      } catch (const DriverUnavailable& absent) {
        detail::notify(fmt::format("running on the CPU emulator, because {}.", absent.what()));
        return false;
      }
    }();
    return found;
  }

  std::string word_;
  std::optional<int> ordinal_;  ///< None for the GPU of the current context.
};

}  // namespace

Device::Device(std::string_view which) : backend_(&Choice{which}.device()) {}

Device Device::current() {
  if (scoped != nullptr) return Device{*scoped};
  static const Choice chosen{detail::environment("CUTE_DEVICE").value_or("auto")};
  return Device{chosen.device()};
}

Device detail::device_to_compile_for() try { return Device::current(); } catch (const DriverError& error) {
  static std::mutex mutex;
  static std::map<std::string, std::unique_ptr<Backend>> unusable;
  const std::scoped_lock lock{mutex};
  std::unique_ptr<Backend>& device = unusable[error.what()];
  if (!device) device = unusable_gpu(std::current_exception());
  return Device{*device};
}

const std::string& Device::id() const { return backend_->properties.id; }
const std::string& Device::name() const { return backend_->properties.name; }
bool Device::is_emulator() const { return backend_->is_emulator(); }
std::string_view Device::arch() const { return backend_->properties.target->name; }
int Device::sm_count() const { return backend_->properties.multiprocessors; }

void Device::synchronize() const {
  detail::Capture::check_wait_for_device(*backend_, "Device::synchronize");
  backend_->synchronize(nullptr);
}

double Device::time(detail::Trace work, Stream stream) const {
  detail::Capture::check_wait_for_stream(*backend_, stream.handle(), "Device::milliseconds_for");
  return backend_->milliseconds_for(work, stream.handle());
}

DeviceScope::DeviceScope(Device device) : previous_(std::exchange(scoped, &detail::backend_of(device))) {}
DeviceScope::~DeviceScope() { scoped = previous_; }

UniqueStream::UniqueStream(Device device) : handle_(detail::backend_of(device).create_stream(), Destroy{device}) {}

void UniqueStream::synchronize() const {
  Backend& backend = detail::backend_of(handle_.get_deleter().device);
  detail::Capture::check_wait_for_stream(backend, handle_.get(), "UniqueStream::synchronize");
  backend.synchronize(handle_.get());
}

void UniqueStream::Destroy::operator()(CUstream_st* handle) const {
  detail::Capture::destroy_when_unused(detail::backend_of(device), handle);
}

std::string_view default_arch(Device device) {
  const auto chosen = detail::environment("CUTE_ARCH");
  return chosen ? detail::Target::parse(*chosen).name : device.arch();
}

}  // namespace cutejit

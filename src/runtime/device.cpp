#include <cutejit/runtime/device.hpp>

#include "core/support.hpp"
#include "driver/backend.hpp"
#include "emulator/emulator.hpp"

#include <map>
#include <mutex>
#include <utility>

namespace cutejit {
namespace {

using detail::Backend;
using detail::cat;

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

Backend& gpu_or_emulator() {
  try {
    return open(0);
  } catch (const DriverUnavailable& absent) {
    detail::notify(cat("running on the CPU emulator, because ", absent.what(), "."));
    return open(emulator_ordinal);
  }
}

Backend& named(std::string_view which) {
  const std::string word = detail::lower_case(detail::trim(which));
  if (word == "emulator") return open(emulator_ordinal);
  if (word == "auto") {
    static Backend& chosen = gpu_or_emulator();
    return chosen;
  }
  const auto ordinal = word == "cuda"              ? 0
                       : word.starts_with("cuda:") ? detail::parse_integer<int>(word.substr(5))
                                                   : std::nullopt;
  if (!ordinal || *ordinal < 0) {
    throw ArgumentError(
        cat("unknown device ", detail::quote(which), ". CUTE_DEVICE and Device take auto, cuda, cuda:N or emulator."));
  }
  try {
    return open(*ordinal);
  } catch (const DriverUnavailable& absent) {
    throw DriverUnavailable(
        cat("cannot use the device ", word, ": ", absent.what(), ". Set CUTE_DEVICE=emulator to run on the CPU."));
  }
}

}  // namespace

Device::Device(std::string_view which) : backend_(&named(which)) {}

Device Device::current() {
  if (scoped != nullptr) return Device{*scoped};
  static const std::string which = detail::environment("CUTE_DEVICE").value_or("auto");
  static const Device chosen{which};
  static const bool follows_context = !chosen.is_emulator() && !detail::contains(which, ":");
  const int ordinal = follows_context ? detail::current_gpu().value_or(0) : 0;
  return ordinal == 0 ? chosen : Device{open(ordinal)};
}

const std::string& Device::id() const { return backend_->properties.id; }
const std::string& Device::name() const { return backend_->properties.name; }
bool Device::is_emulator() const { return backend_->is_emulator(); }
std::string_view Device::arch() const { return backend_->properties.target->name; }
int Device::sm_count() const { return backend_->properties.multiprocessors; }
void Device::synchronize() const { backend_->synchronize(nullptr); }
double Device::time(detail::Trace work, Stream stream) const {
  return backend_->milliseconds_for(work, stream.handle());
}

DeviceScope::DeviceScope(Device device) : previous_(std::exchange(scoped, &detail::backend_of(device))) {}
DeviceScope::~DeviceScope() { scoped = previous_; }

UniqueStream::UniqueStream(Device device) : handle_(detail::backend_of(device).create_stream(), Destroy{device}) {}
void UniqueStream::synchronize() const { detail::backend_of(handle_.get_deleter().device).synchronize(handle_.get()); }
void UniqueStream::Destroy::operator()(CUstream_st* handle) const { detail::backend_of(device).destroy_stream(handle); }

std::string_view default_arch(Device device) {
  const auto chosen = detail::environment("CUTE_ARCH");
  return chosen ? detail::Target::parse(*chosen).name : device.arch();
}

}  // namespace cutejit

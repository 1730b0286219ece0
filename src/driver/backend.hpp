// What the runtime needs of a device. A GPU and the emulator both provide it.
#pragma once

#include <cutejit/core/function_ref.hpp>

#include "codegen/abi.hpp"
#include "graph/passes.hpp"

#include <exception>
#include <functional>
#include <memory>

struct CUstream_st;

namespace cutejit::detail {

class Streams;

/// Memory or code that a device may be using. Its destructor gives that back, once the device has finished with it.
class Lease : public std::enable_shared_from_this<Lease> {
 public:
  virtual ~Lease() = default;

  /// Says that the memory's address has been handed out, so that streams which we cannot see may use it.
  virtual void expose() noexcept {}

  /// Throws DriverError if a reset of its device has destroyed the memory.
  virtual void check_intact() const {}
};

/// Memory that is given back once `lease` has gone and the device has finished with it.
struct OwnedMemory {
  void* address = nullptr;
  std::shared_ptr<Lease> lease;
};

/// The memory of one argument of a call, which is empty if that is no array; or of one of the call's scratch tensors.
struct Buffer {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  Type element = Type::Void;
  std::span<const std::int64_t> shape{};
  std::span<const std::int64_t> strides{};
  std::string name{};             ///< In messages, such as "argument 2".
  const Node* scratch = nullptr;  ///< The node that allocated it; null for an argument.
};

class AccessTotals;

struct LaunchRequest {
  std::size_t kernel;
  const LaunchShape& shape;
  CUstream_st* stream;
  void** parameters;
  std::span<const Buffer> buffers;  ///< The arguments, and then scratch. Only the emulator is given them.
  std::span<Lease* const> leases;   ///< Those of the call's arrays and scratch.
  bool cooperative;
  bool dependent;
};

/// Compiled kernels. The graph and the kernels outlive the module that is loaded from them.
struct DeviceCode {
  std::string_view bytes;  ///< A cubin, or for the emulator an object.
  const Graph& graph;
  std::span<const OutlinedKernel> kernels;
  bool checked;                     ///< Whether it was lowered for the emulator's checks,
  bool debug;                       ///< and for a debugger.
  AccessTotals* accesses;           ///< Where its accesses are counted, or null.
  std::weak_ptr<const void> owner;  ///< Keeps the graph, the kernels and the module alive.
};

/// Loaded kernels.
class Module {
 public:
  virtual ~Module() = default;
  virtual void launch(const LaunchRequest& request) const = 0;
};

/// All functions may be called from any thread.
class Backend {
 public:
  struct Properties {
    std::string id;  ///< As CUTE_DEVICE spells it.
    std::string name;
    const Target* target;
    int sm;  ///< The compute capability; 0 for the emulator.
    int multiprocessors;
  };

  explicit Backend(Properties own) : properties(std::move(own)) {}
  virtual ~Backend() = default;

  [[nodiscard]] bool is_emulator() const { return properties.sm == 0; }

  /// Memory that is ready for use on any stream. It holds `contents` if that is given, and else zeros if `clear`.
  virtual OwnedMemory allocate(std::size_t bytes, const void* contents, bool clear) = 0;

  /// Takes over another library's memory, which `give_back` returns to it. If this throws, that is never called.
  virtual OwnedMemory adopt(void* address, std::size_t bytes, std::function<void()> give_back) = 0;

  /// Throws the DriverError that keeps this device from running anything, if there is one.
  virtual void check_usable() const {}

  /// Waits for all work, and then copies `memory` to the host.
  virtual void download(void* host, const void* memory, std::size_t bytes) = 0;

  /// Throws ArgumentError unless this device's kernels can use `pointer`.
  virtual void check_pointer(const void* pointer) = 0;

  virtual CUstream_st* create_stream() = 0;
  virtual void destroy_stream(CUstream_st* stream) noexcept = 0;

  /// What its streams can do besides launching kernels.
  virtual Streams& streams() = 0;

  /// Whether other CUDA code, or this library, is capturing `stream` through the driver.
  virtual bool is_captured_by_driver(CUstream_st* /*stream*/) { return false; }

  /// Waits for `stream`, or for all work if it is null.
  virtual void synchronize(CUstream_st* stream) = 0;

  /// The device's time for what `work` launches on `stream`.
  virtual double milliseconds_for(FunctionRef<void()> work, CUstream_st* stream) = 0;

  /// Writes the 128 bytes of a tensor map.
  virtual void encode(const TensorMapSpec& spec, void* map) = 0;

  virtual std::unique_ptr<Module> load(const DeviceCode& code) = 0;

  const Properties properties;
};

/// Throws DriverUnavailable if there is no driver or no such GPU, and DriverError if the driver fails.
std::unique_ptr<Backend> open_gpu(int ordinal);

/// The GPU of this thread's current context, or 0 if it has none. It opens no GPU, and throws as `open_gpu` does.
int current_gpu();

/// Takes the place of a GPU that could not be opened. Code can be compiled for it, and all else throws `reason`.
std::unique_ptr<Backend> unusable_gpu(const std::exception_ptr& reason);

}  // namespace cutejit::detail

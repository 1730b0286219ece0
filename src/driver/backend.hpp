// What the runtime needs of a device. A GPU and the emulator both provide it.
#pragma once

#include <cutejit/core/function_ref.hpp>

#include "codegen/abi.hpp"
#include "graph/passes.hpp"

#include <memory>

struct CUstream_st;

namespace cutejit::detail {

/// The memory of one argument of a call; empty for one that is not an array.
struct Buffer {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  Type element = Type::Void;
  std::span<const std::int64_t> shape{};
  std::span<const std::int64_t> strides{};
};

struct LaunchRequest {
  std::size_t kernel;
  const LaunchShape& shape;
  CUstream_st* stream;
  void** parameters;
  std::span<const Buffer> buffers;  ///< Only the emulator is given them.
};

/// Compiled kernels. The graph and the kernels outlive the module that is loaded from them.
struct DeviceCode {
  std::string_view bytes;  ///< A cubin, or for the emulator an object.
  const Graph& graph;
  std::span<const OutlinedKernel> kernels;
  bool checked;  ///< Whether it was lowered for the emulator's checks,
  bool debug;    ///< and for a debugger.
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
  virtual void* allocate(std::size_t bytes, const void* contents, bool clear) = 0;

  /// Frees memory once the work that has been launched is done with it.
  virtual void release(void* memory) noexcept = 0;

  /// Waits for all work first.
  virtual void download(void* host, const void* memory, std::size_t bytes) = 0;

  /// Throws ArgumentError unless this device's kernels can use `pointer`.
  virtual void check_pointer(const void* pointer) = 0;

  virtual CUstream_st* create_stream() = 0;
  virtual void destroy_stream(CUstream_st* stream) noexcept = 0;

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

/// The GPU of this thread's current context, if it has one. A GPU must have been opened.
std::optional<int> current_gpu();

}  // namespace cutejit::detail

// The tests as another CUDA library in the process: its calls to the driver, whether that is NVIDIA's or the stand-in.
#pragma once

#include "support/support.hpp"

#include <cuda.h>

/// The driver's function `name`. That is expanded first, so that cuda.h chooses its version.
#define DRIVER(name) (reinterpret_cast<std::add_pointer_t<decltype(name)>>(test::driver_symbol(TEXT_OF(name))))
#define TEXT_OF(name) #name

/// Calls the driver's function `name`, which must succeed.
#define CUDA(name, ...) REQUIRE(DRIVER(name)(__VA_ARGS__) == CUDA_SUCCESS)

extern "C" const char* stand_in_log();
extern "C" void stand_in_advance(unsigned choice);
extern "C" int stand_in_count(const char* what);

namespace test {

void* driver_symbol(const char* name);

/// Runs the present test again in a new process under the stand-in driver, and returns true only in that process.
/// `variables`, such as "STAND_IN_GPUS=75", are set there. `stand_in/model.hpp` lists those that choose the machine.
/// So a test for two machines begins `if (!under_stand_in(first) && !under_stand_in(second)) return;`.
[[nodiscard]] bool under_stand_in(const std::vector<std::string>& variables = {});

/// As `under_stand_in`. Where the tests run on a GPU, it also starts a process with the real driver.
[[nodiscard]] bool under_each_driver(const std::vector<std::string>& variables = {});

/// The start of a command line that runs a program under the stand-in.
std::vector<std::string> stand_in_command();

/// Whether this process has the stand-in for its driver.
bool has_stand_in();

/// Makes the primary context of `gpu` current, as cudaSetDevice does, and returns it.
CUcontext set_device(int gpu);

CUcontext current_context();

/// A new context, which is made current.
CUcontext new_context(int gpu = 0);

CUstream new_stream(CUstream_flags flags = CU_STREAM_NON_BLOCKING);

inline CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

/// The free and total bytes of the current context's GPU.
std::pair<std::int64_t, std::int64_t> memory_info();

/// The kernels that the stand-in can act out.
inline const auto increment =
    cute::jit("increment", [](cute::Pointer<int> x) { cute::launch({}, [&] { x[0] += 1; }); });
inline const auto exchange = cute::jit("exchange", [](cute::Pointer<int> x, cute::Pointer<int> y) {
  cute::launch({}, [&] {
    const cute::Int32 first = x[0];
    x[0] = cute::Int32{y[0]};
    y[0] = first;
  });
});

/// Loads `increment` for the current device and context. A load makes the real driver wait for the whole GPU.
void warm_up();

/// A kernel of the caller's that keeps a stream busy until it is opened, or until the host has waited for it. It must
/// not outlive its context.
class Gate {
 public:
  explicit Gate(CUstream stream);
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() { open(); }

  /// Whether its kernel is still running, which shows that the host has not waited for it.
  [[nodiscard]] bool is_closed() const;

  void open() const { *flag_ = 1; }

 private:
  volatile int* flag_;
  CUevent ended_ = nullptr;
};

/// A capture in the strictest mode, which any forbidden call of any thread ends.
class Capture {
 public:
  explicit Capture(CUstream stream);

  /// Requires that the capture has survived.
  [[nodiscard]] CUgraphExec end() const;

 private:
  CUstream stream_;
};

}  // namespace test

// LLVM is built with a newer GCC, and calls one function that GCC 12's runtime lacks. This definition stays inside the
// library, so a program built with GCC 12 links and runs on its own C++ runtime.
#include <cxxabi.h>

#include <exception>

// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[noreturn]] void __cxa_call_terminate(void* exception) noexcept {
  if (exception != nullptr) abi::__cxa_begin_catch(exception);
  std::terminate();
}

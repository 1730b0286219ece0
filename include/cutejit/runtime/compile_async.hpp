// Compiling on other threads. The umbrella header leaves this out, since `<future>` is slow to compile.
#pragma once

#include <cutejit/runtime/jit.hpp>

#include <future>

#pragma GCC visibility push(default)
namespace cutejit {

/// Compiles as `compile` does, in the background. The trace runs now, so captures and arguments may go at once; the
/// rest runs on a new thread.
template <class F, class... Params>
std::future<Compiled<Params...>> compile_async(const Jit<F, Params...>& function, const Options& options,
                                               detail::Passed<Params>... args) {
  return std::async(std::launch::async, [traced = detail::Insider::trace(function, options, false, args...)] {
    return Compiled<Params...>{detail::compiled(traced)};
  });
}

/// Compiles in the background, with the options that the environment gives.
template <class F, class... Params>
std::future<Compiled<Params...>> compile_async(const Jit<F, Params...>& function, detail::Passed<Params>... args) {
  return compile_async(function, Options{}, args...);
}

}  // namespace cutejit
#pragma GCC visibility pop

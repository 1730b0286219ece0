// Launching kernels from a jit function.
#pragma once

#include <cutejit/lang/control.hpp>
#include <cutejit/lang/parameter_names.hpp>

#include <functional>

struct CUstream_st;

#pragma GCC visibility push(default)
namespace cutejit {

/// Three indices. A side that is not given is 1.
struct Dim3 {
  Index x = 1;  ///< The side along which indices change fastest.
  Index y = 1;  ///< The middle side.
  Index z = 1;  ///< The side along which indices change slowest.

  Dim3() = default;
  template <Integer X>
  Dim3(const X& first) : x(first) {}
  Dim3(const Index& first, const Index& second, const Index& third = 1) : x(first), y(second), z(third) {}

  /// x, y or z, for 0, 1 or 2.
  const Index& operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
};

/// A stream that someone else owns: a `cudaStream_t`, or a `UniqueStream`. As a parameter of a jit function it is a
/// run-time value. The default one stands for the stream of the call, which is the device's default stream unless
/// `on` chose another.
class Stream {
 public:
  Stream() = default;
  Stream(CUstream_st* handle) : ref_(detail::constant(reinterpret_cast<std::uintptr_t>(handle))) {}
  explicit Stream(detail::Ref ref) : ref_(ref) {}

  /// The `cudaStream_t`. Throws TraceError for a parameter of a jit function.
  [[nodiscard]] CUstream_st* handle() const {
    if (!ref_.is_constant()) detail::fail_not_constant("this stream", "Pass it to a launch.");
    return std::bit_cast<CUstream_st*>(ref_.bits);
  }

 private:
  friend struct detail::Insider;

  [[nodiscard]] detail::Ref ref() const { return ref_; }

  detail::Ref ref_ = detail::constant(std::uint64_t{0});
};

/// How a kernel is launched. The numbers may be run-time values, except those of `cluster`.
struct LaunchConfig {
  Dim3 grid{};      ///< The blocks of the grid. A grid with a side of 0 launches nothing.
  Dim3 block{};     ///< Threads in a block.
  Dim3 cluster{};   ///< Blocks in a cluster: constants that divide the grid.
  Index smem = 0;   ///< Bytes of shared memory to reserve. The default is the sum of what the kernel allocates.
  Stream stream{};  ///< The stream to launch on. By default it is that of the call.
  bool cooperative = false;  ///< Makes all blocks resident at once, as `grid_sync` needs.
  bool dependent = false;    ///< Lets the kernel start before the one ahead of it in the stream has ended.
  int min_blocks = 0;        ///< Blocks that must fit on one SM, which caps the registers.
};

namespace detail {

void trace_launch(const std::string& name, const LaunchConfig& config, Trace body, const Where& where);

/// A named kernel with its arguments.
template <class F, class... Args>
class [[nodiscard("a kernel runs only when .launch(config) is called")]] KernelCall {
 public:
  KernelCall(std::string name, F body, const Where& definition, Args... args)
      : name_(std::move(name)), body_(std::move(body)), definition_(definition), args_(std::move(args)...) {}

  void launch(const LaunchConfig& config, const Where& where = Where::current()) const {
    const auto run = [&](const Args&... args) {
      if (names_parameters()) name_arguments(definition_, args...);
      std::invoke(body_, args...);
    };
    trace_launch(name_, config, [&] { std::apply(run, args_); }, where);
  }

 private:
  std::string name_;
  F body_;
  Where definition_;
  std::tuple<Args...> args_;
};

}  // namespace detail

/// Runs `body` on every thread of a grid. The host values that it uses become the kernel's parameters.
void launch(const LaunchConfig& config, Body auto&& body, const Where& where = Where::current()) {
  detail::trace_launch({}, config, [&] { body(); }, where);
}

/// A kernel with a name and parameters of its own: `k(args...).launch(config)` in a jit function.
template <std::copy_constructible F>
class Kernel {
 public:
  Kernel(std::string name, F body, const Where& where = Where::current())
      : name_(std::move(name)), body_(std::move(body)), where_(where) {}

  /// Binds the kernel's arguments. Nothing runs until `.launch(config)` is called on the result.
  template <class... Args>
    requires std::invocable<const F&, const std::decay_t<Args>&...>
  detail::KernelCall<F, std::decay_t<Args>...> operator()(Args&&... args) const {
    return {name_, body_, where_, std::forward<Args>(args)...};
  }

  template <class = void>
  __attribute__((
      unavailable("these arguments do not fit the parameters of this kernel's lambda."))) detail::KernelCall<void (*)()>
  operator()(...) const
    requires(!std::invocable<const F&>);

 private:
  std::string name_;
  F body_;
  Where where_;
};

/// Makes a kernel called `name` from a lambda with parameters. Launch it as `k(args...).launch(config)`.
template <std::copy_constructible F>
Kernel<F> kernel(std::string name, F body, const Where& where = Where::current()) {
  return {std::move(name), std::move(body), where};
}

/// Makes a kernel that takes the name of the jit function that launches it.
template <std::copy_constructible F>
Kernel<F> kernel(F body, const Where& where = Where::current()) {
  return {{}, std::move(body), where};
}

}  // namespace cutejit
#pragma GCC visibility pop

// Handing a ready kernel a lambda of your own.
#pragma once

#include <cutejit/cutejit.hpp>

#pragma GCC visibility push(default)
namespace cutejit::detail {

/// What the trace sees of an argument.
template <class X>
struct ParameterFor : std::type_identity<Value<X>> {};
template <class T>
struct ParameterFor<Array<T>> : std::type_identity<Tensor<T>> {};
template <class X>
using TracedAs = ParameterFor<X>::type;

template <class X>
inline constexpr bool is_array = false;
template <class T>
inline constexpr bool is_array<Array<T>> = true;

/// A `jit` function for a static in a header. It is never destroyed, so it can be called while the program exits.
template <JitLambda F>
const JitFor<F>& lasting_jit(std::string name, F body, int warn_at) {
  return *new auto(jit(std::move(name), std::move(body), warn_at));
}

}  // namespace cutejit::detail

namespace cutejit::kernels {

/// A lambda without captures. The kernel is compiled once for its type, so its inputs must come as arguments.
template <class F>
concept Stateless = std::is_empty_v<F> && std::default_initializable<F>;

/// What `fuse` can pass to a lambda: an array or a number.
template <class X>
concept Input = Element<X> || detail::is_array<X>;

/// A lambda and its further arguments, for a ready kernel to call. `fuse` makes it.
template <Stateless F, Input... Inputs>
struct Fused {
  std::tuple<Inputs...> inputs;  ///< The last arguments of `F`.
};

/// Prepares `f` to be called inside a ready kernel, with `inputs` as its last arguments: arrays arrive as tensors, and
/// numbers as run-time values.
template <Stateless F, Input... Inputs>
Fused<F, Inputs...> fuse(F /*f*/, const Inputs&... inputs) {
  return {{inputs...}};
}

}  // namespace cutejit::kernels
#pragma GCC visibility pop

// Functions that stay functions on a GPU. An ordinary lambda is inlined wherever it is called.
#pragma once

#include <cutejit/lang/control.hpp>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {

void trace_call(const std::string& name, Trace body, const Where& where);

/// `value` as the function that is being traced sees it: with nothing known of it, so that all calls give one code.
Ref function_argument(Ref value);

template <class P>
concept ByRegister = Traced<std::remove_cvref_t<P>> &&
                     std::same_as<std::remove_cvref_t<P>, ValueFor<typename std::remove_cvref_t<P>::value_type>> &&
                     (!std::is_reference_v<P> || std::is_const_v<std::remove_reference_t<P>>);

template <class P>
decltype(auto) received(std::remove_reference_t<P>& argument) {
  if constexpr (ByRegister<P>) {
    return std::remove_cvref_t<P>{function_argument(ref_of(argument))};
  } else {
    return std::forward<P>(argument);
  }
}

/// The variables that carry a result of type `R` out of a function.
template <class R>
struct Returned {
  static_assert(Traced<R>, "a function that is not inlined returns nothing, a traced scalar, or a std::tuple of those");

  void set(const R& result) { variable = result; }
  [[nodiscard]] auto get() const { return variable.get({}); }

  Var<typename R::value_type> variable{Where{}};
};

template <class... Rs>
struct Returned<std::tuple<Rs...>> {
  void set(const std::tuple<Rs...>& results) {
    [&]<std::size_t... i>(std::index_sequence<i...>) {
      (std::get<i>(parts).set(std::get<i>(results)), ...);
    }(std::index_sequence_for<Rs...>{});
  }
  [[nodiscard]] auto get() const {
    return std::apply([](const auto&... part) { return std::tuple{part.get()...}; }, parts);
  }

  std::tuple<Returned<Rs>...> parts;
};

}  // namespace detail

/// A function that kernels call without inlining it. `noinline` makes one.
template <class F, class Result, class... Params>
class Subroutine {
 public:
  Subroutine(std::string name, F body) : name_(std::move(name)), body_(std::move(body)) {}

  /// Records a call of the function, and returns its result.
  auto operator()(Params... args, const Where& where = Where::current()) const {
    const auto run = [&] { return body_(detail::received<Params>(args)...); };
    detail::at(where);
    if constexpr (std::is_void_v<Result>) {
      detail::trace_call(name_, run, where);
    } else {
      detail::Returned<std::remove_cvref_t<Result>> result;
      detail::trace_call(name_, [&] { result.set(run()); }, where);
      return result.get();
    }
  }

 private:
  std::string name_;
  F body_;
};

namespace detail {

template <class F, class Result, class... Params>
Subroutine<F, Result, Params...> subroutine_for(Result (F::*)(Params...) const);

}  // namespace detail

/// Makes a function that a kernel calls, and does not inline. `body` is a lambda that names the type of each parameter,
/// and returns nothing, a traced scalar, or a `std::tuple` of those. It is traced at each call, and the calls that give
/// the same code share one copy of it: they do if they differ only in the `Value`s and `Index`es that they pass. It may
/// use whatever the kernel can, except wgmma, and jumps that would leave it.
template <std::copy_constructible F>
auto noinline(std::string name, F body) -> decltype(detail::subroutine_for(&F::operator())) {
  return {std::move(name), std::move(body)};
}

}  // namespace cutejit
#pragma GCC visibility pop

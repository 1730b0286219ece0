// Functions that are traced, compiled and launched when they are called.
#pragma once

#include <cutejit/core/access_counts.hpp>
#include <cutejit/core/options.hpp>
#include <cutejit/core/report.hpp>
#include <cutejit/runtime/composites.hpp>
#include <cutejit/runtime/hooks.hpp>
#include <cutejit/tensor/print.hpp>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {

class Specialisation;
class Specialisations;

using Tracer = FunctionRef<void(std::span<const Parameter>)>;
/// A tracer that owns its lambda.
using KeptTracer = std::function<void(std::span<const Parameter>)>;

/// One call, with its types erased.
struct Call {
  std::span<const Argument> arguments;
  Stream stream;
  Where where;
};

/// The part of a jit function that does not depend on its type. Copies share their specialisations.
class JitFunction {
 public:
  JitFunction(std::string name, bool has_captures, int warn_at);

  void call(const Call& call, Tracer tracer) const;
  /// With `as_called`, it assumes as much of the arguments as a call does. Otherwise it is for `compile`, and takes any
  /// extents and strides; it keeps `kept`, which may be empty, to check constants that only a trace can tell apart.
  [[nodiscard]] std::shared_ptr<const Specialisation> trace(const Call& call, Tracer tracer, const Options& options,
                                                            bool as_called, KeptTracer kept) const;

 private:
  std::shared_ptr<Specialisations> state_;
};

/// Compiles a specialisation that has been traced, and returns it.
std::shared_ptr<const Specialisation> compiled(std::shared_ptr<const Specialisation> traced);

/// Explains a call with wrong arguments. An ellipsis is the worst of all matches, so its overload is chosen only where
/// the real call is not possible.
struct RefusesOtherArguments {
  template <class = void>
  __attribute__((
      unavailable("a jit function takes one argument for each parameter of its lambda. For a Tensor<T> pass an "
                  "Array<T>, from to_device or borrow, with const elements only if T is const. For a Value pass a "
                  "number, but no float for an integer."))) void
  operator()(...) const;
};

/// A function and the stream that it was put `on`.
template <class Function, class... Params>
class OnStream : RefusesOtherArguments {
 public:
  using RefusesOtherArguments::operator();

  OnStream(Function function, Stream stream) : function_(std::forward<Function>(function)), stream_(stream) {}

  void operator()(Passed<Params>... args, const Where& where = Where::current()) const {
    Insider::run(function_, Call{arguments_of<Params...>(args...), stream_, where});
  }

 private:
  Function function_;
  Stream stream_;
};

/// Gives `Function`, which has `run(Call)`, its typed calls.
template <class Function, class... Params>
class Callable : RefusesOtherArguments {
 public:
  using RefusesOtherArguments::operator();

  /// Launches on the default stream, and returns without waiting. Throws ArgumentError, before any launch, for an
  /// argument that does not fit.
  void operator()(Passed<Params>... args, const Where& where = Where::current()) const {
    Insider::run(self(), Call{arguments_of<Params...>(args...), {}, where});
  }

  /// The same function, launching on `stream`: `f.on(stream)(args...)`. The result refers to `f`, unless that is a
  /// temporary.
  [[nodiscard]] OnStream<const Function&, Params...> on(Stream stream) const& { return {self(), stream}; }
  [[nodiscard]] OnStream<Function, Params...> on(Stream stream) const&& { return {self(), stream}; }

 private:
  [[nodiscard]] const Function& self() const { return static_cast<const Function&>(*this); }
};

}  // namespace detail

/// What `compile` made, whatever its parameters. If that has faster code for arrays like those given to `compile`, and
/// other code for the rest, these functions describe the first.
///
/// On the emulator, the first call that asks for the LLVM IR, PTX, cubin, SASS or kernel reports compiles for the GPU.
/// The views that are returned last as long as the function.
class CompiledFunction {
 public:
  explicit CompiledFunction(std::shared_ptr<const detail::Specialisation> specialisation)
      : specialisation_(std::move(specialisation)) {}

  /// The name that was given to `jit`.
  [[nodiscard]] std::string_view name() const;
  /// The target that it was compiled for, such as "sm_90a".
  [[nodiscard]] std::string_view arch() const;
  /// The hash of all that decides its code.
  [[nodiscard]] std::string key() const;

  /// The kernel graph as text.
  [[nodiscard]] std::string graph() const;

  /// The kernels' optimised LLVM IR.
  [[nodiscard]] std::string llvm_ir() const;
  /// The kernels' PTX.
  [[nodiscard]] std::string_view ptx() const;
  /// The kernels' machine code, as the CUDA driver loads it.
  [[nodiscard]] std::span<const std::byte> cubin() const;
  /// The kernels' disassembled machine code. Throws CompilationError if nvdisasm is not found.
  [[nodiscard]] std::string sass() const;
  /// The registers, memory, occupancy and warnings of each kernel, in the order of their launches.
  [[nodiscard]] std::vector<KernelReport> kernels() const;

  /// The bank conflicts and sectors of each source line, summed over all calls so far, in the order of the source.
  /// Throws ArgumentError unless it was compiled with `CountAccesses`, for the emulator.
  [[nodiscard]] std::vector<AccessCounts> access_counts() const;

  /// The stages that have run so far, in order.
  [[nodiscard]] std::vector<StageTime> stage_times() const;

  /// Whether all its code so far has come from the disk cache.
  [[nodiscard]] bool from_cache() const;

 private:
  friend struct detail::Insider;

  void run(const detail::Call& call) const;
  [[nodiscard]] const detail::Specialisation& inside() const { return *specialisation_; }

  std::shared_ptr<const detail::Specialisation> specialisation_;
};

/// What `compile` returns. It is called as a Jit is, but it never compiles again, and throws ArgumentError for
/// arguments that it was not compiled for. It traces again only to check a constant that nothing else can tell apart,
/// such as one that holds a pointer.
template <class... Params>
class Compiled : public CompiledFunction, public detail::Callable<Compiled<Params...>, Params...> {
 public:
  using CompiledFunction::CompiledFunction;
};

/// What `jit` returns. Each call checks its arguments, and compiles a specialisation for them if there is none. Copies
/// share their specialisations.
///
/// `f(args...)` launches on the default stream, and returns without waiting. It throws ArgumentError, before any
/// launch, for an argument that does not fit. `f.on(stream)(args...)` launches on `stream`; the result of `on` refers
/// to `f`, unless that is a temporary.
template <class F, class... Params>
class Jit : public detail::Callable<Jit<F, Params...>, Params...> {
 public:
  Jit(std::string name, F body, int warn_at, const Where& where = {})
      : function_(std::move(name), !std::is_empty_v<F>, warn_at), body_(std::move(body)), where_(where) {}

 private:
  friend struct detail::Insider;

  void run(const detail::Call& call) const { function_.call(call, tracer()); }

  [[nodiscard]] auto trace(const Options& options, bool as_called, detail::Passed<Params>... args) const {
    const auto arguments = detail::arguments_of<Params...>(args...);
    detail::KeptTracer kept;
    // Captures may be gone by the time of a call, so only a lambda without them can be traced again.
    if constexpr (std::is_empty_v<F> && std::copy_constructible<F>) {
      kept = [body = body_, where = where_](std::span<const detail::Parameter> parameters) {
        call_body(body, where, parameters, positions);
      };
    }
    return function_.trace({arguments, {}, {}}, tracer(), options, as_called, std::move(kept));
  }

  [[nodiscard]] auto tracer() const {
    return [this](std::span<const detail::Parameter> parameters) { call_body(body_, where_, parameters, positions); };
  }

  template <std::size_t... i>
  static void call_body(const F& body, const Where& where,
                        [[maybe_unused]] std::span<const detail::Parameter> parameters,
                        std::index_sequence<i...> /*positions*/) {
    if (detail::names_parameters()) detail::name_arguments(where, detail::Binding<Params>::receive(parameters[i])...);
    body(detail::Binding<Params>::receive(parameters[i])...);
  }

  static constexpr std::index_sequence_for<Params...> positions{};

  detail::JitFunction function_;
  F body_;
  Where where_;
};

namespace detail {

/// The number of specialisations at which a jit function warns, unless it is given another.
inline constexpr int many_specialisations = 16;

template <class P>
concept HostMemory =
    std::derived_from<std::remove_cvref_t<P>, ArrayStorage> || std::is_pointer_v<std::remove_cvref_t<P>>;

template <class F, class... Params>
  requires(!(HostMemory<Params> || ...))
Jit<F, std::remove_cvref_t<Params>...> jit_for(void (F::*)(Params...) const);

template <class F>
using JitFor = decltype(jit_for(&F::operator()));

}  // namespace detail

/// A lambda that returns nothing, is not `mutable`, and names the type of each parameter.
template <class F>
concept JitLambda = requires { typename detail::JitFor<F>; };

/// Makes a host function that is traced and compiled when it is called. It computes layouts and grids from its
/// arguments, and launches any number of kernels. Parameters of type `Tensor<T>`, `Pointer<T>`, `Value<T>`, `Index` and
/// `Stream` are run-time values, and so are vectors, optionals, tuples and plain structs that hold the first three. Any
/// other is a trace-time constant, and each of its values gets a specialisation. It warns once it has `warn_at` of
/// those, or with 0 never.
template <JitLambda F>
detail::JitFor<F> jit(std::string name, F body, int warn_at = detail::many_specialisations,
                      const Where& where = Where::current()) {
  return {std::move(name), std::move(body), warn_at, where};
}

/// Makes a jit function with the name "anonymous".
template <JitLambda F>
detail::JitFor<F> jit(F body, const Where& where = Where::current()) {
  return jit("anonymous", std::move(body), detail::many_specialisations, where);
}

/// Compiles `function` now, for arguments like `args`: arrays of the same type, rank, mode of stride 1 and alignment,
/// which span under 2^31 elements if these do; and the same trace-time constants. Extents and strides may be any. Where
/// those of `args` are multiples of 16 bytes and that makes copies wider, it compiles for both cases.
template <class F, class... Params>
Compiled<Params...> compile(const Jit<F, Params...>& function, const Options& options, detail::Passed<Params>... args) {
  return Compiled<Params...>{detail::compiled(detail::Insider::trace(function, options, false, args...))};
}

/// Compiles `function` now for arguments like `args`, with the options that the environment gives.
template <class F, class... Params>
Compiled<Params...> compile(const Jit<F, Params...>& function, detail::Passed<Params>... args) {
  return compile(function, Options{}, args...);
}

/// Puts into the disk cache what calling `function` itself with such arguments will need. With `describe`d arrays and a
/// GPUArch, this needs no GPU.
template <class F, class... Params>
void precompile(const Jit<F, Params...>& function, const Options& options, detail::Passed<Params>... args) {
  detail::compiled(detail::Insider::trace(function, options, true, args...));
}

}  // namespace cutejit
#pragma GCC visibility pop

// Code that is not written in this language: PTX text, and functions from other libraries.
#pragma once

#include <cutejit/tensor/pointer.hpp>

#include <cstring>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {

/// What fits one of PTX's registers.
template <class T>
concept InRegister = Element<T> && (sizeof(T) > 1 || std::same_as<T, bool>);

template <class T>
struct ForeignArgument {
  static_assert(InRegister<T>, "foreign code takes bool, numbers of 2, 4 or 8 bytes, and pointers");
  Ref ref;
  template <Converts<T> X>
  ForeignArgument(const X& x, const Where& where = Where::current()) : ref(ref_of(Value<T>{x, where})) {}
};

template <Element T>
struct ForeignArgument<T*> {
  Ref ref;
  template <std::convertible_to<Pointer<T>> P>
  ForeignArgument(const P& pointer) {
    if (pointer.space() == Space::Register) throw TraceError("registers have no address. Pass their values.", here());
    ref = address_of(pointer).pointer();
  }
};

template <class R>
struct ForeignResults : std::type_identity<std::tuple<R>> {};
template <>
struct ForeignResults<void> : std::type_identity<std::tuple<>> {};
template <class... Rs>
struct ForeignResults<std::tuple<Rs...>> : std::type_identity<std::tuple<Rs...>> {};

/// Calls a stand-in with arguments and results as 64-bit words.
using StandInCaller = void (*)(void (*stand_in)(), const std::uint64_t* arguments, std::uint64_t* results);

enum class ForeignKind : std::uint8_t { Ptx, Function };

struct ForeignCode {
  ForeignKind kind;
  std::string text;
  void (*stand_in)();
  StandInCaller caller;

  [[nodiscard]] Refs call(const Refs& arguments, std::initializer_list<Type> results) const;
};

}  // namespace detail

template <class Signature>
class ForeignFunction;

/// Foreign code that a kernel calls like a function. `inline_ptx` and `extern_function` make one. `R` is `void`, a
/// number, or a `std::tuple` of numbers; a parameter `T*` takes a `Pointer<T>`.
template <class R, class... Args>
class ForeignFunction<R(Args...)> {
 public:
  /// A host function that the emulator runs in place of the foreign code, on any of its worker threads.
  using StandIn = R (*)(Args...);

  ForeignFunction(detail::ForeignKind kind, std::string text, StandIn stand_in)
      : code_{kind, std::move(text), reinterpret_cast<void (*)()>(stand_in), call_stand_in} {}

  /// Records a call of the code, and returns its results as traced values.
  auto operator()(detail::ForeignArgument<Args>... args, const Where& where = Where::current()) const {
    detail::at(where);
    const std::initializer_list<detail::Ref> operands{args.ref...};
    return [&]<detail::InRegister... Rs>(std::tuple<Rs...>* /*results*/) {
      const std::initializer_list<detail::Type> types{detail::type_of<Rs>...};
      const detail::Refs results = code_.call(operands, types);
      [[maybe_unused]] auto next = results.begin();
      if constexpr (Element<R>) {
        return Value<R>{*next};
      } else if constexpr (!std::is_void_v<R>) {
        return std::tuple<Value<Rs>...>{Value<Rs>{*next++}...};
      }
    }(static_cast<Results*>(nullptr));
  }

 private:
  using Results = detail::ForeignResults<R>::type;

  template <class T>
  static T from_word(std::uint64_t word) {
    T value;
    std::memcpy(static_cast<void*>(&value), &word, sizeof(T));  // NOLINT(bugprone-sizeof-expression)
    return value;
  }

  static void call_stand_in(void (*stand_in)(), [[maybe_unused]] const std::uint64_t* arguments,
                            [[maybe_unused]] std::uint64_t* results) {
    const auto call = [&]<std::size_t... i>(std::index_sequence<i...> /*positions*/) {
      return reinterpret_cast<StandIn>(stand_in)(from_word<Args>(arguments[i])...);
    };
    constexpr std::index_sequence_for<Args...> all;
    if constexpr (std::is_void_v<R>) {
      call(all);
    } else {
      std::apply([&](auto... values) { ((*results++ = detail::constant(values).bits), ...); }, Results{call(all)});
    }
  }

  detail::ForeignCode code_;
};

/// PTX text as a function: `inline_ptx<float(float)>("ex2.approx.f32 %0, %1;")(x)`. As in CUDA, %0 and up are the
/// results and then the arguments, and %% is a percent sign. It is never moved or dropped. A pointer is an address in
/// its own space: 64 bits for global memory, 32 for shared. Without `stand_in`, the emulator refuses to run it.
template <class Signature>
ForeignFunction<Signature> inline_ptx(std::string text,
                                      typename ForeignFunction<Signature>::StandIn stand_in = nullptr) {
  return {detail::ForeignKind::Ptx, std::move(text), stand_in};
}

/// A device function with C linkage from one of the LinkLibraries. It returns at most one number.
template <class Signature>
ForeignFunction<Signature> extern_function(std::string name,
                                           typename ForeignFunction<Signature>::StandIn stand_in = nullptr) {
  return {detail::ForeignKind::Function, std::move(name), stand_in};
}

}  // namespace cutejit
#pragma GCC visibility pop

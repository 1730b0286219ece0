// Seeing values: while tracing, when the function runs, and in a debugger.
#pragma once

#include <cutejit/lang/check.hpp>
#include <cutejit/lang/control.hpp>
#include <cutejit/lang/parameter_names.hpp>
#include <cutejit/tensor/tensor.hpp>

#include <cstdio>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {

/// Something to show: texts, with a value between each two.
struct Shown {
  Shown(const Scalar auto& x) : texts(2), values{Operand{x}.ref} {}
  Shown(std::string_view text) : texts{std::string{text}} {}
  Shown(const Tuple& tuple);
  Shown(const Layout& layout);
  Shown(const ComposedLayout& composed);
  /// A tensor's type, space and layout.
  Shown(std::string_view element, const Address& address, const Layout& layout);
  template <Element T>
  Shown(const Tensor<T>& tensor) : Shown(to_string(type_of<T>), address_of(tensor.data()), tensor.layout()) {}

  Shown& operator+=(const Shown& more);

  std::vector<std::string> texts;
  Refs values{};
};

template <class... Xs>
inline constexpr bool all_native = ((Element<Xs> || std::convertible_to<const Xs&, std::string_view>) && ...);

/// The first argument of a printf that C's could not take. It notes the line, so that the format need not convert, and
/// an unqualified call is not ambiguous.
template <bool rest_is_native>
struct FirstShown {
  Shown shown;
  Where where;

  template <class X>
    requires(std::constructible_from<Shown, const X&> && !(rest_is_native && all_native<X>))
  FirstShown(const X& x, const Where& line = Where::current()) : shown((at(line), x)), where(line) {}
};

void print_now(const Message& format, std::initializer_list<Shown> arguments);
void print_when_run(const Message& format, std::initializer_list<Shown> arguments);
void print_elements(const Shape& shape, bool unrolled, FunctionRef<Shown(const Index&)> element);

/// Gives a debugger `name` for the tensor, if the trace is for one.
void name_tensor(std::string_view name, const View& tensor);

template <Element T>
void name_argument(const ParameterName& name, const Tensor<T>& tensor) {
  name_tensor(name.text, view_of(tensor));
}

template <Element T>
void name_argument(const ParameterName& name, const Pointer<T>& pointer) {
  const Address address = address_of(pointer);
  if (address.space() != Space::Register) name_value(name.text, address.pointer(), address.element);
}

}  // namespace detail

/// A number, string, tuple, layout or tensor.
template <class X>
concept Printable = std::constructible_from<detail::Shown, const X&>;

/// Writes to stdout each time that a thread, or the host part, gets here. A GPU's output appears when the device is
/// next waited for. Each "{}" stands for an argument, and may hold `:[<>][+][0][width][.precision][dxXofeg]` as in
/// `std::format`; "{{" and "}}" are braces. One call shows at most 32 run-time numbers.
template <std::convertible_to<std::string> Format, Printable... Xs>
void printf(const Format& format, const std::type_identity_t<detail::FirstShown<detail::all_native<Xs...>>>& first,
            const Xs&... rest) {
  detail::at(first.where);
  const std::initializer_list<detail::Shown> all{first.shown, detail::Shown(rest)...};  // Named, for nvcc.
  detail::print_when_run(format, all);
}

/// The `printf` for arguments that are all native. Under `using namespace cutejit` it also gets the calls that are
/// meant for C's printf. Outside a trace, it passes those on.
template <std::convertible_to<std::string> Format, Printable... Xs>
  requires(sizeof...(Xs) > 0 && detail::all_native<Xs...>)
void printf(const Format& format, const Xs&... arguments) {
  if constexpr (std::convertible_to<const Format&, const char*> && (std::is_scalar_v<std::decay_t<Xs>> && ...)) {
    if (!detail::is_tracing() && std::string_view{format}.find('%') != std::string_view::npos)
      return void(std::printf(format, arguments...));
  }
  detail::print_when_run(format, {detail::Shown(arguments)...});
}

/// Writes `text` each time that a thread, or the host part, gets here. Call it as `cutejit::printf`: otherwise C's is
/// chosen, which prints while tracing.
inline void printf(const detail::Message& text) {
  detail::at(text.where);
  detail::print_when_run(text, {});
}

/// Formats as `printf` does, but writes at once, while tracing or outside a trace, and adds a newline. A run-time
/// number shows as "?".
template <Printable... Xs>
void print(const detail::Message& format, const Xs&... arguments) {
  detail::print_now(format, {detail::Shown(arguments)...});
}
/// Writes `x` and a newline at once, while tracing or outside a trace.
template <Printable X>
  requires(!std::convertible_to<const X&, std::string>)
void print(const X& x) {
  print("{}", x);
}

/// Writes a tensor's elements when a thread gets here: a row for each index of the first mode, and a table for each
/// index beyond the second. Call it in one thread.
template <class T>
void print_tensor(const Tensor<T>& tensor, const Where& where = Where::current()) {
  detail::at(where);
  bool in_registers = false;
  if constexpr (Storable<T>) in_registers = tensor.data().space() == Space::Register;
  detail::print_elements(tensor.shape(), in_registers, [&](const Index& i) { return detail::Shown(tensor(i)); });
}

/// Gives `x` a name that gdb can print, with CUTE_ENABLE_GDB=1 on the emulator; otherwise it does nothing. Returns
/// its value.
template <Traced X>
auto named(std::string_view name, const X& x, const Where& where = Where::current()) {
  detail::at(where);
  const detail::ValueFor<typename X::value_type> value{detail::ref_of(x)};
  detail::name_value(name, detail::ref_of(value), detail::ref_of(value).type);
  return value;
}

/// Gives a variable a name that gdb can print. The name follows the variable's later values.
template <class T>
void named(std::string_view name, const Var<T>& variable, const Where& where = Where::current()) {
  detail::at(where);
  detail::name_value(name, detail::Insider::inside(variable), detail::type_of<T>);
}

/// Gives a tensor a name that gdb can print, and returns the tensor. gdb shows its layout, and its elements as they are
/// at that moment.
template <Element T>
Tensor<T> named(std::string_view name, const Tensor<T>& tensor, const Where& where = Where::current()) {
  detail::at(where);
  detail::name_tensor(name, detail::view_of(tensor));
  return tensor;
}

}  // namespace cutejit
#pragma GCC visibility pop

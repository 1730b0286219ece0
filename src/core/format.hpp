// Writing messages with fmt. Whatever has a `to_string` can be an argument.
#pragma once

#include <cutejit/core/error.hpp>

#include <fmt/format.h>
#include "core/visibility.hpp"

namespace cutejit::detail {

namespace lookup {
/// It hides the library's overloads, many of which would take a plain number, so that only a type's own is found.
void to_string() = delete;

/// fmt has a `to_string` for its own strings, which it formats already.
template <class T>
concept HasOwnText = !std::convertible_to<T, fmt::string_view> && requires(const T& x) {
  { to_string(x) } -> std::convertible_to<std::string_view>;
};

std::string own_text(const HasOwnText auto& x) { return std::string{to_string(x)}; }
}  // namespace lookup

/// Throws an `E` at the user's current line.
template <class E, class... Args>
[[noreturn]] void fail(fmt::format_string<const Args&...> format, const Args&... args) {
  throw E(fmt::format(format, args...), here());
}

/// The parts, with `separator` between them. Unlike `fmt::join` it gives a string, which can be kept and added to.
template <class Range>
std::string join(const Range& parts, std::string_view separator) {
  std::string text;
  std::string_view between;
  for (const auto& part : parts) {
    text += fmt::format("{}{}", between, part);
    between = separator;
  }
  return text;
}

/// `name` as a C identifier of bounded length: safe as a PTX symbol and as a file name.
std::string identifier(std::string_view name);

/// "file.cpp:12", without the file's folder.
std::string short_source(const Where& where);

/// `text` in double quotes, with quotes, backslashes and control characters escaped.
CUTEJIT_EXPORT std::string quote(std::string_view text);

}  // namespace cutejit::detail

template <cutejit::detail::lookup::HasOwnText T>
struct fmt::formatter<T, char> : formatter<string_view> {
  auto format(const T& x, format_context& context) const {
    return formatter<string_view>::format(cutejit::detail::lookup::own_text(x), context);
  }
};

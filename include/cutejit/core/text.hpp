// Building messages with the standard library alone.
#pragma once

#include <concepts>
#include <string>
#include <string_view>

namespace cutejit::detail {

template <class T>
void append_text(std::string& text, const T& part) {
  if constexpr (std::same_as<T, char> || std::convertible_to<const T&, std::string_view>) {
    text += part;
  } else {
    using std::to_string;
    text += to_string(part);
  }
}

/// Concatenates strings, numbers and whatever has a `to_string`.
template <class... Parts>
std::string cat(const Parts&... parts) {
  std::string text;
  (append_text(text, parts), ...);
  return text;
}

template <class Range>
std::string join(const Range& parts, std::string_view separator) {
  std::string text;
  std::string_view between;
  for (const auto& part : parts) {
    text += between;
    append_text(text, part);
    between = separator;
  }
  return text;
}

/// `name` as a C identifier of bounded length: safe as a PTX symbol and as a file name.
std::string identifier(std::string_view name);

/// `text` in double quotes, with quotes, backslashes and control characters escaped.
std::string quote(std::string_view text);

}  // namespace cutejit::detail

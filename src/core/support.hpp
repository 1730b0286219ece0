// Small helpers for reading settings and talking to the user.
#pragma once

#include <charconv>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace cutejit::detail {

inline constexpr std::string_view whitespace = " \t\r\n";

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

/// The candidate that the fewest edits turn `word` into. There must be a candidate.
std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates);

/// The number that all of `text` spells in decimal, if it fits `T`.
template <class T>
std::optional<T> parse_integer(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return value;
}

/// An environment variable. A blank one counts as unset.
std::optional<std::string> environment(const char* name);

/// One line on stderr.
void notify(std::string_view message);

}  // namespace cutejit::detail

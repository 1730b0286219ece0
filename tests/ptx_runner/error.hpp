// How the runner reports what it cannot or may not do.
#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace ptx_runner {

/// What the runner's callers catch. It names the line of PTX, where one is to blame.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A broken rule that has no line yet. The code that knows the current line turns it into an `Error`.
struct Fault : Error {
  using Error::Error;
};

/// A number that a message shows in hexadecimal.
struct Hex {
  std::uint64_t value;
};

inline void append(std::string& text, std::string_view part) { text += part; }
void append(std::string& text, std::integral auto number) { text += std::to_string(number); }
inline void append(std::string& text, Hex number) {
  std::array<char, 16> digits{};
  text.append("0x").append(digits.data(), std::to_chars(digits.begin(), digits.end(), number.value, 16).ptr);
}

/// Joins strings and numbers.
std::string join(const auto&... parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

[[noreturn, gnu::cold, gnu::noinline]] void fail(const auto&... parts) { throw Fault{join(parts...)}; }

/// Throws a Fault made of `parts`, unless `condition` holds.
void require(bool condition, const auto&... parts) {
  if (!condition) fail(parts...);
}

}  // namespace ptx_runner

#include <cutejit/core/text.hpp>

#include "core/support.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

namespace cutejit::detail {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t substituted = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({substituted, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string identifier(std::string_view name) {
  constexpr std::size_t max_length = 120;
  std::string result{name.substr(0, max_length)};
  std::ranges::replace_if(result, [](char c) { return !is_letter(c) && !is_digit(c); }, '_');
  return result.empty() || !is_letter(result.front()) ? "f" + result : result;
}

std::string quote(std::string_view text) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string result = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\') {
      result += cat('\\', c);
    } else if (byte < 0x20 || byte == 0x7f) {
      result += cat("\\x", hex[byte / 16], hex[byte % 16]);
    } else {
      result += c;
    }
  }
  return result + '"';
}

std::string_view trim(std::string_view text) {
  const auto first = text.find_first_not_of(whitespace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(whitespace) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string result{text};
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates) {
  const std::string_view head = word.substr(0, 64);
  return *std::ranges::min_element(candidates, {}, [&](std::string_view c) { return edit_distance(head, c); });
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): the library never sets variables.
  if (value == nullptr || trim(value).empty()) return std::nullopt;
  return value;
}

void notify(std::string_view message) { std::fputs(cat("cutejit: ", message, '\n').c_str(), stderr); }

}  // namespace cutejit::detail

#include "lexer.hpp"

#include "error.hpp"

#include <algorithm>
#include <cctype>

namespace ptx_runner {
namespace {

bool is_in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$' || c == '%'; }

/// The length of the first token of `text`, which starts with one.
std::size_t token_length(std::string_view text) {
  if (text[0] == '"') {
    const std::size_t end = text.find('"', 1);
    require(end != std::string_view::npos, "a string has no end");
    return end + 1;
  }
  const bool is_directive = text[0] == '.';
  if (!is_directive && !is_in_word(text[0])) return 1;
  std::size_t length = 1;
  while (length < text.size()) {
    if (text.substr(length).starts_with("::")) {
      length += 2;
    } else if (is_in_word(text[length]) || (text[length] == '.' && !is_directive)) {
      ++length;
    } else {
      break;
    }
  }
  return length;
}

/// The length of the space or the comment that `text` starts with, or 0.
std::size_t blank_length(std::string_view text) {
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size() - 2) + 2;
  return !text.empty() && std::isspace(static_cast<unsigned char>(text[0])) != 0 ? 1 : 0;
}

}  // namespace

Lexer::Lexer(std::string_view text) : rest_(text) { advance(); }

std::string_view Lexer::take() {
  require(!token_.empty(), "the text ends too early");
  const std::string_view taken = token_;
  advance();
  return taken;
}

bool Lexer::accept(std::string_view token) {
  if (token_ != token) return false;
  advance();
  return true;
}

void Lexer::expect(std::string_view token) {
  if (!accept(token)) fail("expected `", token, "`, but found `", token_, "`");
}

void Lexer::skip_line() {
  for (const int skipped = line_; line_ == skipped && !token_.empty();) advance();
}

void Lexer::skip_blanks() {
  while (const std::size_t length = blank_length(rest_)) {
    line_ += static_cast<int>(std::ranges::count(rest_.substr(0, length), '\n'));
    rest_.remove_prefix(length);
  }
}

void Lexer::advance() {
  skip_blanks();
  token_ = rest_.substr(0, rest_.empty() ? 0 : token_length(rest_));
  rest_.remove_prefix(token_.size());
}

}  // namespace ptx_runner

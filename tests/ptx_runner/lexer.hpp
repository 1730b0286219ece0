// Cuts PTX text into words, strings and punctuation.
#pragma once

#include <string_view>

namespace ptx_runner {

/// An opcode with its modifiers is one word, and so is `%tid.x`. Each directive is a word of its own, even in
/// `.reg.b32`.
class Lexer {
 public:
  explicit Lexer(std::string_view text);

  /// The next token, which is empty at the end of the text.
  [[nodiscard]] std::string_view peek() const { return token_; }

  /// The line of the next token, from 1.
  [[nodiscard]] int line() const { return line_; }

  std::string_view take();

  /// Takes the next token if it is `token`.
  bool accept(std::string_view token);
  void expect(std::string_view token);

  /// Drops the next token, and those after it on its line.
  void skip_line();

 private:
  void skip_blanks();
  void advance();

  std::string_view rest_;
  std::string_view token_;
  int line_ = 1;
};

}  // namespace ptx_runner

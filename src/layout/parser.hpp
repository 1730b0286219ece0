// Reading CuTe's notation.
#pragma once

#include <cutejit/layout/algebra.hpp>

namespace cutejit::detail {

/// A cursor over users' text. It takes white space anywhere, and CuTe's `_4` for 4. Errors are LayoutError, with the
/// column.
class LayoutParser {
 public:
  static constexpr int max_depth = 32;
  static constexpr std::size_t max_length = 4096;

  explicit LayoutParser(std::string_view text);

  /// Holds one level of nesting, and refuses more than `max_depth`.
  class Nested {
   public:
    explicit Nested(LayoutParser& parser);
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested() { --parser_.depth_; }

   private:
    LayoutParser& parser_;
  };

  Tuple tuple();

  /// The next name, or nothing if a name does not come next.
  std::string_view name();

  bool accept(char symbol);
  void expect(char symbol);
  void expect_end();

  [[noreturn]] void fail_here(std::string_view expected) const;

 private:
  std::int64_t integer();
  Tuple leaf();
  void skip_space();

  std::string_view text_;
  std::size_t position_ = 0;
  int depth_ = 0;
};

/// The value of an expression such as `coalesce(composition((6,2):(8,2),[2,2]))`, as text without spaces.
std::string evaluate_layout_expression(std::string_view text);

}  // namespace cutejit::detail

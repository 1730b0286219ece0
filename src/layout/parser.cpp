#include "layout/parser.hpp"

#include "core/support.hpp"

#include <algorithm>

namespace cutejit {
namespace detail {
namespace {

constexpr std::string_view digits = "0123456789";

}  // namespace

LayoutParser::LayoutParser(std::string_view text) : text_(text) {
  if (text.size() > max_length)
    fail<LayoutError>("the text has ", text.size(), " bytes, and the limit is ", max_length, ".");
}

LayoutParser::Nested::Nested(LayoutParser& parser) : parser_(parser) {
  if (parser.depth_ == max_depth) fail<LayoutError>("the text nests deeper than the limit of ", max_depth, " levels.");
  ++parser.depth_;
}

void LayoutParser::skip_space() {
  // Text pasted from a page or saved on Windows may bring no-break spaces and a byte order mark.
  constexpr auto spaces =
      std::to_array<std::string_view>({" ", "\t", "\r", "\n", "\u00a0", "\u202f", "\u200b", "\ufeff"});
  while (true) {
    const auto* space =
        std::ranges::find_if(spaces, [&](std::string_view s) { return text_.substr(position_).starts_with(s); });
    if (space == spaces.end()) return;
    position_ += space->size();
  }
}

bool LayoutParser::accept(char symbol) {
  skip_space();
  if (position_ == text_.size() || text_[position_] != symbol) return false;
  ++position_;
  return true;
}

void LayoutParser::expect(char symbol) {
  if (!accept(symbol)) fail_here(cat('\'', symbol, '\''));
}

void LayoutParser::expect_end() {
  skip_space();
  if (position_ != text_.size()) fail_here("the end");
}

void LayoutParser::fail_here(std::string_view expected) const {
  const std::string found =
      position_ == text_.size()
          ? "the end"
          : quote(text_.substr(position_, text_.find_first_of(" ,:()[]", position_ + 1) - position_));
  fail<LayoutError>("expected ", expected, " at column ", position_ + 1, ", and found ", found, ".");
}

std::string_view LayoutParser::name() {
  skip_space();
  const std::string_view rest = text_.substr(position_);
  if (rest.empty() || rest.front() < 'a' || rest.front() > 'z') return {};
  const std::string_view word = rest.substr(0, rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz_0123456789"));
  position_ += word.size();
  return word;
}

std::int64_t LayoutParser::integer() {
  const std::string_view rest = text_.substr(position_);
  const std::string_view number = rest.substr(0, rest.find_first_not_of(digits, rest.starts_with('-') ? 1 : 0));
  if (number.find_first_of(digits) == std::string_view::npos) fail_here("a number or '('");
  const auto value = parse_integer<std::int64_t>(number);
  if (!value) fail_here("a number that fits 64 bits");
  position_ += number.size();
  return *value;
}

Tuple LayoutParser::leaf() {
  if (accept('_')) {
    const bool number_follows = position_ < text_.size() &&
                                (text_[position_] == '-' || digits.find(text_[position_]) != std::string_view::npos);
    if (!number_follows) return _;
  }
  const std::int64_t value = integer();
  if (!accept('@')) return value;
  skip_space();
  return Tuple::basis(static_cast<int>(std::clamp<std::int64_t>(integer(), -1, 1000)), value);
}

Tuple LayoutParser::tuple() {
  if (!accept('(')) return leaf();
  const Nested nested{*this};
  std::vector<Tuple> modes;
  // Python writes a tuple of one as "(4,)".
  while (!accept(')')) {
    modes.push_back(tuple());
    if (accept(')')) break;
    if (!accept(',')) fail_here("',' or ')'");
  }
  return Tuple(std::move(modes));
}

}  // namespace detail

Tuple Tuple::parse(std::string_view text, const Where& where) {
  detail::at(where);
  detail::LayoutParser parser{text};
  Tuple result = parser.tuple();
  parser.expect_end();
  return result;
}

Layout Layout::parse(std::string_view text, const Where& where) {
  detail::at(where);
  detail::LayoutParser parser{text};
  const Shape shape = parser.tuple();
  parser.expect(':');
  const Stride stride = parser.tuple();
  parser.expect_end();
  return {shape, stride};
}

}  // namespace cutejit

// The layout algebra as a small expression language.
#include <cutejit/layout/swizzle.hpp>

#include "core/support.hpp"
#include "layout/parser.hpp"

#include <algorithm>
#include <variant>

namespace cutejit::detail {
namespace {

using Term = std::variant<Tuple, Layout, Tiler>;

std::string text_of(const Term& term) {
  return std::visit([](const auto& value) { return to_string(value); }, term);
}

class Arguments {
 public:
  explicit Arguments(std::vector<Term> terms) : terms_(std::move(terms)) {}

  [[nodiscard]] bool has(std::size_t i) const { return i < terms_.size(); }

  /// A bare shape stands for its compact layout.
  [[nodiscard]] Layout layout(std::size_t i) const {
    if (const auto* shape = std::get_if<Tuple>(&terms_[i])) return make_layout(*shape);
    return as<Layout>(i, "a layout");
  }

  [[nodiscard]] Tiler tiler(std::size_t i) const {
    return std::visit([](const auto& value) { return Tiler(value); }, terms_[i]);
  }

  [[nodiscard]] Tuple tuple(std::size_t i) const { return as<Tuple>(i, "a tuple"); }
  [[nodiscard]] std::int64_t number(std::size_t i) const { return tuple(i).index().value(); }
  [[nodiscard]] int small(std::size_t i) const {
    return static_cast<int>(std::clamp<std::int64_t>(number(i), -1000000, 1000000));
  }

 private:
  template <class T>
  [[nodiscard]] const T& as(std::size_t i, std::string_view wanted) const {
    const T* value = std::get_if<T>(&terms_[i]);
    if (value == nullptr) fail<LayoutError>("argument ", i + 1, " must be ", wanted, ", not ", text_of(terms_[i]), ".");
    return *value;
  }

  std::vector<Term> terms_;
};

struct Function {
  std::string_view name;
  std::size_t least;
  std::size_t most;
  Term (*call)(const Arguments&);
};

template <Layout (*operation)(const Layout&, const Tiler&, const Where&)>
Term with_tiler(const Arguments& a) {
  return operation(a.layout(0), a.tiler(1), {});
}

using A = const Arguments&;

constexpr auto functions = std::to_array<Function>({
    {"size", 1, 1, [](A a) -> Term { return Tuple(size(a.layout(0))); }},
    {"cosize", 1, 1, [](A a) -> Term { return Tuple(cosize(a.layout(0))); }},
    {"rank", 1, 1, [](A a) -> Term { return Tuple(rank(a.layout(0))); }},
    {"depth", 1, 1, [](A a) -> Term { return Tuple(depth(a.layout(0))); }},
    {"flatten", 1, 1, [](A a) -> Term { return flatten(a.layout(0)); }},
    {"coalesce", 1, 2, [](A a) -> Term { return coalesce(a.layout(0), a.has(1) ? a.tuple(1) : Tuple(1)); }},
    {"filter", 1, 1, [](A a) -> Term { return filter(a.layout(0)); }},
    {"slice", 2, 2, [](A a) -> Term { return slice(a.tuple(0), a.layout(1)); }},
    {"group_modes", 3, 3, [](A a) -> Term { return group_modes(a.layout(0), a.small(1), a.small(2)); }},
    {"append", 2, 2, [](A a) -> Term { return append(a.layout(0), a.layout(1)); }},
    {"prepend", 2, 2, [](A a) -> Term { return prepend(a.layout(0), a.layout(1)); }},
    {"make_ordered_layout", 2, 2, [](A a) -> Term { return make_ordered_layout(a.tuple(0), a.tuple(1)); }},
    {"make_identity_layout", 1, 1, [](A a) -> Term { return make_identity_layout(a.tuple(0)); }},
    {"composition", 2, 2, with_tiler<composition>},
    {"complement", 1, 2,
     [](A a) -> Term { return a.has(1) ? complement(a.layout(0), size(a.tuple(1))) : complement(a.layout(0)); }},
    {"right_inverse", 1, 1, [](A a) -> Term { return right_inverse(a.layout(0)); }},
    {"left_inverse", 1, 1, [](A a) -> Term { return left_inverse(a.layout(0)); }},
    {"logical_divide", 2, 2, with_tiler<logical_divide>},
    {"zipped_divide", 2, 2, with_tiler<zipped_divide>},
    {"tiled_divide", 2, 2, with_tiler<tiled_divide>},
    {"flat_divide", 2, 2, with_tiler<flat_divide>},
    {"logical_product", 2, 2, with_tiler<logical_product>},
    {"zipped_product", 2, 2, with_tiler<zipped_product>},
    {"tiled_product", 2, 2, with_tiler<tiled_product>},
    {"flat_product", 2, 2, with_tiler<flat_product>},
    {"blocked_product", 2, 2, [](A a) -> Term { return blocked_product(a.layout(0), a.layout(1)); }},
    {"raked_product", 2, 2, [](A a) -> Term { return raked_product(a.layout(0), a.layout(1)); }},
    {"tile_to_shape", 2, 3,
     [](A a) -> Term { return tile_to_shape(a.layout(0), a.tuple(1), a.has(2) ? a.tuple(2) : Tuple(0)); }},
    {"crd2idx", 2, 2, [](A a) -> Term { return Tuple(crd2idx(a.tuple(0), a.layout(1))); }},
    {"idx2crd", 2, 2, [](A a) -> Term { return idx2crd(a.tuple(0), a.layout(1).shape()); }},
    {"upcast", 2, 2, [](A a) -> Term { return upcast(a.layout(0), a.number(1)); }},
    {"downcast", 2, 2, [](A a) -> Term { return downcast(a.layout(0), a.number(1)); }},
    {"max_common_vector", 2, 2, [](A a) -> Term { return Tuple(max_common_vector(a.layout(0), a.layout(1))); }},
    {"swizzle", 4, 4, [](A a) -> Term { return Tuple(Swizzle(a.small(0), a.small(1), a.small(2))(a.number(3))); }},
});

const Function& function_named(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Function& function : functions) {
    if (function.name == name) return function;
    names.push_back(function.name);
  }
  fail<LayoutError>("unknown function ", quote(name), ". Did you mean ", nearest(name, names), "?");
}

Term term(LayoutParser& parser);

std::vector<Term> terms_until(LayoutParser& parser, char closing) {
  const LayoutParser::Nested nested{parser};
  std::vector<Term> terms{term(parser)};
  while (!parser.accept(closing)) {
    if (!parser.accept(',')) parser.fail_here(cat("',' or '", closing, '\''));
    terms.push_back(term(parser));
  }
  return terms;
}

Term term(LayoutParser& parser) {
  if (const std::string_view name = parser.name(); !name.empty()) {
    const Function& function = function_named(name);
    parser.expect('(');
    std::vector<Term> terms = terms_until(parser, ')');
    if (terms.size() < function.least || terms.size() > function.most) {
      fail<LayoutError>(name, " takes ", function.least,
                        function.most > function.least ? cat(" or ", function.most) : "",
                        function.most == 1 ? " argument" : " arguments", ", not ", terms.size(), ".");
    }
    return function.call(Arguments{std::move(terms)});
  }
  if (parser.accept('[')) {
    const Arguments modes{terms_until(parser, ']')};
    std::vector<Tiler> tilers;
    while (modes.has(tilers.size())) tilers.push_back(modes.tiler(tilers.size()));
    return Tiler(std::move(tilers));
  }
  Tuple shape = parser.tuple();
  if (!parser.accept(':')) return shape;
  return Layout{shape, parser.tuple()};
}

}  // namespace

std::string evaluate_layout_expression(std::string_view text) {
  LayoutParser parser{text};
  const Term result = term(parser);
  parser.expect_end();
  return text_of(result);
}

}  // namespace cutejit::detail

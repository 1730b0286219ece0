// Each operation's definition, checked by enumeration on seeded layouts, with constants and with run-time numbers.
#include "support/support.hpp"

#include <set>

using namespace cutejit;

namespace {

using Offsets = std::vector<std::int64_t>;

Offsets offsets(const Layout& layout) {
  return test::tabulate<std::int64_t>(size(layout).value(), [&](int i) { return layout(i).value(); });
}

Offsets sorted(Offsets values) {
  std::ranges::sort(values);
  return values;
}

Offsets distinct(const Offsets& values) {
  const std::set<std::int64_t> set{values.begin(), values.end()};
  return {set.begin(), set.end()};
}

/// Two modes, the second perhaps nested, that reach no offset twice. `loose` strides may, and may be 0.
Layout random_layout(std::mt19937& random, bool loose, int longest = 6) {
  const auto pick = [&](int most) { return 1 + static_cast<int>(random() % most); };
  std::array<int, 3> extents{pick(longest), pick(longest), pick(3)};
  std::array<int, 3> order{0, 1, 2};
  std::array<int, 3> strides{};
  for (int i = 2; i > 0; --i) std::swap(order[i], order[pick(i + 1) - 1]);
  int next = 1;
  for (const int mode : order) {
    next *= pick(5) == 1 ? 2 : 1;
    strides[mode] = loose ? pick(9) - 1 : next;
    next *= extents[mode];
  }
  return {{extents[0], {extents[1], extents[2]}}, {strides[0], {strides[1], strides[2]}}};
}

/// `layout(i)`, where `i` may lie beyond the layout's size: its last mode then goes on.
std::int64_t extended(const Layout& layout, std::int64_t i) { return layout(i).value(); }

void check_divided(const Layout& divided, const Layout& a, const Layout& tile) {
  for (int i = 0; i < size(tile); ++i) REQUIRE(divided(i, 0).value() == extended(a, tile(i).value()));
  const Offsets reached = distinct(offsets(divided));
  REQUIRE(std::ranges::includes(reached, distinct(offsets(a))));
}

void check_repeats(const Layout& product, const Layout& a, const Layout& b) {
  REQUIRE(size(product).value() == (size(a) * size(b)).value());
  REQUIRE(sorted(offsets(product)) == sorted(offsets(logical_product(a, b))));
}

struct Operation {
  std::string name;
  bool loose;
  std::function<Layout(const Layout&, const Layout&)> apply;
  std::function<void(const Layout& result, const Layout& a, const Layout& b)> check;
};

using L = const Layout&;

const std::vector<Operation>& operations() {
  const auto same_function = [](L r, L a, L /*b*/) { REQUIRE(offsets(r) == offsets(a)); };
  const auto by_mode = [](L b) { return Tiler{size<0>(b), size<1, 1>(b)}; };
  const auto like_zipped = [=](L r, L a, L b) { REQUIRE(offsets(r) == offsets(zipped_divide(a, by_mode(b)))); };
  static const std::vector<Operation> all{
      {"coalesce", true, [](L a, L) { return coalesce(a); }, same_function},
      {"flatten", true, [](L a, L) { return flatten(a); }, same_function},
      {"group_modes", true, [](L a, L) { return group_modes(flatten(a), 0, 2); }, same_function},
      {"filter", true, [](L a, L) { return filter(a); },
       [](L r, L a, L) { REQUIRE(distinct(offsets(r)) == distinct(offsets(a))); }},
      {"slice", true, [](L a, L) { return a(0, _); }, [](L r, L a, L) { REQUIRE(offsets(r) == offsets(a[1])); }},
      {"select", true, [](L a, L) { return select(a, {1, 0}); },
       [](L r, L a, L) {
         for (int i = 0; i < size(a); ++i) REQUIRE(r(i / size<0>(a), i % size<0>(a)).value() == a(i).value());
       }},
      {"composition", true, [](L a, L b) { return composition(a, b); },
       [](L r, L a, L b) {
         REQUIRE(size(r).value() == size(b).value());
         for (int i = 0; i < size(b); ++i) REQUIRE(r(i).value() == extended(a, b(i).value()));
       }},
      {"complement", false, [](L a, L b) { return complement(a, size(b) * 8); },
       [](L r, L a, L b) {
         const Offsets both = offsets(make_layout(a, r));
         REQUIRE(distinct(both).size() == both.size());
         REQUIRE(std::ranges::is_sorted(offsets(r)));
         REQUIRE(cosize(make_layout(a, r)).value() >= size(b).value() * 8);
       }},
      {"right_inverse", false, [](L a, L) { return right_inverse(a); },
       [](L r, L a, L) {
         for (int i = 0; i < size(r); ++i) REQUIRE(a(r(i)).value() == i);
       }},
      {"left_inverse", false, [](L a, L) { return left_inverse(a); },
       [](L r, L a, L) {
         for (int i = 0; i < size(a); ++i) REQUIRE(r(a(i)).value() == i);
       }},
      {"logical_divide", false, [](L a, L b) { return logical_divide(a, b[0]); },
       [](L r, L a, L b) { check_divided(r, a, b[0]); }},
      {"zipped_divide", false, [=](L a, L b) { return zipped_divide(a, by_mode(b)); },
       [](L r, L a, L b) {
         const Index rows = size<0>(b);
         const Index columns = size<1, 1>(b);
         for (int i = 0; i < size(a); ++i) {
           const Index x = i % size<0>(a);
           const Index y = i / size<0>(a);
           REQUIRE(r(make_coord(x % rows, y % columns), make_coord(x / rows, y / columns)).value() == a(i).value());
         }
       }},
      {"tiled_divide", false, [=](L a, L b) { return tiled_divide(a, by_mode(b)); }, like_zipped},
      {"flat_divide", false, [=](L a, L b) { return flat_divide(a, by_mode(b)); }, like_zipped},
      {"logical_product", false, [](L a, L b) { return logical_product(a, b); },
       [](L r, L a, L b) {
         REQUIRE(offsets(r[0]) == offsets(a));
         REQUIRE(std::ssize(distinct(offsets(r))) == (size(a) * size(b)).value());
       }},
      {"zipped_product", false, [](L a, L b) { return zipped_product(a, b); }, check_repeats},
      {"tiled_product", false, [](L a, L b) { return tiled_product(a, b); }, check_repeats},
      {"blocked_product", false, [](L a, L b) { return blocked_product(a, b); },
       [](L r, L a, L b) {
         check_repeats(r, a, b);
         for (int i = 0; i < size(a); ++i) REQUIRE(r(i % size<0>(a), i / size<0>(a)).value() == a(i).value());
       }},
      {"raked_product", false, [](L a, L b) { return raked_product(a, b); },
       [](L r, L a, L b) {
         check_repeats(r, a, b);
         for (int i = 0; i < size(a); ++i)
           REQUIRE(r(i % size<0>(a) * size<0>(b), i / size<0>(a) * size<1>(b)).value() == a(i).value());
       }},
      {"tile_to_shape", false, [](L a, L b) { return tile_to_shape(a, {size<0>(a) * size<0>(b), size<1>(a) * 2}); },
       [](L r, L a, L b) { REQUIRE(std::ssize(distinct(offsets(r))) == (size(a) * size<0>(b) * 2).value()); }},
      {"upcast", false, [](L a, L) { return upcast(prepend(composition(Layout{1 << 20, 4}, a), {4, 1}), 4); },
       same_function},
      {"downcast", false, [](L a, L) { return downcast(prepend(composition(Layout{1 << 20, 2}, a), {2, 1}), 3); },
       [](L r, L a, L) {
         for (int i = 0; i < size(r); ++i) REQUIRE(r(i).value() == a(i / 6).value() * 6 + i % 6);
       }},
      {"make_ordered_layout", true, [](L a, L) { return make_ordered_layout(a.shape(), {1, 0}); },
       [](L r, L a, L) {
         for (int i = 0; i < size(a); ++i) REQUIRE(r(i / size<1>(a), i % size<1>(a)).value() == i);
       }},
  };
  return all;
}

/// Hides some of the numbers behind a run-time zero.
Tuple hidden(const Tuple& tuple, const Index& zero, std::mt19937& random, unsigned one_in) {
  if (tuple.is_leaf()) return random() % one_in == 0 ? tuple.index() + zero : tuple.index();
  std::vector<Tuple> modes;
  for (const Tuple& mode : tuple.modes()) modes.push_back(hidden(mode, zero, random, one_in));
  return Tuple(std::move(modes));
}

/// The result of `make(zero)` in a trace, as the constant layout that it is when it runs.
Layout at_run_time(const std::function<Layout(const Index&)>& make) {
  const std::string text =
      test::output_of([&] { compile(jit([&](Index zero) { printf("{}", make(zero)); }), NoCache, 0)(0); });
  return Layout::parse(text);
}

}  // namespace

TEST_CASE("the algebra meets its definitions on constants") {
  for (const Operation& operation : operations()) {
    std::mt19937 random{1};
    int results = 0;
    for (int round = 0; round < 150; ++round) {
      const Layout a = random_layout(random, operation.loose);
      const Layout b = random_layout(random, false, 2);
      CAPTURE(operation.name, to_string(a), to_string(b));
      std::optional<Layout> result;
      error_of<LayoutError>([&] { result = operation.apply(a, b); });
      if (result) operation.check(*result, a, b);
      results += result ? 1 : 0;
    }
    CAPTURE(operation.name);
    CHECK(results >= 30);
  }
}

TEST_CASE("the algebra meets its definitions on run-time numbers, or says that it cannot") {
  for (const Operation& operation : operations()) {
    std::mt19937 random{2};
    int results = 0;
    for (unsigned round = 0; round < 60 && results < 8; ++round) {
      const Layout a = random_layout(random, operation.loose);
      const Layout b = random_layout(random, false, 2);
      CAPTURE(operation.name, to_string(a), to_string(b), round);
      std::optional<Layout> result;
      const std::string error = error_of<Error>([&] {
        result = at_run_time([&](const Index& zero) {
          const auto hide = [&](const Layout& x) {
            return Layout{hidden(x.shape(), zero, random, 1 + round % 3),
                          round % 2 == 0 ? x.stride() : hidden(x.stride(), zero, random, 1 + round % 3)};
          };
          const Layout first = hide(a);
          return operation.apply(first, hide(b));
        });
      });
      CHECK_THAT(error, !Says("bug in CuteJIT"));
      if (result) operation.check(*result, a, b);
      results += result ? 1 : 0;
    }
    CAPTURE(operation.name);
    CHECK(results == 8);
  }
}

TEST_CASE("a composition of run-time layouts is right, or else refused") {
  const Layout b{{2, 3}, {3, 1}};
  Offsets found;
  const std::string error = error_of<ArgumentError>([&] {
    found = offsets(at_run_time([](const Index& z) {
      return composition(make_layout({2 + z, 3 + z}), Layout{{2 + z, 3 + z}, {3 + z, 1 + z}});
    }));
  });
  CHECK((found == offsets(composition(make_layout({2, 3}), b)) || Says("compos").match(error)));
  const Layout tiled =
      at_run_time([](const Index& z) { return composition(Layout{{4096, 8192}, {1, 4096}}, {5 + z, 3}); });
  CHECK(to_string(tiled) == "(5,3):(1,4096)");
}

TEST_CASE("coordinates and indices are inverses") {
  std::mt19937 random{3};
  for (int round = 0; round < 50; ++round) {
    const Layout a = random_layout(random, true);
    const Tensor<Coord> identity = make_identity_tensor(a.shape());
    CHECK(cosize(a).value() == std::ranges::max(offsets(a)) + 1);
    for (int i = 0; i < size(a); ++i) {
      REQUIRE(crd2idx(idx2crd(i, a.shape()), make_layout(a.shape())).value() == i);
      REQUIRE(a(identity(i)).value() == a(i).value());
    }
    const Layout b = random_layout(random, false);
    const std::int64_t common = max_common_vector(b, make_layout(b.shape()));
    for (int i = 0; i < common; ++i) REQUIRE(b(i).value() == i);
  }
}

TEST_CASE("a swizzle is its own inverse, and the same at run time") {
  for (const Swizzle& swizzle : {Swizzle{3, 3, 3}, Swizzle{2, 0, 4}, Swizzle{2, 1, -3}}) {
    const auto numbers = test::tabulate<int>(1024, std::identity{});
    const auto moved = test::map<int>(numbers, [&](const Int32& x) { return swizzle(Index{x} + 600); });
    for (const int i : numbers) REQUIRE(swizzle(moved[i]).value() == i + 600);
  }
  CHECK(Swizzle(3, 3, 3)(0b101'000'001).value() == 0b101'101'001);
}

TEST_CASE("make_layout_tv gives each element to one thread") {
  const auto [tile, layout] = make_layout_tv(make_layout({4, 8}, LayoutRight{}), make_layout({2, 3}));
  CHECK(to_string(tile) == "(8,24)");
  CHECK(sorted(offsets(layout)) == offsets(make_layout(8 * 24)));
  CHECK(layout(9, 5).value() == (2 + 1) + 8 * (3 + 2));
}

TEST_CASE("a tiler may mix layouts, numbers and _") {
  const Layout divided = logical_divide(make_layout({8, 6, 5}), make_tile(Layout{2, 4}, 3, _));
  CHECK(to_string(divided) == "((2,4),(3,2),5):((4,1),(8,24),48)");
}

TEST_CASE("a missing mode is named, with the rank") {
  CHECK_THAT(error_of<LayoutError>([] { make_layout({8, 6})[2]; }), Says("(8,6) has no mode 2: its rank is 2"));
}

TEST_CASE("a sum of offsets that overflows is refused") {
  constexpr std::int64_t huge = std::int64_t{3} << 61;
  CHECK_THAT(error_of<LayoutError>([&] { crd2idx({huge, huge}, Layout{{2, 2}, {1, 1}}); }), Says("overflows"));
  CHECK_THAT(error_of<LayoutError>([] { complement(Layout{{2, 2}, {1, 5}}, INT64_MAX); }), Says("overflows"));
}

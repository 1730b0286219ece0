// A call runs the code for the trace-time constant that it is given, whatever that constant's == says.
#include "support/support.hpp"

#include <any>
#include <cmath>
#include <complex>
#include <map>
#include <variant>

using namespace cutejit;
using std::vector;

namespace {

int traces = 0;

void store(const Tensor<float>& out, float value) {
  ++traces;
  launch({}, [&] { out(0) = value; });
}

/// A function without captures that stores what `Read` takes from its constant.
template <class P, class Read>
auto storing() {
  return jit("storing", [](const P& constant, Tensor<float> out) { store(out, Read{}(constant)); });
}

std::uint32_t bits_of(float value) { return std::bit_cast<std::uint32_t>(value); }

const vector<float> tricky{0.0F, -0.0F, NAN, 1.5F};

enum class Lookup : std::uint8_t { ByContents, ByTracing };

/// Calls a function with `make(value)` for each of `tricky`, twice over, and then its compiled form.
template <class Make, class Read>
void check_constant(const Make& make, Read /*read*/, Lookup lookup = Lookup::ByContents,
                    const Where& where = Where::current()) {
  INFO(test::line(0, where));
  const auto function = storing<decltype(make(0.0F)), Read>();
  const auto out = zeros<float>({1});
  std::size_t compiles = 0;
  const CompileHook count{[&](const CompiledFunction& /*function*/) { ++compiles; }};
  traces = 0;
  vector<std::uint32_t> stored;
  vector<std::uint32_t> given;
  const std::string log = test::stderr_of([&] {
    for (std::size_t i = 0; i < 2 * tricky.size(); ++i) {
      function(make(tricky[i % tricky.size()]), out);
      given.push_back(bits_of(tricky[i % tricky.size()]));
      stored.push_back(bits_of(out.to_host()[0]));
    }
  });
  CHECK(stored == given);
  CHECK(compiles == tricky.size());
  CHECK(traces == std::ssize(tricky) * (lookup == Lookup::ByContents ? 1 : 2));
  CHECK(test::occurrences(log, "argument 1 of \"storing\" holds a pointer") == (lookup == Lookup::ByContents ? 0 : 1));

  const auto for_nan = compile(function, make(NAN), out);
  for_nan(make(NAN), out);
  CHECK(std::isnan(out.to_host()[0]));
  const auto for_zero = compile(function, make(0.0F), out);
  CHECK_THAT(error_of<ArgumentError>([&] { for_zero(make(-0.0F), out); }), Says("argument 1", "trace-time constant"));
}

struct Bare {
  char tag;
  float value;
};

struct Comparable {
  int tile = 0;
  float value = 0;
  bool operator==(const Comparable&) const = default;
};

/// Its == skips the value.
struct Named {
  std::string name;
  float value;
  bool operator==(const Named& other) const { return name == other.name; }
};

struct Tree {
  double value = 0;
  vector<Tree> children{};
  bool operator==(const Tree&) const = default;
};

struct Mixed {
  std::string name;
  float values[2][2];  // NOLINT
  std::optional<Bare> maybe;
  unsigned flags : 3;
  Layout layout;
  std::array<std::optional<int>, 2> limits;
};

struct Swizzled {
  ComposedLayout layout;  ///< It has no default constructor.
  float value;
};

struct Derived : Comparable {
  float more;
};

struct WithUnion {
  int kind;
  union {
    int whole;
    float real;
  };
};

class Sealed {
 public:
  explicit Sealed(double value) : value_(value) {}
  [[nodiscard]] float value() const { return static_cast<float>(value_); }
  bool operator==(const Sealed&) const = default;

 private:
  double value_;
};

class Hidden {
 public:
  explicit Hidden(float value) : values_{value} {}
  [[nodiscard]] float value() const { return values_[0]; }
  bool operator==(const Hidden&) const = default;

 protected:
  vector<float> values_;
};

struct Keyed : Hidden {
  using Hidden::Hidden;
  [[nodiscard]] auto jit_key() const { return std::tie(values_); }
};

/// A container to the eye, with more than its elements.
struct Scaled : vector<float> {
  float scale;
};

float target = 0;

/// The same address every time, with `value` there.
const float* pointing_at(float value) { return &(target = value); }

struct Pointing {
  const float* values[1];  // NOLINT
};

struct Referring {
  const float& value;
};

struct Ring {
  float value;
  const Ring& left;
  const Ring& right;
};

}  // namespace

TEST_CASE("a constant counts by its contents, at any depth") {
  check_constant([](float v) { return v; }, [](float c) { return c; });
  check_constant([](float v) { return half_t{v}; }, [](half_t c) { return std::isnan(c) ? NAN : float{c}; });
  check_constant([](float v) { return Bare{'a', v}; }, [](Bare c) { return c.value; });
  check_constant([](float v) { return Comparable{1, v}; }, [](Comparable c) { return c.value; });
  check_constant([](float v) { return Named{"a", v}; }, [](const Named& c) { return c.value; });
  check_constant([](float v) { return Tree{1, {{2}, {3, {{v}}}}}; },
                 [](const Tree& c) { return static_cast<float>(c.children[1].children[0].value); });
  check_constant([](float v) { return Mixed{"a", {{1, 2}, {3, v}}, Bare{}, 5, make_layout({4, 2}), {}}; },
                 [](const Mixed& c) { return c.values[1][1]; });
  check_constant([](float v) { return Swizzled{make_layout(8), v}; }, [](const Swizzled& c) { return c.value; });
  check_constant([](float v) { return Derived{{}, v}; }, [](Derived c) { return c.more; });
  check_constant([](float v) { return WithUnion{.kind = 1, .real = v}; }, [](WithUnion c) { return c.real; });
  check_constant([](float v) { return Sealed{v}; }, [](Sealed c) { return c.value(); });
  check_constant([](float v) { return Keyed{v}; }, [](const Keyed& c) { return c.value(); });
  check_constant([](float v) { return [v] { return v; }; }, [](const auto& c) { return c(); });
}

TEST_CASE("the standard library's types count by their contents") {
  check_constant([](float v) { return std::array{1.0F, v}; }, [](const auto& c) { return c[1]; });
  check_constant([](float v) { return vector(1000, v); }, [](const auto& c) { return c.back(); });
  check_constant([](float v) { return vector{Bare{'a', v}}; }, [](const auto& c) { return c[0].value; });
  check_constant([](float v) { return std::optional{v}; }, [](const auto& c) { return c.value_or(1); });
  check_constant([](float v) { return std::tuple{std::string{"a"}, std::pair{'b', v}}; },
                 [](const auto& c) { return std::get<1>(c).second; });
  check_constant([](float v) { return std::variant<std::string, float>{v}; },
                 [](const auto& c) { return std::get<1>(c); });
  check_constant([](float v) { return std::map<int, float>{{1, v}}; }, [](const auto& c) { return c.at(1); });
  check_constant([](float v) { return std::complex{1.0F, v}; }, [](const auto& c) { return c.imag(); });
}

TEST_CASE("a view counts by what it shows now") {
  check_constant([](float v) { return std::span{pointing_at(v), 1}; }, [](const auto& c) { return c[0]; });
  check_constant([](float v) { return Referring{*pointing_at(v)}; }, [](Referring c) { return c.value; });
  check_constant([](float v) { return std::string_view{reinterpret_cast<const char*>(pointing_at(v)), sizeof v}; },
                 [](std::string_view c) { return std::bit_cast<float>(std::array{c[0], c[1], c[2], c[3]}); });
}

TEST_CASE("a constant whose contents are out of sight is told by a new trace") {
  const auto shared = std::make_shared<float>();
  const auto traced = Lookup::ByTracing;
  check_constant([&](float v) { return *shared = v, shared; }, [](const auto& c) { return *c; }, traced);
  check_constant([](float v) { return std::make_shared<float>(v); }, [](const auto& c) { return *c; }, traced);
  check_constant([](float v) { return Pointing{{pointing_at(v)}}; }, [](Pointing c) { return *c.values[0]; }, traced);
  check_constant([](float v) { return std::cref(*pointing_at(v)); }, [](const float& c) { return c; }, traced);
  check_constant([](float v) { return [p = pointing_at(v)] { return *p; }; }, [](auto c) { return c(); }, traced);
  check_constant([](float v) { return Hidden{v}; }, [](const Hidden& c) { return c.value(); }, traced);
  check_constant([](float v) { return Scaled{{1, 2}, v}; }, [](const Scaled& c) { return c.scale; }, traced);
  check_constant([](float v) { return std::any{v}; }, [](const auto& c) { return std::any_cast<float>(c); }, traced);
  static Ring ring{0, ring, ring};
  check_constant([](float v) { return ring.value = v, ring; }, [](Ring c) { return c.left.value; }, traced);
}

TEST_CASE("a struct that resists being taken apart is still a constant") {
  struct FromOptional : std::optional<int> {
    float value;
  };
  struct WithAny {
    std::any first;
    float value;
  };
  struct Large {
    float values[100];  // NOLINT
  };
  struct [[gnu::packed]] Packed {
    char tag;
    const float* value;
  };
  const auto traced = Lookup::ByTracing;
  check_constant([](float v) { return FromOptional{{}, v}; }, [](const auto& c) { return c.value; });
  check_constant([](float v) { return Large{{0, v}}; }, [](const auto& c) { return c.values[1]; });
  check_constant([](float v) { return WithAny{1, v}; }, [](const auto& c) { return c.value; }, traced);
  check_constant([](float v) { return Packed{'a', pointing_at(v)}; }, [](const auto& c) { return *c.value; }, traced);
}

TEST_CASE("padding is no part of a constant") {
  const auto padded = [](int filling) {
    auto bare = std::make_unique<Bare>();
    std::memset(bare.get(), filling, sizeof(Bare));
    bare->tag = 'a';
    bare->value = 2;
    return bare;
  };
  const auto function = storing<Bare, decltype([](Bare c) { return c.value; })>();
  const auto out = zeros<float>({1});
  const auto compiled = compile(function, *padded(0), out);
  traces = 0;
  for (int filling = 1; filling < 9; ++filling) {
    function(*padded(filling), out);
    compiled(*padded(filling), out);
  }
  CHECK(traces == 1);
  CHECK(out.to_host() == vector{2.0F});
}

TEST_CASE("constants that differ only in how their parts are grouped get their own code") {
  const auto out = zeros<float>({1});
  const auto first_size = [](const auto& c) { return static_cast<float>(c[0].size()); };
  const auto lists = storing<vector<vector<int>>, decltype(first_size)>();
  const auto layouts = storing<Layout, decltype([](const Layout& c) { return 1.0F * size<0>(c).value(); })>();
  const auto result = [&](const auto& function, const auto& constant) {
    function(constant, out);
    return out.to_host()[0];
  };
  CHECK(result(lists, vector<vector<int>>{{1}, {0, 0}}) == 1);
  CHECK(result(lists, vector<vector<int>>{{1, 0}, {0}}) == 2);
  CHECK(result(layouts, Layout::parse("(2,(3,4)):(1,(2,6))")) == 2);
  CHECK(result(layouts, Layout::parse("((2,3),4):((1,2),6)")) == 6);
  traces = 0;
  CHECK(result(layouts, Layout::parse("(2,(3,4)):(1,(2,6))")) == 2);
  CHECK(traces == 0);
}

TEST_CASE("a part that the function never reads costs no compile and no refusal") {
  const auto function = storing<Named, decltype([](const Named& c) { return 1.0F * c.name.size(); })>();
  const auto out = zeros<float>({1});
  const auto compiled = compile(function, Named{"abc", 0}, out);
  int compiles = 0;
  const CompileHook count{[&](const CompiledFunction& /*function*/) { ++compiles; }};
  for (const float unread : tricky) {
    function(Named{"abc", unread}, out);
    compiled(Named{"abc", unread}, out);
  }
  CHECK(compiles == 1);
  CHECK(out.to_host() == vector{3.0F});
}

TEST_CASE("a compiled lambda with captures refuses what it sees change, and warns of what it cannot see") {
  const float factor = GENERATE(2.0F);  // Not a constant, so the lambdas have to capture it.
  const auto out = zeros<float>({1});
  const auto named = jit([&](const Named& c, Tensor<float> x) { store(x, c.value * factor); });
  const auto compiled = compile(named, Named{"a", 1}, out);
  CHECK_THAT(error_of<ArgumentError>([&] { compiled(Named{"a", 2}, out); }), Says("argument 1", "constant"));

  const auto hidden = jit("hidden", [&](Tensor<float> x, const Hidden& c) { store(x, c.value() * factor); });
  std::string refusal;
  const auto use = [&] {
    const auto frozen = compile(hidden, out, Hidden{3});
    frozen(out, Hidden{3});
    refusal = error_of<ArgumentError>([&] { frozen(out, Hidden{4}); });
  };
  CHECK_THAT(test::stderr_of(use), Says("warning: argument 2 of \"hidden\"", "jit_key"));
  CHECK_THAT(refusal, Says("argument 2", "constant"));
  CHECK(out.to_host() == vector{6.0F});
}

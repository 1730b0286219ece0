// Loads pass stores where a call's arrays do not overlap, and only there.
#include "support/support.hpp"

#include <set>

using namespace cutejit;
using std::vector;
using test::tabulate;

namespace {

constexpr int length = 40;

/// One thread takes the steps in order, so each sees what the earlier ones wrote.
constexpr auto one_more = [](Tensor<int> to, Tensor<int> from) {
  launch({}, [&] {
    for (auto i : range(size(to))) to(i) = from(i) + 1;
  });
};

/// Calls `function` on two parts of one array, which overlap or not as the seed has it.
void check_parts(const auto& function, unsigned seed) {
  std::mt19937 random{seed};
  for (int round = 0; round < 24; ++round) {
    vector<int> expected = tabulate<int>(3 * length, [&](int) { return static_cast<int>(random() % 1000); });
    const auto whole = to_device(expected);
    // Each part is aligned alike, and the last two rounds are those in which the parts only just touch.
    const int to = round < 22 ? 4 * static_cast<int>(random() % (length / 2)) : length;
    const int from = round < 22 ? 4 * static_cast<int>(random() % (length / 2)) : 4 * (round - 22);
    CAPTURE(seed, to, from);
    function(whole.slice(0, to, to + length), whole.slice(0, from, from + length));
    for (int i = 0; i < length; ++i) expected[to + i] = expected[from + i] + 1;
    CHECK(whole.to_host() == expected);
  }
}

bool passes_stores(const std::function<void(const Tensor<int>&, const Tensor<int>&)>& kernel) {
  const auto body = [&](Tensor<int> to, Tensor<int> from) { launch({}, [&] { kernel(to, from); }); };
  return Says("read_only").match(compile(jit(body), describe<int>({length}), describe<int>({length})).graph());
}

}  // namespace

TEST_CASE("a function is right whether or not its arrays overlap, and compiles once for each") {
  const unsigned seed = GENERATE(1U, 2U, 3U);
  std::multiset<bool> read_only;
  const CompileHook hook{
      [&](const CompiledFunction& made) { read_only.insert(Says(".nc").match(std::string{made.ptx()})); }};
  check_parts(jit(one_more), seed);
  CHECK(read_only == std::multiset{false, true});
}

TEST_CASE("a function with captures is right whether or not its arrays overlap") {
  const auto body = one_more;
  check_parts(jit([&body](Tensor<int> to, Tensor<int> from) { body(to, from); }), 4);
}

TEST_CASE("a compiled function takes arrays that overlap, whichever it was compiled for") {
  const auto x = zeros<int>({length});
  const bool for_overlap = GENERATE(false, true);
  const auto function = compile(jit(one_more), x, for_overlap ? x : zeros<int>({length}));
  CHECK(Says(".nc").match(std::string{function.ptx()}) != for_overlap);
  const CompileHook hook{[](const CompiledFunction& /*made*/) { FAIL("a call compiled"); }};
  check_parts(function, 5);
}

TEST_CASE("a load keeps its place where anything may write its array") {
  const auto then_copy = [](const std::function<void(const Tensor<int>&, const Tensor<int>&)>& first) {
    return passes_stores([&](const Tensor<int>& to, const Tensor<int>& from) {
      first(to, from);
      to(1) = from(1);
    });
  };
  CHECK(then_copy([](auto& to, auto&) { to(0) = 1; }));
  CHECK(then_copy([](auto& to, auto&) { atomic_add(to(0), 1); }));
  CHECK_FALSE(then_copy([](auto&, auto&) {}));
  CHECK_FALSE(then_copy([](auto&, auto& from) { from(0) = 1; }));
  CHECK_FALSE(then_copy([](auto&, auto& from) { atomic_add(from(0), 1); }));
  CHECK_FALSE(then_copy([](auto& to, auto& from) { select(to(2) > 0, to.data(), from.data())[0] = 1; }));
  CHECK_FALSE(then_copy([](auto& to, auto&) { while_([&] { return atomic_load(to(0)) == 0; }, [] {}); }));
  CHECK_FALSE(then_copy([](auto& to, auto&) {
    to(0) = 1;
    fence();
  }));
}

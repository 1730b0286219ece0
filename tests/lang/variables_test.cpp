// Var as a C++ object, and names for elements.
#include "support/support.hpp"

using namespace cutejit;
using std::vector;

namespace {

void store(const vector<Var<int>>& variables, const Tensor<int>& out) {
  for (std::size_t i = 0; i < variables.size(); ++i) out(i) = variables[i];
}

std::string warnings_of(const std::function<void(const Tensor<int>&)>& body) {
  return test::stderr_of([&] { test::trace_kernel([&] { body(make_smem_tensor<int>(make_layout(4))); }); });
}

}  // namespace

TEST_CASE("variables swap, exchange and rotate as native ones do") {
  const int steps = GENERATE(0, 1, 2, 3);
  const auto shuffle_all = [](auto& v) {
    std::swap(v[0], v[1]);
    v[2] = std::exchange(v[3], v[2] + 10);
    std::rotate(v.begin(), v.begin() + 1, v.end());
    auto moved = std::move(v[0]);
    v[0] = 100;
    v[0] += moved;
  };
  vector expected{1, 2, 3, 4};
  for (int i = 0; i <= steps; ++i) shuffle_all(expected);
  CHECK(test::run<int>({}, vector{steps}, 4, [&](const auto& in, const auto& out) {
          vector<Var<int>> v{1, 2, 3, 4};
          shuffle_all(v);
          for ([[maybe_unused]] auto i : range(in(0))) shuffle_all(v);
          store(v, out);
        }) == expected);
}

TEST_CASE("a vector of variables inserts and erases") {
  CHECK(test::run<int>({}, 4, [](const Tensor<int>& out) {
          vector<Var<int>> v{1, 2, 3};
          v.insert(v.begin(), 7);
          v.insert(v.begin() + 1, 8);
          v.erase(v.begin() + 2);
          store(v, out);
        }) == vector{7, 8, 2, 3});
}

TEST_CASE("a vector that grows inside a loop keeps the variables from outside it") {
  CHECK(test::run<int>({}, vector{5}, 1, [](const auto& in, const auto& out) {
          vector<Var<int>> stack(1);
          for (auto i : range(in(0))) {
            for (int pushed = 0; pushed < 5; ++pushed) stack.emplace_back(i);
            stack[0] += stack.back();
            for (int pushed = 0; pushed < 5; ++pushed) stack.pop_back();
          }
          store(stack, out);
        }) == vector{10});
}

TEST_CASE("an assignment to a named element that is never read gives a warning") {
  const std::string where = test::line(3);
  const std::string warning = warnings_of([](const Tensor<int>& x) {
    auto&& cell = x(2);
    cell += 10;
  });
  CHECK_THAT(warning, Says("warning", where, "stores nothing"));
  CHECK_THAT(warnings_of([](const Tensor<int>& x) { [](auto&& cell) { cell = 1; }(x.data()[1]); }),
             Says("stores nothing"));
  CHECK_THAT(warnings_of([](const Tensor<int>& x) {
               auto a = x(0);
               auto b = x(1);
               std::swap(a, b);
             }),
             Says("stores nothing"));
  CHECK_THAT(warnings_of([](const Tensor<int>& x) {
               auto value = x(2);
               value += 10;
               x(3) = value;
             }),
             !Says("warning"));
}

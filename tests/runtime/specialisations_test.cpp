// Which code a call gets, and how many compiles that takes.
#include <cutejit/runtime/export.hpp>

#include "support/support.hpp"

#include <thread>

using namespace cutejit;
using std::vector;

namespace {

int traces = 0;

const auto axpy = [](Float32 a, Tensor<float> x, Tensor<float> y) {
  require(size(x) == size(y), "x has {} elements, and y has {}.", size(x), size(y));
  launch({.grid = ceil_div(size(y), 128), .block = 128}, [&] {
    const Index i = block_idx().x * 128 + thread_idx().x;
    if_(i < size(y), [&] { y(i) += a * x(i); });
  });
};

/// Copies the first 8 elements of each row, which is one vector if rows start at multiples of 16 bytes.
const auto copy_heads = [](Tensor<std::int16_t> x, Tensor<std::int16_t> y) {
  ++traces;
  launch({.grid = size<0>(x)},
         [&] { copy(local_tile(x, {1, 8}, {block_idx().x, 0}), local_tile(y, {1, 8}, {block_idx().x, 0})); });
};

bool has_vectors(const CompiledFunction& function) {
  return test::occurrences(function.ptx(), "ld.global.v") == 1 && test::occurrences(function.ptx(), "st.global.v") == 1;
}

void check_heads(const auto& function, int rows, int columns) {
  CAPTURE(rows, columns);
  const auto numbers = [&](int kept) {
    return test::tabulate<std::int16_t>(rows * columns, [&](int i) { return i % columns < kept ? i + 1 : 0; });
  };
  const auto y = zeros<std::int16_t>({rows, columns});
  function(to_device(numbers(columns), {rows, columns}), y);
  CHECK(y.to_host() == numbers(8));
}

}  // namespace

TEST_CASE("one compile of the tutorial's axpy serves every length, in any order") {
  vector lengths{0, 1, 63, 64};
  int compiles = 0;
  const CompileHook count{[&](const CompiledFunction& /*function*/) { ++compiles; }};
  do {
    CAPTURE(lengths);
    const auto function = jit("axpy", axpy);
    compiles = 0;
    for (const int n : lengths) {
      const auto y = zeros<float>({n});
      function(2.0F, to_device(vector(n, 3.0F)), y);
      CHECK(y.to_host() == vector(n, 6.0F));
    }
    CHECK(compiles == 1);
  } while (std::ranges::next_permutation(lengths).found);
}

TEST_CASE("rows of whole vectors get their own code, and an empty array needs none") {
  const auto function = jit("heads", copy_heads);
  vector<bool> vectorised;
  const CompileHook note{[&](const CompiledFunction& made) { vectorised.push_back(has_vectors(made)); }};
  check_heads(function, 3, 9);
  check_heads(function, 0, 9);
  check_heads(function, 0, 16);
  CHECK(vectorised == vector{false});
  check_heads(function, 3, 16);
  check_heads(function, 1, 9);  // Its only row starts at a multiple of 16 bytes.
  CHECK(vectorised == vector{false, true});
}

TEST_CASE("compile gives the copies that a call would, and still takes any length") {
  const bool checked = GENERATE(false, true);
  const Options options{EnableAssertions(checked)};
  const auto function = jit("heads", copy_heads);
  const auto whole = zeros<std::int16_t>({4, 16});
  const auto compiled = compile(function, options, whole, whole);
  CHECK(has_vectors(compiled));
  traces = 0;
  const StageHook forbid{[](const StageEvent& event) { CHECK(event.stage == "load"); }};
  std::mt19937 random{GENERATE(1U, 2U)};
  for (int i = 0; i < 8; ++i) check_heads(compiled, random() % 5, 8 + (i % 2 == 0 ? random() % 9 : 8 * (random() % 3)));
  CHECK(traces == 0);
}

TEST_CASE("compile gives wide copies that count from an array's end") {
  const auto tail = jit([](Tensor<std::int16_t> x, Tensor<std::int16_t> y) {
    launch({}, [&] { copy(local_tile(domain_offset(size(x) - 8, x), 8, 0), local_tile(y, 8, 0)); });
  });
  const auto y = zeros<std::int16_t>({8});
  const auto compiled = compile(tail, zeros<std::int16_t>({64}), y);
  CHECK(has_vectors(compiled));
  for (const int length : {64, 13}) {
    compiled(to_device(test::tabulate<std::int16_t>(length, [](int i) { return i; })), y);
    CHECK(y.to_host() == test::tabulate<std::int16_t>(8, [&](int i) { return length - 8 + i; }));
  }
}

TEST_CASE("compile traces and compiles once where divisibility gains nothing") {
  int compiles = 0;
  const CompileHook count{[&](const CompiledFunction& /*function*/) { ++compiles; }};
  const auto odd = zeros<std::int16_t>({4, 9});
  const auto marked = zeros<std::int16_t>({4, 16}).mark_dynamic(1, 8);
  traces = 0;
  CHECK(!has_vectors(compile(jit(copy_heads), odd.view({3, 9}, {9, 1}), odd.view({3, 9}, {9, 1}))));
  CHECK(has_vectors(compile(jit(copy_heads), marked, marked)));
  CHECK(traces == 2);
  CHECK(compiles == 2);
}

TEST_CASE("an export takes any length, and warns if that narrows its copies") {
  const test::TemporaryFolder folder;
  const auto log_for = [&](const Array<std::int16_t>& x) {
    const auto compiled = compile(jit("heads", copy_heads), {GPUArch{"sm_90a"}}, x, x);
    return test::stderr_of([&] { export_to_c(folder.path(), {compiled}); });
  };
  const auto x = describe<std::int16_t>({4, 16});
  CHECK_THAT(log_for(x), Says("warning", "\"heads\"", "mark_dynamic"));
  CHECK_THAT(test::read_file(folder.path() / "heads.h"), !Says("multiple of 8"));
  CHECK(log_for(x.mark_dynamic(1, 8)).empty());
}

TEST_CASE("threads find their specialisations while others are being added", "[threads]") {
  constexpr int values = 300;
  static std::atomic<int> made;
  made = 0;
  const auto add = jit(
      "add",
      [](Tensor<int> x, int value) {
        ++made;
        launch({}, [&] { x(0) += value % 3; });
      },
      0);
  vector<int> sums(4);
  {
    vector<std::jthread> threads;
    for (int& sum : sums) {
      threads.emplace_back([&] {
        vector<int> order = test::tabulate<int>(2 * values, [&](int i) { return i % values; });
        std::ranges::shuffle(order, std::mt19937(&sum - sums.data()));
        const auto x = zeros<int>({1});
        for (const int value : order) add(x, value);
        sum = x.to_host()[0];
      });
    }
  }
  CHECK(sums == vector(4, 2 * values));
  CHECK(made == values);
}

TEST_CASE("once compiling is not allowed, only code that exists runs") {
  const auto store = jit("store", [](int value, Tensor<int> x) { launch({}, [&] { x(0) = value; }); });
  const auto x = zeros<int>({1});
  store(1, x);
  CHECK(allow_compiling(false));
  CHECK_NOTHROW(store(1, x));
  const std::string error = error_of<CompilationError>([&] { store(2, x); });
  CHECK(!allow_compiling(true));
  CHECK_THAT(error, Says("\"store\"", "allow_compiling(false)"));
  CHECK(x.to_host()[0] == 1);
  store(2, x);
  CHECK(x.to_host()[0] == 2);
}

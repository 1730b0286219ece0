// Run-time control flow, and the mistakes that tracing must catch.
#include "support/support.hpp"

using namespace cutejit;
using std::vector;
using test::line;
using test::trace_error;

namespace {

/// What the system's compiler says of `body` as a kernel that has the tensor `x`.
std::string compile_error(const std::string& parameters, const std::string& body) {
  const test::TemporaryFolder folder;
  test::write_file(folder.path() / "bad.cpp",
                   "#include <cutejit/cute.hpp>\nusing namespace cutejit;\nauto f = jit([](" + parameters +
                       ") { launch({}, [&] { " + body + " }); });\n");
  const test::Outcome outcome = test::build_as_user({"-fsyntax-only", folder.path() / "bad.cpp"});
  CHECK(outcome.status != 0);
  return outcome.output;
}

}  // namespace

TEST_CASE("a loop runs between run-time bounds, in either direction") {
  const auto visit = jit([](Tensor<std::int64_t> out, Int64 start, Int64 stop, Int64 step) {
    launch({}, [&] {
      Var<int> next;
      for (auto i : range(start, stop, step)) {
        out(next) = i;
        next += 1;
      }
    });
  });
  const auto visited = [&](std::int64_t start, std::int64_t stop, std::int64_t step, int room) {
    const auto out = zeros<std::int64_t>({room});
    visit(out, start, stop, step);
    return out.to_host();
  };
  using Numbers = vector<std::int64_t>;
  CHECK(visited(10, 0, -1, 11) == Numbers{10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0});
  CHECK(visited(5, 5, 1, 1) == Numbers{0});
  CHECK(visited(5, 9, -1, 1) == Numbers{0});
  CHECK(visited(INT64_MAX - 4, INT64_MAX, 3, 3) == Numbers{INT64_MAX - 4, INT64_MAX - 1, 0});
  CHECK_THAT(error_of<ArgumentError>([&] { visited(0, 1, 0, 1); }), Says("step of this range is zero"));
}

TEST_CASE("return_ ends a thread, and load_if guards a load") {
  CHECK(test::run<int>({.block = 4}, vector{5, 6}, 4, [](const auto& in, const auto& out) {
          const Index i = thread_idx().x;
          if_(i == 3, [] { return_(); });
          out(i) = load_if(i < 2, [&] { return in(i); }, -1);
        }) == vector{5, 6, -1, 0});
}

TEST_CASE("the host part has control flow too") {
  const auto function = jit([](Tensor<int> x, Int32 launches) {
    for (auto i : range(launches)) {
      if_(i == 3, [] { return_(); });
      launch({.grid = i}, [&] { atomic_add(x(0), 1); });
    }
  });
  const auto x = zeros<int>({1});
  function(x, 10);
  CHECK(x.to_host()[0] == 0 + 1 + 2);
}

TEST_CASE("a named element is a value, and an expression is a snapshot") {
  CHECK(test::run<int>({}, 4, [](const Tensor<int>& x) {
          x(0) = 1;
          const auto before = x(0);
          const auto doubled = composition(x, 2) * 2;
          x(0) = 5;
          x(1) = before;
          composition(domain_offset(2, x), 2) = doubled;
        }) == vector{5, 1, 2, 0});
}

TEST_CASE("a traced value in native control flow does not compile") {
  CHECK_THAT(compile_error("Tensor<float> x", "if (x(0) > 1) x(1) = 2;"), Says("Use if_(condition"));
  CHECK_THAT(compile_error("Tensor<float> x", "while_(x(0) > 1, [] {});"), Says("it is a lambda"));
  CHECK_THAT(compile_error("float* x", "(void)x;"), Says("a raw pointer or view cannot be a parameter"));
}

TEST_CASE("a run-time index in native control flow names if_") {
  CHECK_THAT(trace_error([] {
               if (thread_idx().x < 3) return_();
             }),
             Says("control_test.cpp", "only at run time", "if_"));
  const std::string where = line(1);
  CHECK_THAT(trace_error([] { (void)thread_idx().x.value(); }), Says(where, "only at run time", "if_"));
}

TEST_CASE("a native jump out of a traced loop is refused") {
  const std::string loop = line(2);
  const std::string message = trace_error([] {
    for (auto i : range(thread_idx().x)) {
      if (!i.is_constant()) break;
    }
  });
  CHECK_THAT(message, Says(loop, "native break or return", "break_()"));
  CHECK_THAT(trace_error([] {
               for (auto i : range(thread_idx().x)) {
                 if (!i.is_constant()) return;
               }
             }),
             Says("native break or return"));
  CHECK_THAT(trace_error([] { break_(); }), Says("needs a range or while_ loop"));
}

TEST_CASE("a name that is rebound in a deeper region is refused, with both lines") {
  const std::string declared = line(3);
  const std::string assigned = line(3);
  const std::string message = trace_error([] {
    Int32 sum = 0;
    for (auto i : range(8)) sum = sum + i;
  });
  CHECK_THAT(message, Says(declared, assigned, "Declare it as a Var"));

  struct State {
    Float32 field;
  };
  const std::string in_branch = line(3);
  const std::string of_field = trace_error([] {
    State state{1.0F};
    if_(thread_idx().x == 0, [&] { state.field = 2.0F; });
  });
  CHECK_THAT(of_field, Says(in_branch, line(-3), "Var"));
}

TEST_CASE("a value that escapes its region is refused, with both lines") {
  const std::string made = line(3);
  const std::string message = trace_error([] {
    std::optional<Index> escaped;
    if_(thread_idx().x == 0, [&] { escaped.emplace(Index{clock64()}); });
    printf("{}", escaped.value_or(0));
  });
  CHECK_THAT(message, Says(made, line(-2), "is used outside the if_"));
}

TEST_CASE("a value from another trace is refused") {
  vector<Index> kept;
  test::trace_kernel([&] { kept.push_back(thread_idx().x); });
  const std::string where = line(1);
  CHECK_THAT(trace_error([&] { printf("{}", kept[0] + 1); }), Says(where, "another trace"));
  CHECK_THAT(error_of<TraceError>([&] { (void)(kept[0] + 1); }), Says("needs a running trace"));
}

TEST_CASE("a literal that its operand's type cannot hold is refused") {
  CHECK_THAT(trace_error([] { (void)(cast<int>(thread_idx().x) * 0.5); }), Says("0.5", "cannot become i32"));
  CHECK_THAT(trace_error([] { (void)(cast<std::uint8_t>(thread_idx().x) + 300); }), Says("300 does not fit u8"));
  CHECK_THAT(trace_error([] { (void)(cast<unsigned>(thread_idx().x) < -1); }), Says("-1 does not fit u32"));
  CHECK_THAT(trace_error([] { (void)(cast<half_t>(thread_idx().x) * 1e6); }), Says("does not fit f16"));
  CHECK_THAT(trace_error([] { (void)(thread_idx().x / 0); }), Says("division by zero"));
}

TEST_CASE("code on the wrong side of a launch is refused") {
  CHECK_THAT(error_of<TraceError>([] { test::trace_host([] { sync_threads(); }); }),
             Says("Move it into the body of a launch"));
  CHECK_THAT(trace_error([] { launch({}, [] {}); }), Says("runs on the host"));
  CHECK_THAT(trace_error([] { jit([] {})(); }), Says("while another jit function is being traced"));
  CHECK_THAT(error_of<TraceError>([] {
               test::trace_host([] {
                 Var<int> counter;
                 launch({}, [&] { counter += 1; });
               });
             }),
             Says("cannot change the host variable"));
}

TEST_CASE("what would hang a GPU is refused") {
  CHECK_THAT(trace_error([] { if_(elect_one(), [] { if_(elect_one(), [] {}); }); }), Says("elect_one", "would hang"));
  CHECK_THAT(trace_error([] { if_(elect_one(), [] { sync_threads(); }); }), Says("would hang"));
  CHECK_THAT(trace_error([] {
               const auto flag = make_smem_tensor<int>(make_layout(1));
               while_([&] { return flag(0) == 0; }, [] {});
             }),
             Says("atomic_load"));
  CHECK_THAT(trace_error([] { grid_sync(); }), Says("cooperative"));
}

TEST_CASE("a requirement on host values is checked before the launch") {
  const std::string where = line(1);
  const auto function = jit([](Tensor<int> x, Index n) { launch({}, [&] { x(0) = assume(n, 4) / 4; }); });
  const auto x = zeros<int>({1});
  CHECK_THAT(error_of<ArgumentError>([&] { function(x, 6); }), Says(where, "6 is assumed to be a multiple of 4"));
  CHECK(x.to_host()[0] == 0);
  function(x, 8);
  CHECK(x.to_host()[0] == 2);
}

TEST_CASE("a loop whose counter passes through zero takes the right number of steps") {
  const auto starts = test::tabulate<int>(32, [](int i) { return i - 4; });
  const auto last_of = [&](int step) {
    return test::map<int>(starts, [=](const Int32& start) {
      Var<int> last = 99;
      for (auto i : range(start * (step < 0 ? 1 : -1), step < 0 ? step - 1 : step, step)) last = cast<int>(i);
      return Int32{last};
    });
  };
  for (const int step : {-1, -3, 1, 2}) {
    CHECK(last_of(step) == test::tabulate<int>(32, [&](int t) {
            int last = 99;
            for (int i = step < 0 ? starts[t] : -starts[t]; step < 0 ? i > step - 1 : i < step; i += step) last = i;
            return last;
          }));
  }
  const auto wrap = [](const Int32& start) {
    Var<unsigned> u = cast<unsigned>(start);
    while_([&] { return u < 0xfffffffeU; }, [&] { u -= 1U; });
    return cast<int>(u);
  };
  CHECK(test::map<int>(std::vector{0, 1, 2, 3, 9, -1, -2}, wrap) == std::vector{-1, -1, -1, -1, -1, -1, -2});
  const auto kernel = test::trace_kernel([&] { cute::printf("{}", wrap(cast<int>(thread_idx().x))); });
  CHECK_THAT(std::string{kernel.ptx()}, Says("nounroll"));
}

// Native numbers beside traced ones, and conversions that could round twice or follow the caller's mode.
#include "support/support.hpp"

#include <xmmintrin.h>

#include <cfenv>
#include <cmath>

using namespace cutejit;
using std::int64_t;
using std::vector;
using test::map;
using test::trace_error;

TEST_CASE("a native integer of 64 bits widens arithmetic as in C++") {
  const int64_t micros = 1'000'000;
  const auto of = [](int x, const auto& f) { return map<int64_t>(vector{x}, f)[0]; };
  CHECK(of(5000, [&](const Int32& seconds) { return seconds * micros; }) == 5'000'000'000);
  CHECK(of(-5000, [&](const Int32& seconds) { return micros * seconds / 2; }) == -2'500'000'000);
  CHECK(of(INT32_MAX, [](const Int32& x) { return x + std::size_t{1}; }) == int64_t{1} << 31);
  CHECK(of(40, [](const Int32& x) { return 1ULL << cast<unsigned>(x); }) == int64_t{1} << 40);
  CHECK(of(31, [](const Int32& x) { return 1U << x; }) == int64_t{1} << 31);
  CHECK(of(3, [](const Int32& x) { return (cast<std::uint8_t>(x) & 0xffULL) << 40; }) == int64_t{3} << 40);
  CHECK(of(3, [](const Int32& x) { return cast<unsigned>(x) - 4L; }) == -1);
  CHECK(of(3, [](const Int32& x) { return x < (1LL << 40); }) == 1);
  CHECK(of(INT32_MAX, [](const Int32& x) { return round_up(x, 16L); }) == int64_t{1} << 31);
  CHECK(of(-7, [](const Int32& x) { return x / std::size_t{2}; }) == -3);  // It keeps its sign.
}

TEST_CASE("a function of 32 bits takes the low half of widened arithmetic, with a warning") {
  const std::string where = test::line(2);
  const std::string warning = test::stderr_of([] {
    CHECK(map<float>(vector{0x3fU}, [](const UInt32& x) { return bit_cast<float>(x * 0x1000000UL); })[0] == 0.5F);
    CHECK(map<int>(vector(32, 1), [](const Int32& x) { return redux(Reduction::Add, x + 1L); })[0] == 64);
  });
  CHECK_THAT(warning, Says(where, "bit_cast takes only the low 32 bits", "redux takes"));
}

TEST_CASE("a literal that would become zero or saturate is refused") {
  const auto refusal = [](const auto& use) { return trace_error([&] { use(thread_idx().x); }); };
  CHECK_THAT(refusal([](const Index& t) { return cast<half_t>(t) * 1e-8; }), Says("1e-08 does not fit f16"));
  CHECK_THAT(refusal([](const Index& t) { return cast<float>(t) * 1e-50; }), Says("1e-50 does not fit f32"));
  CHECK_THAT(refusal([](const Index& t) { return max(cast<float_e4m3_t>(t), -1e-4F); }), Says("does not fit e4m3"));
  CHECK_THAT(refusal([](const Index& t) { return cast<float_e4m3_t>(t) < HUGE_VAL; }), Says("does not fit e4m3"));
  CHECK_THAT(refusal([](const Index& /*t*/) { return Float16{1e-8}; }), Says("does not fit f16"));
  CHECK_THAT(error_of<ArgumentError>([] { jit([](Float32 /*x*/) {})(1e-50); }), Says("does not fit"));
  CHECK(map<float>(vector{1}, [](const Int32& x) { return cast<half_t>(x) * 0x1p-24; })[0] == 0x1p-24F);
}

TEMPLATE_TEST_CASE("a double just off a tie is rounded once", "", float_e4m3_t, float_e5m2_t, half_t, bfloat16_t,
                   tfloat32_t) {
  using Bits = decltype(TestType::bits);
  constexpr Bits step = std::same_as<TestType, tfloat32_t> ? 1 << 13 : 1;
  std::mt19937 random{1};
  vector<double> x;
  vector<float> expected;
  while (x.size() < 512) {
    const auto bits = static_cast<Bits>(random() / step * step);
    const double inner = TestType::from_bits(bits);
    const double outer = TestType::from_bits(bits + step);
    if (!std::isfinite(inner) || !std::isfinite(outer)) continue;
    for (const double towards : {inner, outer}) {
      x.push_back(std::nextafter((inner + outer) / 2, towards));
      expected.push_back(static_cast<float>(towards));
    }
  }
  CHECK(map<float>(x, [](const Float64& v) { return cast<TestType>(v); }) == expected);
  CHECK(test::tabulate<float>(std::ssize(x), [&](int i) { return TestType{x[i]}; }) == expected);
  CHECK(test::run<float>({}, std::ssize(x), [&](const Tensor<float>& out) {
          for (std::size_t i = 0; i < x.size(); ++i) out(i) = cast<TestType>(x[i]);
        }) == expected);
}

TEST_CASE("an integer just off a tie is rounded once") {
  const auto to_bf16 = [](const auto& v) { return cast<bfloat16_t>(v); };
  constexpr int above = (1 << 30) + (1 << 22) + 1;
  constexpr float up = 0x1p30F + 0x1p23F;
  CHECK(map<float>(vector{above, -above, above - 2, INT32_MAX, INT32_MIN}, to_bf16) ==
        vector{up, -up, 0x1p30F, 0x1p31F, -0x1p31F});
  CHECK(map<float>(vector<std::uint64_t>{(1ULL << 63) + (1ULL << 55) + 1, ~0ULL}, to_bf16) ==
        vector{0x1p63F + 0x1p56F, 0x1p64F});
  CHECK(map<float>(vector{0}, [&](const Int32& /*v*/) { return to_bf16(above); })[0] == up);
  CHECK(bfloat16_t{above} == up);
}

TEST_CASE("the caller's floating-point mode has no effect") {
  const auto results = [] {
    const auto out = zeros<float>({2, 6});
    const auto body = [](Tensor<float> y, Float32 third, Float32 tiny) {
      const Float32 on_host = 1 / (third * 9) + tiny / 4;
      const Float32 subnormal = tiny / 2;
      launch({.grid = 2}, [&] {
        const Float32 one = y(block_idx().x, 0) + 1;
        int i = 0;
        for (const Float32& x : {one / 3, one * 0.7, one * 1e-40, tiny * one, on_host, subnormal})
          y(block_idx().x, i++) = x;
      });
    };
    compile(jit(body), NoCache, out, 0.0F, 0.0F)(out, 1.0 / 3, 1e-40);
    return out.to_host();
  };
  const vector<float> expected = results();
  const int rounding = GENERATE(FE_TONEAREST, FE_UPWARD, FE_TOWARDZERO);
  constexpr unsigned flushes = 0x8040;  // Of results and of operands, as -ffast-math sets them.
  std::fenv_t usual;
  std::fegetenv(&usual);
  std::fesetround(rounding);
  _mm_setcsr(_mm_getcsr() | flushes);
  const vector<float> found = results();
  const bool is_kept = std::fegetround() == rounding && (_mm_getcsr() & flushes) == flushes;
  std::fesetenv(&usual);
  CHECK(found == expected);
  CHECK(is_kept);
}

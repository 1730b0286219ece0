// Programs that LLVM or NVIDIA's assembler once compiled wrongly. Each test checks the result, which shows the fault on
// a GPU, and the PTX, which shows without one that the pattern is kept out.
#include "support/support.hpp"

#include <cmath>
#include <regex>

using namespace cutejit;
using std::int64_t;
using std::vector;
using test::occurrences;
using test::tabulate;

namespace {

constexpr int threads = 32;

struct Result {
  vector<int64_t> values;
  std::string ptx;
};

/// `f(thread, p)` in each thread of a warp, where `p` is a parameter.
Result of_threads(int64_t parameter, const std::function<Index(const Index&, const Index&)>& f) {
  const auto out = zeros<int64_t>({threads});
  const auto function = compile(jit([&](Tensor<int64_t> y, Index p) {
                                  launch({.block = threads}, [&] { y(thread_idx().x) = f(thread_idx().x, p); });
                                }),
                                out, parameter);
  function(out, parameter);
  return {out.to_host(), std::string{function.ptx()}};
}

bool has(const std::string& text, const char* pattern) { return std::regex_search(text, std::regex{pattern}); }

Tensor<float> product_of_ones() {
  const auto a = make_fragment<half_t>(make_shape(8, 1, 1));
  const auto b = make_fragment<half_t>(make_shape(4, 1, 1));
  const auto c = make_fragment<float>(make_shape(4, 1, 1));
  fill(a, 1);
  fill(b, cast<half_t>(block_dim().x / threads + block_idx().x));
  gemm(make_tiled_mma(make_mma_atom<half_t, half_t, float>()), c, a, b);
  return c;
}

}  // namespace

TEST_CASE("a quotient less a 64-bit number keeps its carry") {
  const int64_t p = GENERATE(0, int64_t{1} << 32, INT64_MIN + (int64_t{1} << 32), 5);
  const Result without_sign = of_threads(p, [](const Index& t, const Index& n) { return t / 19 - n; });
  CHECK(without_sign.values == tabulate<int64_t>(threads, [&](int t) { return t / 19 - p; }));
  const Result with_sign =
      of_threads(p, [](const Index& t, const Index& n) { return mul_high(cast<int>(t - 9), 1 << 30) - n; });
  CHECK(with_sign.values == tabulate<int64_t>(threads, [&](int t) { return ((t - 9) >> 2) - p; }));
  CHECK_FALSE(has(without_sign.ptx + with_sign.ptx, R"(mul\.hi\.[su]32)"));
}

TEST_CASE("the upper half of a product with a loop's counter is right") {
  const int64_t p = GENERATE(7, 1000003);
  const Result found = of_threads(p, [](const Index& t, const Index& d) {
    Var<Index> sum;
    for (auto i : range(-d % 5, t).unroll(1)) sum += cast<unsigned>(i) % cast<unsigned>(d);
    return sum.get();
  });
  CHECK(found.values == tabulate<int64_t>(threads, [&](int t) {
          int64_t sum = 0;
          for (int64_t i = -p % 5; i < t; ++i) sum += static_cast<unsigned>(i) % p;
          return sum;
        }));
  CHECK_FALSE(has(found.ptx, R"(mov\.b64\s+\{)"));
}

TEMPLATE_TEST_CASE("the magnitude of the least integer is negative", "", std::int16_t, int, int64_t) {
  const Result found = of_threads(std::numeric_limits<TestType>::min(), [](const Index& t, const Index& p) {
    return select(cast<TestType>(abs(cast<TestType>(p + t))) < 0, t + 5, 77);
  });
  CHECK(found.values == tabulate<int64_t>(threads, [](int t) { return t == 0 ? 5 : 77; }));
  CHECK_FALSE(has(found.ptx, R"(abs\.s)"));
}

TEST_CASE("a maximum of three keeps the sign of a negated operand") {
  const Result found = of_threads(-9, [](const Index& t, const Index& p) {
    const Int32 a = cast<int>(t + p);
    const Int32 b = cast<int>(p);
    return max(max(-a, b), a * a - 99) * 1000 + min(min(a * 3, -b), 20 - a);
  });
  CHECK(found.values == tabulate<int64_t>(threads, [](int t) {
          const int a = t - 9;
          return std::max({-a, -9, a * a - 99}) * 1000 + std::min({a * 3, 9, 20 - a});
        }));
  CHECK_FALSE(has(found.ptx, R"((min|max)\.s32)"));
}

TEMPLATE_TEST_CASE("an unsigned maximum does not cancel a signed minimum with 0", "", std::int32_t, std::int64_t) {
  using Unsigned = std::make_unsigned_t<TestType>;
  const Result found = of_threads(-9, [](const Index& t, const Index& p) {
    const Value<TestType> x = cast<TestType>(t + p);
    const Value<Unsigned> hidden_zero = cast<Unsigned>(mul_high(Int64{0}, Int64{t * p}));
    return Index{cast<TestType>(max(cast<Unsigned>(min(x, 0)), hidden_zero))} * 1000 +
           Index{min(cast<TestType>(max(cast<Unsigned>(x), hidden_zero)), 0)};
  });
  CHECK(found.values == tabulate<int64_t>(threads, [](int t) { return std::min(t - 9, 0) * 1001; }));
  CHECK_FALSE(has(found.ptx, R"(max\.u)"));
}

TEST_CASE("cp.async carries no policy of eviction") {
  const auto x = to_device(tabulate<int>(4, [](int i) { return i + 1; }));
  const auto host = [](Tensor<int> numbers) {
    launch({}, [&] {
      const auto shared = make_smem_tensor<int>(make_layout(4));
      copy(make_copy_atom<int>(CpAsync{}), local_tile(with_cache_hint(numbers, CacheHint::EvictFirst), 4, 0), shared);
      cp_async_commit();
      cp_async_wait(0);
      numbers(0) = shared(3);
    });
  };
  const auto function = compile(jit("test", host), x);
  function(x);
  CHECK(x.to_host() == vector{4, 2, 3, 4});
  CHECK((has(std::string{function.ptx()}, R"(cp\.async\.cg)") && !has(std::string{function.ptx()}, "cache_hint")));
}

TEST_CASE("a loop that counts up to zero takes its last step") {
  const Result found = of_threads(0, [](const Index& /*t*/, const Index& /*p*/) {
    Var<Index> steps;
    Var<int> counter = -17;
    Var<int> first = 1;
    Var<int> second;
    const auto count_down = [&] {
      while_(
          [&] {
            steps -= 1;
            return 0 < steps;
          },
          [&] { std::swap(first, second); });
    };
    while_(
        [&] {
          counter += 1;
          return counter <= 0;
        },
        count_down);
    return steps * 1000 + Index{counter * 100 + first * 10 + second};
  });
  CHECK(found.values == vector<int64_t>(threads, -17 * 1000 + 110));
  CHECK(has(found.ptx, R"(xor\.b32 %r\d+, %r\d+, 0x80000000;)"));
}

TEST_CASE("the least 16-bit integer is its own negation") {
  const Result found = of_threads(
      INT16_MIN, [](const Index& t, const Index& p) { return cast<std::int16_t>(-cast<std::int16_t>(p + t)); });
  CHECK(found.values == tabulate<int64_t>(threads, [](int t) { return t == 0 ? INT16_MIN : -INT16_MIN - t; }));
  CHECK_FALSE(has(found.ptx, R"(neg\.s16)"));
}

TEST_CASE("a loop whose counter may wrap round is not unrolled") {
  static constexpr int64_t step = INT64_MIN + INT32_MAX;
  const Result found = of_threads(-5, [](const Index& t, const Index& p) {
    Var<Index> v = p + t;
    while_([&] { return v < -1; }, [&] { v += step; });
    return v.get();
  });
  CHECK(found.values == tabulate<int64_t>(threads, [](int t) {
          std::uint64_t v = t - 5;
          while (static_cast<int64_t>(v) < -1) v += step;
          return v;
        }));
  CHECK_THAT(found.ptx, Says("nounroll"));
  for (const int stride : {1, 32, -3}) {
    const Result counted = of_threads(9, [&](const Index& t, const Index& p) {
      Var<Index> sum;
      for (auto i : range(t, p, stride)) {
        sum ^= i * i;
        nanosleep(0);  // It leaves the unrolling to the assembler.
      }
      return sum.get();
    });
    CHECK_THAT(counted.ptx, !Says("nounroll"));
  }
}

TEST_CASE("a loop whose counter may be too far from its bound for their type is not unrolled") {
  const auto check = []<class T>(T bound, int step) {
    CAPTURE(bound, step);
    const Result found = of_threads(step * 5, [&](const Index& t, const Index& p) {
      Var<T> v = cast<T>(p + t * step);
      const auto steps_on = [&] {
        nanosleep(0);
        v += step;
        return step > 0 ? Boolean{v < bound} : Boolean{v > bound};
      };
      while_(steps_on, [] {});
      return Index{v.get()};
    });
    CHECK(found.values == tabulate<int64_t>(threads, [&](int t) { return (t + 6) * step; }));
    CHECK_THAT(found.ptx, Says("nounroll"));
  };
  check(INT64_MIN + 2, 1);
  check(INT64_MAX - 2, -1);
  check(INT32_MIN + 20, 3);
}

TEST_CASE("a loop's counter can be divided by a parameter of 64 bits") {
  const Result found = of_threads(3, [](const Index& t, const Index& p) {
    Var<Index> sum;
    for (auto i : range(cast<unsigned>(p) % 7, t)) sum += i / p;
    return sum.get();
  });
  CHECK(found.values == tabulate<int64_t>(threads, [](int t) {
          int sum = 0;
          for (int i = 3; i < t; ++i) sum += i / 3;
          return sum;
        }));
}

TEST_CASE("a value with few digits still overflows a half") {
  const Result of_integer =
      of_threads(0, [](const Index& t, const Index& /*p*/) { return cast<Index>(isinf(cast<half_t>(t << 20))); });
  CHECK(of_integer.values == tabulate<int64_t>(threads, [](int t) { return t > 0; }));
  CHECK_THAT(of_integer.ptx, Says("cvt.rn.f16"));
  const Result of_product = of_threads(1 << 20, [](const Index& t, const Index& p) {
    return cast<Index>(cast<half_t>(cast<bfloat16_t>(p) * cast<half_t>(cast<float>(t) / 1024)));
  });
  CHECK(of_product.values == tabulate<int64_t>(threads, [](int t) { return 1024 * t; }));
  CHECK_THAT(of_product.ptx, !Says("mul.rn.f16"));
}

TEST_CASE("loops without effect do not reach the assembler") {
  const auto kernel = test::trace_kernel([] {
    for (auto i : range(Index{clock64()} % 7, 0, -3).unroll(2)) {
      for ([[maybe_unused]] auto j : range(i, 5, i | 1)) {
      }
    }
  });
  CHECK_THAT(std::string{kernel.ptx()}, !Says("nounroll"));
}

TEST_CASE("a shift of a constant sees all 64 bits of its count") {
  constexpr int64_t p = int64_t{1} << 62;
  const vector<int64_t> nothing(threads);
  for (const auto shift :
       {+[](const Index& n) { return Index{1} >> n; }, +[](const Index& n) { return Index{1} << n; },
        +[](const Index& n) { return select(cast<std::uint64_t>(n) < 64, Index{4} >> (n & 63), 0); }}) {
    const Result found = of_threads(p, [&](const Index& t, const Index& n) { return shift(n + t - 17); });
    CHECK(found.values == nothing);
    CHECK(has(found.ptx, R"(setp\.\w+\.[ub]64)"));
  }
}

TEST_CASE("a shift sees the high bits of a count whose low bits are known to be small") {
  const Result found = of_threads(0, [](const Index& t, const Index& /*p*/) { return Int64{1} << rotr(Int64{t}, 1); });
  CHECK(found.values == tabulate<int64_t>(threads, [](int t) { return t % 2 == 0 ? int64_t{1} << t / 2 : 0; }));
  CHECK(has(found.ptx, R"(selp\.b64)"));
}

TEST_CASE("a negation comes before the shift that follows it") {
  const int count = GENERATE(5, 31);
  const Result found = of_threads(
      7, [&](const Index& t, const Index& p) { return cast<int>((-cast<int>(t * p) >> count) + cast<int>(p)); });
  CHECK(found.values == tabulate<int64_t>(threads, [&](int t) { return (-7 * t >> count) + 7; }));
  CHECK((has(found.ptx, R"(bfe\.s32)") && !has(found.ptx, R"(shr\.s32)")));
}

TEST_CASE("a divisor that the host would compute otherwise is left to the kernel") {
  const auto divide = jit([](Tensor<int> out, Float32 n, int which) {
    launch({.block = threads}, [&] {
      const std::array divisors{cast<int>(n * rsqrt(n)), cast<int>(exp(log(n))), cast<int>(n * fast::rcp(sqrt(n))),
                                bit_cast<int>((n - n) / (n - n)) >> 24, cast<int>(copysign(n, sqrt(-n)))};
      out(0, thread_idx().x) = divisors[which];
      out(1, thread_idx().x) = cast<int>(3100110 + thread_idx().x) / divisors[which];
    });
  });
  const auto out = zeros<int>({2, threads});
  for (int which = 0; which < 5; ++which) {
    for (const float root : {121.0F, 120.0F, 11.0F, 41.0F, 55.0F, 97.0F, 237.0F}) {
      divide(out, root * root, which);
      const vector<int> found = out.to_host();
      CHECK(found[threads] == 3100110 / found[0]);
    }
    CHECK(has(std::string{compile(divide, out, 1.0F, which).ptx()}, R"(div\.s32)"));
  }
}

TEST_CASE("an mma is neither copied nor moved into a branch") {
  const bool is_used_by_all = GENERATE(true, false);
  const auto body = [&](Tensor<float> y) {
    launch({.grid = size(y) / 96, .block = threads}, [&] {
      const Index t = thread_idx().x;
      if_(t < 4, [&] { y(32 + t) = 1; });
      const Float32 sum = product_of_ones()(0);
      if (is_used_by_all) y(t) = sum;
      if_(t < 4, [&] { y(64 + t) = sum; });
    });
  };
  const auto y = zeros<float>({96});
  const auto function = compile(jit(body), y);
  function(y);
  CHECK(y.to_host()[67] == 16);
  const std::string ptx{function.ptx()};
  CHECK(occurrences(ptx, "mma.sync") == 1);
  CHECK(ptx.find("mma.sync") < ptx.rfind("bra"));
}

TEST_CASE("an mma of 16 rows of doubles is not given the choice of whether to accumulate") {
  const auto steps = jit([](Tensor<double> x) {
    launch({.block = threads}, [&] {
      const auto a = make_fragment<double>(make_shape(2, 1, 1));
      const auto b = make_fragment<double>(make_shape(1, 1, 1));
      const auto c = make_fragment<double>(make_shape(4, 1, 1));
      fill(a, x(thread_idx().x));
      fill(b, 2);
      fill(c, 9);
      const TiledMma mma = make_tiled_mma(make_mma_atom<double, double, double>({16, 8, 4}));
      for (auto step : range(size(x))) gemm(mma, c, a, b, {.accumulate = step > 0});
      for (int i = 0; i < 4; ++i) x(i * threads + thread_idx().x) = c(i);
    });
  });
  const std::string sass = compile(steps, GPUArch{"sm_90a"}, describe<double>({4 * threads})).sass();
  CHECK(has(sass, "DMMA"));
  CHECK_FALSE(has(sass, "DMMA.*UP[0-9]"));
}

TEST_CASE("a TMA load that stays in its block is a plain instruction on sm_120") {
  const auto load = jit([](Tensor<float> x) {
    const auto tma = make_tma_copy(x, make_layout(64));
    launch({}, [&] {
      const auto shared = make_smem_tensor<float>(make_layout(64));
      const Mbarrier landed{make_smem_tensor<std::uint64_t>(make_layout(1)).data()};
      copy(tma.with(landed), local_tile(tma.coordinates(), 64, 0), shared);
      bulk_copy(local_tile(x, 64, 1), shared, landed);
    });
  });
  const auto compiled = compile(load, GPUArch{"sm_120a"}, describe<float>({128}));
  CHECK_THAT(compiled.sass(), Says("UTMALDG", "UBLKCP") && !Says("CALL"));
  CHECK(compiled.kernels()[0].warnings.empty());
}

TEST_CASE("a read-only load stays after the wait for the kernel before") {
  const auto ptx_with = [](bool waits) {
    const auto body = [&](Tensor<float> x) {
      launch({.dependent = waits}, [&] {
        if (waits) wait_for_prior_grid();
        x(1) = with_cache_hint(x, CacheHint::ReadOnly)(0);
      });
    };
    return std::string{compile(jit(body), GPUArch{"sm_90a"}, describe<float>({2})).ptx()};
  };
  CHECK_THAT(ptx_with(false), Says("ld.global.nc"));
  CHECK_THAT(ptx_with(true), !Says(".nc"));
  CHECK(ptx_with(true).find("griddepcontrol.wait") < ptx_with(true).find("ld.global"));
}

TEST_CASE("inline PTX stays as it was written") {
  const auto kernel = test::trace_kernel(
      [] { cutejit::printf("{}", inline_ptx<int(int)>("\n\tabs.s32 %0, %1;")(cast<int>(thread_idx().x))); });
  CHECK_THAT(std::string{kernel.ptx()}, Says("abs.s32"));
}

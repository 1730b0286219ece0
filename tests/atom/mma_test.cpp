// Every matrix instruction, against plain loops. The operands are small integers, so every sum is exact.
#include "atom/in_registers.hpp"
#include "support/support.hpp"

using namespace cutejit;
using std::vector;
using test::in_registers;

namespace {

struct Problem {
  int m;
  int n;
  int k;

  /// Random numbers from 0 to 4, so that no swap of rows or columns goes unseen. Types with a sign get -2 to 2.
  template <class T>
  [[nodiscard]] vector<int> operand(int rows, unsigned seed) const {
    std::mt19937 random{seed};
    return test::tabulate<int>(rows * k,
                               [&](int) { return static_cast<int>(random() % 5) - (std::is_unsigned_v<T> ? 0 : 2); });
  }

  template <class T>
  [[nodiscard]] Array<T> on_device(const vector<int>& values) const {
    return to_device(test::tabulate<T>(std::ssize(values), [&](int i) { return values[i]; }),
                     {std::ssize(values) / k, k});
  }

  /// `kernel(a, b, c)` must leave `times` the product in `c`.
  template <class A, class B, class C, class Kernel>
  void check(int threads, int times, const Kernel& kernel) const {
    const vector<int> a = operand<A>(m, 1);
    const vector<int> b = operand<B>(n, 2);
    const vector<C> found = test::on_both_devices([&] {
      const auto c = zeros<C>({m, n});
      test::call(
          {},
          [&](Tensor<A> x, Tensor<B> y, Tensor<C> z) {
            const auto fixed = [](const auto& t, int rows, int columns) {
              return make_tensor(t.data(), make_layout({rows, columns}, LayoutRight{}));
            };
            launch({.block = threads}, [&] { kernel(fixed(x, m, k), fixed(y, n, k), fixed(z, m, n)); });
          },
          on_device<A>(a), on_device<B>(b), c);
      // A sum of zeros may have either sign.
      vector<C> result = c.to_host();
      for (C& x : result) x = x == 0 ? C{} : x;
      return result;
    });
    const auto expected = test::tabulate<double>(m * n, [&](int i) {
      int sum = 0;
      for (int j = 0; j < k; ++j) sum += a[i / n * k + j] * b[i % n * k + j];
      return times * sum;
    });
    CHECK(std::ranges::equal(found, expected, [](C x, double y) { return x == y; }));
  }
};

template <class A, class B, class C>
void check_in_registers(const MmaAtom& atom) {
  const TiledMma mma = make_tiled_mma(atom, make_layout({2, 2}));
  const auto twice = [&](int axis) { return static_cast<int>(2 * size(mma.tile_shape()[axis]).value()); };
  const Problem problem{twice(0), twice(1), twice(2)};
  CAPTURE(to_string(atom.shape_mnk), to_string(atom.detail->a_type), to_string(atom.detail->b_type),
          to_string(atom.detail->c_type));
  problem.check<A, B, C>(size(mma).value(), 2, [&](const auto& a, const auto& b, const auto& c) {
    const ThrMma mine = mma.get_slice(thread_idx().x);
    const auto sums = partition_fragment_C<C>(mma, c.shape());
    fill(sums, 9);
    for (auto pass : range(2).unroll(1))
      gemm(mma, sums, in_registers(mine.partition_A(a)), in_registers(mine.partition_B(b)), {.accumulate = pass > 0});
    copy(sums, mine.partition_C(c));
  });
}

template <class A, class B, class C>
void check_sync() {
  const int longest = sizeof(A) == 8 ? 4 : 32 / sizeof(A);
  check_in_registers<A, B, C>(make_mma_atom<A, B, C>());
  if (sizeof(A) != 8) check_in_registers<A, B, C>(make_mma_atom<A, B, C>(longest / 2));
}

struct WgmmaForm {
  int n = 64;
  OperandSource source = OperandSource::Shared;
  Major a = Major::K;
  Major b = Major::K;
  int swizzle = 128;
};

template <class A, class B = A, class C = float>
void check_wgmma(const WgmmaForm& form) {
  CAPTURE(form.n, form.source, form.a, form.b, form.swizzle, to_string(detail::type_of<A>), sizeof(C));
  const Problem problem{64, form.n, 128 / sizeof(A)};
  problem.check<A, B, C>(128, 2, [&](const auto& a, const auto& b, const auto& c) {
    const Index thread = thread_idx().x;
    const auto staged = [&]<class T>(const Tensor<T>& from, Major major) {
      const auto to = make_smem_tensor<T>(tile_to_shape(smem_layout_atom<T>(major, form.swizzle), from.shape()));
      for (auto i : range(thread, size(from), 128).unroll(1)) to(i) = from(i);
      return to;
    };
    const TiledMma mma = make_tiled_mma(make_wgmma_atom<A, B, C>(form.n, form.source));
    const ThrMma mine = mma.get_slice(thread);
    const auto left =
        form.source == OperandSource::Shared ? mine.partition_A(staged(a, form.a)) : in_registers(mine.partition_A(a));
    const auto right = mine.partition_B(staged(b, form.b));
    const auto sums = partition_fragment_C<C>(mma, c.shape());
    fill(sums, 9);
    fence_proxy_async();
    sync_threads();
    for (const bool accumulate : {false, true}) {
      wgmma_fence();
      gemm(mma, sums, left, right, {.accumulate = accumulate});
      wgmma_commit();
      wgmma_wait(0);
    }
    copy(sums, mine.partition_C(c));
  });
}

}  // namespace

TEST_CASE("mma.sync multiplies every type") {
  check_sync<half_t, half_t, float>();
  check_sync<half_t, half_t, half_t>();
  check_sync<bfloat16_t, bfloat16_t, float>();
  check_sync<tfloat32_t, tfloat32_t, float>();
  check_sync<double, double, double>();
  check_sync<std::int8_t, std::int8_t, int>();
  check_sync<std::uint8_t, std::int8_t, int>();
  check_sync<float_e4m3_t, float_e4m3_t, float>();
  check_sync<float_e5m2_t, float_e4m3_t, half_t>();
}

TEST_CASE("mma.sync multiplies doubles in 16 rows") {
  test::need_hopper();
  const int k = GENERATE(4, 8, 16);
  const MmaAtom atom = make_mma_atom<double, double, double>({16, 8, k});
  check_in_registers<double, double, double>(atom);
  if (k != 4) CHECK(make_mma_atom<double, double, double>(k).shape_mnk == atom.shape_mnk);
  // These are the layouts of the PTX manual: a thread's values go down by 8 rows, and then along by 4 columns.
  for (int value = 0; value < k / 2; ++value)
    CHECK(atom.a_layout(6, value).is(1 + value % 2 * 8 + 16 * (2 + value / 2 * 4)));
  for (int value = 0; value < k / 4; ++value) CHECK(atom.b_layout(6, value).is(1 + 8 * (2 + value * 4)));
}

TEST_CASE("the multiply-add atom tiles like any other") {
  check_in_registers<float, float, float>(make_fma_atom<float>());
  check_in_registers<std::int8_t, std::int8_t, int>(make_fma_atom<std::int8_t, std::int8_t, int>());
}

TEST_CASE("wgmma multiplies at every N") {
  test::need_hopper();
  for (int n = 8; n <= 256; n += 8) check_wgmma<bfloat16_t>({.n = n});
}

TEST_CASE("wgmma reads either major mode through every swizzle") {
  test::need_hopper();
  const int swizzle = GENERATE(16, 32, 64, 128);
  for (const Major b : {Major::K, Major::MN}) {
    for (const Major a : {Major::K, Major::MN}) check_wgmma<half_t>({.n = 128, .a = a, .b = b, .swizzle = swizzle});
    check_wgmma<half_t>({.source = OperandSource::Registers, .b = b, .swizzle = swizzle});
  }
}

TEST_CASE("wgmma multiplies every type, with A from either source") {
  test::need_hopper();
  const WgmmaForm form{.n = 48, .source = GENERATE(OperandSource::Shared, OperandSource::Registers)};
  check_wgmma<half_t, half_t, half_t>(form);
  check_wgmma<bfloat16_t>(form);
  check_wgmma<tfloat32_t>(form);
  check_wgmma<std::int8_t, std::int8_t, int>(form);
  check_wgmma<std::uint8_t, std::int8_t, int>(form);
  check_wgmma<float_e4m3_t>(form);
  check_wgmma<float_e5m2_t, float_e4m3_t, half_t>(form);
}

TEST_CASE("accumulators are zero at first, wherever a wgmma may not have replaced them") {
  test::need_hopper();
  enum class Loop : std::uint8_t { Replaces, Accumulates, NeverRuns, SkipsFirst, StartsLater };
  const Loop loop = GENERATE(Loop::Replaces, Loop::Accumulates, Loop::NeverRuns, Loop::SkipsFirst, Loop::StartsLater);
  const auto kernel = [&](const Tensor<float>& out) {
    const Index thread = thread_idx().x;
    const auto ones = make_smem_tensor<half_t>(tile_to_shape(smem_layout_atom<half_t>(Major::K, 32), {64, 16}));
    for (auto i : range(thread, size(ones), 128).unroll(1)) ones(i) = 1;
    fence_proxy_async();
    sync_threads();
    const TiledMma mma = make_tiled_mma(make_wgmma_atom<half_t>(64));
    const ThrMma mine = mma.get_slice(thread);
    const auto sums = partition_fragment_C(mma, {64, 64});
    const Index stop = loop == Loop::NeverRuns ? cast<Index>(out(thread)) : 3;
    for (auto k : range(loop == Loop::StartsLater ? 1 : 0, stop).unroll(1)) {
      if (loop == Loop::SkipsFirst) if_(k == 0, [] { continue_(); });
      wgmma_fence();
      gemm(mma, sums, mine.partition_A(ones), mine.partition_B(ones),
           {.accumulate = loop == Loop::Accumulates || k > 0});
      wgmma_commit();
      wgmma_wait(0);
    }
    out(thread) = reduce(sums, Plus{}) / 32;
  };
  const float steps = loop == Loop::NeverRuns ? 0 : loop >= Loop::SkipsFirst ? 2 : 3;
  CHECK(test::run<float>({.block = 128}, 128, kernel) == vector(128, 16 * steps));
  const auto compiled =
      compile(jit([&](Tensor<float> out) { launch({.block = 128}, [&] { kernel(out); }); }), empty<float>({128}));
  CHECK((test::occurrences(compiled.llvm_ir(), "(float 0.000000e+00)") == 0) == (loop == Loop::Replaces));
}

TEST_CASE("an MMA that the hardware lacks is refused") {
  CHECK_THAT(test::trace_error([] { make_mma_atom<float>(); }), Says(test::line(), "no mma.sync multiplies f32"));
  CHECK_THAT(test::trace_error([] { make_mma_atom<half_t>({8, 8, 4}); }), Says("(16,8,8), (16,8,16), not (8,8,4)"));
  CHECK_THAT(test::trace_error([] { make_mma_atom<double, double, double>(32); }), Says("4, 8 or 16, not 32"));
  CHECK_THAT(test::trace_error([] { make_wgmma_atom<half_t>(12); }), Says("multiple of 8", "not 12"));
  const auto from_plain_rows = [] {
    const TiledMma mma = make_tiled_mma(make_wgmma_atom<half_t>(64));
    const auto tile = make_smem_tensor<half_t>(make_layout({64, 16}, LayoutRight{}));
    const ThrMma mine = mma.get_slice(thread_idx().x);
    gemm(mma, partition_fragment_C(mma, {64, 64}), mine.partition_A(tile), mine.partition_B(tile));
  };
  CHECK_THAT(error_of<TraceError>([&] { test::trace_kernel(from_plain_rows, 128, {GPUArch{"sm_90a"}}); }),
             Says("wgmma cannot read B", "smem_layout_atom"));
}

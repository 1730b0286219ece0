// The parts of Blackwell's language that no ready kernel uses.
#include "atom/in_registers.hpp"
#include "blackwell/blackwell.hpp"

#include <cutejit/blocks.hpp>

using namespace cutejit;

namespace {

std::vector<std::uint8_t> random_bytes(int count, unsigned seed) {
  std::mt19937 random{seed};
  return test::tabulate<std::uint8_t>(count, [&](int /*i*/) { return random(); });
}

/// Number `i` of those that lie side by side in `bytes`.
template <class T>
double packed_value(const std::vector<std::uint8_t>& bytes, int i) {
  constexpr int bits = std::same_as<T, float_e2m1_t> ? 4 : 6;
  unsigned code = 0;
  for (int bit = 0; bit < bits; ++bit) code |= (bytes[(i * bits + bit) / 8] >> (i * bits + bit) % 8 & 1U) << bit;
  if constexpr (bits == 4) {
    return static_cast<float>(std::bit_cast<float_e2m3_t>(static_cast<std::uint8_t>(code << 2)));
  } else {
    return static_cast<float>(std::bit_cast<T>(static_cast<std::uint8_t>(code)));
  }
}

template <class A, class B>
void check_padded_product() {
  constexpr int m = 128;
  constexpr int n = 32;
  constexpr int k = 128;
  constexpr int a_bytes = std::same_as<A, float_e2m1_t> ? k / 2 : k * 3 / 4;
  constexpr int b_bytes = std::same_as<B, float_e2m1_t> ? k / 2 : k * 3 / 4;
  const auto a = random_bytes(m * a_bytes, 1);
  const auto b = random_bytes(n * b_bytes, 2);
  const auto c = zeros<float>({m, n});
  const auto host = [&](Tensor<const std::uint8_t> x, Tensor<const std::uint8_t> y, Tensor<float> z) {
    const auto tile = [&](int rows) { return swizzled_layout<std::uint8_t>(Major::K, {rows, k}); };
    const auto ring = [&](int rows) { return swizzled_layout<std::uint8_t>(Major::K, {rows, k, 1}); };
    const auto load_a = make_padding_tma_copy<A>(x, tile(m));
    const auto load_b = make_padding_tma_copy<B>(y, tile(n));
    const Tcgen05Mma<Padded<A>, Padded<B>> mma{{.m = m, .n = n, .negate_a = true}};
    launch({.block = warpgroup_size}, [&] {
      const auto stages_a = make_smem_tensor<Padded<A>>(ring(m));
      const auto stages_b = make_smem_tensor<Padded<B>>(ring(n));
      TensorMemory memory{n};
      const auto sums = memory.make_tensor<float>(mma.d_layout());
      Tcgen05LoadPipeline loaded{stages_a, stages_b};
      AccumulatorPipeline finished{1, warpgroup_size};
      if_(thread_idx().x == 0, [&] {
        const Mbarrier barrier = loaded.producer_acquire().barrier;
        copy(load_a.with(barrier), local_tile(load_a.coordinates(), {m, k}, {0, 0}), stages_a(_, _, 0));
        copy(load_b.with(barrier), local_tile(load_b.coordinates(), {n, k}, {0, 0}), stages_b(_, _, 0));
        loaded.consumer_wait();
        finished.producer_acquire();
        gemm(mma, sums, stages_a(_, _, 0), stages_b(_, _, 0), {.accumulate = false});
        finished.producer_commit();
      });
      finished.consumer_wait();
      for (int which = 0; which < strips_per_warp; ++which) {
        const auto rows = local_tile(z, {rows_per_warp, n}, {strip_of_warp(which), 0});
        const auto own = make_tiled_mma(make_mma_atom<half_t>()).get_slice(lane_idx()).partition_C(rows);
        const auto held = load_sums(tmem_strip(sums, strip_of_warp(which)));
        for (int i = 0; i < size(held); ++i) own(i) = held(i);
      }
      finished.consumer_release();
      memory.release();
    });
  };
  test::call({}, host, to_device(a).view({m, a_bytes}, {a_bytes, 1}), to_device(b).view({n, b_bytes}, {b_bytes, 1}), c);
  CHECK(c.to_host() == test::tabulate<float>(m * n, [&](int i) {
          double sum = 0;
          for (int j = 0; j < k; ++j) sum -= packed_value<A>(a, i / n * k + j) * packed_value<B>(b, i % n * k + j);
          return sum;
        }));
}

/// A warp's product by `atom`, whose packed operands hold two numbers in a byte. `S` is void without scales.
template <class A, class B, class S>
void check_warp_product(const MmaAtom& atom) {
  constexpr bool is_packed = Packed<A>;
  constexpr int m = 32;
  constexpr int n = 16;
  constexpr int k_bytes = 128;
  constexpr int k = k_bytes * (is_packed ? 2 : 1);
  constexpr int run = std::same_as<S, float_e4m3_t> ? 16 : 32;
  using X = std::conditional_t<is_packed, std::uint8_t, A>;
  using Y = std::conditional_t<is_packed, std::uint8_t, B>;
  using Scale = std::conditional_t<std::is_void_v<S>, float_ue8m0_t, S>;
  std::mt19937 random{3};
  const auto small = [&](int /*i*/) {
    return is_packed ? std::uniform_int_distribution{0, 255}(random) : std::uniform_int_distribution{-4, 4}(random);
  };
  const auto a = test::tabulate<X>(m * k_bytes, small);
  const auto b = test::tabulate<Y>(n * k_bytes, small);
  const auto scales =
      test::tabulate<Scale>((m + n) * k / run, [&](int /*i*/) { return std::is_void_v<S> ? 1 : 1 << random() % 3; });
  const auto c = zeros<float>({m * n});
  const auto host = [&](Tensor<X> x, Tensor<Y> y, Tensor<Scale> factors, Tensor<float> z) {
    launch({.block = warp_size}, [&] {
      const auto rows = [](const auto& pointer, int count, int length) {
        return make_tensor(pointer, make_layout({count, length}, LayoutRight{}));
      };
      TiledMma mma = make_tiled_mma(atom);
      const ThrMma mine = mma.get_slice(lane_idx());
      if (!std::is_void_v<S>) {
        mma = mma.with(mine.partition_scales(MmaOperand::A, rows(factors.data(), m, k / run)),
                       mine.partition_scales(MmaOperand::B, rows(factors.data() + m * k / run, n, k / run)));
      }
      const auto sums = partition_fragment_C(mma, {m, n});
      gemm(mma, sums, test::in_registers(mine.partition_A(rows(x.data(), m, k_bytes))),
           test::in_registers(mine.partition_B(rows(y.data(), n, k_bytes))));
      copy(sums, mine.partition_C(rows(z.data(), m, n)));
    });
  };
  test::call({}, host, to_device(a), to_device(b), to_device(scales), c);
  const auto value = [&](const auto& x, int i, int first_scale) {
    const double scale = static_cast<float>(scales[first_scale + i / run]);
    if constexpr (is_packed) {
      return scale * packed_value<A>(x, i);
    } else {
      return scale * static_cast<float>(x[i]);
    }
  };
  CHECK(c.to_host() == test::tabulate<float>(m * n, [&](int i) {
          double sum = 0;
          for (int j = 0; j < k; ++j) sum += value(a, i / n * k + j, 0) * value(b, i % n * k + j, m * k / run);
          return sum;
        }));
}

}  // namespace

TEST_CASE("TMA pads floats of 4 and 6 bits, and tcgen05 multiplies them", "[sm100]") {
  const test::OnTarget target{test::sm100_target()};
  check_padded_product<float_e2m1_t, float_e3m2_t>();
  check_padded_product<float_e2m3_t, float_e2m1_t>();
}

TEST_CASE("sm_120's mma.sync multiplies small floats, with and without scales", "[sm120]") {
  const test::OnTarget target{"sm_120a"};
  const auto scaled = []<class A, class B, class S> { check_warp_product<A, B, S>(make_scaled_mma_atom<A, B, S>()); };
  check_warp_product<float_e2m3_t, float_e5m2_t, void>(make_small_mma_atom<float_e2m3_t, float_e5m2_t>());
  scaled.operator()<float_e4m3_t, float_e3m2_t, float_ue8m0_t>();
  scaled.operator()<float_e2m1_t, float_e2m1_t, float_ue8m0_t>();
  scaled.operator()<float_e2m1_t, float_e2m1_t, float_e4m3_t>();
}

TEST_CASE("paired arithmetic gives the bits of single operations, on any target", "[sm100]") {
  const test::OnTarget target{GENERATE(test::sm100_target(), std::string{"sm_90a"})};
  constexpr int count = 5;
  std::mt19937 random{4};
  const auto x = test::tabulate<float>(3 * count, [&](int /*i*/) { return std::normal_distribution<float>{}(random); });
  const auto found = test::run<float>({}, x, 2 * count, [&](const Tensor<float>& in, const Tensor<float>& out) {
    const auto part = [&](const Tensor<float>& all, int i) { return local_tile(all, count, i); };
    part(out, 0) = paired::add(paired::multiply(part(in, 0), part(in, 1)), part(in, 2));
    part(out, 1) = paired::fma(part(in, 0), part(in, 1), part(in, 2));
  });
  for (int i = 0; i < count; ++i) {
    CHECK(found[i] == x[i] * x[count + i] + x[2 * count + i]);
    CHECK(found[count + i] == std::fma(x[i], x[count + i], x[2 * count + i]));
  }
}

TEST_CASE("clusters that take over each other's tiles do each one once", "[sm100]") {
  const test::OnTarget target{test::sm100_target()};
  const int blocks = GENERATE(1, 2);
  const int rows = GENERATE(2, 38);
  constexpr int columns = 7;
  const auto visits = zeros<int>({rows, columns});
  const auto host = [&](Tensor<int> out) {
    const StealingTileScheduler scheduler{size<0>(out), size<1>(out), {.cluster = blocks}};
    launch({.grid = scheduler.grid(), .block = 2 * warp_size, .cluster = scheduler.cluster()}, [&] {
      const StealingTileScheduler::Tiles tiles{scheduler, blocks};
      if_(thread_idx().x == 0, [&] { tiles.serve(); });
      if_(thread_idx().x == warp_size, [&] {
        for (auto tile : tiles) out(tile.m, tile.n) += 1;
      });
      if (blocks > 1) cluster_sync();
    });
  };
  test::call({}, host, visits);
  CHECK(visits.to_host() == std::vector<int>(rows * columns, 1));
}

TEST_CASE("what Blackwell lacks, or is not known to do, is refused by name") {
  const auto refusal = [](const std::function<void()>& body, const char* arch = "sm_100a") {
    return test::trace_error(body, {GPUArch{arch}});
  };
  CHECK_THAT(refusal([] { TensorMemory{}.release(); }, "sm_90a"), Says("sm_90a", "sm_100a"));
  CHECK_THAT(refusal([] { TensorMemory{}.release(); }, "sm_120a"), Says("sm_120a", "sm_100a"));
  CHECK_THAT(refusal([] { TensorMemory{513}.release(); }), Says("512 columns", "513"));
  CHECK_THAT(refusal([] { std::ignore = TensorMemory{32}.make_tensor<float>(make_layout(33)); }), Says("33 columns"));
  CHECK_THAT(refusal([] { TensorMemory{}.make_tensor<float>(make_layout(1))(0) = 1; }), Says("tensor memory"));
  CHECK_THAT(refusal([] { const AccumulatorPipeline early{1, 32}; }), Says("has allocated none"));
  CHECK_THAT(refusal([] { const Tcgen05Mma<half_t> odd{{.m = 96, .n = 64}}; }), Says("M is 64 or 128, not 96"));
  CHECK_THAT(refusal([] { const Tcgen05Mma<half_t> odd{{.n = 20}}; }), Says("N is a multiple of 8", "20"));
  CHECK_THAT(refusal([] { const Tcgen05Mma<half_t, bfloat16_t> mixed{{.n = 64}}; }),
             Says("does not multiply f16 by bf16"));
  CHECK_THAT(refusal([] { const Tcgen05Mma<float_e2m1_t> half{{.m = 128, .n = 64, .group = BlockGroup::Pair}}; }),
             Says("not established"));
}

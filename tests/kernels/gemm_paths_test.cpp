// The ways in which the GEMM avoids a cliff: parts along K, padded copies, small tiles and prepared ranges.
#include <cutejit/kernels/gemm/resources.hpp>

#include "kernels/product.hpp"

#include <cstring>

using namespace cutejit;
using namespace kernels;
using test::Operand;
using test::Product;
using bf16 = bfloat16_t;

namespace {

/// Its A and B are transposed if their strides say so.
GemmConfig chosen_for(int m, int n, int k, bool transposed = false) {
  const auto operand = [&](int rows) {
    return transposed ? describe<bf16>({rows, k}, {1, rows}) : describe<bf16>({rows, k});
  };
  return choose_gemm({operand(m), operand(n), describe<bf16>({m, n})});
}

template <class T>
bool begin_with_same_bits(const std::vector<T>& a, const std::vector<T>& b) {
  return std::memcmp(a.data(), b.data(), std::min(a.size(), b.size()) * sizeof(T)) == 0;
}

}  // namespace

TEST_CASE("tiles that are cut along K are added up, by every kind of config") {
  GemmConfig config = GENERATE(GemmConfig{.tma = true, .tile_m = 64, .tile_n = 40, .consumers = 1, .trim_k = true},
                               GemmConfig{.tma = true, .tile_n = 64, .cluster_m = 2, .swap_ab = true},
                               GemmConfig{.tma = true, .tile_n = 32, .pingpong = true, .cluster_n = 2},
                               GemmConfig{.tile_m = 16, .tile_n = 64});
  if (config.tma) test::need_hopper();
  config.aligned = true;
  config.split_waves = 2;
  CAPTURE(to_string(config));
  const Product problem{2, 136, 72, 2440, GENERATE(0, 5)};
  problem.check({.config = config});
}

TEST_CASE("whole tiles and parts share one launch, and the epilogue sees each total once") {
  test::need_hopper();
  // The pieces of a tile this wide wait in registers while a part is summed.
  const int tiles = Device::current().sm_count() + 3;
  const Product<bf16, float> problem{tiles, 5, 256, 520};
  const Operand<float> c{{tiles, 5, 256}, 3};
  const auto add = [](Float32 sum, const GemmPlace& at, Tensor<float> old) { return sum + old(at.batch, at.m, at.n); };
  gemm(problem.a.device, problem.b.device, c.device, fuse(add, c.device),
       {.config = GemmConfig{.tma = true, .aligned = true, .tile_m = 64, .consumers = 1, .split_waves = 1}});
  c.check([&](std::int64_t i) { return problem.product(problem.b, i) + c(i / 1280, i / 256 % 5, i % 256); }, 1e-4);
}

TEST_CASE("operands that TMA cannot read are padded, and a C that it cannot store goes by threads") {
  const bool tma = GENERATE(false, true);
  if (tma) test::need_hopper();
  const int transposes = GENERATE(0, 7);
  CAPTURE(tma, transposes);
  const GemmCall call{.config = GemmConfig{.tma = tma, .aligned = !tma, .tile_n = 128, .pad_a = true, .pad_b = true}};
  Product{2, 131, 77, 301, transposes, 1}.check(call);
  const Product<float_e4m3_t, float> bytes{1, 70, 45, 150, transposes, 1};
  gemm(bytes.a.device, bytes.b.device, bytes.c.device, call);
  bytes.c.check([&](std::int64_t i) { return bytes.product(bytes.b, i); }, 150 * 0x1p-14);
}

TEST_CASE("the direct kernel is right for every order of its operands, whole or cut along K") {
  const GemmConfig config = GENERATE(GemmConfig{.tile_m = 1, .tile_n = 32, .split_waves = 1, .direct = true},
                                     GemmConfig{.tile_m = 8, .tile_n = 1024, .direct = true},
                                     GemmConfig{.tile_m = 2, .tile_n = 4, .swap_ab = true, .direct = true});
  const int transposes = GENERATE(0, 7);
  CAPTURE(to_string(config), transposes);
  Product{2, 9, 37, 2203, transposes, 1}.check({.config = config});
}

TEST_CASE("the direct kernel is chosen for thin and tiny products, and refused where it has no meaning") {
  CHECK(chosen_for(1, 40530, 6).direct);
  CHECK(chosen_for(15299, 1, 771).direct);
  CHECK(!chosen_for(512, 512, 512).direct);
  const auto x = zeros<tfloat32_t>({8, 8});
  CHECK_THAT(
      test::error_of<ArgumentError>([&] { gemm(x, x, empty<float>({8, 8}), {.config = GemmConfig{.direct = true}}); }),
      test::Says("direct", "tf32"));
}

TEST_CASE("the shapes that would leave most of the GPU idle, or TMA unused, do not") {
  CHECK(chosen_for(128, 128, 262144).split_waves > 0);
  CHECK(chosen_for(768, 768, 65536, true).tma);
  const GemmConfig unaligned = chosen_for(4096, 4096, 4100);
  CHECK((unaligned.tma && unaligned.pad_a && unaligned.pad_b));
  // A matrix that is read only once is not worth a copy.
  CHECK(!chosen_for(1, 30001, 5001).pad_b);
}

TEST_CASE("int8 is summed exactly, beyond what float can hold") {
  constexpr int k = 2001;
  const auto a = test::tabulate<std::int8_t>(3 * k, [](int i) { return 127 - i % 3; });
  const auto x = to_device(a, {3, k});
  const auto c = empty<std::int32_t>({3, 3});
  for (const bool tma : {false, detail::targets_hopper(Device::current())}) {
    const GemmConfig config{.tma = tma, .tile_n = 16, .split_waves = 1, .pad_a = tma, .pad_b = tma};
    gemm(x, x, c, fuse([](Int32 sum, const GemmPlace& at) { return sum + cast<int>(at.n); }), {.config = config});
    const auto expected = test::tabulate<int>(
        9, [&](int i) { return std::inner_product(&a[i / 3 * k], &a[i / 3 * k] + k, &a[i % 3 * k], i % 3); });
    CHECK(c.to_host() == expected);
  }
}

TEST_CASE("every type is right on Ampere's kernel, and assembles cleanly for Ampere and for Hopper") {
  const auto quiet = test::forbid_warnings();
  const auto check = [&]<class T, class C>(T /*zero*/, C /*zero*/) {
    const auto multiply = jit([](GemmConfig config, Tensor<T> a, Tensor<C> c) { gemm(a, a, c, config); });
    const auto large = describe<T>({4096, 4096});
    const auto product = describe<C>({4096, 4096});
    for (const bool hopper : {false, true}) {
      precompile(multiply, {GPUArch{hopper ? "sm_90a" : "sm_80"}},
                 choose_gemm({.a = large, .b = large, .c = product, .hopper = hopper}), large, product);
    }

    const DeviceScope scope{Device{"emulator"}};
    const auto number = [](int i) { return i * 7 % 11 - 5; };
    const auto a =
        to_device(test::tabulate<T>(40 * 80, [&](int i) { return static_cast<float>(number(i)); }), {40, 80});
    const auto c = empty<C>({40, 40});
    const GemmConfig config{.aligned = true, .tile_m = 32, .tile_n = 64};
    compile(multiply, {GPUArch{"sm_80"}}, config, a, c)(config, a, c);
    const auto expected = test::tabulate<C>(40 * 40, [&](int i) {
      int sum = 0;
      for (int k = 0; k < 80; ++k) sum += number(i / 40 * 80 + k) * number(i % 40 * 80 + k);
      return sum;
    });
    CHECK(c.to_host() == expected);
  };
  check(std::int8_t{}, std::int32_t{});
  check(tfloat32_t{}, float{});
  check(float{}, float{});
  check(double{}, double{});
}

TEST_CASE("float and double have no config with TMA") {
  const auto x = zeros<float>({8, 8});
  CHECK_THAT(error_of<ArgumentError>([&] { gemm(x, x, empty<float>({8, 8}), {.config = GemmConfig{.tma = true}}); }),
             Says("cannot have `tma`"));
}

TEST_CASE("with batch_invariant, a row's bits do not depend on M") {
  const bool on_gpu = !Device::current().is_emulator();
  const int most = on_gpu ? 3000 : 70;
  const int n = on_gpu ? 1000 : 24;
  const int k = GENERATE(4096, 2051);
  const Operand<bf16> a{{most, k}, 1};
  const Operand<bf16> b{{n, k}, 2};
  const auto rows = [&](int m) {
    const auto c = empty<float>({m, n});
    gemm(a.device.slice(0, 0, m), b.device, c, {.batch_invariant = true});
    return c.to_host();
  };
  const std::vector<float> all = rows(most);
  for (int m = 1; m < most; m = m * 6 + 1) CHECK(begin_with_same_bits(rows(m), all));
}

TEST_CASE("with batch_invariant, every portable config scales its blocks in steps of one depth") {
  const auto b = describe<float_e4m3_t>({4096, 4096});
  for (const int m : {1, 4096}) {
    for (const GemmConfig& config : gemm_candidates({.a = b.slice(0, 0, m),
                                                     .b = b,
                                                     .c = describe<bf16>({m, 4096}),
                                                     .hopper = false,
                                                     .batch_invariant = true,
                                                     .kind = GemmKind::BlockScaled}))
      REQUIRE(PortableTile{config, 1, 1}.depth == 32);
  }
}

TEST_CASE("no copy is made that would take over 2 GiB once it is padded") {
  const auto a = describe<half_t>({1 << 28, 3});
  const auto all = gemm_candidates({a, describe<half_t>({64, 3}), describe<half_t>({1 << 28, 64})});
  CHECK(std::ranges::none_of(all, &GemmConfig::pad_a));
}

TEST_CASE("a prepared GEMM serves every M with no further compile") {
  constexpr int most = 300;
  const int transposes = GENERATE(0, 5);
  const Product problem{1, most, 40, 1096, transposes};
  const auto layer = prepare_gemm(problem.a.device, problem.b.device, problem.c.device);
  const auto rows = [&](int m) {
    layer(problem.a.device.slice(1, 0, m), problem.b.device, problem.c.device.slice(1, 0, m));
  };
  allow_compiling(false);
  for (const int m : {0, 1, 7, 64, 129, most}) CHECK_NOTHROW(rows(m));
  allow_compiling(true);
  problem.c.check([&](std::int64_t i) { return problem.product(problem.b, i); }, 1e-3);
  CHECK_THAT(error_of<ArgumentError>(
                 [&] { layer(zeros<bf16>({1, most + 1, 1096}), problem.b.device, empty<bf16>({1, most + 1, 40})); }),
             Says("an M of up to 300, not 301"));
}

TEST_CASE("a range of M gets at most 16 configs, each of which serves some M") {
  const GemmProblem layer{describe<bf16>({4096, 4096}), describe<bf16>({14336, 4096}), describe<bf16>({4096, 14336})};
  const detail::GemmRange range{layer, {}, 16};
  std::vector<bool> is_used(range.configs().size());
  for (int m = 1; m <= 4096; ++m) is_used.at(range.choose({m, 14336})) = true;
  CHECK((is_used.size() > 4 && is_used.size() <= 16));
  CHECK(std::ranges::count(is_used, false) == 0);
}

TEST_CASE("a prepared GEMM takes new inputs for its epilogue") {
  const Product problem{1, 20, 16, 64};
  const auto add = [](Float32 sum, const GemmPlace& /*at*/, Float32 offset) { return sum + offset; };
  const auto layer = prepare_gemm(problem.a.device, problem.b.device, problem.c.device, fuse(add, 0.0F));
  layer(problem.a.device, problem.b.device, problem.c.device, fuse(add, 3.0F));
  problem.c.check([&](std::int64_t i) { return problem.product(problem.b, i) + 3; }, 1e-4);
}

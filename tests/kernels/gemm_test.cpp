// The library's dense GEMM.
#include "kernels/product.hpp"

using namespace cutejit;
using kernels::GemmConfig;
using kernels::GemmPlace;
using test::Operand;
using test::Product;
using bf16 = bfloat16_t;

TEST_CASE("gemm is right at any size") {
  const auto [batches, m, n, k] = GENERATE(table<int, int, int, int>({{1, 1, 1, 1},
                                                                      {1, 0, 8, 8},
                                                                      {0, 8, 8, 8},
                                                                      {1, 9, 16, 0},
                                                                      {1, 300, 520, 200},
                                                                      {3, 70, 33, 129},
                                                                      {1, 16, 64, 2000}}));
  const int pad = GENERATE(1, 16);
  CAPTURE(batches, m, n, k, pad);
  Product{batches, m, n, k, 0, pad}.check();
}

TEST_CASE("gemm takes every transpose, on either kernel") {
  const int transposes = GENERATE(0, 1, 2, 3, 4, 7);
  const int kernel = GENERATE(0, 1, 2);
  CAPTURE(transposes, kernel);
  const Product<half_t, half_t> problem{2, 136, 200, 72, transposes};
  problem.check({.config = kernel == 2 ? std::nullopt : std::optional{GemmConfig{.aligned = kernel == 1}}});
}

TEST_CASE("every kind of Hopper config is right, and on the fast path") {
  test::need_hopper();
  const auto quiet = test::forbid_warnings();
  GemmConfig config = GENERATE(GemmConfig{.cluster_m = 2}, GemmConfig{.tile_m = 256, .tile_n = 208, .cluster_n = 2},
                               GemmConfig{.tile_m = 192, .tile_n = 192, .consumers = 3},
                               GemmConfig{.tile_n = 208, .pingpong = true, .cluster_m = 2},
                               GemmConfig{.tile_m = 64, .tile_n = 32, .tile_k_bytes = 256, .consumers = 1},
                               GemmConfig{.tile_m = 64, .tile_n = 64, .consumers = 1, .split_k = 2},
                               GemmConfig{.tile_n = 128, .split_k = 8},
                               GemmConfig{.tile_m = 256, .tile_n = 152, .cluster_m = 2, .trim_k = true},
                               GemmConfig{.tile_n = 200, .cluster_n = 2, .trim_k = true, .swap_ab = true});
  config.tma = config.aligned = true;
  CAPTURE(to_string(config));
  Product{2, 520, 424, 328}.check({.config = config});
}

TEST_CASE("tiles that overlap at an edge store each element once, at any width and depth") {
  test::need_hopper();
  const auto [tile_n, k] = GENERATE(table<int, int>({{8, 8}, {24, 72}, {88, 136}, {248, 400}}));
  const GemmConfig config{
      .tma = true, .aligned = true, .tile_n = tile_n, .cluster_m = 2, .trim_k = true, .swap_ab = GENERATE(false, true)};
  CAPTURE(to_string(config));
  const auto in_place = [&]<class C>(const Product<bf16, C>& problem) {
    const Operand<C> c{{1, problem.m, problem.n}, 3};
    const auto add = [](Float32 sum, const GemmPlace& at, Tensor<C> old) { return sum + old(0, at.m, at.n); };
    kernels::gemm(problem.a.device, problem.b.device, c.device, kernels::fuse(add, c.device), {.config = config});
    c.check([&](std::int64_t i) { return problem.product(problem.b, i) + c(0, i / problem.n, i % problem.n); }, 1e-4);
  };
  in_place(Product{1, 277, 264, k});
  in_place(Product<bf16, float>{1, 149, 268, k});
}

TEST_CASE("the chosen configs neither spill nor serialise") {
  const auto quiet = test::forbid_warnings();
  const auto with_bias = jit([](GemmConfig config, Tensor<bf16> a, Tensor<bf16> b, Tensor<bf16> c) {
    kernels::gemm(a, b, c, config,
                  [&](const Float32& sum, const GemmPlace& at) { return kernels::gelu(sum + b(at.n, 0)); });
  });
  for (const auto [m, n, k] : {std::array{7, 4096, 9000}, {397, 10752, 1536}, {3000, 5000, 2056}, {8192, 8192, 8192}}) {
    const auto a = describe<bf16>({m, k});
    const auto b = describe<bf16>({n, k});
    const auto c = describe<bf16>({m, n});
    const GemmConfig config = kernels::choose_gemm({.a = a, .b = b, .c = c, .fused = true});
    CAPTURE(to_string(config));
    CHECK(config.tma);
    precompile(with_bias, {GPUArch{"sm_90a"}}, config, a, b, c);
  }
}

TEST_CASE("each step of 8-bit floats is added before the next starts") {
  const auto function = jit([](Tensor<float_e4m3_t> a, Tensor<bf16> c) {
    kernels::gemm(a, a, c, {.tma = true, .aligned = true, .tile_m = 256, .tile_n = 128});
  });
  const std::string ptx{
      compile(function, {GPUArch{"sm_90a"}}, describe<float_e4m3_t>({512, 512}), describe<bf16>({512, 512})).ptx()};
  const std::string after_first = ptx.substr(ptx.find("wgmma.wait_group"));
  CHECK(test::occurrences(after_first.substr(0, after_first.find("wgmma.mma_async")), "add.rn.f32") == 64);
}

TEST_CASE("inputs may be const") {
  const Product problem{1, 9, 16, 24};
  const Array<const bf16> a = problem.a.device;
  kernels::gemm(a, problem.b.device, problem.c.device);
  problem.c.check([&](std::int64_t i) { return problem.product(problem.b, i); }, 1e-5);
}

TEST_CASE("gemm multiplies 8-bit floats with scales, and writes f32") {
  const bool fast = GENERATE(false, true);
  const Product<float_e4m3_t, float> problem{1, 130, 72, 400, GENERATE(0, 1)};
  const Operand<float> rows{{130}, 3};
  kernels::gemm(problem.a.device, problem.b.device, problem.c.device,
                kernels::scaled(rows.device, to_device(std::vector{0.5F})), {.fast_accumulation = fast});
  // Hopper's tensor cores keep about 14 bits of a sum of 8-bit floats.
  problem.c.check([&](std::int64_t i) { return problem.product(problem.b, i) * rows(i / 72) / 2; }, 400 * 0x1p-14);
  CHECK_THAT(error_of<ArgumentError>([&] {
               kernels::gemm(problem.a.device, problem.b.device, problem.c.device,
                             kernels::scaled(rows.device, rows.device));
             }),
             Says("130 scales for 72 rows"));
}

TEST_CASE("gemm multiplies 8-bit floats on a GPU whose tensor cores cannot") {
  const DeviceScope scope{Device{"emulator"}};
  const Product<float_e4m3_t, float> problem{1, 130, 72, 80};
  const auto multiply = [](Tensor<float_e4m3_t> a, Tensor<float_e4m3_t> b, Tensor<float> c) {
    kernels::gemm(a, b, c, {.aligned = true});
  };
  test::call({GPUArch{"sm_80"}}, multiply, problem.a.device, problem.b.device, problem.c.device);
  problem.c.check([&](std::int64_t i) { return problem.product(problem.b, i); }, 80 * 0x1p-21);

  // Every value of the type, NaN too, times 1.
  const auto all =
      test::tabulate<float_e4m3_t>(256 * 16, [](int i) { return float_e4m3_t::from_bits(i % 16 == 5 ? i / 16 : 0); });
  const auto c = empty<float>({1, 256, 1});
  test::call({GPUArch{"sm_80"}}, multiply, to_device(all, {1, 256, 16}),
             to_device(std::vector(16, float_e4m3_t{1.0F}), {1, 1, 16}), c);
  const std::vector<float> found = c.to_host();
  for (int i = 0; i < 256; ++i) CHECK((i % 128 == 127 ? std::isnan(found[i]) : found[i] == float{all[i * 16 + 5]}));
}

TEST_CASE("tuning a gemm that adds to C adds once") {
  test::need_gpu();  // It compiles and times 32 kernels.
  const auto ones = to_device(std::vector(64 * 64, bf16{1.0F}), {64, 64});
  const auto c = to_device(std::vector(64 * 64, 1.0F), {64, 64});
  const auto add = [](Float32 sum, const GemmPlace& at, Tensor<float> old) { return sum + old(at.m, at.n); };
  const UniqueStream stream;
  kernels::gemm(ones, ones, c, kernels::fuse(add, c), {.stream = stream, .autotune = true});
  CHECK(c.to_host() == std::vector(64 * 64, 65.0F));
}

TEST_CASE("an epilogue gets its place, and inputs of its own") {
  const Product problem{2, 100, 72, 64, GENERATE(0, 4), GENERATE(1, 16)};
  const Operand<bf16> bias{{72}, 3};
  const auto epilogue = [](Float32 sum, const GemmPlace& at, Tensor<bf16> added, Float32 step) {
    return kernels::gelu(sum + added(at.n)) + step * cast<float>(at.m + 200 * at.batch);
  };
  kernels::gemm(problem.a.device, problem.b.device, problem.c.device, kernels::fuse(epilogue, bias.device, 0.125F));
  problem.c.check(
      [&](std::int64_t i) {
        const double x = problem.product(problem.b, i) + bias(i % 72);
        const std::int64_t place = i / 72 % 100 + i / 7200 * 200;
        return x / 2 * (1 + std::tanh(0.7978845608 * (x + 0.044715 * x * x * x))) + 0.125 * static_cast<double>(place);
      },
      0x1p-8);
}

TEST_CASE("a gated gemm combines two products") {
  const int transposes = GENERATE(0, 2, 4);
  const int k = GENERATE(72, 73);
  const Product problem{1, 200, 136, k, transposes, 1};
  const Operand<bf16> up{{1, 136, k}, 4, 1, Product<>::order(transposes & 2)};
  const auto swiglu = [](Float32 gate, Float32 other, const GemmPlace&) { return kernels::silu(gate) * other; };
  kernels::gated_gemm(problem.a.device, problem.b.device, up.device, problem.c.device, kernels::fuse(swiglu));
  problem.c.check(
      [&](std::int64_t i) {
        const double gate = problem.product(problem.b, i);
        return gate / (1 + std::exp(-gate)) * problem.product(up, i);
      },
      1e-4);
}

TEST_CASE("a batch may share one matrix") {
  const Product problem{3, 40, 24, 64};
  kernels::gemm(problem.a.device, problem.b.device.view({3, 24, 64}, {0, 64, 1}), problem.c.device);
  problem.c.check(
      [&](std::int64_t i) {
        double sum = 0;
        for (int j = 0; j < 64; ++j) sum += problem.a(i / 960, i / 24 % 40, j) * problem.b(0, i % 24, j);
        return sum;
      },
      1e-4);
}

TEST_CASE("a function goes on after an empty gemm") {
  const auto then_mark = jit("then_mark", [](Tensor<bf16> x, Tensor<int> mark) {
    kernels::gemm(x, x, x, {});
    launch({.grid = 1, .block = 1}, [&] { mark(0) = 7; });
  });
  const auto mark = zeros<int>({1});
  then_mark(empty<bf16>({0, 0}), mark);
  CHECK(mark.to_host() == std::vector{7});
}

TEST_CASE("gemm refuses what does not multiply") {
  const auto x = zeros<bf16>({8, 16});
  CHECK_THAT(error_of<ArgumentError>([&] { kernels::gemm(x, x, x); }),
             Says("A is (8,16), B is (8,16) and C is (8,16)"));
  CHECK_THAT(error_of<ArgumentError>([&] { kernels::gemm(x, zeros<bf16>({16}), x); }), Says("2 modes"));
  CHECK_THAT(error_of<ArgumentError>([&] { kernels::gemm(x, x, x, {.config = GemmConfig{.tma = true, .tile_m = 7}}); }),
             Says("no config 7x256"));
}

TEST_CASE("gemm assembles for other GPUs") {
  const auto x = describe<bf16>({256, 256});
  const auto function = jit([](Tensor<bf16> a, Tensor<bf16> c) { kernels::gemm(a, a, c, {.aligned = true}); });
  for (const char* arch : {"sm_80", "sm_100a", "sm_120"})
    CHECK_THAT(compile(function, {GPUArch{arch}}, x, x).sass(), Says("HMMA", "LDGSTS"));
}

TEST_CASE("a requirement in an epilogue is checked before the launch") {
  const auto x = zeros<bfloat16_t>({128, 128});
  const auto add_bias = [](Float32 sum, const kernels::GemmPlace& at, Tensor<float> bias) {
    require(size(bias) == 128, "the bias has {} elements", size(bias));
    return sum + bias(at.n);
  };
  const auto with_bias = [&](int length) {
    kernels::gemm(x, x, empty<bfloat16_t>({128, 128}), kernels::fuse(add_bias, zeros<float>({length})));
  };
  CHECK_NOTHROW(with_bias(128));
  CHECK_THAT(error_of<ArgumentError>([&] { with_bias(64); }), Says("the bias has 64 elements"));
}

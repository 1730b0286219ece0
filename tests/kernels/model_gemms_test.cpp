// What the grouped and quantised GEMMs refuse, and that they assemble cleanly. The random problems check their results.
#include "kernels/operand.hpp"

using namespace cutejit;
using namespace kernels;
using bf16 = bfloat16_t;
using e4m3 = float_e4m3_t;

namespace {

Array<bf16> ones(const Extents& shape) {
  const auto x = empty<bf16>(shape);
  x.fill(bf16{1.0F});
  return x;
}

/// Checks that `call`, on described arrays, compiles with no warning. It is refused only after it has been compiled.
void assemble(const std::function<void()>& call) {
  const auto quiet = test::forbid_warnings();
  CHECK_THAT(error_of<ArgumentError>(call), Says("only describes"));
}

}  // namespace

TEST_CASE("a captured grouped GEMM follows the sizes in device memory") {
  const auto a = ones({200, 64});
  const auto b = to_device(
      test::tabulate<bf16>(3 * 8 * 64, [](int i) { return std::array{1.0F, 2.0F, 3.0F}[i / 512]; }), {3, 8, 64});
  const auto c = zeros<float>({200, 8});
  const auto sizes = zeros<int>({3});
  grouped_gemm(a, b, c, {sizes});
  const CapturedGraph graph = capture_graph([&] { grouped_gemm(a, b, c, {sizes}); });
  sizes.copy_from(std::vector{3, 0, 150});
  graph.replay();
  CHECK(c.to_host() == test::tabulate<float>(1600, [](int i) { return i / 8 < 3 ? 64 : i / 8 < 153 ? 192 : 0; }));
}

TEST_CASE("groups of a few hundred rows go on wgmma's finer side, and no tile stores beyond its group") {
  test::need_hopper();
  const std::vector sizes{201, 0, 37, 160};
  const test::Operand<bf16> a{{398, 72}, 1};
  const test::Operand<bf16> b{{4, 264, 72}, 2};
  const test::Operand<bf16> c{{398, 264}, 0};
  GemmConfig config = choose_gemm({.a = a.device, .b = b.device, .c = c.device, .kind = GemmKind::Grouped});
  CHECK(config.swap_ab);
  config.pingpong = GENERATE(false, true);
  grouped_gemm(a.device, b.device, c.device, {to_device(sizes)}, {.config = config});
  const auto product = [&](std::int64_t i) {
    const int group = i / 264 < 201 ? 0 : i / 264 < 238 ? 2 : 3;
    double sum = 0;
    for (int k = 0; k < 72; ++k) sum += a(i / 264, k) * b(group, i % 264, k);
    return sum;
  };
  c.check(product, 1e-4);
}

TEST_CASE("groups that do not fit their arrays stop the kernel, and say why") {
  const DeviceScope scope{Device{"emulator"}};
  const auto a = ones({8, 16});
  const auto b = ones({2, 8, 16});
  const auto c = empty<bf16>({8, 8});
  const auto failure = [&](const std::vector<int>& sizes, const std::vector<int>& rows = {}) {
    Groups groups{to_device(sizes)};
    if (!rows.empty()) groups.rows = to_device(rows);
    return error_of<EmulationError>([&] { grouped_gemm(a, b, c, groups); });
  };
  CHECK_THAT(failure({3, -1}), Says("group 1 has the size -1"));
  CHECK_THAT(failure({5, 4}), Says("add up to at least 9, and there are 8 rows"));
  CHECK_THAT(failure({1, 1}, {0, 8, 0, 0, 0, 0, 0, 0}), Says("row 1 is to be row 8 of A, which has 8"));
  const PointerArray<bf16> table{{ones({8, 16}), ones({7, 16})}};
  CHECK_THAT(error_of<EmulationError>([&] { grouped_gemm(a, table, c, {to_device(std::vector{4, 4})}); }),
             Says("group 1 spans 112 elements", "128"));
}

TEST_CASE("a grouped GEMM refuses shapes and configs that it cannot run") {
  const auto a = ones({8, 16});
  const auto b = ones({2, 8, 16});
  const auto c = empty<bf16>({8, 8});
  const Groups groups{zeros<int>({2})};
  const auto refusal = [](const std::function<void()>& call) { return error_of<ArgumentError>(call); };
  CHECK_THAT(refusal([&] { grouped_gemm(a, b, c, {zeros<int>({3})}); }), Says("2 matrices for 3 groups"));
  CHECK_THAT(refusal([&] { grouped_gemm(a, a, c, groups); }), Says("a stacked B has 3"));
  CHECK_THAT(refusal([&] { grouped_gemm(a, b, empty<bf16>({9, 8}), groups); }), Says("A has 8 rows, and C has 9"));
  CHECK_THAT(refusal([&] { grouped_gemm(a, b, c, groups, {.config = GemmConfig{.split_waves = 1}}); }),
             Says("has no cluster_m"));
}

TEST_CASE("quantised blocks multiply to about the product of what they were made from") {
  const test::Operand<float> a{{70, 300}, 1};
  const test::Operand<float> b{{150, 300}, 2};
  const auto a8 = empty<e4m3>({70, 300});
  const auto b8 = empty<e4m3>({150, 300});
  const auto a_scales = empty<float>({3, 70}).permute({1, 0});
  const auto b_scales = empty<float>({2, 3});
  quantize_blocks(a.device, a8, a_scales);
  quantize_blocks(b.device, b8, b_scales);
  const test::Operand<float> c{{70, 150}, 0};
  block_scaled_gemm(a8, a_scales, b8, b_scales, c.device);
  // Each product is off by up to 2^-3 of itself, and these errors have no common sign.
  c.check(
      [&](std::int64_t i) {
        double sum = 0;
        for (int k = 0; k < 300; ++k) sum += a(i / 150, k) * b(i % 150, k);
        return sum;
      },
      std::sqrt(300) * 0x1p-4);
  CHECK_THAT(error_of<ArgumentError>([&] { block_scaled_gemm(a8, b_scales, b8, b_scales, c.device); }),
             Says("the scales of A are (2,3), not (70,3)"));
  CHECK_THAT(error_of<ArgumentError>([&] { quantize_blocks(a.device, a8, b_scales); }), Says("(70,3) or (1,3)"));
}

TEST_CASE("4-bit weights refuse what they cannot hold, and what they do not multiply") {
  const DeviceScope scope{Device{"emulator"}};
  const auto weights = zeros<std::int8_t>({8, 64});
  CHECK_THAT(error_of<ArgumentError>([&] { pack_int4(weights, ones({8, 4}), 16); }), Says("not 16"));
  CHECK_THAT(error_of<ArgumentError>([&] { pack_int4(weights, ones({8, 2})); }), Says("their scales (8,2)"));
  const Int4Weights packed = pack_int4(weights, ones({8, 1}));
  CHECK_THAT(error_of<ArgumentError>([&] { int4_gemm(ones({2, 60}), packed, empty<bf16>({2, 8})); }),
             Says("A is (2,60), W is (8,64)"));
  weights.slice(0, 5, 6).slice(1, 9, 10).fill(8);
  CHECK_THAT(error_of<EmulationError>([&] { pack_int4(weights, ones({8, 1})); }), Says("at (5,9) is 8"));
}

TEST_CASE("the layers of large models assemble cleanly") {
  const int tokens = GENERATE(16, 4096);
  const auto c = describe<bf16>({tokens, 7168});
  assemble([&] {
    grouped_gemm(describe<bf16>({tokens, 2048}), describe<bf16>({32, 7168, 2048}), c, {describe<int>({32})});
  });
  assemble([&] {
    block_scaled_gemm(describe<e4m3>({tokens, 2048}), describe<float>({tokens, 16}, {1, tokens}),
                      describe<e4m3>({7168, 2048}), describe<float>({56, 16}), c);
  });
  assemble([&] {
    int4_gemm(describe<bf16>({tokens, 2048}), {describe<std::uint32_t>({112, 16, 33, 32}), 7168, 2048, 128}, c);
  });
}

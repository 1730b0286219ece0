// What larger kernels are built from: reductions, pipelines and tile schedulers.
#include "gemm_problem.hpp"
#include "hopper_gemm_kernel.hpp"
#include "support/support.hpp"

using namespace cutejit;
using std::vector;
using test::run;
using test::tabulate;

TEMPLATE_TEST_CASE("warps and blocks reduce in groups", "", int, float, double) {
  const int group = GENERATE(1, 4, 32, 96, 192);
  const auto found = run<TestType>({.block = 192}, 384, [&](const Tensor<TestType>& out) {
    const Index i = thread_idx().x;
    const Value<TestType> x = i * 7 % 31;
    for (auto pass : range(2).unroll(1))
      out(i) += group <= 32 ? warp_reduce(x + pass, Plus{}, group) : block_reduce(x + pass, Plus{}, group);
    out(192 + i) = block_reduce(x, [](const auto& a, const auto& b) { return max(a, b); }, group);
  });
  const auto expected = tabulate<TestType>(384, [&](int i) {
    int sum = group;
    int most = 0;
    for (int j = i % 192 / group * group, end = j + group; j < end; ++j) {
      sum += 2 * (j * 7 % 31);
      most = std::max(most, j * 7 % 31);
    }
    return i < 192 ? sum : most;
  });
  CHECK(found == expected);
}

TEST_CASE("a cluster reduces a tensor element by element") {
  test::need_hopper();
  const auto found = run<float>({.grid = 8, .block = 64, .cluster = 4}, 16, [](const Tensor<float>& out) {
    const auto mine = make_fragment<float>(2);
    mine(0) = 1;
    mine(1) = block_idx().x;
    const auto total = cluster_reduce(mine, Plus{});
    if_(thread_idx().x == 63, [&] { local_tile(out, 2, block_idx().x) = total; });
  });
  CHECK(found == tabulate<float>(16, [](int i) { return i % 2 == 0 ? 256 : i < 8 ? 64 * 6 : 64 * 22; }));
}

TEST_CASE("groups take turns in an ordered pipeline") {
  const auto found = run<int>({.block = 96}, 13, [](const Tensor<int>& out) {
    OrderedPipeline turns{3, 32};
    const Index group = warp_idx();
    for (auto lap : range(4)) {
      turns.wait(group);
      if_(lane_idx() == 0, [&] { out(1 + atomic_add(out(0), 1)) = 3 * lap + group; });
      turns.arrive(group);
    }
  });
  CHECK(found == tabulate<int>(13, [](int i) { return i == 0 ? 12 : i - 1; }));
}

TEST_CASE("the scheduler hands out each tile once") {
  const auto visit = jit([](Tensor<int> tiles, int group) {
    const PersistentTileScheduler scheduler{size<0>(tiles), size<1>(tiles), {.group = group}};
    launch({.grid = scheduler.grid()}, [&] {
      for (auto tile : scheduler) atomic_add(tiles(tile.m, tile.n), 1);
    });
  });
  for (const Extents& shape : {Extents{1, 1}, Extents{0, 3}, Extents{19, 23}, Extents{2, 301}}) {
    const auto tiles = zeros<int>(shape);
    visit(tiles, 1);
    visit(tiles, 8);
    CHECK(tiles.to_host() == vector(tiles.size(), 2));
  }
}

TEST_CASE("the Hopper GEMM is right at ragged sizes, under any schedule") {
  test::need_hopper();
  const auto [m, n, k] = GENERATE(std::tuple{1, 1, 1}, std::tuple{129, 263, 65}, std::tuple{600, 519, 320});
  const test::ScopedVariable seed{"CUTE_EMULATOR_SEED", GENERATE("0", "7")};
  const GemmProblem problem{m, n, k};
  hopper_gemm(problem.a.device, problem.b.device, problem.c.device);
  CHECK(problem.check().wrong == 0);
}

TEST_CASE("the Hopper GEMM's SASS is on the fast path") {
  const GemmProblem problem{256, 256, 256};
  const auto compiled = compile(hopper_gemm, {GPUArch{"sm_90a"}}, problem.a.device, problem.b.device, problem.c.device);
  const std::string sass = compiled.sass();
  CHECK_THAT(sass, Says("HGMMA.64x256x16.F32.BF16", "UTMALDG", "MULTICAST", "UTMASTG", "USETMAXREG", "STSM"));
  // Serialised wgmmas would each wait, and a 64-bit division is a call.
  CHECK(test::occurrences(sass, "HGMMA") == 4);
  CHECK(test::occurrences(sass, "gsb0 ;") + test::occurrences(sass, "WARPGROUP.DEPBAR") <= 3);
  for (const char* slow : {"STL", "LDL", "CALL"}) CHECK_THAT(sass, !Says(slow));
  const KernelReport kernel = compiled.kernels().front();
  CHECK(kernel.spill_bytes == 0);
  CHECK(kernel.warnings.empty());
}

TEST_CASE("a consumer cannot skip backwards") {
  const DeviceScope scope{Device{"emulator"}};
  test::need_hopper();
  const auto skip = jit([](Index count) {
    launch({.block = 32}, [&] {
      TmaLoadPipeline pipeline{{.consumer_threads = 32}, make_smem_tensor<float>(make_layout({64, 2}))};
      pipeline.consumer_skip(count + thread_idx().x / 32);
    });
  });
  skip(3);
  CHECK_THAT(error_of<Error>([&] { skip(-2); }), Says(test::line(-4), "cannot go back, by 2 stages"));
}

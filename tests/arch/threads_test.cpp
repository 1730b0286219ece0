// Special registers, warp operations, barriers and launches. On a GPU each is compared with the emulator too.
#include "support/support.hpp"

using namespace cutejit;
using std::vector;
using test::run;
using test::tabulate;

namespace {

/// `f(lane)` in each lane of a warp.
template <class F>
vector<unsigned> in_lanes(const F& f) {
  return run<unsigned>({.block = 32}, 32,
                       [&](const auto& out) { out(lane_idx()) = cast<unsigned>(f(Int32{lane_idx()})); });
}

template <class F>
vector<unsigned> for_lanes(const F& f) {
  return tabulate<unsigned>(32, f);
}

using Lane = const Int32&;

}  // namespace

TEST_CASE("threads know where they are") {
  test::need_hopper();
  const auto found =
      run<int>({.grid = {4, 3, 2}, .block = {8, 4, 2}, .cluster = {2, 1, 2}}, 24 * 64 * 3, [](const auto& out) {
        const auto linear = [](const Dim3& at, const Dim3& in) { return at.x + in.x * (at.y + in.y * at.z); };
        const Index i = 3 * (linear(block_idx(), grid_dim()) * 64 + linear(thread_idx(), block_dim()));
        out(i) = warp_idx() * 32 + lane_idx();
        out(i + 1) = linear(cluster_idx(), cluster_dim());
        out(i + 2) = block_rank_in_cluster() * 10 + linear(block_in_cluster_idx(), block_in_cluster_dim());
      });
  CHECK(found == tabulate<int>(24 * 64 * 3, [](int i) {
          const int block = i / 3 / 64;
          return std::array{i / 3 % 64, block % 4 / 2 + 2 * (block / 4 % 3),
                            11 * (block % 2 + 2 * (block / 12))}[i % 3];
        }));
}

TEST_CASE("the hardware's registers have plausible values") {
  CHECK(run<int>({.smem = 2048}, 4, [](const auto& out) {
          const UInt64 cycles = clock64();
          const UInt64 time = global_timer();
          while_([&] { return global_timer() - time < 2000; }, [] { nanosleep(100); });
          out(0) = clock64() > cycles;
          out(1) = dynamic_smem_size();
          out(2) = sm_idx() < 2 * sm_count();
          out(3) = physical_warp_idx() < 64;
        }) == vector{1, 2048, 1, 1});
  CHECK(in_lanes([](Lane) { return lanemask_le(); }) == for_lanes([](int i) { return (2ULL << i) - 1; }));
  CHECK(in_lanes([](Lane) { return lanemask_lt() | lanemask_gt(); }) == for_lanes([](int i) { return ~(1U << i); }));
  CHECK(in_lanes([](Lane) { return lanemask_ge() ^ lanemask_eq(); }) == for_lanes([](int i) { return ~1ULL << i; }));
}

TEST_CASE("shuffles") {
  CHECK(in_lanes([](Lane i) { return shuffle(i * 3, 31 - i); }) == for_lanes([](int i) { return 93 - 3 * i; }));
  CHECK(in_lanes([](Lane i) { return shuffle(i, 9, {.width = 8}); }) == for_lanes([](int i) { return i / 8 * 8 + 1; }));
  CHECK(in_lanes([](Lane i) { return shuffle_up(i, 3, {.width = 16}); }) ==
        for_lanes([](int i) { return i % 16 < 3 ? i : i - 3; }));
  CHECK(in_lanes([](Lane i) { return shuffle_down(cast<half_t>(i), 5); }) ==
        for_lanes([](int i) { return i > 26 ? i : i + 5; }));
  CHECK(in_lanes([](Lane i) { return shuffle_xor(cast<double>(i), 6); }) == for_lanes([](int i) { return i ^ 6; }));
}

TEST_CASE("votes, matches and elections") {
  CHECK(in_lanes([](Lane i) { return ballot(i % 4 == 1); }) == vector(32, 0x22222222U));
  CHECK(in_lanes([](Lane i) {
          const UInt32 half = select(i < 16, UInt32{0xffff}, 0xffff0000);
          return vote_all(i < 20, half) + 2 * vote_any(i == 20, half) + 4 * vote_uniform(i > 30, half);
        }) == for_lanes([](int i) { return i < 16 ? 5 : 2; }));
  CHECK(in_lanes([](Lane i) { return match_any(cast<std::int64_t>(i / 8) << 40); }) ==
        for_lanes([](int i) { return 0xffU << (i / 8 * 8); }));
  CHECK(in_lanes([](Lane i) { return match_all(cast<float>(i / 32)) + 2 * match_all(i / 31); }) == vector(32, 1U));
  CHECK(in_lanes([](Lane i) { return load_if(i % 2 == 0, [] { return active_mask(); }); }) ==
        for_lanes([](int i) { return i % 2 == 0 ? 0x55555555 : 0; }));
  test::need_hopper();
  CHECK(in_lanes([](Lane) { return popcount(ballot(elect_one())); }) == vector(32, 1U));
}

TEST_CASE("redux") {
  const auto both = [](Reduction reduction) {
    return std::pair{static_cast<int>(in_lanes([&](Lane i) { return redux(reduction, i - 3); })[7]),
                     in_lanes([&](Lane i) { return redux(reduction, UInt32{i - 3}); })[9]};
  };
  CHECK(both(Reduction::Add) == std::pair{400, 400U});
  CHECK(both(Reduction::Min) == std::pair{-3, 0U});
  CHECK(both(Reduction::Max) == std::pair{28, ~0U});
  CHECK(both(Reduction::And) == std::pair{0, 0U});
  CHECK(both(Reduction::Or) == std::pair{-1, ~0U});
  CHECK(both(Reduction::Xor) == std::pair{-32, ~31U});
}

TEST_CASE("block barriers count, and pair producers with consumers") {
  CHECK(run<int>({.block = 96}, 96, [](const auto& out) {
          const Index i = thread_idx().x;
          const Int32 count = sync_threads_count(i % 3 == 0);
          const Boolean all = sync_threads_and(i < 95);
          out(i) = count + 100 * all + 1000 * sync_threads_or(i == 95);
        }) == vector(96, 1032));
  CHECK(run<int>({.block = 96}, 32, [](const auto& out) {
          const auto shared = make_smem_tensor<int>(make_layout(32));
          const NamedBarrier handed{3, 64};
          if_(warp_idx() == 2, [&] {
            shared(lane_idx()) = lane_idx();
            handed.arrive();
          });
          if_(warp_idx() == 0, [&] {
            handed.sync();
            out(lane_idx()) = shared(31 - lane_idx());
          });
        }) == tabulate<int>(32, [](int i) { return 31 - i; }));
}

TEST_CASE("mbarriers work on every target") {
  const auto body = [](const Tensor<int>& out) {
    const auto shared = make_smem_tensor<int>(make_layout(3));
    const Mbarrier barrier{make_smem_tensor<std::uint64_t>(make_layout(1)).data()};
    if_(thread_idx().x == 0, [&] {
      barrier.init(64);
      out(3) = barrier.test(0) + 2 * barrier.test(1);
    });
    mbarrier_init_fence();
    sync_threads();
    for (auto phase : range(3)) {
      if_(thread_idx().x == 40, [&] { shared(phase) = phase + 7; });
      barrier.arrive();
      if_(thread_idx().x < 32, [&] { while_([&] { return !barrier.test(phase % 2); }, [] {}); }).else_([&] {
        barrier.wait(phase % 2);
      });
      if_(thread_idx().x == 1, [&] { out(phase) = shared(phase); });
    }
  };
  CHECK(run<int>({.block = 64}, 4, body) == vector{7, 8, 9, 2});
  CHECK(
      !compile(jit([&](Tensor<int> x) { launch({.block = 64}, [&] { body(x); }); }), GPUArch{"sm_80"}, zeros<int>({4}))
           .cubin()
           .empty());
}

TEST_CASE("blocks of a cluster use each other's shared memory") {
  test::need_hopper();
  CHECK(run<int>({.grid = 8, .block = 32, .cluster = 4}, 8, [](const auto& out) {
          const auto shared = make_smem_tensor<int>(make_layout(2));
          const Index next = (block_rank_in_cluster() + 1) % 4;
          cluster_arrive_relaxed();
          if_(lane_idx() == 0, [&] { fill(shared, block_idx().x); });
          cluster_wait();
          cluster_sync();
          atomic_add(map_shared_rank(shared.data(), next)[1], 100, {.scope = ThreadScope::Cluster});
          const Int32 theirs = map_shared_rank(shared.data(), next)[0];
          cluster_arrive();
          cluster_wait();
          if_(lane_idx() == 0, [&] { out(block_idx().x) = theirs + 10 * shared(1); });
        }) == tabulate<int>(8, [](int i) { return i / 4 * 4 + (i + 1) % 4 + 10 * (3200 + i); }));
}

TEST_CASE("a cooperative grid synchronises") {
  CHECK(run<int>({.grid = {5, 4}, .block = 64, .cooperative = true}, 20, [](const auto& x) {
          const Index block = block_idx().x + 5 * block_idx().y;
          for (auto round : range(3)) {
            const Int32 next = x((block + 1) % 20);
            grid_sync();
            if_(thread_idx().x == 33, [&] { x(block) = next + block * (round == 0) + 100; });
            grid_sync();
          }
        }) == tabulate<int>(20, [](int i) { return 300 + (i + 2) % 20; }));
  CHECK_THAT(error_of<DriverError>([] {
               run<int>({.grid = 100000, .block = 1024, .cooperative = true}, 1, [](const auto&) { grid_sync(); });
             }),
             Says("cooperative"));
}

TEST_CASE("a dependent launch sees the kernel before it, and an empty grid launches nothing") {
  test::need_hopper();
  const auto x = zeros<int>({2});
  test::call(
      {},
      [](Tensor<int> t, Index none) {
        launch({}, [&] {
          launch_dependent_grids();
          nanosleep(50000);
          t(0) = 5;
        });
        launch({.dependent = true, .min_blocks = 2}, [&] {
          wait_for_prior_grid();
          t(1) = t(0) + 1;
        });
        launch({.grid = {3, none}}, [&] { t(1) = -1; });
      },
      x, 0);
  CHECK(x.to_host() == vector{5, 6});
}

TEST_CASE("inline PTX runs on a GPU, and its stand-in on the emulator") {
  const auto split = inline_ptx<std::tuple<int, float>(int, bool)>(
      "{ .reg .s32 $t; mul.lo.s32 $t, %2, 3; selp.s32 %0, $t, 0, %3; cvt.rn.f32.s32 %1, %2; } // 100%%",
      [](int x, bool keep) { return std::tuple{keep ? 3 * x : 0, static_cast<float>(x)}; });
  const auto put = inline_ptx<void(int*, int)>("st.shared.b32 [%0], %1;", [](int* place, int x) { *place = x; });
  CHECK(run<int>({.block = 3}, 3, [&](const auto& out) {
          const Index i = thread_idx().x;
          const auto shared = make_smem_tensor<int>(make_layout(3));
          const auto [tripled, real] = split(i + 1, i != 1);
          put(shared.data() + i, tripled + cast<int>(real * 100));
          out(i) = shared(i);
        }) == vector{103, 200, 309});
  CHECK_THAT(test::emulation_error({}, [](const auto& x) { x(0) = inline_ptx<int()>("mov.u32 %0, %laneid;")(); }),
             Says("inline_ptx", "stand-in"));
  CHECK_THAT(test::trace_error([] { inline_ptx<int()>("mov.u32 %0, %1;")(); }), Says("uses %1"));
  CHECK_THAT(
      error_of<CompilationError>([] { (void)test::trace_kernel([] { inline_ptx<void()>("nonsense;")(); }).cubin(); }),
      Says("nonsense"));
}

TEST_CASE("an instruction that the target lacks names the targets that have it") {
  const std::string where = test::line(1);
  CHECK_THAT(test::trace_error([] { wgmma_fence(); }, GPUArch{"sm_100a"}),
             Says(where, "not exist on sm_100a", "have it: sm_90a."));
  CHECK_THAT(test::trace_error([] { cluster_sync(); }, GPUArch{"sm_89"}), Says("sm_90, sm_90a, sm_100,", "sm_120a"));
  CHECK_THAT(test::trace_error([] { cast<float_e4m3_t>(cast<float>(lane_idx())); }, GPUArch{"sm_86"}),
             Says("8-bit floats", "sm_89"));
}

TEST_CASE("a warp's number is right in a branch, and after some lanes have returned") {
  CHECK(test::run<int>({.block = 256}, 256, [](const Tensor<int>& out) {
          const Index t = thread_idx().x;
          if_(t % 4 == 0, [] { return_(); });
          if_(t % 4 == 1, [&] { out(t) = warp_idx(); }).else_if(warpgroup_idx() == 1, [&] { out(t) = -1; });
        }) == test::tabulate<int>(256, [](int t) { return t % 4 == 1               ? t / 32
                                                          : t % 4 != 0 && t >= 128 ? -1
                                                                                   : 0; }));
}

// Asynchronous stores to the shared memory of a cluster.
#include "atom/expecting.hpp"
#include "support/support.hpp"

using namespace cutejit;
using test::expecting;

namespace {

Mbarrier in_block(const Mbarrier& barrier, const Index& rank) {
  return Mbarrier{map_shared_rank(barrier.storage(), rank)};
}

template <class T>
Tensor<T> in_block(const Tensor<T>& tensor, const Index& rank) {
  return make_tensor(map_shared_rank(tensor.data(), rank), tensor.layout());
}

}  // namespace

TEMPLATE_TEST_CASE("store_async sends values round a cluster", "", std::uint8_t, half_t, float, std::int64_t) {
  test::need_hopper();
  using T = TestType;
  constexpr int blocks = 4;
  constexpr int threads = 32;
  const int each = GENERATE(8, 24, 32) / static_cast<int>(sizeof(T));
  const int count = threads * each;
  std::mt19937_64 random{10};
  const auto numbers =
      test::tabulate<T>(blocks * count, [&](int) { return sizeof(T) == 8 ? random() : random() % 251; });
  const LaunchConfig config{.grid = blocks, .block = threads, .cluster = blocks};
  const auto found = test::run<T>(config, numbers, blocks * count, [&](const auto& in, const auto& out) {
    const auto inbox = make_smem_tensor<T>(make_layout(count));
    const Mbarrier landed = expecting(count * sizeof(T));
    const Index next = (block_idx().x + 1) % blocks;
    const auto from = local_tile(in, each, block_idx().x * threads + thread_idx().x);
    const auto to = local_tile(in_block(inbox, next), each, thread_idx().x);
    if (sizeof(T) >= 4 && each <= 2) {
      for (int i = 0; i < each; ++i) store_async(to(i), from(i), in_block(landed, next));
    } else {
      store_async(to, from, in_block(landed, next));
    }
    landed.wait(0);
    for (auto i : range(thread_idx().x, count, threads)) out(block_idx().x * count + i) = inbox(i);
    cluster_sync();
  });
  CHECK(found == test::tabulate<T>(blocks * count,
                                   [&](int i) { return numbers[(i + (blocks - 1) * count) % (blocks * count)]; }));
}

TEST_CASE("the emulator finds the misuses of store_async") {
  const auto error_with = [](bool waits, bool maps_barrier) {
    return test::emulation_error({.grid = 2, .cluster = 2}, [&](const Tensor<int>& x) {
      const auto inbox = make_smem_tensor<int>(make_layout(4));
      const Mbarrier landed = expecting(4);
      const Index other = 1 - block_idx().x;
      store_async(in_block(inbox, other)(1), 7, maps_barrier ? in_block(landed, other) : landed);
      cluster_sync();
      if (waits) landed.wait(0);
      x(block_idx().x) = inbox(1);
      cluster_sync();
    });
  };
  CHECK_THAT(error_with(false, true), Says("data race", "store_async", "Wait on its mbarrier"));
  CHECK_THAT(error_with(true, false), Says("must lie in the block that receives it"));
}

TEST_CASE("store_async refuses what the hardware cannot do") {
  const auto error_with = [](int blocks) {
    const auto kernel = [] { store_async(make_smem_tensor<half_t>(make_layout(8))(0), 1, expecting(2)); };
    return error_of<TraceError>(
        [&] { test::trace_host([&] { launch({.grid = 2, .cluster = blocks}, kernel); }, {GPUArch{"sm_90"}}); });
  };
  CHECK_THAT(error_with(1), Says("more than one block"));
  CHECK_THAT(error_with(2), Says("4, 8 or 16 aligned bytes"));
}

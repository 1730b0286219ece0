// Tiled and bulk copies by TMA.
#include "atom/expecting.hpp"
#include "support/support.hpp"

#include <cmath>

using namespace cutejit;
using std::vector;
using test::expecting;
using test::tabulate;

namespace {

void await_stores() {
  tma_store_commit();
  tma_store_wait(0);
}

}  // namespace

TEST_CASE("TMA loads and stores ragged tiles of rank 1 to 5") {
  test::need_hopper();
  const int modes = GENERATE(1, 2, 3, 4, 5);
  vector<int> extents(modes, 3);
  extents.back() = 44;
  vector<Tuple> sides(modes, Tuple(2));
  sides.back() = 32;
  const Layout tile = make_layout(Shape(sides), LayoutRight{});
  const auto numbers = tabulate<int>(44 * std::lround(std::pow(3, modes - 1)), [](int i) { return i + 1; });
  const auto found = test::on_both_devices([&] {
    const auto out = zeros<int>(extents);
    const auto zeros_seen = zeros<int>({1});
    const auto body = [&](Tensor<int> from, Tensor<int> to, Tensor<int> count) {
      const auto load = make_tma_copy(with_cache_hint(from, CacheHint::EvictFirst), tile);
      const auto store = make_tma_copy(with_cache_hint(to, CacheHint::EvictLast), tile);
      launch({.grid = 1 << modes}, [&] {
        const auto shared = make_smem_tensor<int>(tile);
        const auto place = local_tile(load.coordinates(), tile.shape(), block_idx().x);
        const Mbarrier landed = expecting(4 * size(tile));
        load.prefetch_descriptor();
        prefetch(load, place);
        copy(load.with(landed), place, shared);
        landed.wait(0);
        for (auto i : range(size(tile))) atomic_add(count(0), cast<int>(shared(i) == 0));
        copy(store, shared, place);
        await_stores();
      });
    };
    test::call({}, body, to_device(numbers, extents), out, zeros_seen);
    CHECK(zeros_seen.to_host()[0] == (size(tile).value() << modes) - std::ssize(numbers));
    return out.to_host();
  });
  CHECK(found == numbers);
}

TEST_CASE("TMA swizzles as the layout says, and multicasts") {
  test::need_hopper();
  const int swizzle = GENERATE(16, 32, 64, 128);
  const int blocks = GENERATE(1, 2, 4);
  const ComposedLayout tile = tile_to_shape(smem_layout_atom<half_t>(Major::K, swizzle), {32, 64});
  const auto numbers = tabulate<half_t>(2048, [](int i) { return i; });
  const auto found = test::on_both_devices([&] {
    const auto out = zeros<half_t>({blocks, 32, 64});
    const auto body = [&](Tensor<half_t> from, Tensor<half_t> to) {
      const auto load = make_tma_copy(from, tile, Multicast{blocks, 1});
      launch({.grid = {1, blocks}, .block = 32, .cluster = {1, blocks}}, [&] {
        const auto shared = make_smem_tensor<half_t>(tile);
        const Mbarrier landed = expecting(4096);
        const Index row = thread_idx().x;
        if_(row == 0, [&] { copy(load.with(landed), local_tile(load.coordinates(), {32, 64}, {0, 0}), shared); });
        landed.wait(0);
        for (auto column : range(64)) to(block_idx().y, row, column) = shared(row, column);
        cluster_sync();
      });
    };
    test::call({}, body, to_device(numbers, {32, 64}), out);
    return out.to_host();
  });
  CHECK(found == tabulate<half_t>(2048 * blocks, [](int i) { return i % 2048; }));
}

TEMPLATE_TEST_CASE("TMA reduces into global memory", "", int, unsigned, std::uint64_t, half_t, bfloat16_t, float) {
  test::need_hopper();
  using enum Reduction;
  const Reduction reduction = GENERATE(Add, Min, Max, And, Or, Xor);
  if (!std::integral<TestType> && reduction > (std::same_as<TestType, float> ? Add : Max)) return;
  const auto found = test::on_both_devices([&] {
    const auto x = to_device(tabulate<TestType>(32, [](int i) { return i; }));
    const auto body = [&](Tensor<TestType> to) {
      const auto tma = make_tma_copy(to, make_layout(32));
      launch({}, [&] {
        const auto shared = make_smem_tensor<TestType>(make_layout(32), 128);
        fill(shared, 12);
        reduction == Add ? fence_proxy_async_all() : fence_proxy_async();
        copy(tma.with(reduction), shared, local_tile(tma.coordinates(), 32, 0));
        await_stores();
      });
    };
    test::call({}, body, x);
    return x.to_host();
  });
  CHECK(found == tabulate<TestType>(32, [&](int i) {
          return std::array{
              i + 12, std::min(i, 12), std::max(i, 12), i & 12, i | 12, i ^ 12}[static_cast<int>(reduction)];
        }));
}

TEST_CASE("bulk copies go in, across the cluster and out") {
  test::need_hopper();
  const auto numbers = tabulate<int>(128, [](int i) { return 3 * i; });
  const auto found = test::run<int>({.grid = 2, .cluster = 2}, numbers, 128, [](const auto& in, const auto& out) {
    const Index block = block_idx().x;
    const auto own = make_smem_tensor<int>(make_layout(64));
    const auto other = make_smem_tensor<int>(make_layout(64));
    const Mbarrier loaded = expecting(256);
    const Mbarrier received = expecting(256);
    bulk_prefetch(local_tile(in, 64, block));
    bulk_copy(local_tile(in, 64, block), own, loaded);
    loaded.wait(0);
    bulk_copy(own, make_tensor(map_shared_rank(other.data(), 1 - block), other.layout()),
              Mbarrier{map_shared_rank(received.storage(), 1 - block)});
    received.wait(0);
    bulk_copy(other, local_tile(out, 64, block));
    await_stores();
    cluster_sync();
  });
  CHECK(found == tabulate<int>(128, [](int i) { return 3 * (i ^ 64); }));
}

TEST_CASE("what TMA cannot address is refused before the launch") {
  test::need_hopper();
  const auto store = jit([](Tensor<half_t> x) {
    const Layout tile = make_layout({8, 8}, LayoutRight{});
    const auto tma = make_tma_copy(x, tile);
    launch({}, [&] { copy(tma, make_smem_tensor<half_t>(tile), local_tile(tma.coordinates(), {8, 8}, {0, 0})); });
  });
  const auto x = zeros<half_t>({16, 16});
  const auto compiled = compile(store, x);
  CHECK_THAT(error_of<ArgumentError>([&] { compiled(zeros<half_t>({4, 129})); }), Says("258 bytes", "Pad it to 272"));
  CHECK_THAT(error_of<ArgumentError>([&] { compiled(x.view({4, 9}, {16, 1})); }), Says("overrun", "18 bytes"));
  CHECK_THAT(error_of<ArgumentError>([&] { compiled(zeros<half_t>({0, 8})); }), Says("mode 0 has 0"));
  CHECK_THAT(error_of<TraceError>([&] { store(x.view({8, 8}, {1, 16})); }), Says("cannot transpose"));
  CHECK_THAT(error_of<TraceError>([&] { store(x.view({8, 8}, {16, 1}, 1)); }), Says("aligned to 2"));
}

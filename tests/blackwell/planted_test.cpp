// Bugs in a kernel for the sm_100 family, each of which the emulator must report at its line.
#include "blackwell/blackwell.hpp"
#include "emulator/plant.hpp"

using namespace cutejit;

namespace {

constexpr int side = 128;  // Of a block's tile.
constexpr int tile_k = 64;
constexpr int steps = 2;

/// A GEMM from the bare instructions, with one stage. Returns C.
std::vector<float> multiply(test::Plant& plant, int blocks) {
  const BlockGroup group = blocks == 2 ? BlockGroup::Pair : BlockGroup::One;
  const auto kernel = [&](const Tensor<float>& c) {
    const Index thread = thread_idx().x;
    const Condition is_odd = block_idx().x % 2 == 1;
    const auto sync = [&] { blocks == 2 ? cluster_sync() : sync_threads(); };
    const auto tile = [&](int rows) {
      return make_smem_tensor<half_t>(tile_to_shape(smem_layout_atom<half_t>(Major::K), {rows, tile_k}));
    };
    const auto a = tile(side);
    const auto b = tile(side / blocks);
    const auto slot = make_smem_tensor<std::uint32_t>(make_layout(2));
    const Mbarrier done{make_smem_tensor<std::uint64_t>(make_layout(1)).data()};
    if_(thread == 0, [&] {
      done.init(1);
      mbarrier_init_fence();
    });
    const int columns = plant("too few columns") ? side / 2 : side;
    if_(warp_idx() == 0, [&] {
      if_(Condition{plant("a pair that asks for different sizes")} && is_odd, [&] {
        plant.blame({"a pair that asks for different sizes"});
        tmem_allocate(slot.data(), 2 * side, group);
      }).else_([&] {
        plant.blame({"a leak"}, {"a pair that asks for different sizes"});
        tmem_allocate(slot.data(), columns, group);
      });
      if (plant("an allocation after the promise")) tmem_relinquish();
      const bool asks_again = plant.is_among({"an allocation after the promise", "a request that grows"});
      plant.blame_if(asks_again);
      if (asks_again) tmem_allocate(slot.data() + 1, 256, group);
    });
    sync();
    const UInt32 address = slot(0);
    const Tcgen05Mma<half_t> mma{{side * blocks, side, group}};
    const auto sums = make_tensor(make_tmem_ptr<float>(address), mma.d_layout());

    for (int step = 0; step < steps; ++step) {
      plant.blame({"a stage that is overwritten early"}, {"no fence for the stores"});
      for (auto i : range(thread, size(a), side)) a(i) = 1;
      for (auto i : range(thread, size(b), side)) b(i) = step + 1;
      if (!plant("no fence for the stores")) fence_proxy_async();
      sync();
      if_(thread == 0 && is_odd == plant("the odd block issues"), [&] {
        const bool accumulate = step > 0 || plant("a first product that accumulates");
        const bool is_wrong = plant.is_among(
            {"too few columns", "a first product that accumulates", "the odd block issues", "no fence for the stores"});
        plant.blame_if(is_wrong, plant.is_among({"a stage that is overwritten early", "sums that are read early"}));
        gemm(mma, sums, a, b, {.accumulate = accumulate});
        if (!plant("no commit")) tcgen05_commit(done);
      });
      if (plant(step == 0 ? "a stage that is overwritten early" : "sums that are read early")) continue;
      plant.blame({"no commit"});
      done.wait(step % 2);
      sync();
    }

    const auto free = [&] {
      plant.blame({"no wait for the loads", "the wrong size is freed"});
      tmem_free(address, plant("the wrong size is freed") ? columns / 2 : columns);
    };
    if (plant("a use after the release")) {
      if_(warp_idx() == 0, free);
      sync();
    }
    const TiledCopy load = make_tmem_copy(make_copy_atom<float>(TmemLoad{TmemShape::Rows, 32}));
    const auto own =
        load.get_slice(lane_idx())
            .partition_S(local_tile(sums, {32, side}, {plant("another warp's lanes") ? 0 : warp_idx(), 0}));
    const auto held = make_fragment<float>({32, 1, side / 32});
    const bool loads_wrongly =
        plant.is_among({"another warp's lanes", "sums that are read early", "a use after the release"});
    plant.blame_if(loads_wrongly, plant("no wait for the loads"));
    copy(load, own, held);
    for (int n = 0; n < side; ++n) c((block_idx().x * side + thread) * side + n) = held(n);
    if (!plant("no wait for the loads")) tmem_wait_loads();
    sync();
    if (!plant("a leak")) if_(warp_idx() == 0, free);
  };
  const auto c = zeros<float>({blocks * side * side});
  jit("planted",
      [&](Tensor<float> out) { launch({.grid = blocks, .block = side, .cluster = blocks}, [&] { kernel(out); }); })(c);
  return c.to_host();
}

}  // namespace

TEST_CASE("a kernel of tcgen05's bare instructions is right, and draws no report", "[sm100]") {
  const test::OnTarget target{test::sm100_target()};
  const int blocks = GENERATE(1, 2);
  test::Plant nothing{""};
  CHECK(multiply(nothing, blocks) == std::vector<float>(blocks * side * side, tile_k * (1 + 2)));
}

TEST_CASE("bugs with tensor memory are reported at their lines") {
  const DeviceScope scope{Device{"emulator"}};
  const test::OnTarget target{"sm_100a"};
  const auto [bug, words, only_pairs] = GENERATE(table<std::string, std::string, bool>({
      {"too few columns", "not allocated", false},
      {"a leak", "freed", false},
      {"an allocation after the promise", "tmem_relinquish", false},
      {"a request that grows", "may not grow", false},
      {"the wrong size is freed", "not those of one allocation", false},
      {"a use after the release", "not allocated", false},
      {"a first product that accumulates", "nothing has written", false},
      {"another warp's lanes", "can reach only lanes", false},
      {"sums that are read early", "race", false},
      {"a stage that is overwritten early", "race", false},
      {"no fence for the stores", "fence_proxy_async", false},
      {"no wait for the loads", "tmem_wait_loads", false},
      {"no commit", "deadlock", false},
      {"a pair that asks for different sizes", "allocate alike", true},
      {"the odd block issues", "even block", true},
  }));
  for (int blocks = only_pairs ? 2 : 1; blocks <= 2; ++blocks) {
    CAPTURE(bug, blocks);
    test::Plant plant{bug};
    const std::string message = error_of<EmulationError>([&] { multiply(plant, blocks); });
    INFO(message);
    words == "race" ? plant.check_lines_in_any_order(message) : plant.check_lines(message);
    CHECK_THAT(message, Says(words));
  }
}

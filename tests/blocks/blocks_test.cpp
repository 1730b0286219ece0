// The building blocks, each by itself.
#include <cutejit/blocks.hpp>

#include "support/support.hpp"

#include <cmath>
#include <random>

using namespace cutejit;

static_assert(TileScheduler<PersistentTileScheduler> && TileScheduler<SplitTileScheduler> &&
              TileScheduler<GroupedTileScheduler> && TileScheduler<LongestFirstTileScheduler>);

TEST_CASE("a split scheduler hands out each step of each tile once, and numbers the parts") {
  const auto count = jit([](int waves, Tensor<int> visits, Tensor<int> wrong) {
    const SplitTileScheduler tiles{size<0>(visits), size<1>(visits), size<2>(visits), waves, {.cluster = {1, 2}}};
    launch({.grid = tiles.grid(), .cluster = tiles.cluster()}, [&] {
      for (auto tile : tiles) {
        for (auto step : range(tile.first_step, tile.first_step + tile.steps))
          atomic_add(visits(tile.m, tile.n, step), 1);
        if_(tile.is_part, [&] {
          const TileCoord same = tiles.cut_tile(tile.slot);
          const Boolean is_right = same.m == tile.m && same.n == tile.n && tile.slot < tiles.cut_tiles() &&
                                   tile.part < tiles.parts() && (tile.part == 0) == (tile.first_step == 0);
          atomic_add(wrong(0), cast<int>(!is_right));
        });
      }
    });
  });
  std::mt19937 random{16};
  for (int round = 0; round < 30; ++round) {
    const Extents shape{1 + random() % 30, 2 + random() % 6 * 2, 1 + random() % 70};
    CAPTURE(round);
    const auto visits = zeros<int>(shape);
    const auto wrong = zeros<int>({1});
    count(round % 3, visits, wrong);
    CHECK(visits.to_host() == std::vector(visits.size(), 1));
    CHECK(wrong.to_host()[0] == 0);
  }
}

TEST_CASE("a split fills the last wave, and leaves short tiles whole") {
  const SplitPlan<int> plan{140, 64, 132, 1};
  CHECK((plan.whole == 132 && plan.cut == 8 && plan.parts == 16 && plan.part_steps == 4));
  CHECK(SplitPlan<int>{8, 7, 132, 1}.cut == 0);
  CHECK(SplitPlan<int>{100, 64, 132, 1}.cut == 0);
}

TEST_CASE("a grouped scheduler's tiles cover each group's rows once") {
  const auto mark = jit([](Tensor<const int> sizes, Tensor<int> marks) {
    const GroupedTileScheduler tiles{sizes, size<0>(marks), 4, size<1>(marks)};
    launch({.grid = tiles.grid(), .block = 4}, [&] {
      for (auto tile : tiles) {
        const Index row = tile.first_row + thread_idx().x;
        if_(row < tile.end_row, [&] { atomic_add(marks(row, tile.n), cast<int>(tile.group + 1)); });
      }
    });
  });
  std::mt19937 random{17};
  const auto sizes = test::tabulate<int>(600, [&](int /*i*/) { return random() % 3 * (random() % 6); });
  std::vector<int> expected;
  for (int group = 0; group < std::ssize(sizes); ++group) expected.insert(expected.end(), 3 * sizes[group], group + 1);
  expected.resize(expected.size() + 3 * 5);
  const auto marks = zeros<int>({expected.size() / 3, 3});
  mark(to_device(sizes), marks);
  CHECK(marks.to_host() == expected);
}

TEST_CASE("the longest-first scheduler hands out each tile once, and gives all blocks about as much work") {
  const int rows = GENERATE(1, 2, 3, 6, 7);
  const int columns = GENERATE(1, 15, 2641);
  const auto takers = zeros<int>({rows, columns});
  test::call(
      {},
      [](Tensor<int> taken_by) {
        const LongestFirstTileScheduler tiles{size<0>(taken_by), size<1>(taken_by)};
        launch({.grid = tiles.grid()}, [&] {
          for (auto tile : tiles) taken_by(tile.m, tile.n) += 1 + cast<int>(block_idx().x);
        });
      },
      takers);
  const std::vector<int> blocks = takers.to_host();
  std::map<int, int> work;
  for (int i = 0; i < std::ssize(blocks); ++i) work[blocks[i]] += 1 + i / columns;
  const int used = std::min(rows * columns, Device::current().sm_count());
  CHECK(work.begin()->first == 1);
  CHECK(work.rbegin()->first <= used);
  const int even_share = ceil_div(columns * rows * (rows + 1) / 2, used);
  for (const auto& [block, steps] : work) CHECK(steps <= even_share + rows + 1);
}

TEST_CASE("warp roles run one producer and number the consumers") {
  test::need_hopper();
  const auto seen = zeros<int>({1 + 2 * warpgroup_size});
  test::call(
      {},
      [](Tensor<int> out) {
        const WarpRoles roles{2};
        launch({.block = roles.threads(), .min_blocks = 1}, [&] {
          roles.run([&] { atomic_add(out(0), 1); },
                    [&](const Consumer& me) { out(1 + me.number * warpgroup_size + me.thread) = me.warp; });
        });
      },
      seen);
  CHECK(seen.to_host() == test::tabulate<int>(seen.size(), [](int i) { return i == 0 ? 1 : (i - 1) / warp_size; }));
  CHECK_THAT(error_of<TraceError>([] { std::ignore = WarpRoles{4}; }), Says("1 to 3", "not 4"));
}

TEST_CASE("accumulators are stored by rows, up to ragged ends, with any alignment") {
  test::need_hopper();
  const OutputAlignment alignment = GENERATE(OutputAlignment::None, OutputAlignment::Starts);
  const auto memory = zeros<float>({16, 48});
  test::call(
      {},
      [](OutputAlignment allowed, Tensor<float> out) {
        const AccumulatorStore<float> store{out, {.width = 40, .alignment = allowed}};
        launch({.block = warp_size}, [&] {
          const auto sums = make_fragment<float>(20);
          for (int i = 0; i < size(sums); ++i) {
            by_rows(sums)(i) = cast<float>(100 * (first_row_of_lane() + row_offset(i % 2)) + first_column_of_lane() +
                                           column_offset(i / 2));
          }
          by_rows(sums) += row_max(sums) * 2 - row_sum(sums) / 20;
          store.store([&](int i) { return Float32{sums(i)}; }, store.allocate(1)(_, _, 0), {{0, 0}});
          store.drain();
        });
      },
      alignment, memory.slice(0, 0, 13).slice(1, 0, 35));
  // Twice a row's largest element exceeds twice its mean by 39.
  CHECK(memory.to_host() == test::tabulate<float>(16 * 48, [](int i) {
          return i / 48 < 13 && i % 48 < 35 ? i / 48 * 100 + i % 48 + 39 : 0;
        }));
}

TEST_CASE("an online softmax over two tiles gives the weights of the whole row") {
  const auto score = [](auto column) { return column * column % 7 * 3 + column / 8 * 5; };
  const auto in_kernel = [&](const Tensor<float>& out) {
    const OnlineSoftmax softmax;
    const std::array tiles{make_fragment<float>(4), make_fragment<float>(4)};
    for (int tile = 0; tile < 2; ++tile) {
      const auto fill_in = [&](const Float32& /*zero*/, int /*row*/, int column) {
        return Float32{cast<float>(score(8 * tile + first_column_of_lane() + column))};
      };
      softmax.update(tiles[tile], {.scale = 0.25F, .adjust = fill_in});
    }
    softmax.correct(tiles[0]);
    const Float32 normaliser = softmax.normaliser()[0];
    if_(first_row_of_lane() == 0, [&] {
      for (int i = 0; i < 4; ++i) out(i / 2 * 8 + first_column_of_lane() + i % 2) = tiles[i / 2](i % 2) * normaliser;
    });
  };
  const auto result = empty<float>({16});
  test::call({}, [&](Tensor<float> out) { launch({.block = warp_size}, [&] { in_kernel(out); }); }, result);
  const std::vector<float> weights = result.to_host();
  double total = 0;
  for (int column = 0; column < 16; ++column) total += std::exp(score(column) / 4.0);
  for (int column = 0; column < 16; ++column)
    CHECK(std::abs(weights[column] - std::exp(score(column) / 4.0) / total) < 1e-6);
}

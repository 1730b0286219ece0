// Families of kernels whose threads, blocks and asynchronous copies depend on each other, and so need ordering.
#include "emulator/family.hpp"

using namespace cutejit;
using test::check_family;
using test::elements;
using test::Ints;
using test::Plant;

namespace {

constexpr Ordering relaxed{MemoryOrder::Relaxed};
constexpr Ordering acquire{MemoryOrder::Acquire};
constexpr Ordering release{MemoryOrder::Release};
constexpr Ordering acquire_release{MemoryOrder::AcqRel};

Ordering in_block(Ordering ordering) { return {ordering.order, ThreadScope::Block}; }
Ordering in_cluster(Ordering ordering) { return {ordering.order, ThreadScope::Cluster}; }

Index thread_in_grid() { return block_idx().x * block_dim().x + thread_idx().x; }
Mbarrier make_mbarrier() { return Mbarrier{make_smem_tensor<std::uint64_t>(make_layout(1)).data()}; }

void counting(Plant& bug, Ints /*x*/, Ints y) {
  if (bug("marked for the function")) allow_races(y);
  launch({.grid = 32, .block = 256}, [&] {
    if (bug("marked array")) allow_races(local_tile(y, 4, 1));
    bug.blame({"plain add"}, {"plain add"});
    if (bug("plain add")) y(0) += 1;
    if (bug("marked array") || bug("marked for the function")) y(1) += 1;
    if (bug("marked access") || bug("another access is marked")) allow_races([&] { y(1) += 1; });
    bug.blame({"another access is marked"}, {"another access is marked"});
    if (bug("another access is marked")) y(2) += 1;
    bug.blame({"block scope"}, {"block scope", "read of the total", "reset by a store"});
    atomic_add(y(0), 1, bug("block scope") ? in_block(relaxed) : relaxed);
    if (bug("one counter for each block")) atomic_add(y(1 + block_idx().x), 1, in_block(relaxed));
    if (bug("marked read")) atomic_max(y(1), allow_races([&] { return Int32{y(0)}; }));
    if_(thread_in_grid() == elements - 1, [&] {
      bug.blame({"read of the total"});
      if (bug("read of the total")) y(1) = y(0);
      bug.blame({"reset by a store"});
      if (bug("reset by a store")) y(0) = 0;
    });
  });
}

void in_place(Plant& bug, Ints x, Ints y) {
  launch({.grid = 4, .block = 64}, [&] {
    const Index i = thread_in_grid();
    const Index mirrored = block_idx().x * 64 + 63 - thread_idx().x;
    const Index source = bug("neighbour in the next block") ? i + 1 : bug("own element") ? i : mirrored;
    bug.blame({}, {"no barrier", "neighbour in the next block", "warp barrier"});
    const Int32 value = x(source);
    if (bug("warp barrier")) {
      sync_warp();
    } else if (!bug("no barrier") && !bug("own element")) {
      sync_threads();
    }
    bug.blame({"no barrier", "neighbour in the next block", "warp barrier"}, {"wide store over narrow ones"});
    x(i) = value + 1;
    atomic_add(y(0), value);
    if (!bug("wide store over narrow ones") && !bug("wide store after a barrier")) return;
    if (bug("wide store after a barrier")) sync_threads();
    bug.blame({"wide store over narrow ones"});
    if_(thread_idx().x == 63, [&] { fill(local_tile(x, 4, block_idx().x * 16), -1); });
  });
}

/// Doubles 100 elements in place with 256 threads. The spare ones load the last element, and must discard it.
void clamped(Plant& bug, Ints x, Ints y) {
  constexpr int count = 100;
  launch({.grid = 4, .block = 64}, [&] {
    const Index i = bug("owner comes last") ? 255 - thread_in_grid() : thread_in_grid();
    bug.blame({"one spare thread uses it"});
    const Int32 value = x(min(i, count - 1));
    bug.blame({}, {"one spare thread uses it"});
    if_(i < count, [&] { x(i) = 2 * value; });
    atomic_add(y(0), select(i < count || (i == 200 && bug("one spare thread uses it")), value, 0));
  });
}

/// All threads read one place, and then one of them writes it.
void many_readers(Plant& bug, Ints x, Ints y) {
  launch({.block = 256}, [&] {
    const Index i = thread_idx().x;
    const auto staged = make_smem_tensor<int>(make_layout(1));
    if_(i == 0, [&] { staged(0) = 7; });
    sync_threads();
    const bool is_shared = bug("late reader of shared memory") || bug("shared memory");
    const auto place = is_shared ? staged : local_tile(x, 1, 7);
    const auto read = [&] {
      bug.blame({}, {"late reader", "late reader of shared memory"});
      atomic_add(y(0), place(0));
    };
    // Warp 3 reads in the midst of the others, but only after it has arrived at the barrier.
    const NamedBarrier all{1, 256};
    const Boolean is_late = i / 32 == 3 && (bug("late reader") || bug("late reader of shared memory"));
    if_(is_late, [&] { all.arrive(); });
    read();
    if_(!is_late, [&] { all.sync(); });
    bug.blame({"late reader", "late reader of shared memory"});
    if_(i == 0, [&] { place(0) = 8; });
  });
}

void same_value(Plant& bug, Ints x, Ints y) {
  launch({.grid = bug("shared flag") || bug("no barrier before the read") ? 1 : 4, .block = 64}, [&] {
    const Index i = thread_in_grid();
    const auto shared = make_smem_tensor<int>(make_layout(1));
    const auto flag = bug("shared flag") || bug("no barrier before the read") ? shared : local_tile(y, 1, 1);
    bug.blame({}, {"another value first"});
    if_(i == 0 && bug("another value first"), [&] { flag(0) = 4; });
    bug.blame({}, {"test before the store"});
    if_(i == 0 && bug("test before the store"), [&] { y(2) = flag(0); });
    const bool is_second = bug.is_among({"two values", "another value first", "test before the store"});
    bug.blame_if(is_second, bug("two values") || bug("no barrier before the read"));
    if_(x(i) % 3 == 0, [&] { flag(0) = bug("two values") ? Int32{select(i == 255, 6, 5)} : Int32{5}; });
    if (bug("shared flag")) sync_threads();
    if (bug("global flag")) return void(if_(i == 0, [&] { y(0) = 5; }));
    bug.blame({"no barrier before the read"});
    if_(bug("no barrier before the read") ? i == 1 : x(i) % 3 == 0, [&] { y(0) = flag(0); });
  });
}

/// The last block hands 64 numbers to the first.
void message(Plant& bug, Ints x, Ints y) {
  const bool data_races =
      bug.is_among({"relaxed flag", "no releasing fence", "no acquiring fence", "fence of block scope",
                    "fence before the write", "no barrier before the flag", "no barrier after the flag"});
  const bool one_cluster = bug("cluster scope in one cluster");
  launch({.grid = 2, .block = 64, .cluster = one_cluster ? 2 : 1}, [&] {
    const Index i = thread_idx().x;
    const bool by_fences = bug("fences") || bug("no releasing fence") || bug("no acquiring fence") ||
                           bug("fence of block scope") || bug("fence before the write") || bug("fences in all threads");
    const auto scoped = [&](Ordering ordering) {
      if (by_fences || bug("relaxed flag")) return relaxed;
      return one_cluster || bug("cluster scope") ? in_cluster(ordering) : ordering;
    };
    if_(block_idx().x == 1, [&] {
      if (bug("fence before the write")) fence();
      bug.blame_if(false, data_races);
      x(i) = 2;
      if (bug("fences in all threads")) fence();
      if (!bug("no barrier before the flag")) sync_threads();
      if_(i == 0, [&] {
        if (bug("fences") || bug("no acquiring fence")) fence(release);
        if (bug("fence of block scope")) fence(in_block(release));
        const Ordering ordering = bug("block-scope release") ? in_block(release) : scoped(release);
        bug.blame({"block-scope release", "cluster scope", "plain flag"});
        bug("plain flag") ? y(1) = 1 : atomic_store(y(1), 1, ordering);
      });
    }).else_([&] {
      if_(i == 63, [&] {
        bug.blame({}, {"block-scope release", "cluster scope", "plain flag"});
        const auto flag = [&] { return bug("plain flag") ? Int32{y(1)} : atomic_load(y(1), scoped(acquire)); };
        while_([&] { return flag() == 0; }, [] { nanosleep(20); });
        if (by_fences && !bug("no acquiring fence") && !bug("fences in all threads")) fence(acquire);
      });
      // This lets the others read only once the flag has come, and yet it orders nothing.
      if (bug("no barrier after the flag")) while_([&] { return atomic_load(y(1), relaxed) == 0; }, [] {});
      if (!bug("no barrier after the flag")) sync_threads();
      if (bug("fences in all threads")) fence();
      bug.blame_if(data_races);
      atomic_add(y(0), x(63 - i));
    });
  });
}

void locking(Plant& bug, Ints /*x*/, Ints y) {
  launch({.grid = 4, .block = 8}, [&] {
    const bool by_fences = bug("fences");
    const Ordering taking = by_fences || bug("relaxed lock") ? relaxed : acquire;
    while_([&] { return atomic_cas(y(1), 0, 1, taking) != 0; }, [] {});
    if (by_fences) fence();
    if (bug("early unlock")) atomic_store(y(1), 0);
    bug.blame({"relaxed lock", "relaxed unlock", "early unlock"}, {"relaxed lock", "relaxed unlock", "early unlock"});
    y(0) += 1;
    if (by_fences) fence();
    if (bug("unlock by a store")) {
      atomic_store(y(1), 0);
    } else if (!bug("early unlock")) {
      atomic_exchange(y(1), 0, by_fences || bug("relaxed unlock") ? relaxed : release);
    }
  });
}

/// The block that draws the last ticket adds up the others' parts, and resets the counter.
void last_block(Plant& bug, Ints x, Ints y) {
  constexpr int blocks = 40;
  launch({.grid = blocks, .block = 32}, [&] {
    const Index i = thread_idx().x;
    const auto is_last = make_smem_tensor<int>(make_layout(1));
    const Int32 factor = x(elements - 1) / (elements - 1);
    bug.blame({}, {"relaxed ticket", "result is ignored"});
    x(thread_in_grid()) = factor;
    sync_threads();
    if_(i == 0, [&] {
      if (bug("fences")) fence();
      const Int32 ticket = atomic_add(y(1), 1, bug("fences") || bug("relaxed ticket") ? relaxed : acquire_release);
      if (bug("fences")) fence();
      is_last(0) = cast<int>(bug("result is ignored") ? block_idx().x == blocks - 1 : ticket == blocks - 1);
    });
    sync_threads();
    if_(is_last(0) != 0, [&] {
      bug.blame({"relaxed ticket", "result is ignored"});
      for (auto block : range(blocks)) atomic_add(y(0), x(block * 32 + i));
      if_(i == 0 && !bug("result is ignored") && !bug("relaxed ticket"), [&] {
        y(1) = 0;
        x(elements - 1) = 0;
      });
    });
  });
}

/// Each block publishes its own sum, looks back until it finds a whole prefix, and publishes its own.
void look_back(Plant& bug, Ints x, Ints y) {
  constexpr int blocks = 24;
  launch({.grid = blocks, .block = 1}, [&] {
    const Index own = bug("blocks in reverse") ? blocks - 1 - block_idx().x : block_idx().x;
    const auto state = local_tile(y, 32, 1);
    const auto sums = local_tile(y, 32, 2);
    const auto prefixes = local_tile(y, 32, 3);
    sums(own) = x(own);
    atomic_store(state(own), 1);
    Var<int> total = x(own);
    for (auto earlier : range(own - 1, -1, -1)) {
      Var<int> seen;
      while_([&] { return (seen = atomic_load(state(earlier), bug("relaxed look") ? relaxed : acquire)) == 0; }, [] {});
      bug.blame({"relaxed look", "flag before the prefix"});
      if_(seen == 2, [&] { total += prefixes(earlier); }).else_([&] { total += sums(earlier); });
      if_(seen == 2, [] { break_(); });
    }
    if (bug("flag before the prefix")) atomic_store(state(own), 2);
    bug.blame({}, {"relaxed look", "flag before the prefix"});
    prefixes(own) = total;
    if (!bug("flag before the prefix")) atomic_store(state(own), 2);
    if_(own == blocks - 1, [&] { y(0) = total; });
  });
}

/// Each block writes its row, waits for all, reads the next block's row, waits again, and clears its own.
void grid_barrier(Plant& bug, Ints x, Ints y) {
  constexpr int blocks = 6;
  launch({.grid = blocks, .block = 32, .cooperative = true}, [&] {
    const auto wait_for_all = [&](int round) {
      if (bug("grid_sync")) return grid_sync();
      sync_threads();
      if_(thread_idx().x == 0, [&] {
        atomic_add(y(1), 1, bug("relaxed arrival") ? relaxed : release);
        while_([&] { return atomic_load(y(1)) < round * blocks; }, [] {});
      });
      sync_threads();
    };
    bug.blame({}, {"relaxed arrival"});
    x(thread_in_grid()) = 1;
    wait_for_all(1);
    bug.blame({"relaxed arrival"}, {"no second barrier"});
    atomic_add(y(0), x((thread_in_grid() + 32) % (blocks * 32)));
    if (!bug("no second barrier")) wait_for_all(2);
    bug.blame({"no second barrier"});
    x(thread_in_grid()) = 0;
  });
}

/// Blocks add their parts of one tile in turn, as in the fix-up of a split product.
void fix_up(Plant& bug, Ints x, Ints y) {
  launch({.grid = 5, .block = 64}, [&] {
    const Index turn = 4 - block_idx().x;
    const auto wait = [&] { while_([&] { return atomic_load(y(64)) != turn; }, [] {}); };
    bug("all threads wait") ? wait() : void(if_(thread_idx().x == 0, wait));
    sync_threads();
    bug.blame({"no barrier before the turn ends"}, {"no barrier before the turn ends"});
    y(thread_idx().x) += x(turn);
    if (!bug("no barrier before the turn ends")) sync_threads();
    if_(thread_idx().x == 0, [&] { atomic_store(y(64), cast<int>(turn + 1)); });
  });
}

/// Each block stores 64 ones by an asynchronous copy, and reads one of them back.
void bulk_stores(Plant& bug, Ints x, Ints y) {
  const auto tma = make_tma_copy(x, make_layout(64));
  launch({.grid = 2, .block = 1}, [&] {
    const auto staged = make_smem_tensor<int>(make_layout(64));
    fill(staged, 1);
    fence_proxy_async();
    const Index start = block_idx().x * (bug("tiles overlap") || bug("runs overlap") ? 32 : 64);
    const auto box = [&](const Index& first) { return local_tile(domain_offset(first, tma.coordinates()), 64, 0); };
    const auto run = local_tile(domain_offset(start, x), 64, 0);
    const bool is_bulk = bug("bulk copy") || bug("runs overlap");
    bug.blame({"tiles overlap", "runs overlap"}, {"tiles overlap", "runs overlap", "only the read is awaited"});
    is_bulk ? bulk_copy(staged, run) : copy(tma, staged, box(start));
    if (bug("reductions overlap") || bug("store among reductions")) {
      bug.blame({}, {"store among reductions"});
      copy(tma.with(Reduction::Add), staged, box(1024));
      bug.blame({"store among reductions"});
      if_(bug("store among reductions") && block_idx().x == 1, [&] { x(1030) = 0; });
    }
    tma_store_commit();
    bug("only the read is awaited") ? tma_store_wait_read(0) : tma_store_wait(0);
    bug.blame({"only the read is awaited"});
    atomic_add(y(0), run(5));
  });
}

/// A thread writes global memory, loads it asynchronously, and writes it again.
void async_loads(Plant& bug, Ints x, Ints y) {
  launch({}, [&] {
    const auto staged = make_smem_tensor<int>(make_layout(4));
    const auto source = local_tile(x, 4, 2);
    const bool by_cp_async = bug("cp.async") || bug("write during cp.async");
    const bool writes_early = bug("write during a bulk load") || bug("write during cp.async");
    const Mbarrier landed = make_mbarrier();
    landed.init(1);
    mbarrier_init_fence();
    bug.blame({}, {"proxy fence for shared memory alone"});
    source(1) = 3;
    bug("proxy fence for shared memory alone") ? fence_proxy_async() : fence_proxy_async_all();
    landed.arrive_and_expect_tx(by_cp_async ? 0 : 16);
    bug.blame({"proxy fence for shared memory alone"}, {"write during a bulk load", "write during cp.async"});
    by_cp_async ? copy(make_copy_atom<int>(CpAsync{128}), source, staged) : bulk_copy(source, staged, landed);
    bug.blame({"write during a bulk load", "write during cp.async"});
    if (writes_early) source(1) = 4;
    cp_async_commit();
    cp_async_wait(0);
    landed.wait(0);
    source(1) = 5;
    y(0) = staged(1);
  });
}

/// Block 1 writes into the shared memory of block 0, and tells it so.
void peers(Plant& bug, Ints /*x*/, Ints y) {
  launch({.grid = 2, .cluster = 2}, [&] {
    const auto inbox = make_smem_tensor<int>(make_layout(1));
    const Mbarrier ready = make_mbarrier();
    bug.blame({"peer has not started"});
    if_(bug("peer has not started") && block_idx().x == 1, [&] { map_shared_rank(inbox.data(), 0)[0] = 8; });
    ready.init(1);
    mbarrier_init_fence();
    bug("relaxed start") ? cluster_arrive_relaxed() : cluster_arrive();
    cluster_wait();
    if_(block_idx().x == 1, [&] {
      bug.blame({}, {"no fence before arrive_at", "no fence after the wait", "relaxed cluster barrier"});
      map_shared_rank(inbox.data(), 0)[0] = 9;
      if (!bug("no fence before arrive_at") && !bug("relaxed cluster barrier")) fence(in_cluster(release));
      ready.arrive_at(0);
    });
    if (bug("cluster barrier") || bug("relaxed cluster barrier")) {
      bug("cluster barrier") ? cluster_arrive() : cluster_arrive_relaxed();
      cluster_wait();
    }
    if_(block_idx().x == 0, [&] {
      if (!bug("cluster barrier")) ready.wait(0);
      if (!bug("no fence after the wait") && !bug("cluster barrier")) fence(in_cluster(acquire));
      bug.blame({"no fence before arrive_at", "no fence after the wait", "relaxed cluster barrier"});
      y(0) = inbox(0);
    });
    cluster_sync();
  });
}

void dependent(Plant& bug, Ints x, Ints y) {
  launch({.grid = 2, .block = 32}, [&] {
    launch_dependent_grids();
    bug.blame({}, {"no wait", "wait in one thread", "early write", "two kernels ahead"});
    x(thread_in_grid()) = x(thread_in_grid() + 64) - 60;
  });
  if (bug("two kernels ahead") || bug("chain of waits")) {
    launch({.dependent = true}, [&] {
      if (bug("two kernels ahead")) launch_dependent_grids();
      wait_for_prior_grid();
      launch_dependent_grids();
    });
  }
  launch({.block = 32, .dependent = !bug("ordinary launch")}, [&] {
    const Index i = thread_idx().x;
    if (bug("early read of other data")) y(1 + i) = x(64 + i);
    bug.blame({"early write"});
    if (bug("early write")) x(64 + i) = 0;
    const bool never = bug("no wait") || bug("ordinary launch") || bug("two kernels ahead") || bug("chain of waits");
    const bool one_waits = bug("wait in one thread") || bug("one thread waits for all");
    if (!never) if_(!one_waits || i == 0, [] { wait_for_prior_grid(); });
    if (bug("one thread waits for all")) sync_threads();
    bug.blame({"no wait", "wait in one thread", "two kernels ahead"});
    atomic_max(y(0), x(i));
  });
}

void wgmma_fences(Plant& bug, Ints /*x*/, Ints y) {
  launch({.block = 128}, [&] {
    const auto tile = make_smem_tensor<half_t>(tile_to_shape(smem_layout_atom<half_t>(Major::K), Shape{64, 64}));
    for (auto i : range(thread_idx().x, 64 * 64, 128)) tile(i) = 1;
    fence_proxy_async();
    sync_threads();
    const TiledMma mma = make_tiled_mma(make_wgmma_atom<half_t>(8));
    const ThrMma mine = mma.get_slice(thread_idx().x);
    const auto sums = partition_fragment_C(mma, {64, 8});
    for (auto step : range(2)) {
      const bool always_fences = bug("a fence in each step") || bug("scaled before the fence");
      if_(!bug("no fence") && (step == 0 || always_fences), [] { wgmma_fence(); });
      bug.blame({"no fence", "scaled with no fence"});
      gemm(mma, sums, mine.partition_A(tile), mine.partition_B(local_tile(tile, {8, 64}, {0, 0})));
      wgmma_commit();
      wgmma_wait(0);
      bug.blame({}, {"scaled with no fence"});
      if (bug("scaled with no fence") || bug("scaled before the fence")) sums(1) *= 2;
    }
    y(0) = cast<int>(Float32{sums(0)});
  });
}

}  // namespace

TEST_CASE("counters in global memory") {
  check_family(
      {counting,
       elements,
       {"", "one counter for each block", "marked array", "marked for the function", "marked access", "marked read"},
       {{"plain add", "this reads element 0 of argument 2, which has the shape (8192), and thread (0,0,0)"},
        {"another access is marked", "element 2 of argument 2"},
        {"block scope", "the scope of one does not include"},
        {"read of the total", "data race"},
        {"reset by a store", "data race"}}});
}

TEST_CASE("kernels that work in place") {
  check_family({in_place,
                255 * 256 / 2,
                {"", "own element", "wide store after a barrier"},
                {{"no barrier", "Put a barrier between them"},
                 {"warp barrier", "Put a barrier between them"},
                 {"neighbour in the next block", "element 64 of argument 1"},
                 {"wide store over narrow ones", "data race"}}});
}

TEST_CASE("a load that races is reported only if its value is used") {
  check_family({clamped,
                99 * 100 / 2,
                {"", "owner comes last"},
                {{"one spare thread uses it", "thread (8,0,0) of block (3,0,0)"}}});
}

TEST_CASE("one reader among many is not forgotten") {
  check_family({many_readers,
                7 * 256,
                {"", "shared memory"},
                {{"late reader", "thread (96,0,0)"}, {"late reader of shared memory", "thread (96,0,0)"}}});
}

TEST_CASE("many threads may store one value") {
  check_family({same_value,
                5,
                {"global flag", "shared flag", "each reads its own store"},
                {{"two values", "thread (63,0,0) of block (3,0,0)"},
                 {"another value first", "data race"},
                 {"test before the store", "data race"},
                 {"no barrier before the read", "data race"}}});
}

TEST_CASE("a flag between two blocks") {
  const std::string unordered = "one must release a flag";
  check_family({message,
                128,
                {"", "fences", "fences in all threads", "cluster scope in one cluster"},
                {{"relaxed flag", unordered},
                 {"no releasing fence", unordered},
                 {"no acquiring fence", unordered},
                 {"fence of block scope", unordered},
                 {"fence before the write", unordered},
                 {"no barrier before the flag", unordered},
                 {"no barrier after the flag", unordered},
                 {"block-scope release", "the scope of one does not include"},
                 {"cluster scope", "the scope of one does not include"},
                 {"plain flag", "element 1 of argument 2"}}});
}

TEST_CASE("locks") {
  check_family({locking,
                32,
                {"", "fences", "unlock by a store"},
                {{"relaxed lock", "data race"}, {"relaxed unlock", "data race"}, {"early unlock", "data race"}}});
}

TEST_CASE("tickets for the last block") {
  check_family(
      {last_block, 40 * 32, {"", "fences"}, {{"relaxed ticket", "data race"}, {"result is ignored", "data race"}}});
}

TEST_CASE("scans that look back") {
  check_family({look_back,
                23 * 24 / 2,
                {"", "blocks in reverse"},
                {{"relaxed look", "data race"}, {"flag before the prefix", "data race"}}});
}

TEST_CASE("barriers of the whole grid") {
  check_family({grid_barrier,
                6 * 32,
                {"", "grid_sync"},
                {{"relaxed arrival", "data race"}, {"no second barrier", "data race"}}});
}

TEST_CASE("blocks that add to a tile in turn") {
  check_family({fix_up, 10, {"", "all threads wait"}, {{"no barrier before the turn ends", "data race"}}});
}

TEST_CASE("asynchronous stores to global memory") {
  check_family({bulk_stores,
                2,
                {"", "bulk copy", "reductions overlap"},
                {{"tiles overlap", "element 32 of argument 1"},
                 {"runs overlap", "element 32 of argument 1"},
                 {"store among reductions", "element 1030"},
                 {"only the read is awaited", "tma_store_wait_read frees only"}}});
}

TEST_CASE("asynchronous loads of memory that the kernel writes") {
  check_family({async_loads,
                3,
                {"", "cp.async"},
                {{"proxy fence for shared memory alone", "fence_proxy_async_all"},
                 {"write during a bulk load", "Wait on its mbarrier"},
                 {"write during cp.async", "cp_async_wait"}}});
}

TEST_CASE("the shared memory of another block") {
  check_family({peers,
                9,
                {"", "relaxed start", "cluster barrier"},
                {{"peer has not started", "may not have started"},
                 {"no fence before arrive_at", "fence of cluster scope"},
                 {"no fence after the wait", "fence of cluster scope"},
                 {"relaxed cluster barrier", "data race"}}});
}

TEST_CASE("dependent launches") {
  const std::string remedy = "Call wait_for_prior_grid";
  check_family(
      {dependent,
       35,
       {"", "ordinary launch", "early read of other data", "one thread waits for all", "chain of waits"},
       {{"no wait", remedy}, {"wait in one thread", remedy}, {"early write", remedy}, {"two kernels ahead", remedy}}});
}

TEST_CASE("the fence of a wgmma") {
  check_family({wgmma_fences,
                128,
                {"", "a fence in each step", "scaled before the fence"},
                {{"no fence", "before its first wgmma"}, {"scaled with no fence", "missing wgmma_fence"}}});
}

TEST_CASE("marks of races leave the code for a GPU as it is") {
  const auto ptx = [](bool marks) {
    const auto function = [&](Tensor<int> x) {
      if (marks) allow_races(x);
      launch({.block = 32}, [&] {
        const auto add = [&] { x(thread_idx().x) += x(0); };
        if (marks) allow_races(x);
        marks ? allow_races(add) : add();
      });
    };
    return std::string{compile(jit("marked", function), zeros<int>({32})).ptx()};
  };
  CHECK(ptx(true) == ptx(false));
  CHECK_THAT(test::trace_error([] { allow_races(make_fragment<int>(make_shape(2))); }), Says("fragment"));
}

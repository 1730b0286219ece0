// Kernels whose result is undefined in any order of their threads: they use a value that nothing wrote, index far out
// of bounds, or write what they promised only to read.
#include "emulator/family.hpp"

using namespace cutejit;
using test::Ints;
using test::Plant;

namespace {

void undefined_values(Plant& bug, Ints x, Ints y) {
  launch({.block = 32}, [&] {
    const Index i = thread_idx().x;
    const auto half_written = make_smem_tensor<int>(make_layout(32));
    if_(i < 18, [&] { half_written(i) = 1; });
    sync_threads();
    bug.blame({"stored", "branched on", "used as an index", "wrong side of a select"});
    const Int32 value = half_written(i);
    Var<int> kept = value * 2;
    bug.blame({}, {"stored"});
    if (bug("stored")) x(i) = kept + 1;
    bug.blame({}, {"branched on"});
    if (bug("branched on")) if_(kept > 0, [&] { x(i) = 0; });
    bug.blame({}, {"used as an index"});
    if (bug("used as an index")) x(64 + i) = x(value & 1);
    bug.blame({}, {"wrong side of a select"});
    x(128 + i) = select(i < (bug("wrong side of a select") ? 19 : 18), kept, 0);
    if (bug("guarded by &&")) if_(i < 18 && value > 0, [&] { x(i) = 0; });
    if (bug("overwritten")) x(i) = (kept = 3);
    if (bug("part of a wide load")) x(i) = TensorValue{local_tile(half_written, 4, 4)}[1];

    // The upper lanes add up garbage, which never reaches lane 0.
    if_(i >= (bug("lane has exited") ? 15 : 16), [] { return_(); });
    Var<int> sum = 1;
    const Lanes lanes{.mask = bug("lane outside the mask") ? UInt32{0xffU << i / 8 * 8} : UInt32{0xffffffffU}};
    for (auto step : range(4)) {
      bug.blame({"lane has exited", "lane outside the mask"});
      sum += shuffle_down(Int32{sum}, 8 >> step, lanes);
    }
    bug.blame({}, {"lane has exited", "lane outside the mask"});
    if_(i == 0, [&] { y(0) = sum; });
  });
}

void wrong_memory(Plant& bug, Ints x, Ints y) {
  launch({}, [&] {
    const auto shared = make_smem_tensor<int>(make_layout(4));
    const Index one = x(1);
    const Index far = bug("index 2^30") ? one << 30 : bug("index -2^32") ? -(one << 32) : Index{0};
    bug.blame({"index 2^30", "index -2^32"});
    shared(bug("large terms that cancel") ? (1 << 30) - (one << 30) : far) = 1;
    bug.blame({}, {"write after a ReadOnly load", "write before a ReadOnly load"});
    const auto promised = [&] { return Int32{with_cache_hint(x, CacheHint::ReadOnly)(6)}; };
    bug.blame({"write before a ReadOnly load"});
    if (bug("write before a ReadOnly load")) x(6) = 0;
    y(0) = promised() * shared(0);
    bug.blame({"write after a ReadOnly load"});
    x(bug("write after a ReadOnly load") ? 6 : 7) = 0;
  });
}

}  // namespace

TEST_CASE("an undefined value is reported only if it is used") {
  const std::string unwritten = "nothing has yet written element 18";
  test::check_family({undefined_values,
                      16,
                      {"", "guarded by &&", "overwritten", "part of a wide load"},
                      {{"stored", unwritten},
                       {"branched on", unwritten},
                       {"used as an index", unwritten},
                       {"wrong side of a select", unwritten},
                       {"lane has exited", "reads lane 15"},
                       {"lane outside the mask", "reads lane"}}});
}

TEST_CASE("wild indices and broken promises") {
  test::check_family({wrong_memory,
                      6,
                      {"", "large terms that cancel"},
                      {{"index 2^30", "out-of-bounds write"},
                       {"index -2^32", "out-of-bounds write"},
                       {"write after a ReadOnly load", "cache hint ReadOnly"},
                       {"write before a ReadOnly load", "cache hint ReadOnly"}}});
}

// Kernels that would hang on a GPU, and kernels that only look as if they would.
#include "emulator/family.hpp"

using namespace cutejit;
using test::Ints;
using test::Plant;

namespace {

void partial_barrier(Plant& bug, Ints x, Ints y) {
  launch({.block = 64}, [&] {
    const Index i = thread_idx().x;
    if_(i >= 40 && (bug("the rest return") || bug("the rest work and return")), [&] {
      if (bug("the rest work and return")) x(i) = 0;
      return_();
    });
    const Index passes = bug("the rest have fewer passes") ? Index{select(i < 32, 3, 1)} : Index{1};
    for (auto pass : range(passes)) {
      const bool in_branch = bug("the rest work on") || bug("the rest work instead") || bug("the rest have no work");
      bug.blame({}, {"the rest work instead"});
      const auto other_work = [&] { bug("the rest work instead") ? x(i) = 0 : void(); };
      bug.blame({"the rest work on", "the rest work instead"});
      if_(!in_branch || i < 40, [] { sync_threads(); }).else_(other_work);
      bug.blame({}, {"the rest work on"});
      if_(bug("the rest work on") || i < 32, [&] { atomic_max(y(0), cast<int>(min(i + pass, 31))); });
    }
  });
}

}  // namespace

TEST_CASE("a barrier that not all threads reach") {
  test::check_family(
      {partial_barrier,
       31,
       {"the rest return", "the rest work and return", "the rest have no work", "the rest have fewer passes"},
       {{"the rest work on", "goes round it"}, {"the rest work instead", "goes round it"}}});
}

TEST_CASE("a loop that changes nothing is a deadlock, and one that counts or stores is not") {
  using test::emulation_error;
  CHECK_THAT(emulation_error({.block = 64}, [](Ints x) { while_([&] { return x(0) == 0; }, [] { sync_threads(); }); }),
             Says(test::line(), "deadlock"));
  const auto watches_many = [](Ints x) {
    const auto any_is_set = [&] {
      Int32 all = 0;
      for (int flag = 0; flag < 8; ++flag) all = all | atomic_load(x(flag));
      return all != 0;
    };
    while_([&] { return !any_is_set(); }, [] {});
  };
  CHECK_THAT(emulation_error({}, watches_many), Says("deadlock"));

  const DeviceScope scope{Device{"emulator"}};
  const auto gives_up = [](Ints x) {
    Var<int> count;
    while_([&] { return atomic_load(x(1)) == 0 && count < 5000; }, [&] { count += 1; });
    x(0) = count;
  };
  CHECK(test::run<int>({.block = 1024}, 2, gives_up)[0] == 5000);
  const auto counts_in_memory = [](Ints x) {
    while_([&] { return x(0) < 40000; },
           [&] {
             sync_threads();
             if_(thread_idx().x == 0, [&] { x(0) += 1; });
             sync_threads();
           });
  };
  CHECK(test::run<int>({.block = 32}, 1, counts_in_memory)[0] == 40000);
}

// Atomic operations, in global and shared memory.
#include "support/support.hpp"

using namespace cutejit;
using std::vector;
using test::run;

TEMPLATE_TEST_CASE("atomics combine in global and shared memory", "", int, unsigned, std::int64_t, std::uint64_t,
                   std::int16_t, half_t, bfloat16_t, float, double) {
  const auto found = run<TestType>({.block = 64}, 8, [](const Tensor<TestType>& out) {
    const auto shared = make_smem_tensor<TestType>(make_layout(4));
    const Index i = thread_idx().x;
    if_(i < 4, [&] {
      out(i) = 20;
      shared(i) = 20;
    });
    sync_threads();
    for (const Tensor<TestType>& x : {out, shared}) {
      atomic_add(x(0), i % 3);
      atomic_min(x(1), i + 5);
      atomic_max(x(2), i, {MemoryOrder::AcqRel, ThreadScope::Block});
      if_(i == 9, [&] {
        const auto old = atomic_exchange(x(3), 7, {MemoryOrder::SeqCst, ThreadScope::System});
        const auto kept = atomic_cas(x(3), 8, 99);
        atomic_cas(x(3), 7, old + kept);
        atomic_store(x(3), atomic_load(x(3)) + 1);
      });
    }
    sync_threads();
    if_(i < 4, [&] { out(4 + i) = shared(i); });
  });
  CHECK(vector<double>(found.begin(), found.end()) == vector<double>{83, 5, 63, 28, 83, 5, 63, 28});
}

TEST_CASE("atomics know signs and bits, and hand out each number once") {
  const auto found = run<int>({.grid = 7, .block = 32}, 6 + 224, [](const auto& x) {
    const Int32 i = lane_idx();
    atomic_min(x(0), i - 9);
    atomic_max(recast<unsigned>(x)(1), i - 9);
    atomic_or(x(2), 1 << (i % 5));
    atomic_xor(x(3), i * (i < 3));
    atomic_and(x(4), i);
    x(6 + atomic_add(x(5), 1)) += 1;
  });
  CHECK(vector(found.begin(), found.begin() + 6) == vector{-9, -1, 31, 3, 0, 224});
  CHECK(vector(found.begin() + 6, found.end()) == vector(224, 1));
}

TEST_CASE("adding floats flushes subnormals in global memory only") {
  CHECK(run<float>({}, 2, [](const auto& x) {
          const auto shared = make_smem_tensor<float>(make_layout(1));
          shared(0) = 0;
          atomic_add(x(0), 1e-40F);
          atomic_add(shared(0), 1e-40F);
          x(1) = shared(0);
        }) == vector{0.0F, 1e-40F});
}

TEST_CASE("a spin-wait lets later blocks run") {
  CHECK(run<int>({.grid = 9, .block = 32}, 10, [](const auto& x) {
          if_(lane_idx() == 0, [&] {
            const Index mine = 8 - block_idx().x;
            while_([&] { return atomic_load(x(0)) != mine; }, [] { nanosleep(20); });
            x(1 + mine) = load_if(mine > 0, [&] { return x(mine); }) + block_idx().x;
            atomic_store(x(0), mine + 1);
          });
        }) == vector{9, 8, 15, 21, 26, 30, 33, 35, 36, 36});
}

TEST_CASE("a lock in shared memory orders what it guards") {
  for (const bool by_fences : {false, true}) {
    CHECK(run<int>({.block = 128}, 1, [&](const auto& out) {
            const auto shared = make_smem_tensor<int>(make_layout(2));
            const auto order = [&](MemoryOrder wanted) {
              return Ordering{by_fences ? MemoryOrder::Relaxed : wanted, ThreadScope::Block};
            };
            if_(thread_idx().x == 0, [&] { clear(shared); });
            sync_threads();
            while_([&] { return atomic_cas(shared(0), 0, 1, order(MemoryOrder::Acquire)) != 0; }, [] {});
            if (by_fences) fence({MemoryOrder::Acquire, ThreadScope::Block});
            shared(1) += thread_idx().x;
            if (by_fences) fence({MemoryOrder::Release, ThreadScope::Block});
            atomic_store(shared(0), 0, order(MemoryOrder::Release));
            sync_threads();
            out(0) = shared(1);
          }) == vector{127 * 64});
  }
}

TEST_CASE("impossible atomics are refused") {
  const auto shared = []<class T>(T) { return make_smem_tensor<T>(make_layout(1)); };
  CHECK_THAT(test::trace_error([] { atomic_add(make_fragment<int>(1)(0), 1); }), Says("global or shared"));
  CHECK_THAT(test::trace_error([&] { atomic_add(shared(std::int8_t{})(0), 1); }), Says("no atomic operations on i8"));
  CHECK_THAT(test::trace_error([&] { atomic_or(shared(0.0F)(0), 1); }), Says("need integers"));
  CHECK_THAT(test::trace_error([&] { atomic_load(shared(0)(0), {MemoryOrder::Release}); }), Says("cannot release"));
}

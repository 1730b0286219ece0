// Copies that threads make: vectors, cp.async, ldmatrix and stmatrix.
#include "support/support.hpp"

#include <cmath>
#include <numeric>

using namespace cutejit;

using test::run;
using test::tabulate;

namespace {

template <class T>
Tensor<T> rows_of(const Tensor<T>& flat, int rows, int columns) {
  return make_tensor(flat.data(), make_layout({rows, columns}, LayoutRight{}));
}

}  // namespace

TEST_CASE("a predicated tiled copy moves what is inside, and fills if asked") {
  const auto [atom, outside] = GENERATE(
      std::pair{make_copy_atom<int>(UniversalCopy{128}), -1}, std::pair{make_copy_atom<int>(CpAsync{32}), -1},
      std::pair{make_copy_atom<int>(CpAsync{64}), -1}, std::pair{make_copy_atom<int>(CpAsync{.zero_fill = true}), 0});
  const bool by_vector = GENERATE(false, true);
  const Shape inside{13, by_vector ? 20 : 18};
  const TiledCopy tiled = make_tiled_copy(atom, make_layout({8, 4}, LayoutRight{}), make_layout({1, 4}));
  const auto numbers = tabulate<int>(512, [](int i) { return i + 1; });
  const auto found = run<int>({.block = 32}, numbers, 512, [&](const auto& in, const auto& out) {
    const ThrCopy mine = tiled.get_slice(thread_idx().x);
    const auto shared = mine.partition_D(make_smem_tensor<int>(make_layout({16, 32}, LayoutRight{})));
    const auto places = mine.partition_S(make_identity_tensor({16, 32}));
    fill(shared, -1);
    copy_if(tiled, by_vector ? elem_less(places(make_coord(0, _), _, _), inside) : elem_less(places, inside),
            mine.partition_S(rows_of(in, 16, 32)), shared);
    cp_async_commit();
    cp_async_wait(0);
    copy(shared, mine.partition_D(rows_of(out, 16, 32)));
  });
  const int fill = outside;
  CHECK(found == tabulate<int>(512, [&](int i) { return elem_less({i / 32, i % 32}, inside) ? i + 1 : fill; }));
}

TEST_CASE("cp.async completes on an mbarrier") {
  const auto numbers = tabulate<int>(128, [](int i) { return i * i; });
  const auto found = run<int>({.block = 32}, numbers, 128, [](const auto& in, const auto& out) {
    const Index i = thread_idx().x;
    const auto shared = make_smem_tensor<int>(make_layout({4, 32}));
    const Mbarrier landed{make_smem_tensor<std::uint64_t>(make_layout(1)).data()};
    if_(i == 0, [&] { landed.init(32); });
    sync_threads();
    const auto source = make_tensor(with_cache_hint(in, CacheHint::EvictFirst).data(), shared.layout());
    copy(make_copy_atom<int>(CpAsync{}), source(_, i), shared(_, i));
    cp_async_arrive(landed);
    landed.wait(0);
    copy(shared(_, 31 - i), make_tensor(out.data(), shared.layout())(_, 31 - i));
  });
  CHECK(found == numbers);
}

TEST_CASE("ldmatrix and stmatrix move an MMA's fragments") {
  const int matrices = GENERATE(1, 2, 4);
  const bool transpose = GENERATE(false, true);
  const bool stores = GENERATE(false, true);
  if (stores) test::need_hopper();
  const auto numbers = tabulate<half_t>(512, [](int i) { return i; });
  const auto found = run<half_t>({.block = 32}, numbers, 512, [&](const auto& in, const auto& out) {
    const Index i = thread_idx().x;
    const TiledMma mma = make_tiled_mma(make_mma_atom<half_t>());
    const auto shared = make_smem_tensor<half_t>(
        tile_to_shape(smem_layout_atom<half_t>(transpose ? Major::MN : Major::K, 32), {32, 16}));
    const auto part = [&](const auto& x) { return mma.get_slice(i).partition_A(x); };
    const auto held = make_fragment_like(part(shared));
    const TiledCopy tiled = make_tiled_copy_A(stores ? make_copy_atom<half_t>(StMatrix{matrices, transpose})
                                                     : make_copy_atom<half_t>(LdMatrix{matrices, transpose}),
                                              mma);
    const ThrCopy mine = tiled.get_slice(i);
    copy(part(rows_of(in, 32, 16)), stores ? held : part(shared));
    if (stores) copy(tiled, mine.retile(held), mine.partition_D(shared));
    sync_threads();
    if (!stores) copy(tiled, mine.partition_S(shared), mine.retile(held));
    copy(stores ? part(shared) : held, part(rows_of(out, 32, 16)));
  });
  CHECK(found == numbers);
}

TEST_CASE("a vector atom checks the strides that it relies on") {
  const auto copy_rows = jit([](Tensor<float> x) {
    launch({.block = 4}, [&] {
      const auto row = local_tile(x(thread_idx().x, _), 4, 0);
      const auto held = make_fragment_like(row);
      copy(make_copy_atom<float>(UniversalCopy{128}), row, held);
      row = held + 1;
    });
  });
  const auto padded = zeros<float>({4, 8});
  const auto compiled = compile(copy_rows, padded);
  compiled(padded);
  CHECK(padded.to_host() == tabulate<float>(32, [](int i) { return i % 8 < 4; }));
  CHECK_THAT(error_of<ArgumentError>([&] { compiled(zeros<float>({4, 6})); }), Says("16 bytes", "6 elements", "Pad"));
  CHECK_THAT(error_of<TraceError>([&] { compile(copy_rows, padded.view({4, 4}, {1, 8})); }), Says("not side by side"));
}

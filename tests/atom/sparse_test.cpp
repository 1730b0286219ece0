// The sparse matrix instructions, against plain loops over the dense matrix. The operands are small integers, so every
// sum is exact.
#include "atom/in_registers.hpp"
#include "support/support.hpp"

using namespace cutejit;
using std::uint16_t;
using std::vector;
using test::in_registers;
using test::tabulate;

namespace {

template <class T>
constexpr int group_columns = sizeof(T) == 4 ? 2 : 4;

template <class T>
vector<T> random_matrix(int size, unsigned seed) {
  std::mt19937 random{seed};
  return tabulate<T>(size, [&](int) { return static_cast<int>(random() % 5) - (std::is_unsigned_v<T> ? 0 : 2); });
}

/// Half of each group is made zero, at random. Some of the rest is zero by chance.
template <class T>
vector<T> sparse_matrix(int size) {
  vector<T> matrix = random_matrix<T>(size, 1);
  std::mt19937 random{11};
  for (auto group = matrix.begin(); group != matrix.end(); group += group_columns<T>) {
    std::fill_n(group, group_columns<T> / 2, T{});
    std::shuffle(group, group + group_columns<T>, random);
  }
  return matrix;
}

template <class T>
Tensor<T> as_rows(const Tensor<T>& tensor, int rows, std::int64_t size) {
  return make_tensor(tensor.data(), make_layout({rows, size / rows}, LayoutRight{}));
}

/// `kernel(values, metadata, b, c)` must leave the product in `c`.
template <class A, class B, class C, class Kernel>
void check_product(const TiledMma& mma, int m, int n, int k, const Kernel& kernel) {
  CAPTURE(to_string(detail::type_of<A>), to_string(detail::type_of<B>), to_string(detail::type_of<C>));
  const vector<A> a = sparse_matrix<A>(m * k);
  const vector<B> b = random_matrix<B>(n * k, 2);
  const CompressedMatrix<A> compressed = compress_sparse(a, k);
  const vector<float> found = test::on_both_devices([&] {
    const auto c = zeros<C>({m * n});
    const auto body = [&](Tensor<A> values, Tensor<uint16_t> metadata, Tensor<B> y, Tensor<C> z) {
      launch({.block = size(mma)}, [&] {
        kernel(as_rows(values, m, m * k / 2), as_rows(metadata, m, std::ssize(compressed.metadata)),
               as_rows(y, n, n * k), as_rows(z, m, m * n));
      });
    };
    test::call({}, body, to_device(compressed.values), to_device(compressed.metadata), to_device(b), c);
    const vector<C> sums = c.to_host();
    // A sum of zeros may have either sign.
    return tabulate<float>(m * n, [&](int i) { return sums[i] + 0.0F; });
  });
  CHECK(found == tabulate<float>(m * n, [&](int i) {
          float sum = 0;
          for (int j = 0; j < k; ++j) sum += a[i / n * k + j] * b[i % n * k + j];
          return sum;
        }));
}

template <class A, class B = A, class C = float>
void check_sync() {
  const TiledMma mma = make_tiled_mma(make_sparse_mma_atom<A, B, C>(), make_layout({2, 2}));
  check_product<A, B, C>(
      mma, 64, 32, 128 / sizeof(A), [&](const auto& a, const auto& metadata, const auto& b, const auto& c) {
        const ThrMma mine = mma.get_slice(thread_idx().x);
        const auto sums = partition_fragment_C<C>(mma, c.shape());
        gemm(mma.with(mine.partition_metadata(metadata)), sums, mine.partition_A(a), mine.partition_B(b));
        copy(sums, mine.partition_C(c));
      });
}

struct WgmmaForm {
  OperandSource source = OperandSource::Shared;
  Major major = Major::K;
  int swizzle = 128;
};

template <class A, class B = A, class C = float>
void check_wgmma(const WgmmaForm& form) {
  CAPTURE(form.source, form.major, form.swizzle);
  const TiledMma mma = make_tiled_mma(make_sparse_wgmma_atom<A, B, C>(64, form.source));
  check_product<A, B, C>(
      mma, 128, 64, 256 / sizeof(A), [&](const auto& a, const auto& metadata, const auto& b, const auto& c) {
        const auto staged = [&]<class T>(const Tensor<T>& from) {
          const auto to =
              make_smem_tensor<T>(tile_to_shape(smem_layout_atom<T>(form.major, form.swizzle), from.shape()));
          for (auto i : range(thread_idx().x, size(from), 128).unroll(1)) to(i) = from(i);
          return to;
        };
        const ThrMma mine = mma.get_slice(thread_idx().x);
        const auto left =
            form.source == OperandSource::Shared ? mine.partition_A(staged(a)) : in_registers(mine.partition_A(a));
        const auto right = mine.partition_B(staged(b));
        const auto sums = partition_fragment_C<C>(mma, c.shape());
        fence_proxy_async();
        sync_threads();
        gemm(mma.with(mine.partition_metadata(metadata)), sums, left, right);
        wgmma_commit();
        wgmma_wait(0);
        copy(sums, mine.partition_C(c));
      });
}

/// One sparse mma.sync of zeros, with `metadata` as its further operand.
void multiply_with(const std::optional<Tensor<uint16_t>>& metadata) {
  const TiledMma mma = make_tiled_mma(make_sparse_mma_atom<half_t>());
  gemm(metadata ? mma.with(*metadata) : mma, make_fragment<float>({4, 1, 1}), make_fragment<half_t>({8, 1, 1}),
       make_fragment<half_t>({8, 1, 1}));
}

}  // namespace

TEST_CASE("compress_sparse gives the hardware's metadata") {
  const auto bytes = compress_sparse(vector<std::int8_t>{1, 0, 2, 0, 0, 0, 3, 4, 0, 0, 0, 0, 0, 0, 0, 5}, 16);
  CHECK(bytes.values == vector<std::int8_t>{1, 2, 3, 4, 0, 0, 0, 5});
  CHECK(bytes.metadata == vector<uint16_t>{0b1100'0100'1110'1000});
  const vector<float> numbers{1, 0, 0, 2, 0, 0, -0.0F, 3};
  const auto wide = compress_sparse(tabulate<tfloat32_t>(8, [&](int i) { return numbers[i]; }), 8);
  CHECK(std::ranges::equal(wide.values, vector<float>{1, 2, 0, 3}, [](float x, float y) { return x == y; }));
  CHECK(wide.metadata == vector<uint16_t>{0xe4e4});
}

TEST_CASE("compress_sparse refuses a matrix that it cannot hold") {
  vector<std::int8_t> matrix(32);
  CHECK_THAT(error_of<ArgumentError>([&] { compress_sparse(matrix, 8); }),
             Says(test::line(), "multiple of 16 columns"));
  CHECK_THAT(error_of<ArgumentError>([&] { compress_sparse(matrix, 48); }), Says("not whole rows"));
  CHECK_THAT(error_of<ArgumentError>([] { compress_sparse(vector<float>(16), 16); }),
             Says("no sparse product takes f32"));
  std::fill_n(matrix.begin() + 21, 3, 1);
  CHECK_THAT(error_of<ArgumentError>([&] { compress_sparse(matrix, 16); }),
             Says("row 1 has 3 nonzeros in columns 4 to 7"));
}

TEST_CASE("sparse mma.sync multiplies every type") {
  check_sync<half_t>();
  check_sync<half_t, half_t, half_t>();
  check_sync<bfloat16_t>();
  check_sync<tfloat32_t>();
  check_sync<std::int8_t, std::int8_t, int>();
  check_sync<std::uint8_t, std::int8_t, int>();
  check_sync<float_e5m2_t, float_e4m3_t>();
}

TEST_CASE("sparse wgmma multiplies every type, with A from either source") {
  test::need_hopper();
  const WgmmaForm form{.source = GENERATE(OperandSource::Shared, OperandSource::Registers)};
  check_wgmma<half_t, half_t, half_t>(form);
  check_wgmma<bfloat16_t>(form);
  check_wgmma<tfloat32_t>(form);
  check_wgmma<std::uint8_t, std::int8_t, int>(form);
  check_wgmma<float_e4m3_t>(form);
}

TEST_CASE("sparse wgmma reads either major mode through its swizzles") {
  test::need_hopper();
  for (const int swizzle : {16, 32, 64, 128}) check_wgmma<bfloat16_t>({.major = Major::MN, .swizzle = swizzle});
  for (const int swizzle : {16, 64}) check_wgmma<bfloat16_t>({.swizzle = swizzle});
  CHECK_THAT(error_of<TraceError>([] { check_wgmma<bfloat16_t>({.swizzle = 32}); }), Says("cannot be 32 bytes wide"));
}

TEST_CASE("a sparse product refuses missing or wrong metadata") {
  CHECK_THAT(test::trace_error([] { multiply_with({}); }), Says("needs the metadata of A"));
  CHECK_THAT(test::trace_error([] { multiply_with(make_fragment<uint16_t>({2, 2})); }), Says("of shape (2,1,1)"));
  CHECK_THAT(
      test::emulation_error({.block = 32}, [](const auto& /*x*/) { multiply_with(make_fragment<uint16_t>({2, 1})); }),
      Says("invalid metadata for row 0, columns 0 to 3"));
  const auto of_dense = [] {
    static_cast<void>(
        make_tiled_mma(make_mma_atom<half_t>()).get_slice(0).partition_metadata(make_fragment<uint16_t>({16, 2})));
  };
  CHECK_THAT(test::trace_error(of_dense), Says("not sparse"));
  CHECK_THAT(test::trace_error([] { make_sparse_mma_atom<double, double, double>(); }), Says("no sparse mma.sync"));
  const auto reordered = [] { make_tiled_mma(make_sparse_mma_atom<half_t>(), {}, {_, _, Layout{{2, 16}, {16, 1}}}); };
  CHECK_THAT(error_of<LayoutError>(reordered), Says("reorders K"));
}

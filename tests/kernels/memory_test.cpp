// The kernels that are bound by memory.
#include "kernels/operand.hpp"

using namespace cutejit;
using test::Operand;
using bf16 = bfloat16_t;

TEMPLATE_TEST_CASE("softmax and the norms are right at any size", "", bf16, float) {
  const auto [rows, columns] = GENERATE(
      table<int, int>({{0, 8}, {3, 0}, {5, 1}, {37, 64}, {3, 1001}, {3, 4096}, {2, 40008}, {1, 300000}, {1, 140001}}));
  const int n = columns;
  CAPTURE(rows, columns);
  const Operand<TestType> x{{rows, n}, 1};
  const Operand<TestType> weight{{n}, 2};
  const Operand<TestType> bias{{n}, 3};
  const Operand<TestType> y{{rows, n}, 0, 16};
  std::vector<std::array<double, 3>> means(rows);
  for (int i = 0; i < rows * n; ++i) {
    const double value = x(i / n, i % n);
    auto& [plain, squares, exponentials] = means[i / n];
    plain += value / n;
    squares += value * value / n;
    exponentials += std::exp(value) / n;
  }

  kernels::softmax(x.device, y.device);
  y.check([&](std::int64_t i) { return std::exp(x(i / n, i % n)) / means[i / n][2] / n; }, 1e-5 / n);
  kernels::rms_norm(x.device, weight.device, y.device, {.epsilon = 0.25F});
  y.check([&](std::int64_t i) { return x(i / n, i % n) / std::sqrt(means[i / n][1] + 0.25) * weight(i % n); }, 1e-5);
  kernels::layer_norm(x.device, weight.device, bias.device, y.device);
  y.check(
      [&](std::int64_t i) {
        const auto [mean, squares, unused] = means[i / n];
        return (x(i / n, i % n) - mean) / std::sqrt(squares - mean * mean + 1e-5) * weight(i % n) + bias(i % n);
      },
      1e-4);
}

TEST_CASE("rows may have any strides, extreme values, and be their own output") {
  const Operand<float> strided{{2, 3, 50}, 1, 1, {0, 2, 1}};
  const Operand<float> y{{2, 3, 50}, 0};
  kernels::softmax(strided.device, y.device);
  y.check(
      [&](std::int64_t i) {
        double sum = 0;
        for (int j = 0; j < 50; ++j) sum += std::exp(strided(i / 150, i / 50 % 3, j));
        return std::exp(strided(i / 150, i / 50 % 3, i % 50)) / sum;
      },
      1e-7);

  std::vector masked(256, -INFINITY);
  masked[7] = masked[200] = -1e30F;
  const auto x = to_device(masked);
  kernels::softmax(x, x);
  CHECK(x.to_host() == test::tabulate<float>(256, [](int i) { return i == 7 || i == 200 ? 0.5 : 0; }));

  const auto far = to_device(test::tabulate<float>(4096, [](int i) { return 100000 + i % 2 * 2; }));
  kernels::layer_norm(far, to_device(std::vector(4096, 1.0F)), zeros<float>({4096}), far, {.epsilon = 0});
  CHECK(far.to_host() == test::tabulate<float>(4096, [](int i) { return i % 2 * 2 - 1; }));
  CHECK_THAT(error_of<ArgumentError>([&] { kernels::rms_norm(far, x, far); }), Says("256 elements, for 4096 columns"));
  CHECK_THAT(error_of<ArgumentError>([&] { kernels::softmax(far, x); }), Says("x has extent 4096 and y has 256"));
}

TEMPLATE_TEST_CASE("transpose is right at any size", "", float_e4m3_t, bf16, float, double) {
  const auto [rows, columns] = GENERATE(table<int, int>({{0, 3}, {1, 1}, {264, 136}, {77, 130}}));
  const int m = rows;
  const Operand<TestType> x{{m, columns}, 1, GENERATE(1, 3)};
  const Operand<TestType> y{{columns, m}, 0};
  kernels::transpose(x.device, y.device);
  y.check([&](std::int64_t i) { return x(i % m, i / m); }, 0);
  CHECK_THAT(error_of<ArgumentError>([&] { kernels::transpose(x.device, zeros<TestType>({5, 5})); }), Says("(N,M)"));
}

TEST_CASE("elementwise mixes types, strides, broadcasts and numbers") {
  const int n = GENERATE(0, 1, 64, 1003);
  const Operand<bf16> x{{3, 5, n}, 1, 1, GENERATE(std::vector{2, 1, 0}, std::vector{0, 1, 2})};
  const Operand<float> row{{n}, 2};
  const Operand<float> y{{3, 5, n}, 0};
  const auto axpy = [](Float32 a, BFloat16 first, Float32 second) { return a * first + second; };
  kernels::elementwise(y.device, kernels::fuse(axpy, 2.0F, x.device, row.device.view({3, 5, n}, {0, 0, 1})));
  y.check([&](std::int64_t i) { return 2 * x(i / n / 5, i / n % 5, i % n) + row(i % n); }, 0);
  kernels::elementwise(y.device, kernels::fuse([](const auto& v) { return -v; }, y.device));
  y.check([&](std::int64_t i) { return -2 * x(i / n / 5, i / n % 5, i % n) - row(i % n); }, 0);
  CHECK_THAT(
      error_of<ArgumentError>([&] { kernels::elementwise(y.device, kernels::fuse(axpy, 2.0F, x.device, row.device)); }),
      Says("one shape"));
}

TEST_CASE("every kernel reaches past 2^31 elements") {
  test::need_gpu();
  constexpr std::int64_t rows = (1 << 25) + 8;
  const auto x = zeros<bf16>({rows, 64});
  const auto y = zeros<bf16>({rows, 64});
  const auto last_row = [](const Array<bf16>& all) { return all.view({64}, {1}, all.size() - 64).to_host(); };
  const auto all_of = [](float value) { return std::vector(64, bf16{value}); };
  const auto twos = to_device(std::vector(4096, bf16{2.0F}), {64, 64});
  kernels::elementwise(x, kernels::fuse([](BFloat16 v) { return v + 3; }, x));
  CHECK(last_row(x) == all_of(3));
  kernels::softmax(x, y);
  CHECK(last_row(y) == all_of(1.0F / 64));
  kernels::rms_norm(x, twos.view({64}, {1}), y);
  CHECK(last_row(y) == all_of(2));
  kernels::layer_norm(x, twos.view({64}, {1}), x.view({64}, {1}), y);
  CHECK(last_row(y) == all_of(3));
  kernels::gemm(x, twos, y);
  CHECK(last_row(y) == all_of(384));
  kernels::gemm(x, x.view({64, 64}, {64, 1}), y, {.config = kernels::GemmConfig{}});
  CHECK(last_row(y) == all_of(576));
  const auto heads = [](const Array<bf16>& a) { return a.view({1, 1, a.shape()[0], 64}, {0, 0, 64, 1}); };
  kernels::attention(heads(x), heads(twos), heads(twos), heads(y));
  CHECK(last_row(y) == all_of(2));
  kernels::transpose(x, y.view({64, rows}, {rows, 1}));
  CHECK(last_row(y) == all_of(3));
}

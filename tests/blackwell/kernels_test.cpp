// The ready kernels on Blackwell. The random problems of tests/kernels cover these targets too.
#include "blackwell/blackwell.hpp"

#include <cutejit/kernels.hpp>

#include <regex>

using namespace cutejit;
using namespace kernels;

namespace {

using bf16 = bfloat16_t;

template <class T>
Array<T> matrix_of(const std::vector<T>& values, int rows, int columns) {
  return to_device(values).view({rows, columns}, {columns, 1});
}

/// What a quantised matrix stands for, row by row, without its tensor's scale.
template <class F>
std::vector<double> dequantized(const MicroscaledMatrix<F>& x, int k) {
  constexpr int run = usual_scale_run<typename F::Scale>;
  const auto numbers = x.numbers.to_host();
  const auto scales = x.scales.to_host();
  const std::int64_t pitch = x.numbers.shape()[1];
  return test::tabulate<double>(x.numbers.shape()[0] * k, [&](int i) {
    const int row = i / k;
    const int scale = i % k / run;
    const double factor = static_cast<float>(
        scales[(row / 128 * x.scales.shape()[1] + scale / 4) * 512 + row % 32 * 16 + row % 128 / 32 * 4 + scale % 4]);
    if constexpr (std::same_as<F, Mxfp8>) {
      return factor * static_cast<float>(numbers[row * pitch + i % k]);
    } else {
      const int code = numbers[row * pitch + i % k / 2] >> i % k % 2 * 4;
      return factor * std::array{0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0}[code & 7] * ((code & 8) != 0 ? -1 : 1);
    }
  });
}

/// Quantises random rows of very different sizes, and checks that each element is as near as its format allows.
template <class F>
MicroscaledMatrix<F> random_matrix(int rows, int k, std::mt19937& random) {
  constexpr int run = usual_scale_run<typename F::Scale>;
  constexpr bool is_mx = std::same_as<F, Mxfp8>;
  const auto x = test::tabulate<float>(rows * k, [&](int i) {
    return std::uniform_real_distribution{-1.0, 1.0}(random) * (1 << (i / k + i % k / run) % 5);
  });
  const auto rounded = MicroscaledMatrix<F>::allocate(rows, k, is_mx ? 1 : 0.0123F);
  quantize(matrix_of(x, rows, k), rounded);
  const std::vector<double> found = dequantized(rounded, k);
  int wrong = 0;
  for (int i = 0; i < rows * k; ++i) {
    double largest = 0;
    for (int j = i % k / run * run; j < std::min(i % k / run * run + run, k); ++j)
      largest = std::max<double>(largest, std::abs(x[i / k * k + j]));
    // An e4m3 has 3 bits of fraction. An e2m1 is within a sixth of the scale's reach, which is itself an e4m3.
    const double slack =
        is_mx ? std::abs(x[i]) / 16 + largest * 0x1p-17 : largest * 17 / 16 / 6 + 0x1p-9 * 6 * rounded.tensor_scale;
    wrong += std::abs(found[i] * rounded.tensor_scale - x[i]) <= slack ? 0 : 1;
  }
  CHECK(wrong == 0);
  return rounded;
}

template <class F>
void check_microscaled(int m, int n, int k, const std::optional<GemmConfig>& config, std::mt19937& random) {
  CAPTURE(m, n, k, config ? to_string(*config) : "the default config");
  const auto a = random_matrix<F>(m, k, random);
  const auto b = random_matrix<F>(n, k, random);
  const auto c = zeros<float>({m, n});
  microscaled_gemm(a, b, c, fuse([](const Float32& sum, const GemmPlace& place) { return sum + cast<float>(place.n); }),
                   {.config = config});
  const std::vector<double> x = dequantized(a, k);
  const std::vector<double> y = dequantized(b, k);
  const std::vector<float> found = c.to_host();
  const double scale = double{a.tensor_scale} * b.tensor_scale;
  int wrong = 0;
  for (int i = 0; i < m * n; ++i) {
    double sum = i % n;
    double magnitudes = sum;
    for (int j = 0; j < k; ++j) {
      const double product = x[i / n * k + j] * y[i % n * k + j] * scale;
      sum += product;
      magnitudes += std::abs(product);
    }
    wrong += std::abs(found[i] - sum) <= magnitudes * (k + 4) * 0x1p-24 ? 0 : 1;
  }
  CHECK(wrong == 0);
}

/// The default config on sizes that are drawn, and then each of `configs`.
template <class F>
void check_microscaled_sizes(const std::vector<GemmConfig>& configs) {
  std::mt19937 random{2026};
  const auto up_to = [&](int most) { return std::uniform_int_distribution{1, most}(random); };
  for (int i = 0; i < 2; ++i) check_microscaled<F>(up_to(150), up_to(150), up_to(600), {}, random);
  check_microscaled<F>(3, 5, 0, {}, random);
  check_microscaled<F>(0, 5, 7, {}, random);
  for (const GemmConfig& config : configs)
    check_microscaled<F>(128 + up_to(20), 256 + up_to(20), 256 + up_to(100), config, random);
}

/// The SASS of the shortest loop that has an instruction which starts with `mnemonic`.
std::vector<std::string> loop_around(const std::string& sass, const std::string& mnemonic) {
  std::vector<std::string> instructions;
  std::map<std::string, std::size_t> labels;
  std::vector<std::string> shortest;
  const std::regex label{R"(^(\.L_x_\d+):)"};
  const std::regex instruction{R"(^\s+(?:/\*\w+\*/\s+)?(?:@!?U?P\w+ )?([A-Z][^;]*);)"};
  const std::regex jump{R"(^BRA.*`\((\.L_x_\d+)\))"};
  std::istringstream lines{sass};
  for (std::string line; std::getline(lines, line);) {
    std::smatch match;
    if (std::regex_search(line, match, label)) labels[match[1]] = instructions.size();
    if (!std::regex_search(line, match, instruction)) continue;
    if (instructions.emplace_back(match[1]).starts_with("EXIT"))
      labels.clear();  // Slow paths jump back from beyond it.
    if (!std::regex_search(instructions.back(), match, jump) || !labels.contains(match[1])) continue;
    const std::vector<std::string> loop{instructions.begin() + static_cast<std::ptrdiff_t>(labels[match[1]]),
                                        instructions.end()};
    const bool has_it = std::ranges::any_of(loop, [&](const std::string& text) { return text.starts_with(mnemonic); });
    if (has_it && (shortest.empty() || loop.size() < shortest.size())) shortest = loop;
  }
  return shortest;
}

/// Checks that the function assembles without a warning or a spill, and that its main loop has `products` instructions
/// that start with `mnemonic`, among at most `most` in all.
void check_main_loop(const std::function<CompiledFunction()>& make, const std::string& mnemonic, int products,
                     int most) {
  std::string sass;
  CHECK(test::stderr_of([&] { sass = make().sass(); }).empty());
  CHECK(test::occurrences(sass, " STL") == 0);
  const std::vector<std::string> loop = loop_around(sass, mnemonic);
  INFO(mnemonic);
  CHECK(std::ranges::count_if(loop, [&](const std::string& text) { return text.starts_with(mnemonic); }) == products);
  CHECK(std::ssize(loop) <= most);
}

template <class F>
CompiledFunction large_microscaled() {
  using Stored = F::Stored;
  using Scale = F::Scale;
  const auto numbers = describe<typename F::Stored>({8192, 8192 / numbers_per_stored<F>});
  const auto scales = describe<typename F::Scale>({64, 8192 / numbers_per_scale_block<F>, 512});
  const auto c = describe<bf16>({8192, 8192});
  const GemmConfig config = choose_gemm(
      detail::gemm_problem({.a = numbers, .b = numbers, .c = c, .kind = GemmKind::Microscaled}, {}, Device::current()));
  const auto host = [&](Tensor<Stored> x, Tensor<Scale> of_x, Tensor<Stored> y, Tensor<Scale> of_y, Tensor<bf16> z) {
    microscaled_gemm<F>({x, of_x, 1}, {y, of_y, 1}, z, config);
  };
  return compile(jit("test", host), numbers, scales, numbers, scales, c);
}

}  // namespace

TEST_CASE("tcgen05's GEMM gives exact products of whole numbers, alone and in pairs", "[sm100]") {
  const test::OnTarget target{test::sm100_target()};
  const GemmConfig config =
      GENERATE(GemmConfig{.tma = true, .cluster_m = 2, .tcgen05 = true},
               GemmConfig{.tma = true, .tile_n = 64, .swap_ab = true, .split_waves = 1, .tcgen05 = true});
  std::mt19937 random{2026};
  const auto up_to = [&](int most) { return std::uniform_int_distribution{1, most}(random); };
  const int m = 8 * (32 + up_to(8));
  const int n = 256 + up_to(50);
  const int k = 8 * (8 + up_to(16));
  CAPTURE(to_string(config), m, n, k);
  const auto a = test::tabulate<bf16>(m * k, [&](int /*i*/) { return up_to(9) - 5; });
  const auto b = test::tabulate<bf16>(n * k, [&](int /*i*/) { return up_to(9) - 5; });
  const auto c = zeros<float>({m, n});
  gemm(matrix_of(a, k, m).permute({1, 0}), matrix_of(b, n, k), c, {.config = config});
  CHECK(c.to_host() == test::tabulate<float>(m * n, [&](int i) {
          float sum = 0;
          for (int j = 0; j < k; ++j)
            sum += static_cast<float>(a[j * m + i / n]) * static_cast<float>(b[i % n * k + j]);
          return sum;
        }));
}

TEST_CASE("tcgen05's attention rescales its output when later scores are far larger", "[sm100]") {
  const test::OnTarget target{test::sm100_target()};
  constexpr int queries = 300;
  constexpr int keys = 200;
  constexpr int size = 32;
  std::mt19937 random{2026};
  const auto drawn = [&](int rows, bool falls) {
    return test::tabulate<half_t>(rows * size, [&](int i) {
      const int rows_left = rows - i / size;
      return std::normal_distribution{}(random) * (falls ? rows_left / 8.0 : 1);
    });
  };
  // The kernel starts at the last keys, which are the smallest.
  const std::array inputs{drawn(queries, false), drawn(keys, true), drawn(keys, false)};
  const auto on_device = [&](int i, int rows) {
    return to_device(inputs[i]).view({1, 1, rows, size}, {rows * size, rows * size, size, 1});
  };
  const auto o = zeros<half_t>({1, 1, queries, size});
  attention(on_device(0, queries), on_device(1, keys), on_device(2, keys), o,
            {.scale = 0.125F,
             .config = AttentionConfig{.tma = true, .aligned = true, .size = size, .tile_keys = 64, .tcgen05 = true}});
  const auto at = [&](int i, int row, int column) -> double {
    return static_cast<float>(inputs[i][row * size + column]);
  };
  const std::vector<half_t> found = o.to_host();
  double worst = 0;
  for (int query = 0; query < queries; ++query) {
    std::vector<double> sums(size);
    double total = 0;
    for (int key = 0; key < keys; ++key) {
      double score = 0;
      for (int i = 0; i < size; ++i) score += at(0, query, i) * at(1, key, i) / 8;
      total += std::exp(score);
      for (int i = 0; i < size; ++i) sums[i] += std::exp(score) * at(2, key, i);
    }
    for (int i = 0; i < size; ++i)
      worst = std::max(std::abs(static_cast<float>(found[query * size + i]) - sums[i] / total), worst);
  }
  CHECK(worst < 5 * 0x1p-10);  // The weights and the result are each rounded to 11 bits, and no value reaches 5.
}

TEMPLATE_TEST_CASE("the microscaled GEMM is right on the sm_100 family", "[sm100]", Mxfp8, Nvfp4) {
  const test::OnTarget target{test::sm100_target()};
  check_microscaled_sizes<TestType>({{.tma = true, .cluster_m = 2, .tcgen05 = true},
                                     {.tma = true, .tile_n = 128, .split_waves = 1, .tcgen05 = true}});
}

TEMPLATE_TEST_CASE("the microscaled GEMM is right on sm_103", "", Mxfp8, Nvfp4) {
  const test::OnTarget target{"sm_103a"};
  check_microscaled_sizes<TestType>({{.tma = true, .tile_n = 128, .cluster_m = 2, .tcgen05 = true}});
}

TEMPLATE_TEST_CASE("the microscaled GEMM is right on sm_120", "[sm120]", Mxfp8, Nvfp4) {
  const test::OnTarget target{"sm_120a"};
  check_microscaled_sizes<TestType>({{}, {.split_waves = 1}});
}

TEMPLATE_TEST_CASE("quantising keeps zeros, and hides no NaN or infinity", "[sm100]", Mxfp8, Nvfp4) {
  const test::OnTarget target{test::sm100_target()};
  constexpr int k = 40;
  std::vector<float> x(4 * k, 0);
  x[k + 3] = std::numeric_limits<float>::quiet_NaN();
  x[2 * k + 39] = -std::numeric_limits<float>::infinity();
  x[3 * k] = 3;
  const auto rounded = MicroscaledMatrix<TestType>::allocate(4, k);
  quantize(matrix_of(x, 4, k), rounded);
  const auto c = zeros<float>({4, 4});
  microscaled_gemm(rounded, rounded, c);
  const std::vector<float> found = c.to_host();
  CHECK((found[0] == 0 && std::isnan(found[1]) && std::isnan(found[2]) && found[3] == 0 && found[15] == 9));
}

TEST_CASE("the microscaled GEMM says what is wrong with its arguments") {
  const DeviceScope scope{Device{"emulator"}};
  const auto a = MicroscaledMatrix<Nvfp4>::allocate(8, 64);
  const auto c = zeros<float>({8, 8});
  const auto refusal = [&](const MicroscaledMatrix<Nvfp4>& b, const GemmCall& call = {}) {
    return error_of<ArgumentError>([&] { microscaled_gemm(a, b, c, call); });
  };
  const auto on_hopper = [&](bool multiplies) {
    const auto host = [&](Tensor<std::uint8_t> numbers, Tensor<float_e4m3_t> scales, Tensor<float> z) {
      const MicroscaledTensors<Nvfp4> x{numbers, scales, 1};
      multiplies ? microscaled_gemm(x, x, z, {}) : quantize(z, x);
    };
    return error_of<ArgumentError>([&] { test::call({GPUArch{"sm_90a"}}, host, a.numbers, a.scales, c); });
  };
  for (const bool multiplies : {false, true}) CHECK_THAT(on_hopper(multiplies), Says("Blackwell", "sm_90"));
  const test::OnTarget target{"sm_100a"};
  CHECK_THAT(refusal(MicroscaledMatrix<Nvfp4>::allocate(8, 128)), Says("(8,64)", "(8,128)"));
  CHECK_THAT(refusal({a.numbers, zeros<float_e4m3_t>({1, 2, 512})}), Says("scales of B", "(1,1,512)"));
  CHECK_THAT(refusal({zeros<std::uint8_t>({8, 24}), a.scales}), Says("48 elements", "multiple of 32"));
  CHECK_THAT(refusal(a, {.config = GemmConfig{.tma = true, .tile_n = 64, .tcgen05 = true}}),
             Says("128 or 256 columns"));
  CHECK_THAT(refusal(a, {.config = GemmConfig{}}), Says("sm_120a"));
  CHECK_THAT(error_of<ArgumentError>([&] { quantize(zeros<float>({8, 65}), a); }), Says("(8,65)"));
  CHECK_THAT(error_of<ArgumentError>(
                 [&] { quantize(zeros<float>({8, 64}), MicroscaledMatrix<Nvfp4>{a.numbers, a.scales, 0}); }),
             Says("positive"));
  CHECK_THAT(error_of<ArgumentError>([] { MicroscaledMatrix<Mxfp8>::allocate(-1, 3); }), Says("(-1,3)"));
}

TEST_CASE("the main loops for the sm_100 family do little but start MMAs") {
  const DeviceScope scope{Device{"emulator"}};
  const test::OnTarget target{GENERATE("sm_100a", "sm_103a")};
  const auto large_gemm = [] {
    const auto x = describe<bf16>({8192, 8192});
    const GemmConfig config = choose_gemm(detail::gemm_problem({x, x, x}, {}, Device::current()));
    CHECK((config.tcgen05 && config.cluster_m == 2 && config.tile_n == 256));
    return compile(jit("test", [&](Tensor<bf16> a, Tensor<bf16> b, Tensor<bf16> c) { gemm(a, b, c, config); }), x, x,
                   x);
  };
  const auto large_attention = [] {
    const auto x = describe<bf16>({4, 16, 8192, 128});
    const AttentionConfig config = detail::plan_attention({x, x, x, x}, {.causal = true}, Device::current()).first;
    CHECK((config.tcgen05 && config.consumers == 2 && config.tile_keys == 128));
    const auto host = [&](Tensor<bf16> q, Tensor<bf16> k, Tensor<bf16> v, Tensor<bf16> o) {
      attention(q, k, v, o, 0.1F, config);
    };
    return compile(jit("test", host), x, x, x, x);
  };
  check_main_loop(large_gemm, "UTCHMMA", 4, 64);
  check_main_loop(large_microscaled<Mxfp8>, "UTCQMMA", 4, 80);
  check_main_loop(large_microscaled<Nvfp4>, "UTCOMMA", 4, 112);
  check_main_loop(large_attention, "UTCHMMA", 32, 256);
}

TEST_CASE("the main loops for sm_120 do little but feed MMAs") {
  const DeviceScope scope{Device{"emulator"}};
  const test::OnTarget target{"sm_120a"};
  check_main_loop(large_microscaled<Mxfp8>, "QMMA", 64, 288);
  check_main_loop(large_microscaled<Nvfp4>, "OMMA", 32, 192);
}

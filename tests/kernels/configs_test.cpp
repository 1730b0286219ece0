// What a config claims is checked, and the default ones assemble cleanly for every target.
#include "kernels/operand.hpp"

#include <regex>

using namespace cutejit;
using namespace kernels;
using bf16 = bfloat16_t;

namespace {

std::string refusal(const std::function<void()>& call) { return error_of<ArgumentError>(call); }

/// Ones, with 16 elements from the start of each row to the next.
Array<bf16> padded_ones(Extents shape) {
  std::vector<std::int64_t> strides(shape.size(), 16);
  strides.back() = 1;
  return to_device(std::vector(256, bf16{1.0F})).view(shape, strides);
}

/// Checks that each of `fields` is refused at values that no kernel has.
template <class Config>
void check_extremes(const Config& good, std::initializer_list<int Config::*> fields, const auto& call) {
  for (const auto* field = fields.begin(); field != fields.end(); ++field) {
    for (const int value : {std::numeric_limits<int>::min(), -128, 1 << 30, std::numeric_limits<int>::max()}) {
      CAPTURE(field - fields.begin(), value);
      Config config = good;
      config.** field = value;
      CHECK_THROWS_AS(call(config), ArgumentError);
    }
  }
}

const auto multiply =
    jit("multiply", [](GemmConfig config, Tensor<bf16> a, Tensor<bf16> b, Tensor<bf16> c) { gemm(a, b, c, config); });

const auto attend =
    jit("attend", [](AttentionConfig config, bool windowed, Tensor<bf16> x, Tensor<bf16> o, Int32 window) {
      const auto within = [&](const Float32& score, const ScorePlace& at) {
        return select(at.query - at.key < window, score, -INFINITY);
      };
      attention(x, x, x, o, 0.1F, config, windowed ? within : ScoreModifier{});
    });

const auto normalise = jit("normalise", [](RowConfig config, Tensor<bf16> x, Tensor<bf16> weight, Tensor<bf16> y,
                                           Float32 epsilon) { layer_norm(x, weight, weight, y, epsilon, config); });

}  // namespace

TEST_CASE("a config's claim of alignment is checked") {
  const auto ragged = padded_ones({8, 13});
  const auto c = empty<float>({8, 8});
  const GemmCall aligned{.config = GemmConfig{.aligned = true}};
  CHECK_THAT(refusal([&] { gemm(ragged, ragged, c, aligned); }), Says("`aligned`", "of A are 26 bytes"));
  gemm(ragged, ragged, c);
  CHECK(c.to_host() == std::vector(64, 13.0F));

  const auto memory = zeros<bf16>({1024});
  const auto whole = padded_ones({8, 16});
  for (const auto& odd :
       {memory.view({8, 16}, {17, 1}), memory.view({8, 16}, {32, 2}), memory.view({8, 16}, {16, 1}, 1)}) {
    CHECK_THROWS_AS(gemm(whole, odd, c, aligned), ArgumentError);
    CHECK_THROWS_AS(gemm(whole, odd, c, {.config = GemmConfig{.tma = true}}), ArgumentError);
    CHECK_THROWS_AS(gemm(whole, padded_ones({16, 16}), odd, {.config = GemmConfig{.tma = true, .aligned = true}}),
                    ArgumentError);
    CHECK_THROWS_AS(softmax(whole, odd, {.config = RowConfig{.aligned = true}}), ArgumentError);
  }

  const auto heads = padded_ones({1, 1, 8, 13});
  const auto o = empty<bf16>(heads.shape());
  CHECK_THAT(refusal([&] { attention(heads, heads, heads, o, {.config = AttentionConfig{.aligned = true}}); }),
             Says("26 bytes"));
  CHECK_THAT(refusal([&] { softmax(ragged, ragged, {.config = RowConfig{.aligned = true}}); }), Says("13 elements"));
  CHECK_THAT(refusal([&] { softmax(ragged, ragged, {.config = RowConfig{.exact = true}}); }), Says("13 elements"));
  CHECK_THAT(refusal([&] { softmax(ragged, ragged, {.config = RowConfig{.stretches = 2}}); }),
             Says("without `aligned`"));
}

TEST_CASE("no value of a config's field can crash") {
  const auto x = zeros<bf16>({64, 64});
  const auto y = empty<bf16>({64, 64});
  using G = GemmConfig;
  check_extremes(G{.tma = true},
                 {&G::tile_m, &G::tile_n, &G::tile_k_bytes, &G::consumers, &G::cluster_m, &G::cluster_n, &G::split_k},
                 [&](const G& config) { gemm(x, x, y, {.config = config}); });
  CHECK_THROWS_AS(gemm(x, x, y, {.config = G{.tma = true, .group = 0}}), ArgumentError);
  CHECK_THROWS_AS(gemm(x, x, y, {.config = G{.tma = true, .cluster_m = 3}}), ArgumentError);
  CHECK_THROWS_AS(gemm(x, x, y, {.config = G{.tma = true, .tile_m = 192, .consumers = 3}}), ArgumentError);

  const auto heads = [](const Array<bf16>& a) { return a.view({1, 1, 64, 64}, {0, 0, 64, 1}); };
  const auto attend_with = [&](const AttentionConfig& config) {
    attention(heads(x), heads(x), heads(x), heads(y), {.config = config});
  };
  using A = AttentionConfig;
  check_extremes(A{.tma = true, .aligned = true}, {&A::size, &A::consumers, &A::tile_keys, &A::stages}, attend_with);
  CHECK_THROWS_AS(attend_with({.tma = true, .aligned = true, .stages = 9}), ArgumentError);

  using R = RowConfig;
  const auto softmax_with = [&](const R& config) { softmax(x, y, {.config = config}); };
  check_extremes(R{.aligned = true}, {&R::threads, &R::loads, &R::cluster, &R::stretches}, softmax_with);
  CHECK_THAT(refusal([&] { softmax_with({.threads = 0}); }), Says("RowConfig::threads is 0"));
  CHECK_THAT(refusal([&] { softmax_with({.threads = 24}); }), Says("RowConfig cannot be used", "not 24"));
}

TEST_CASE("a lambda's own error is not blamed on the config") {
  const auto x = zeros<bf16>({8, 8});
  const auto divides_by_zero = [](Float32 sum, const GemmPlace& at) { return sum + cast<float>(at.n / 0); };
  CHECK_THAT(error_of<TraceError>([&] { gemm(x, x, empty<bf16>({8, 8}), fuse(divides_by_zero)); }),
             Says(test::line(-1), "by zero"));
}

TEST_CASE("a vocabulary of 50257 does not serialise the GEMM") {
  const auto quiet = test::forbid_warnings();
  const int m = GENERATE(8, 4096);
  const auto a = describe<bf16>({m, 768});
  const auto b = describe<bf16>({50257, 768});
  const auto c = describe<bf16>({m, 50257});
  const GemmConfig config = choose_gemm({a, b, c});
  CHECK(config.tma);
  precompile(multiply, {GPUArch{"sm_90a"}}, config, a, b, c);
}

TEST_CASE("a constant K does not serialise a GEMM whose C is float") {
  const auto quiet = test::forbid_warnings();
  const auto to_float = jit([](GemmConfig config, Tensor<bf16> a, Tensor<float> c) { kernels::gemm(a, a, c, config); });
  precompile(to_float, {GPUArch{"sm_90a"}}, GemmConfig{.tma = true, .aligned = true, .tile_m = 128, .tile_n = 256},
             describe<bf16>({4096, 4096}).mark_static(), describe<float>({4096, 4096}));
}

TEST_CASE("a config for too small a head is an ArgumentError with constant shapes too") {
  const auto attend = jit([](Tensor<bf16> x, Tensor<bf16> o) {
    kernels::attention(x, x, x, o, 1.0F, {.tma = true, .aligned = true, .size = 64});
  });
  const auto x = describe<bf16>({1, 2, 128, 128}).mark_static();
  CHECK_THAT(error_of<ArgumentError>([&] { precompile(attend, {GPUArch{"sm_90a"}}, x, x); }),
             Says("the head size is 128, and the config is for 64"));
}

TEST_CASE("attention that fills a GPU assembles cleanly, with a window too") {
  const auto quiet = test::forbid_warnings();
  const auto [size, causal, windowed] =
      GENERATE(table<int, bool, bool>({{256, false, false}, {256, true, true}, {128, true, true}}));
  const auto x = describe<bf16>({1, 16, 4096, size});
  const AttentionConfig config = choose_attention({x, x, x, x, causal, windowed});
  CHECK(config.tma);
  precompile(attend, {GPUArch{"sm_90a"}}, config, windowed, x, x, 256);
}

TEST_CASE("the default configs assemble cleanly for other GPUs") {
  const auto quiet = test::forbid_warnings();
  const Options target{GPUArch{GENERATE("sm_80", "sm_100a", "sm_120")}};
  const auto matrix = describe<bf16>({4096, 32768});
  const auto row = describe<bf16>({32768});
  const auto c = describe<bf16>({4096, 4096});
  const auto heads = describe<bf16>({1, 16, 4096, 256});
  precompile(multiply, target, choose_gemm({.a = matrix, .b = matrix, .c = c, .hopper = false}), matrix, matrix, c);
  precompile(attend, target, choose_attention({heads, heads, heads, heads, true, true, false}), true, heads, heads,
             256);
  precompile(normalise, target, choose_rows({matrix, matrix, row, row, false}), matrix, row, matrix, 1e-5F);
}

TEST_CASE("no kernel touches global memory before the one ahead of it has ended") {
  test::need_hopper();
  int kernels_seen = 0;
  const CompileHook check{[&](const CompiledFunction& function) {
    const std::string ptx{function.ptx()};
    const std::size_t wait = ptx.find("griddepcontrol.wait");
    REQUIRE(wait != std::string::npos);
    const std::regex access{R"((ld|st|atom|red)\.\S*global|cp\.async)"};
    CHECK(!std::regex_search(ptx.substr(0, wait), access));
    CHECK(std::regex_search(ptx.substr(wait), access));
    ++kernels_seen;
  }};
  // No other test has arrays with these marks, so each call compiles.
  const auto fresh = []<class T>(const Array<T>& x) { return x.mark_static(); };
  const auto x = fresh(zeros<half_t>({24, 24}));
  const auto y = fresh(empty<half_t>({24, 24}));
  const auto row = fresh(zeros<half_t>({24}));
  const auto scale = zeros<float>({1});
  const auto heads = [&](const Array<half_t>& a) { return fresh(a.view({1, 1, 24, 24}, {0, 0, 24, 1})); };
  const auto add = [](Float32 score, const ScorePlace&, Tensor<float> bias) { return score + bias(0); };
  for (const bool tma : {false, true}) {
    gemm(x, x, y, scaled(scale, scale), {.config = GemmConfig{.tma = tma, .aligned = true, .tile_n = 32}});
    attention(heads(x), heads(x), heads(x), heads(y), fuse(add, scale),
              {.config = AttentionConfig{.tma = tma, .aligned = true, .size = 64, .tile_keys = 32}});
  }
  softmax(x, y);
  rms_norm(x, row, y);
  layer_norm(x, row, row, y);
  transpose(x, y);
  elementwise(y, fuse([](Value<half_t> a) { return a; }, x));
  CHECK(kernels_seen == 9);
}

TEST_CASE("with one config, a new length compiles only if it changes what is a multiple of 16 bytes") {
  int compiles = 0;
  const CompileHook count{[&](const CompiledFunction&) { ++compiles; }};
  const auto same = fuse([](Float32 sum, const GemmPlace&) { return sum; });
  const auto run = [&](int m, int k) {
    gemm(zeros<bf16>({m, k}), zeros<bf16>({16, k}), empty<bf16>({m, 16}), same,
         {.config = GemmConfig{.aligned = true}});
  };
  run(64, 64);
  run(63, 64);
  const int at_first = compiles;
  CHECK(at_first >= 1);
  for (const int m : {2, 8, 100, 129, 256}) run(m, 8 * m);
  CHECK(compiles == at_first);
}

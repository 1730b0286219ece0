// Attention as engines and trainers call it. The random problems check its values; these check the rest of its
// contract.
#include "kernels/operand.hpp"

#include <random>

using namespace cutejit;
using namespace kernels;
using test::Operand;
using bf16 = bfloat16_t;

namespace {

std::vector<float> floats_of(const Array<bf16>& x) {
  const std::vector<bf16> host = x.to_host();
  return {host.begin(), host.end()};
}

}  // namespace

TEST_CASE("a captured step of decoding follows a growing cache, and nothing compiles again") {
  constexpr int page = 16;
  constexpr int pages = 24;
  // All keys are zeros, so the output is the mean of the values. Each value is the number of its page.
  const auto k = zeros<bf16>({pages, 1, page, 64});
  const auto v = to_device(
      test::tabulate<bf16>(k.size(), [](int i) { return std::floor(static_cast<float>(i) / (page * 64)); }), k.shape());
  const auto q = zeros<bf16>({1, 4, 1, 64});
  const auto o = empty<bf16>(q.shape());
  const auto length = empty<int>({1});
  const auto backwards = to_device(test::tabulate<int>(pages, [](int i) { return pages - 1 - i; }), {1, pages});
  const AttentionCall call{.causal = true, .sequences = {.key_lengths = length, .pages = backwards}};
  const CapturedGraph step = capture_graph([&] { attention(q, k, v, o, call); });
  const CompileHook no_compiles{[](const CompiledFunction& /*function*/) { FAIL("it compiled again"); }};
  for (const int used : {1, 2, 9, pages}) {
    length.copy_from(std::vector{used * page});
    used == 2 ? attention(q, k, v, o, call) : step.replay();
    CHECK(floats_of(o) == std::vector(o.size(), pages - 1 - static_cast<float>(used - 1) / 2));
  }
}

TEST_CASE("few queries read each group once and split their keys, and many keep to wgmma") {
  const auto chosen = [](int queries, int page) {
    const auto q = describe<bf16>({1, 32, queries, 128});
    const auto k = describe<bf16>({32768 / page, 8, page, 128});
    return choose_attention(
        {.q = q,
         .k = k,
         .v = k,
         .o = q,
         .sequences = {.key_lengths = describe<int>({1}), .pages = describe<int>({1, 32768 / page})}});
  };
  const AttentionConfig decoding = chosen(4, 16);
  CHECK((!decoding.tma && decoding.tile_rows == 16 && decoding.split_keys));
  CHECK(chosen(2048, 48).tma);
  CHECK(chosen(2048, 48).page_run == 16);
  CHECK(!chosen(2048, 1).tma);
}

TEST_CASE("rows of O that belong to no sequence are left as they are") {
  const bool tma = GENERATE(false, true);
  if (tma) test::need_hopper();
  const auto q = zeros<bf16>({1, 1, 100, 64});
  const auto v = empty<bf16>(q.shape());
  const auto o = empty<bf16>(q.shape());
  v.fill(bf16{1.0F});
  o.fill(bf16{7.0F});
  const auto starts = to_device(std::vector{3, 40, 40, 90});
  attention(q, q, v, o,
            {.config = AttentionConfig{.tma = tma, .aligned = true, .size = 64},
             .sequences = {.query_starts = starts, .key_starts = starts}});
  CHECK(floats_of(o) == test::tabulate<float>(o.size(), [](int i) { return i / 64 >= 3 && i / 64 < 90 ? 1 : 7; }));
}

TEST_CASE("a mask lists the cells that are not hidden, those with bits first") {
  const auto window = [](const ScorePlace& at, Int32 width) { return at.key <= at.query && at.query - at.key < width; };
  const AttentionMask mask = make_attention_mask(fuse(window, 300), {1, 1, 640, 640});
  CHECK(mask.by_queries.counts.to_host() == std::vector{1, 1, 1, 2, 2, 3, 3, 4, 3, 4});
  const auto last_line = mask.by_queries.cells.slice(2, 4, 5).slice(3, 0, 4).slice(4, 0, 1);
  CHECK(last_line.to_host() == std::vector{1, 2, 4, 3});
  CHECK(mask.by_keys.counts.to_host() == std::vector{3, 4, 3, 4, 2, 3, 1, 2, 1, 1});

  const auto q = zeros<bf16>({1, 1, 600, 64});
  CHECK_THAT(error_of<ArgumentError>([&] { attention(q, q, q, empty<bf16>(q.shape()), {.mask = mask}); }),
             Says("made for 640 queries, not 600"));
  CHECK_THAT(error_of<ArgumentError>([&] { make_attention_mask(fuse(window, 1), {640, 640}); }), Says("(batch, heads"));
}

TEST_CASE("queries and keys that a mask hides altogether get zeros, whatever the width of the tiles") {
  const int head_size = GENERATE(64, 256);
  const Extents shape{1, 1, 2 * mask_cell, head_size};
  const auto drawn = [&](unsigned seed) {
    std::mt19937 random{seed};
    const auto draw = [&](int /*i*/) { return std::uniform_real_distribution{-1.0F, 1.0F}(random); };
    return to_device(test::tabulate<bf16>(2 * mask_cell * head_size, draw), shape);
  };
  const Qkv inputs{drawn(1), drawn(2), drawn(3)};
  const Qkv gradients{empty<bf16>(shape), empty<bf16>(shape), empty<bf16>(shape)};
  const auto o = empty<bf16>(shape);
  const auto shows = [](const ScorePlace& at) { return at.query >= mask_cell && at.key >= mask_cell; };
  AttentionCall call;
  call.mask = make_attention_mask(fuse(shows), {1, 1, 2 * mask_cell, 2 * mask_cell});
  call.log_sums = empty<float>({1, 1, 2 * mask_cell});
  attention(inputs.q, inputs.k, inputs.v, o, call);
  attention_backward({inputs.q, inputs.k, inputs.v}, o, drawn(4), gradients, call);
  for (const Array<bf16>& result : {o, gradients.q, gradients.k, gradients.v}) {
    const std::vector<float> found = floats_of(result);
    const auto visible = found.begin() + std::ssize(found) / 2;
    CHECK(std::count(found.begin(), visible, 0.0F) == std::ssize(found) / 2);
    CHECK(std::count(visible, found.end(), 0.0F) < head_size);
  }
}

TEST_CASE("sequences that do not suit their tensors are refused") {
  const auto x = zeros<bf16>({2, 1, 16, 64});
  const auto o = empty<bf16>(x.shape());
  const auto two = zeros<int>({2});
  const auto refusal = [&](const AttentionCall& call) {
    return error_of<ArgumentError>([&] { attention(x, x, x, o, call); });
  };
  CHECK_THAT(refusal({.sequences = {.query_starts = two}}), Says("a batch of 1, not 2"));
  CHECK_THAT(refusal({.sequences = {.key_starts = two, .key_lengths = two}}), Says("goes with neither"));
  CHECK_THAT(refusal({.sequences = {.key_lengths = zeros<int>({3})}}), Says("2 sequences, and 3 lengths"));
  CHECK_THAT(refusal({.sequences = {.pages = zeros<int>({2, 1})}}), Says("needs `key_lengths`"));
  CHECK_THAT(refusal({.keys_before = -1}), Says("cannot reach -1 keys"));
  CHECK_THAT(refusal({.log_sums = empty<float>({2, 1, 15})}), Says("`log_sums` is (2,1,15)"));
}

TEST_CASE("a length or a page that leads outside the cache fails the launch") {
  // On a GPU, such a fault would end the use of the device.
  const DeviceScope scope{Device{"emulator"}};
  const AttentionConfig config{.tma = GENERATE(false, true), .aligned = true, .size = 64};
  const auto x = zeros<bf16>({2, 1, 16, 64});
  const auto failure = [&](int length, int page) {
    const Sequences sequences{.key_lengths = to_device(std::vector{1, length}),
                              .pages = to_device(std::vector{0, page}, {2, 1})};
    return error_of<Error>(
        [&] { attention(x, x, x, empty<bf16>(x.shape()), {.config = config, .sequences = sequences}); });
  };
  CHECK_THAT(failure(17, 1), Says("sequence 1 has 17 keys, and room for 16"));
  CHECK_THAT(failure(16, 2), Says("sequence 1 has page 2, and there are 2"));
}

TEST_CASE("the repeatable backward pass gives the same bits each time, and refuses what it cannot do") {
  const Extents shape{1, 1, 300, 64};
  const Operand<bf16> x{shape, 1};
  const Operand<bf16> o_gradient{shape, 2};
  const auto o = empty<bf16>(shape);
  const AttentionCall forward{.log_sums = empty<float>({1, 1, 300})};
  attention(x.device, x.device, x.device, o, forward);
  const Qkv<Array<bf16>> gradients{empty<bf16>(shape), empty<bf16>(shape), empty<bf16>(shape)};
  const auto differentiate = [&](const Qkv<Array<bf16>>& into, const AttentionCall& call) {
    attention_backward({x.device, x.device, x.device}, o, o_gradient.device, into, call, {.repeatable = true});
    return floats_of(into.q);
  };
  const std::vector<float> first = differentiate(gradients, forward);
  CHECK(std::ranges::any_of(first, [](float gradient) { return gradient != 0; }));
  CHECK(differentiate(gradients, forward) == first);
  CHECK_THAT(error_of<ArgumentError>([&] { differentiate(gradients, {}); }), Says("needs the `log_sums`"));
  CHECK_THAT(error_of<ArgumentError>([&] { differentiate({gradients.q, gradients.k, gradients.k}, forward); }),
             Says("the gradient of K", "the gradient of V"));
}

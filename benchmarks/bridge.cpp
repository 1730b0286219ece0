// What the scripts in `peers` call through ctypes, so that we run in the same process as PyTorch and Triton.
#include <cutejit/kernels/attention_backward.hpp>
#include <cutejit/kernels/grouped_gemm.hpp>

#include "hopper_gemm_kernel.hpp"
#include "llama/model.hpp"
#include "vector_add.hpp"

#include <iostream>

using namespace cutejit;

namespace {

int guarded(const std::function<void()>& work) try {
  work();
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}

/// A tensor of four modes. It mirrors the class of that name in attention.py.
struct View {
  bfloat16_t* data;
  std::array<std::int64_t, 4> shape;
  std::array<std::int64_t, 4> strides;

  [[nodiscard]] Array<bfloat16_t> array() const { return borrow(data, std::span{shape}, std::span{strides}); }
};

/// The options of an attention, of which those that are null or 0 are not used. It too has a mirror in attention.py.
struct Features {
  std::int64_t window;
  std::int64_t most_pages;
  int* pages;
  int* key_lengths;
  float* log_sums;
  float soft_cap;
  bool causal;
  bool masked;
  bool repeatable;
};

/// What `prepare_mask` made last.
std::optional<kernels::AttentionMask> prepared_mask;

/// What `start_model` made last.
struct Decoder {
  llama::Model model;
  CapturedGraph step;
};
std::optional<Decoder> decoder;

kernels::AttentionCall call_for(const View& q, const Features& f) {
  kernels::AttentionCall call{.causal = f.causal};
  if (f.window != 0) call.keys_before = f.window - 1;
  if (f.pages != nullptr) call.sequences.pages = borrow(f.pages, {q.shape[0], f.most_pages});
  if (f.key_lengths != nullptr) call.sequences.key_lengths = borrow(f.key_lengths, {q.shape[0]});
  if (f.log_sums != nullptr) call.log_sums = borrow(f.log_sums, {q.shape[0], q.shape[1], q.shape[2]});
  if (f.masked) call.mask = prepared_mask;
  return call;
}

}  // namespace

/// A query sees the keys of its own document that are not after it, or that lie in the common `prefix`.
extern "C" int prepare_mask(int* documents, int length, int prefix) {
  const auto sees = [](const kernels::ScorePlace& at, Tensor<int> document, Int32 common) {
    return document(at.query) == document(at.key) && (at.key <= at.query || at.key < common);
  };
  return guarded([&] {
    prepared_mask =
        kernels::make_attention_mask(kernels::fuse(sees, borrow(documents, {length}), prefix), {1, 1, length, length});
  });
}

/// On the default stream. `x` has Q, K, V and O.
extern "C" int attend(const View* x, const Features* features) {
  const auto capped = [](Float32 score, const kernels::ScorePlace& /*at*/, Float32 cap, Float32 inverse) {
    return cap * fast::tanh(score * inverse);
  };
  const auto run = [&](const auto&... modifier) {
    kernels::attention(x[0].array(), x[1].array(), x[2].array(), x[3].array(), modifier..., call_for(x[0], *features));
  };
  return guarded([&] {
    features->soft_cap != 0 ? run(kernels::fuse(capped, features->soft_cap, 1 / features->soft_cap)) : run();
  });
}

/// On the default stream. `x` has Q, K, V and O, and then the gradients of O, Q, K and V.
extern "C" int attend_backward(const View* x, const Features* features) {
  return guarded([&] {
    kernels::attention_backward({x[0].array(), x[1].array(), x[2].array()}, x[3].array(), x[4].array(),
                                {x[5].array(), x[6].array(), x[7].array()}, call_for(x[0], *features),
                                {.repeatable = features->repeatable});
  });
}

/// On the default stream. The tensors are contiguous.
extern "C" int multiply_groups(bfloat16_t* a, bfloat16_t* b, bfloat16_t* c, int* sizes, int groups, int m, int n,
                               int k) {
  return guarded([&] {
    kernels::grouped_gemm(borrow(a, {m, k}), borrow(b, {groups, n, k}), borrow(c, {m, n}), {borrow(sizes, {groups})});
  });
}

/// Takes `prompt` through the model whose config.json is in `folder`. It borrows the tensors that `weight` names.
extern "C" int start_model(const char* folder, bfloat16_t* (*weight)(const char* name), const int* prompt, int length,
                           int capacity) {
  return guarded([&] {
    const auto borrowed = [&](const std::string& name, const Extents& shape) {
      return borrow(weight(name.c_str()), shape);
    };
    const llama::Model model{llama::read_config(folder), borrowed, capacity, {}};
    model.prefill({prompt, prompt + length});
    decoder.emplace(Decoder{model, capture_graph([&] { model.decode(); })});
  });
}

/// On the default stream.
extern "C" int decode_token() {
  return guarded([] { decoder.value().step.replay(); });
}

/// Gives the first `length` tokens and the last logits, and drops the model.
extern "C" int finish_model(int* tokens, int length, float* logits) {
  return guarded([&] {
    std::ranges::copy(decoder.value().model.tokens(length), tokens);
    std::ranges::copy(decoder.value().model.logits(), logits);
    decoder.reset();
  });
}

/// Compiles the Hopper GEMM, or else the addition of vectors, without the cache.
extern "C" int compile_cold(bool gemm) {
  return guarded([&] {
    const auto matrix = describe<bfloat16_t>({4096, 4096});
    const auto vector = describe<float>({4096});
    gemm ? void(compile(hopper_gemm, NoCache, matrix, matrix, matrix))
         : void(compile(vector_add, NoCache, vector, vector, vector));
  });
}

// C = A * B^T by cuBLASLt, with 32 MiB of workspace and the algorithm that its heuristic puts first.
#pragma once

#include <cutejit/cute.hpp>

#include "library.hpp"

#include <memory>

struct CublasExtras {
  const void* gelu_bias = nullptr;
  const float* a_scale = nullptr;
  const float* b_scale = nullptr;
  bool fast_accumulation = false;
};

class CublasGemm {
 public:
  /// The arrays are (batches, rows, columns), and C is row-major. cuBLAS is column-major, so it computes C^T = B * A^T.
  template <class T, class C>
  CublasGemm(const cute::Array<T>& a, const cute::Array<T>& b, const cute::Array<C>& c, const CublasExtras& extras = {})
      : operation_(make("cublasLtMatmulDesc", compute_f32, f32)), a_(layout_of(a)), b_(layout_of(b)), c_(layout_of(c)) {
    const auto set = [&](Attribute attribute, auto value) {
      set_on("cublasLtMatmulDesc", operation_, attribute, value);
    };
    set(TransposeFirst, int{b.strides()[2] == 1});
    set(TransposeSecond, int{a.strides()[2] != 1});
    if (extras.gelu_bias != nullptr) {
      set(Epilogue, gelu_and_bias);
      set(Bias, extras.gelu_bias);
    }
    if (extras.a_scale != nullptr) {
      set(FirstScale, extras.b_scale);
      set(SecondScale, extras.a_scale);
      set(FastAccumulation, static_cast<std::int8_t>(extras.fast_accumulation));
    }
    const Handle preference = make("cublasLtMatmulPreference");
    set_on("cublasLtMatmulPreference", preference, MostWorkspace, workspace_bytes);
    int found = 0;
    library().call("cublasLtMatmulAlgoGetHeuristic", context_.get(), operation_.get(), b_.get(), a_.get(), c_.get(),
                   c_.get(), preference.get(), 1, choice_.data(), &found);
  }

  void operator()(const void* a, const void* b, void* c) const {
    const float one = 1;
    const float zero = 0;
    library().call("cublasLtMatmul", context_.get(), operation_.get(), &one, b, b_.get(), a, a_.get(), &zero, c,
                   c_.get(), c, c_.get(), choice_.data(), workspace_.data(), workspace_bytes, nullptr);
  }

 private:
  // The numbers of cublasLt.h.
  enum Attribute : int {  // NOLINT(performance-enum-size): it is passed to C.
    MostWorkspace = 1,
    TransposeFirst = 3,
    TransposeSecond = 4,
    Batches = 5,
    BatchStride = 6,
    Epilogue = 7,
    Bias = 8,
    FirstScale = 17,
    SecondScale = 18,
    FastAccumulation = 25
  };
  static constexpr int f32 = 0;
  static constexpr int compute_f32 = 68;
  static constexpr int gelu_and_bias = 36;
  static constexpr std::size_t workspace_bytes = 32 << 20;

  using Handle = std::shared_ptr<void>;

  static const Library& library() {
    static const Library opened{"libcublasLt.so.13"};
    return opened;
  }

  template <class... Args>
  static Handle make(const std::string& kind, Args... args) {
    void* handle = nullptr;
    library().call((kind + "Create").c_str(), &handle, args...);
    return {handle, library().find<void*>((kind + "Destroy").c_str())};
  }

  template <class V>
  static void set_on(const std::string& kind, const Handle& handle, Attribute attribute, V value) {
    library().call((kind + "SetAttribute").c_str(), handle.get(), attribute, &value, sizeof(V));
  }

  template <class T>
  static Handle layout_of(const cute::Array<T>& x) {
    const int type = std::same_as<T, cute::half_t> ? 2 : std::same_as<T, cute::bfloat16_t> ? 14 : 28;
    const std::size_t inner = x.strides()[2] == 1 ? 2 : 1;
    Handle layout = make("cublasLtMatrixLayout", type, x.shape()[inner], x.shape()[3 - inner], x.strides()[3 - inner]);
    set_on("cublasLtMatrixLayout", layout, Batches, static_cast<int>(x.shape()[0]));
    set_on("cublasLtMatrixLayout", layout, BatchStride, x.strides()[0]);
    return layout;
  }

  Handle context_ = make("cublasLt");
  Handle operation_;
  Handle a_;
  Handle b_;
  Handle c_;
  std::array<std::uint64_t, 12> choice_{};  ///< A heuristic's result, which starts with the algorithm.
  cute::Array<std::uint8_t> workspace_ = cute::empty<std::uint8_t>({workspace_bytes});
};

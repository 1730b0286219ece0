// C = A * B^T by cuBLASLt, with 32 MiB of workspace and by default the algorithm that its heuristic puts first.
#pragma once

#include <cutejit/cute.hpp>
#include <cutejit/kernels/gemm.hpp>

#include "library.hpp"

#include <cublasLt.h>

#include <memory>

struct CublasExtras {
  const void* gelu_bias = nullptr;
  const float* a_scale = nullptr;
  const float* b_scale = nullptr;
  bool fast_accumulation = false;
  /// The scales are for blocks: A's are (M,K/128) and contiguous along M, and B's are (N/128,K/128) and row-major.
  bool block_scales = false;
  bool adds_parts_in_full = false;  ///< Where it cuts K, it may not round the parts to the type of C.
};

class CublasGemm {
 public:
  /// The arrays are (batches, rows, columns), and C is row-major. cuBLAS is column-major, so it computes C^T = B * A^T.
  template <class T, class C>
  CublasGemm(const cute::Array<T>& a, const cute::Array<T>& b, const cute::Array<C>& c, const CublasExtras& extras = {})
      : operation_(make("cublasLtMatmulDesc", compute_type<T>, data_type<cute::kernels::SumFor<C>>)),
        one_(std::make_shared<cute::kernels::SumFor<C>>(1)),
        a_(layout_of(a)),
        b_(layout_of(b)),
        c_(layout_of(c)) {
    const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
      set_on("cublasLtMatmulDesc", operation_, attribute, value);
    };
    set(CUBLASLT_MATMUL_DESC_TRANSA, b.strides()[2] == 1 ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_TRANSB, a.strides()[2] == 1 ? CUBLAS_OP_N : CUBLAS_OP_T);
    if (extras.gelu_bias != nullptr) {
      set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_GELU_BIAS);
      set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, extras.gelu_bias);
    }
    if (extras.a_scale != nullptr) {
      set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, extras.b_scale);
      set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, extras.a_scale);
      set(CUBLASLT_MATMUL_DESC_FAST_ACCUM, static_cast<std::int8_t>(extras.fast_accumulation));
    }
    if (extras.block_scales) {
      set(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F);
      set(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F);
    }
    const Handle preference = make("cublasLtMatmulPreference");
    set_on("cublasLtMatmulPreference", preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace_bytes);
    if (extras.adds_parts_in_full) {
      set_on("cublasLtMatmulPreference", preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
             std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    }
    int found = 0;
    library().call("cublasLtMatmulAlgoGetHeuristic", context().get(), operation_.get(), b_.get(), a_.get(), c_.get(),
                   c_.get(), preference.get(), most_algorithms, choices_.data(), &found);
    if (found == 0) throw std::runtime_error("cuBLASLt has no algorithm for this problem.");
    choices_.resize(found);
  }

  /// How many its heuristic offers, up to eight.
  [[nodiscard]] int algorithms() const { return static_cast<int>(choices_.size()); }

  void operator()(const void* a, const void* b, void* c, int algorithm = 0) const {
    const double zero = 0;  // Its first bytes are a zero of any type.
    library().call("cublasLtMatmul", context().get(), operation_.get(), one_.get(), b, b_.get(), a, a_.get(), &zero, c,
                   c_.get(), c, c_.get(), &choices_[algorithm].algo, workspace_.data(), workspace_bytes, nullptr);
  }

  static std::string version() {
    const auto part = [](libraryPropertyType which) {
      int number = 0;
      library().call("cublasLtGetProperty", which, &number);
      return std::to_string(number);
    };
    return "cuBLASLt " + part(MAJOR_VERSION) + '.' + part(MINOR_VERSION) + '.' + part(PATCH_LEVEL);
  }

 private:
  static constexpr std::size_t workspace_bytes = 32 << 20;

  static constexpr int most_algorithms = 8;

  using Handle = std::shared_ptr<void>;

  template <class T>
  static constexpr cudaDataType data_type = std::same_as<T, cute::half_t>         ? CUDA_R_16F
                                            : std::same_as<T, cute::bfloat16_t>   ? CUDA_R_16BF
                                            : std::same_as<T, cute::float_e4m3_t> ? CUDA_R_8F_E4M3
                                            : std::same_as<T, std::int8_t>        ? CUDA_R_8I
                                            : std::same_as<T, std::int32_t>       ? CUDA_R_32I
                                            : std::same_as<T, double>             ? CUDA_R_64F
                                                                                  : CUDA_R_32F;
  template <class T>
  static constexpr cublasComputeType_t compute_type = std::same_as<T, std::int8_t>        ? CUBLAS_COMPUTE_32I
                                                      : std::same_as<T, cute::tfloat32_t> ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                      : std::same_as<T, double>           ? CUBLAS_COMPUTE_64F
                                                                                          : CUBLAS_COMPUTE_32F;

  /// It is never destroyed, since the driver may have gone by the time that statics are.
  static const Handle& context() {
    static const auto* const shared = new Handle{make("cublasLt")};
    return *shared;
  }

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
  static void set_on(const std::string& kind, const Handle& handle, auto attribute, V value) {
    library().call((kind + "SetAttribute").c_str(), handle.get(), attribute, &value, sizeof(V));
  }

  template <class T>
  static Handle layout_of(const cute::Array<T>& x) {
    const std::size_t inner = x.strides()[2] == 1 ? 2 : 1;
    Handle layout =
        make("cublasLtMatrixLayout", data_type<T>, x.shape()[inner], x.shape()[3 - inner], x.strides()[3 - inner]);
    set_on("cublasLtMatrixLayout", layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<int>(x.shape()[0]));
    set_on("cublasLtMatrixLayout", layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, x.strides()[0]);
    return layout;
  }

  Handle operation_;
  Handle one_;
  Handle a_;
  Handle b_;
  Handle c_;
  std::vector<cublasLtMatmulHeuristicResult_t> choices_{most_algorithms};
  cute::Array<std::uint8_t> workspace_ = cute::empty<std::uint8_t>({workspace_bytes});
};

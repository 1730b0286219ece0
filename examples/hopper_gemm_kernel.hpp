#pragma once

#include <cutejit/cute.hpp>

/// The body of a jit function for C = A * B^T on sm_90a, accumulating in f32. A is (M,K), B is (N,K) and C is (M,N).
/// All are row-major, with rows that start at multiples of 16 bytes, and none is empty.
void hopper_gemm_body(const cute::Tensor<cute::bfloat16_t>& a, const cute::Tensor<cute::bfloat16_t>& b,
                      const cute::Tensor<cute::bfloat16_t>& c);

inline const auto hopper_gemm =
    cute::jit("hopper_gemm", [](cute::Tensor<cute::bfloat16_t> a, cute::Tensor<cute::bfloat16_t> b,
                                cute::Tensor<cute::bfloat16_t> c) { hopper_gemm_body(a, b, c); });

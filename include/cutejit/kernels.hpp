// The ready kernels, in namespace cutejit::kernels.
#pragma once

#include <cutejit/kernels/attention.hpp>
#include <cutejit/kernels/attention_backward.hpp>
#include <cutejit/kernels/block_scaled_gemm.hpp>
#include <cutejit/kernels/elementwise.hpp>
#include <cutejit/kernels/gemm.hpp>
#include <cutejit/kernels/grouped_gemm.hpp>
#include <cutejit/kernels/int4_gemm.hpp>
#include <cutejit/kernels/microscaled_gemm.hpp>
#include <cutejit/kernels/prepared_gemm.hpp>
#include <cutejit/kernels/rows.hpp>

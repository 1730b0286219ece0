// The ready kernels, in namespace cutejit::kernels.
#pragma once

#include <cutejit/kernels/attention.hpp>
#include <cutejit/kernels/elementwise.hpp>
#include <cutejit/kernels/gemm.hpp>
#include <cutejit/kernels/rows.hpp>

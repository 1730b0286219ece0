// Softmax and the norms, along the last mode, computed in f32. `x` and `y` have one shape and any strides, and may be
// the same array. Weights and biases have one element for each column.
#pragma once

#include <cutejit/kernels/gemm.hpp>

namespace cutejit::kernels {

template <class T>
concept RowElement = std::same_as<T, bfloat16_t> || std::same_as<T, half_t> || std::same_as<T, float>;

/// How a row is shared out. The default serves any arrays on any GPU; `choose_rows` gives a fast one.
struct RowConfig {
  bool aligned = false;  ///< Rows are contiguous, in whole multiples of 16 bytes.
  int threads = 256;     ///< Of each block, for one row: a power of two.
  int loads = 8;         ///< By each thread, of 16 bytes if `aligned` and else of one element.
  int cluster = 1;       ///< Blocks for one row.
  /// Those loads make one stretch of the row. A row of 1 stretch stays in registers, and the others of a longer one in
  /// shared memory, which needs `aligned`. 0 is for any length: the row is read twice.
  int stretches = 0;
  bool exact = false;  ///< The row is made of whole stretches.

  friend bool operator==(const RowConfig&, const RowConfig&) = default;
};

/// The first operand is `x`. Without `hopper` it uses neither clusters nor more than 99 KiB of shared memory.
RowConfig choose_rows(std::initializer_list<OperandFacts> operands, bool hopper = true);

// These launch the kernels from a jit function of your own.

template <RowElement T>
void softmax(const Tensor<T>& x, const Tensor<T>& y, const RowConfig& config);
/// y = x / sqrt(mean(x^2) + epsilon) * weight.
template <RowElement T>
void rms_norm(const Tensor<T>& x, const Tensor<T>& weight, const Tensor<T>& y, const Float32& epsilon,
              const RowConfig& config);
/// y = (x - mean(x)) / sqrt(variance(x) + epsilon) * weight + bias.
template <RowElement T>
void layer_norm(const Tensor<T>& x, const Tensor<T>& weight, const Tensor<T>& bias, const Tensor<T>& y,
                const Float32& epsilon, const RowConfig& config);

struct RowCall {
  float epsilon = 1e-5F;  ///< For the norms.
  Stream stream{};
  std::optional<RowConfig> config{};  ///< By default `choose_rows`'s.
};

template <RowElement T>
void softmax(const Array<T>& x, const Array<T>& y, const RowCall& call = {});
template <RowElement T>
void rms_norm(const Array<T>& x, const Array<T>& weight, const Array<T>& y, const RowCall& call = {});
template <RowElement T>
void layer_norm(const Array<T>& x, const Array<T>& weight, const Array<T>& bias, const Array<T>& y,
                const RowCall& call = {});

}  // namespace cutejit::kernels

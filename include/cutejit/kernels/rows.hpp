// Softmax and the norms, along the last mode, computed in f32. `x` and `y` have one shape and any strides, and may be
// the very same view; any other overlap with `y` throws ArgumentError. Weights and biases have one element for each
// column.
#pragma once

#include <cutejit/kernels/operand.hpp>

#pragma GCC visibility push(default)
namespace cutejit::kernels {

/// The element types of softmax and the norms. All operands of a call have the same one.
template <class T>
concept RowElement = std::same_as<T, bfloat16_t> || std::same_as<T, half_t> || std::same_as<T, float>;

/// How a row is shared out. The default serves any arrays on any GPU; `choose_rows` gives a fast one.
struct RowConfig {
  bool aligned = false;  ///< Rows are contiguous, in whole multiples of 16 bytes.
  int threads = 256;     ///< The threads that each block has for one row: a power of two up to 32, or whole warps.
  int loads = 8;         ///< The loads of each thread, up to 256. Each has 16 bytes if `aligned`, and else one element.
  int cluster = 1;       ///< Blocks for one row: up to 16.
  /// The stretches of a row, where a stretch is what all threads cover with their `loads`. A row of 1 stretch stays in
  /// registers, and the others of a longer one in shared memory, which needs `aligned`. 0 is for any length: the row is
  /// read twice.
  int stretches = 0;
  bool exact = false;  ///< The row is made of whole stretches.
  /// With `aligned`: the rows may start and end inside a vector, and a few threads take those ends. They are contiguous
  /// and at least 256 bytes long, `x` and `y` start on vectors, and their strides differ by whole vectors. Not if
  /// `exact`.
  bool ragged = false;

  friend bool operator==(const RowConfig&, const RowConfig&) = default;
};

/// What `choose_rows` needs to know of a call.
struct RowProblem {
  OperandFacts x;                        ///< The input.
  OperandFacts y;                        ///< The output.
  std::optional<OperandFacts> weight{};  ///< The weight, which only the norms have.
  std::optional<OperandFacts> bias{};    ///< The bias, which only `layer_norm` has.
  /// The target is Hopper. Otherwise the config uses neither clusters nor more than 99 KiB of shared memory.
  bool hopper = true;
};

/// A fast config for `problem`.
RowConfig choose_rows(const RowProblem& problem);

/// Launches y = exp(x) / sum(exp(x)) from a jit function of your own.
template <RowElement T>
void softmax(const Tensor<T>& x, const Tensor<T>& y, const RowConfig& config);
/// Launches y = x / sqrt(mean(x^2) + epsilon) * weight from a jit function of your own.
template <RowElement T>
void rms_norm(const Tensor<T>& x, const Tensor<T>& weight, const Tensor<T>& y, const Float32& epsilon,
              const RowConfig& config);
/// Launches y = (x - mean(x)) / sqrt(variance(x) + epsilon) * weight + bias from a jit function of your own.
template <RowElement T>
void layer_norm(const Tensor<T>& x, const Tensor<T>& weight, const Tensor<T>& bias, const Tensor<T>& y,
                const Float32& epsilon, const RowConfig& config);

/// The last argument of softmax or a norm on arrays.
struct RowCall {
  float epsilon = 1e-5F;              ///< What the norms add under the square root.
  Stream stream{};                    ///< The stream to launch on.
  std::optional<RowConfig> config{};  ///< How to share out a row: by default `choose_rows`'s choice.
};

/// y = exp(x) / sum(exp(x)), along the last mode.
template <RowElement T>
void softmax(const Array<const T>& x, const Array<T>& y, const RowCall& call = {});
/// y = x / sqrt(mean(x^2) + epsilon) * weight, along the last mode.
template <RowElement T>
void rms_norm(const Array<const T>& x, const Array<const T>& weight, const Array<T>& y, const RowCall& call = {});
/// y = (x - mean(x)) / sqrt(variance(x) + epsilon) * weight + bias, along the last mode.
template <RowElement T>
void layer_norm(const Array<const T>& x, const Array<const T>& weight, const Array<const T>& bias, const Array<T>& y,
                const RowCall& call = {});

}  // namespace cutejit::kernels
#pragma GCC visibility pop

// Checking the operands of softmax and the norms, and handing them to their kernel.
#include <cutejit/kernels/rows/kernel.hpp>
#include <cutejit/kernels/rows/methods.hpp>

#include "kernels/checks.hpp"

namespace cutejit::detail::ready {
namespace {

using kernels::RowCall;
using kernels::RowConfig;

template <class T>
void check_shapes(const Tensor<T>& x, const Tensor<T>& y) {
  if (rank(x) != rank(y) || rank(x) == 0)
    throw ArgumentError("x and y must have the same number of modes, and at least one.");
  for (int mode = 0; mode < rank(x); ++mode) {
    require(size(x.shape()[mode]) == size(y.shape()[mode]), "in mode {}, x has extent {} and y has {}.", mode,
            size(x.shape()[mode]), size(y.shape()[mode]));
  }
}

template <class T>
void check_ragged(const Tensor<T>& x, const Tensor<T>& y, const RowConfig& config) {
  constexpr int vector = vector_bytes / sizeof(T);
  const int last = rank(x) - 1;
  if (!config.aligned || config.exact || config.threads < 4 * vector)
    throw ArgumentError(
        "a `ragged` RowConfig is `aligned`, is not `exact`, and has a thread for each element of 64 bytes.");
  if (!x.stride()[last].index().is(1) || !y.stride()[last].index().is(1))
    throw ArgumentError("the config says `ragged`, and the rows are not contiguous.");
  constexpr int least_columns = 256 / sizeof(T);
  require(size(x.shape()[last]) >= least_columns,
          "`ragged` rows are at least 256 bytes long, and these have {} elements.", size(x.shape()[last]));
  for (int mode = 0; mode < last; ++mode) {
    require(size(x.shape()[mode]) <= 1 || (x.stride()[mode].index() - y.stride()[mode].index()) % vector == 0,
            "the config says `ragged`, and in mode {} the strides of x and y differ by part of a vector.", mode);
  }
}

template <class T>
void run(const Tensor<T>& x, const Tensor<T>& y, const RowConfig& config, const auto& method_for) {
  constexpr int most_threads = 1024;
  constexpr int most_loads = 256;
  constexpr int most_stretches = 256;  // More than fit in shared memory.
  check_field("RowConfig::threads", config.threads, 1, most_threads);
  check_field("RowConfig::loads", config.loads, 1, most_loads);
  check_field("RowConfig::cluster", config.cluster, 1, most_cluster_blocks);
  check_field(config.aligned ? "RowConfig::stretches" : "RowConfig::stretches, without `aligned`,", config.stretches, 0,
              config.aligned ? most_stretches : 1);
  const bool has_wide_offsets = !address_of(x.data()).narrow || !address_of(y.data()).narrow;
  trace_with_config("this RowConfig", [&] {
    if (config.ragged) check_ragged(x, y, config);
    kernels::launch_rows(x, y, config, method_for, has_wide_offsets);
  });
}

template <class T>
kernels::ColumnValues<T> for_each_column(const Tensor<T>& values, const Tensor<T>& x) {
  const Index columns = size(x.shape()[rank(x) - 1]);
  if (rank(values) != 1) throw ArgumentError("a norm's weight and bias have one mode.");
  require(size(values) == columns, "a norm's weight or bias has {} elements, for {} columns.", size(values), columns);
  const bool starts_on_vector = values.stride()[0].index().is(1) && address_of(values.data()).is_aligned(vector_bytes);
  return {with_cache_hint(coalesce(values), CacheHint::ReadOnly), starts_on_vector};
}

/// Each thread reads the elements that it then writes, so any input may be `y` itself.
constexpr Sharing in_place = Sharing::SameElements;

RowConfig config_for(const RowCall& call, kernels::RowProblem problem, Device device) {
  problem.hopper = targets_hopper(device);
  return call.config ? *call.config : choose_rows(problem);
}

}  // namespace
}  // namespace cutejit::detail::ready

// The instantiations of a template take their visibility from its definition.
#pragma GCC visibility push(default)
namespace cutejit::kernels {

using namespace detail::ready;
using detail::without_const;

template <RowElement T>
void softmax(const Tensor<T>& x, const Tensor<T>& y, const RowConfig& config) {
  check_shapes(x, y);
  run(x, y, config, [](const Tensor<T>& /*row*/) { return SoftmaxMethod{}; });
}

template <RowElement T>
void rms_norm(const Tensor<T>& x, const Tensor<T>& weight, const Tensor<T>& y, const Float32& epsilon,
              const RowConfig& config) {
  check_shapes(x, y);
  const NormOperands<T> norm{for_each_column(weight, x), epsilon};
  run(x, y, config, [&](const Tensor<T>& /*row*/) { return RmsNormMethod<T>{norm}; });
}

template <RowElement T>
void layer_norm(const Tensor<T>& x, const Tensor<T>& weight, const Tensor<T>& bias, const Tensor<T>& y,
                const Float32& epsilon, const RowConfig& config) {
  check_shapes(x, y);
  const NormOperands<T> norm{for_each_column(weight, x), epsilon};
  const ColumnValues<T> biases = for_each_column(bias, x);
  run(x, y, config, [&](const Tensor<T>& row) { return LayerNormMethod<T>{norm, biases, cast<double>(row(0))}; });
}

template <RowElement T>
void softmax(const Array<const T>& x, const Array<T>& y, const RowCall& call) {
  static const auto function =
      jit("softmax", [](RowConfig config, Tensor<T> in, Tensor<T> out) { softmax(in, out, config); }, 0);
  detail::check_overlaps("y", detail::info_of(y), {{"x", x, in_place}});
  function.on(call.stream)(config_for(call, {x, y}, y.device()), without_const(x), y);
}

template <RowElement T>
void rms_norm(const Array<const T>& x, const Array<const T>& weight, const Array<T>& y, const RowCall& call) {
  static const auto function = jit(
      "rms_norm",
      [](RowConfig config, Tensor<T> in, Tensor<T> w, Tensor<T> out, Float32 epsilon) {
        rms_norm(in, w, out, epsilon, config);
      },
      0);
  detail::check_overlaps("y", detail::info_of(y), {{"x", x, in_place}, {"the weight", weight, in_place}});
  function.on(call.stream)(config_for(call, {x, y, weight}, y.device()), without_const(x), without_const(weight), y,
                           call.epsilon);
}

template <RowElement T>
void layer_norm(const Array<const T>& x, const Array<const T>& weight, const Array<const T>& bias, const Array<T>& y,
                const RowCall& call) {
  static const auto function = jit(
      "layer_norm",
      [](RowConfig config, Tensor<T> in, Tensor<T> w, Tensor<T> b, Tensor<T> out, Float32 epsilon) {
        layer_norm(in, w, b, out, epsilon, config);
      },
      0);
  detail::check_overlaps("y", detail::info_of(y),
                         {{"x", x, in_place}, {"the weight", weight, in_place}, {"the bias", bias, in_place}});
  function.on(call.stream)(config_for(call, {x, y, weight, bias}, y.device()), without_const(x), without_const(weight),
                           without_const(bias), y, call.epsilon);
}

// Every type is in the library.
#define CUTEJIT_INSTANTIATE(T)                                                                                     \
  template void softmax(const Tensor<T>&, const Tensor<T>&, const RowConfig&);                                     \
  template void rms_norm(const Tensor<T>&, const Tensor<T>&, const Tensor<T>&, const Float32&, const RowConfig&);  \
  template void layer_norm(const Tensor<T>&, const Tensor<T>&, const Tensor<T>&, const Tensor<T>&, const Float32&, \
                           const RowConfig&);                                                                      \
  template void softmax(const Array<const T>&, const Array<T>&, const RowCall&);                                   \
  template void rms_norm(const Array<const T>&, const Array<const T>&, const Array<T>&, const RowCall&);           \
  template void layer_norm(const Array<const T>&, const Array<const T>&, const Array<const T>&, const Array<T>&,   \
                           const RowCall&);
CUTEJIT_INSTANTIATE(bfloat16_t)
CUTEJIT_INSTANTIATE(half_t)
CUTEJIT_INSTANTIATE(float)

}  // namespace cutejit::kernels
#pragma GCC visibility pop

// Checking the operands of softmax and the norms, and choosing their config.
#include <cutejit/kernels/rows/kernel.hpp>
#include <cutejit/kernels/rows/methods.hpp>

#include "kernels/checks.hpp"

#include <bit>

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

/// Whether its rows are contiguous, and offsets into it fit 32 bits.
bool has_simple_addresses(const kernels::OperandFacts& x) {
  if (x.shape.size() == 0 || x.strides[x.shape.size() - 1] != 1) return false;
  const double span = std::inner_product(x.shape.begin(), x.shape.end(), x.strides.begin(), 1.0, std::plus{},
                                         [](double extent, double stride) { return (extent - 1) * stride; });
  return span < 0x1p31;
}

/// Whether all but the ends of the rows can move in vectors, and the rows are long enough for that to pay.
bool suits_ragged(const kernels::RowProblem& p) {
  constexpr std::int64_t least_bytes = 1024;
  const std::size_t last = p.x.shape.size() - 1;
  if (p.x.shape != p.y.shape || p.x.shape[last] * p.x.element_bytes < least_bytes) return false;
  for (std::size_t mode = 0; mode < last; ++mode) {
    if (p.x.shape[mode] > 1 && (p.x.strides[mode] - p.y.strides[mode]) * p.x.element_bytes % vector_bytes != 0)
      return false;
  }
  return p.x.aligned && p.y.aligned && unit_mode(p.x) == last && unit_mode(p.y) == last;
}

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

RowConfig choose_rows(const RowProblem& problem) {
  const auto& [x, y, weight, bias, hopper] = problem;
  const std::array operands{x, y, weight.value_or(x), bias.value_or(x)};
  if (x.shape.size() == 0) return {};
  const bool is_whole = std::ranges::all_of(operands, [](const OperandFacts& any) {
    return any.shape.size() > 0 && aligned_mode(any) == 0 && has_whole_vectors(any);
  });
  const bool ragged = !is_whole && suits_ragged(problem);
  const bool aligned = is_whole || ragged;
  const std::int64_t loads = x.shape[x.shape.size() - 1] / (aligned ? vector_bytes / x.element_bytes : 1);
  // A block holds what its registers and shared memory can. Clusters wait for each other too long to pay before that.
  const int usual = aligned ? 2 : 16;
  const auto sharers = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(ceil_div(loads, usual)));
  // The most loads that a row may have for two blocks to fit on an SM.
  constexpr int most_for_two_blocks = 7168;
  RowConfig config{.aligned = aligned,
                   .threads = static_cast<int>(
                       std::min<std::int64_t>(sharers, aligned && loads > most_for_two_blocks ? 1024 : 512))};
  // Single elements have no stretches in shared memory, so a thread holds more of them where its registers allow.
  const int most = !aligned && !bias && std::ranges::all_of(operands, has_simple_addresses) ? 2 * usual : usual;
  config.loads = static_cast<int>(std::clamp<std::int64_t>(ceil_div(loads, config.threads), 1, most));
  const std::int64_t stretches = std::max<std::int64_t>(ceil_div(loads, config.threads * config.loads), 1);
  const int room = aligned ? (hopper ? 224 << 10 : 96 << 10) / (config.threads * config.loads * vector_bytes) : 0;
  if (stretches <= 1 + room) {
    config.stretches = static_cast<int>(stretches);
  } else {
    // With a bias too, four vectors need more registers than the assembler gives a block of 512 threads.
    constexpr int least_for_cluster = 8 * 512 * 4;
    config = {.aligned = aligned,
              .threads = aligned && bias ? 256 : 512,
              .loads = 4,
              .cluster = hopper && (aligned || loads > least_for_cluster) ? 8 : 1};
  }
  config.ragged = ragged;
  config.exact = !ragged && loads > 0 && loads % (config.loads * config.threads * config.cluster) == 0;
  return config;
}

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

#include "kernels/row_kernel.hpp"

#include <bit>
#include <numbers>

namespace cutejit::detail::ready {
namespace {

using kernels::RowCall;
using kernels::RowConfig;
using Values = TensorValue<float>;

template <Traced... Xs>
auto values_of(const Xs&... xs) {
  const auto all = make_fragment<std::common_type_t<typename Xs::value_type...>>(static_cast<int>(sizeof...(Xs)));
  int i = 0;
  ((all(i++) = xs), ...);
  return all.load();
}

/// A summary is the largest value and the sum of exponentials relative to it, in one word, so one round combines both.
struct Softmax {
  static constexpr float lowest = std::numeric_limits<float>::lowest();

  static UInt64 packed(const Float32& most, const Float32& sum) {
    return (UInt64{bit_cast<std::uint32_t>(most)} << 32) | bit_cast<std::uint32_t>(sum);
  }
  static Float32 most_of(const UInt64& word) { return bit_cast<float>(UInt32{word >> 32}); }
  static Float32 sum_of(const UInt64& word) { return bit_cast<float>(UInt32{word}); }

  static auto summarise(const Values& x, const TensorValue<bool>& inside) {
    const Values seen = where(inside, x, -std::numeric_limits<float>::infinity());
    const Float32 most = max(reduce(seen, Maximum{}), lowest);
    return values_of(packed(most, reduce(fast::exp(seen - most), Plus{})));
  }

  static UInt64 combine(const UInt64& a, const UInt64& b) {
    const Boolean a_leads = a > b;  // Any order will do, if both threads of a pair agree on it.
    const UInt64 first = select(a_leads, a, b);
    const UInt64 second = select(a_leads, b, a);
    const Float32 most = max(most_of(a), most_of(b));
    return packed(
        most, sum_of(first) * fast::exp(most_of(first) - most) + sum_of(second) * fast::exp(most_of(second) - most));
  }

  static Values apply(const Values& x, const TensorValue<std::uint64_t>& total, const auto& /*share*/) {
    return fast::exp(x - most_of(total[0])) * fast::rcp(sum_of(total[0]));
  }
};

template <class T>
struct RmsNorm {
  Tensor<T> weight;
  Float32 epsilon;
  Plus combine{};

  static auto summarise(const Values& x, const TensorValue<bool>& inside) {
    const Values seen = where(inside, x, 0.0F);
    return values_of(reduce(seen * seen, Plus{}));
  }

  [[nodiscard]] Values apply(const Values& x, const Values& total, const RowShare<T>& share) const {
    return x * fast::rsqrt(total[0] * (1 / cast<float>(size(weight))) + epsilon) * share.load(weight);
  }
};

/// Each thread takes its squares about its own mean. Those are combined in f64, where a large mean cancels harmlessly.
template <class T>
struct LayerNorm {
  Tensor<T> weight;
  Tensor<T> bias;
  Float32 epsilon;
  Plus combine{};

  static auto summarise(const Values& x, const TensorValue<bool>& inside) {
    const Float32 count = reduce(cast<float>(inside), Plus{}) * size<0>(x.shape()).value();
    const Float32 mean = reduce(where(inside, x, 0.0F), Plus{}) * fast::rcp(max(count, 1));
    const Values apart = where(inside, x - mean, 0.0F);
    const Float64 sum = Float64{mean} * count;
    return values_of(sum, sum * mean + reduce(apart * apart, Plus{}));
  }

  [[nodiscard]] Values apply(const Values& x, const TensorValue<double>& total, const RowShare<T>& share) const {
    const Float64 mean = total[0] * per_column;
    const Float32 variance = max(total[1] * per_column - mean * mean, 0);
    return (x - Float32{mean}) * fast::rsqrt(variance + epsilon) * share.load(weight) + share.load(bias);
  }

  Float64 per_column = 1 / cast<double>(size(weight));
};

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
Tensor<T> for_each_column(const Tensor<T>& values, const Tensor<T>& x) {
  const Index columns = size(x.shape()[rank(x) - 1]);
  if (rank(values) != 1) throw ArgumentError("a norm's weight and bias have one mode.");
  require(size(values) == columns, "a norm's weight or bias has {} elements, for {} columns.", size(values), columns);
  return with_cache_hint(coalesce(values), CacheHint::ReadOnly);
}

RowConfig config_for(const RowCall& call, kernels::RowProblem problem, Device device) {
  problem.hopper = targets_hopper(device);
  return call.config ? *call.config : choose_rows(problem);
}

}  // namespace
}  // namespace cutejit::detail::ready

namespace cutejit::kernels {

using namespace detail::ready;
using detail::without_const;

RowConfig choose_rows(const RowProblem& problem) {
  const auto& [x, y, weight, bias, hopper] = problem;
  const std::array operands{x, y, weight.value_or(x), bias.value_or(x)};
  if (x.shape.size() == 0) return {};
  const bool aligned = std::ranges::all_of(operands, [](const OperandFacts& any) {
    return any.shape.size() > 0 && aligned_mode(any) == 0 && has_whole_vectors(any);
  });
  const std::int64_t loads = x.shape[x.shape.size() - 1] / (aligned ? vector_bytes / x.element_bytes : 1);
  // A block holds what its registers and shared memory can. Clusters wait for each other too long to pay before that.
  const int usual = aligned ? 2 : 16;
  const auto sharers = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(ceil_div(loads, usual)));
  RowConfig config{.aligned = aligned,
                   .threads = static_cast<int>(std::min<std::int64_t>(sharers, loads > 6144 ? 1024 : 512))};
  config.loads = static_cast<int>(std::clamp<std::int64_t>(ceil_div(loads, config.threads), 1, usual));
  const std::int64_t stretches = std::max<std::int64_t>(ceil_div(loads, config.threads * config.loads), 1);
  const int room = aligned ? (hopper ? 224 << 10 : 96 << 10) / (config.threads * config.loads * vector_bytes) : 0;
  if (stretches <= 1 + room) {
    config.stretches = static_cast<int>(stretches);
  } else {
    config = {.aligned = aligned, .threads = 512, .loads = 4, .cluster = hopper ? 8 : 1};
  }
  config.exact = loads > 0 && loads % (config.loads * config.threads * config.cluster) == 0;
  return config;
}

template <RowElement T>
void softmax(const Tensor<T>& x, const Tensor<T>& y, const RowConfig& config) {
  check_shapes(x, y);
  row_kernel(x, y, config, Softmax{});
}

template <RowElement T>
void rms_norm(const Tensor<T>& x, const Tensor<T>& weight, const Tensor<T>& y, const Float32& epsilon,
              const RowConfig& config) {
  check_shapes(x, y);
  row_kernel(x, y, config, RmsNorm<T>{for_each_column(weight, x), epsilon});
}

template <RowElement T>
void layer_norm(const Tensor<T>& x, const Tensor<T>& weight, const Tensor<T>& bias, const Tensor<T>& y,
                const Float32& epsilon, const RowConfig& config) {
  check_shapes(x, y);
  row_kernel(x, y, config, LayerNorm<T>{for_each_column(weight, x), for_each_column(bias, x), epsilon});
}

template <RowElement T>
void softmax(const Array<const T>& x, const Array<T>& y, const RowCall& call) {
  static const auto function =
      jit("softmax", [](RowConfig config, Tensor<T> in, Tensor<T> out) { softmax(in, out, config); }, 0);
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

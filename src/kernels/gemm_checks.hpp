// What all the GEMMs check of their operands and their config before they trace a kernel.
#pragma once

#include <cutejit/kernels/gemm/operands.hpp>
#include <cutejit/kernels/gemm/resources.hpp>

#include "kernels/checks.hpp"

namespace cutejit::detail::ready {

/// The kernels that one kind of GEMM has, beside the portable one and Hopper's.
struct FurtherKernels {
  bool direct = false;
  bool tcgen05 = false;
};

/// Throws ArgumentError unless a kernel has the tile and the cluster of `config`, for this many `products`.
void check_config(const kernels::GemmConfig& config, int products, FurtherKernels further = {});

/// Throws ArgumentError unless the Hopper kernel has room for two stages.
void check_stages(const kernels::GemmConfig& config, const kernels::MainLoopNeeds& needs);

/// Throws ArgumentError, which names the config, unless a `rule` of one kind of GEMM `holds`.
void check_rule(bool holds, const kernels::GemmConfig& config, const char* rule);

/// Holds a config of the portable kernel to its claim that it can read `x` in vectors.
template <class T>
void check_vectors(const Tensor<T>& x, bool is_padded, const kernels::GemmConfig& config, const std::string& name) {
  if (!config.tma && !config.direct && config.aligned && !is_padded)
    require_whole_vectors(x, major_of(x) == Major::K ? 1 : 0, name);
}

/// Traces `launch` for the case that C is not empty.
template <class C>
void trace_gemm(const Tensor<C>& c, const kernels::GemmConfig& config, const std::function<void()>& launch) {
  if_(size(c) != 0, [&] { trace_with_config("the GEMM config " + to_string(config), launch); });
}

/// The user's epilogue as the kernels take it. It refers to `epilogue`.
template <class Sum>
kernels::GatedEpilogueOf<Sum> of_first_sum(const kernels::EpilogueOf<Sum>& epilogue) {
  if (!epilogue) return {};
  return [&epilogue](const Value<Sum>& sum, const Value<Sum>& /*second*/, const kernels::GemmPlace& place) {
    return call_lambda(epilogue, sum, place);
  };
}

}  // namespace cutejit::detail::ready

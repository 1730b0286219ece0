// A GEMM for any M up to a limit, compiled ahead of time, as a server needs it for each of its layers.
#pragma once

#include <cutejit/kernels/gemm.hpp>

#pragma GCC visibility push(default)
namespace cutejit::detail {

/// A few configs that between them serve every M up to that of a problem, and which is best for each.
class GemmRange {
 public:
  GemmRange(const kernels::GemmProblem& largest, const kernels::GemmCall& call, int most_configs);

  [[nodiscard]] const std::vector<kernels::GemmConfig>& configs() const { return configs_; }
  [[nodiscard]] const kernels::GemmProblem& problem() const { return largest_; }
  /// The number of the config for a C of this shape. Throws ArgumentError if that is not in the range.
  [[nodiscard]] std::size_t choose(const Extents& c) const;

 private:
  kernels::GemmProblem largest_;
  std::vector<kernels::GemmConfig> configs_;
  /// Each limit of M with the number of its config, by rising M.
  std::vector<std::pair<std::int64_t, std::size_t>> best_up_to_;
};

/// Compiles all of `traced`, on all cores.
void compile_all(std::span<const std::shared_ptr<const Specialisation>> traced);

/// `x`, with its last extent marked as a multiple of 16 bytes if it is one, as are its strides. `compile` then makes
/// one form with wide accesses, and not a second without.
template <class T>
Array<T> with_any_rows(const Array<T>& x) {
  constexpr int vector = 16 / sizeof(T);
  const int last = static_cast<int>(x.shape().size()) - 1;
  return last >= 1 && x.shape()[last] % vector == 0 ? x.mark_dynamic(last, vector) : x;
}

}  // namespace cutejit::detail

namespace cutejit::kernels {

/// A GEMM that has been compiled for every M up to a limit, by `prepare_gemm`. It never compiles. Copies share their
/// code, and any thread may call it.
template <GemmInput T, GemmOutput C, Stateless F = detail::PlainEpilogue, Input... Inputs>
  requires GemmTypes<T, C>
class PreparedGemm {
 public:
  /// Compiles for every M from 0 to that of `a` and `c`, as `prepare_gemm` does.
  PreparedGemm(const Array<const T>& a, const Array<const T>& b, const Array<C>& c, const Fused<F, Inputs...>& epilogue,
               const GemmCall& call)
      : range_(detail::gemm_problem({a, b, c, false, detail::counts_as_fused<F, T>}, call, c.device()), call,
               most_configs) {
    std::vector<std::shared_ptr<const detail::Specialisation>> traced;
    for (const GemmConfig& config : configs()) {
      const auto trace = [&](const auto&... inputs) {
        return detail::Insider::trace(detail::gemm_function<T, C, F, Inputs...>(), Options{}, false, config,
                                      detail::with_any_rows(detail::without_const(a)),
                                      detail::with_any_rows(detail::without_const(b)), detail::with_any_rows(c),
                                      inputs...);
      };
      functions_.emplace_back(traced.emplace_back(std::apply(trace, epilogue.inputs)));
    }
    detail::compile_all(traced);
  }

  /// Multiplies as `gemm` does, for arrays like those that it was prepared for, which may have fewer rows in A and C.
  /// If those are contiguous along their rows, pass slices of the largest. An array that its code does not suit throws
  /// ArgumentError. The epilogue is the lambda that it was prepared for, and may have other inputs.
  void operator()(const Array<const T>& a, const Array<const T>& b, const Array<C>& c,
                  const Fused<F, Inputs...>& epilogue, Stream stream = {}) const {
    const std::size_t which = range_.choose(c.shape());
    const auto run = [&](const auto&... inputs) {
      detail::check_overlaps("C", detail::info_of(c),
                             {{"A", a}, {"B", b}, {detail::fused_input, inputs, detail::Sharing::Enclosing}...});
      functions_[which].on(stream)(configs()[which], detail::without_const(a), detail::without_const(b), c, inputs...);
    };
    std::apply(run, epilogue.inputs);
  }

  /// C = A * B^T, for a GEMM that was prepared without an epilogue.
  void operator()(const Array<const T>& a, const Array<const T>& b, const Array<C>& c, Stream stream = {}) const
    requires std::same_as<F, detail::PlainEpilogue>
  {
    (*this)(a, b, c, {}, stream);
  }

  /// The configs that were compiled.
  [[nodiscard]] const std::vector<GemmConfig>& configs() const { return range_.configs(); }

 private:
  /// Where an epilogue has inputs, `compile` may make two forms of each config, so there are half as many.
  static constexpr int most_configs = sizeof...(Inputs) == 0 ? 16 : 8;

  detail::GemmRange range_;
  std::vector<Compiled<GemmConfig, Tensor<T>, Tensor<T>, Tensor<C>, detail::TracedAs<Inputs>...>> functions_;
};

/// Makes at most 16 compiles, on all cores, that together serve every M from 0 to that of `a` and `c`. The arrays may
/// be only `describe`d. Of `call` it heeds `fast_accumulation`, `batch_invariant` and `config`.
template <GemmInput T, GemmOutput C, class F, class... Inputs>
  requires GemmTypes<T, C>
PreparedGemm<T, C, F, Inputs...> prepare_gemm(const Array<const T>& a, const Array<const T>& b, const Array<C>& c,
                                              const Fused<F, Inputs...>& epilogue, const GemmCall& call = {}) {
  return {a, b, c, epilogue, call};
}

/// Compiles a GEMM without an epilogue for every M from 0 to that of `a` and `c`.
template <GemmInput T, GemmOutput C>
  requires GemmTypes<T, C>
PreparedGemm<T, C> prepare_gemm(const Array<const T>& a, const Array<const T>& b, const Array<C>& c,
                                const GemmCall& call = {}) {
  return {a, b, c, {}, call};
}

}  // namespace cutejit::kernels
#pragma GCC visibility pop

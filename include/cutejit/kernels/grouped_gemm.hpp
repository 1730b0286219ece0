// Many GEMMs in one launch, as a mixture of experts needs them. The rows of A and C come in groups, whose sizes are in
// device memory, and each group has a matrix B of its own.
//
// A is (rows,K) and C is (M,N). The groups follow each other from row 0 of C, and may be empty. Rows of C beyond them
// are left as they are. The host never reads the sizes, so a captured graph follows them. If one is negative, or they
// add up to more than M, or a row to gather is outside A, the launch fails as a `require` in a kernel does.
//
// A config has no `cluster_m`, `split_k` or `split_waves`, and `swap_ab` only for a stacked B without clusters. The
// epilogue's `batch` is the group, and its `m` is the row of C.
#pragma once

#include <cutejit/kernels/gemm.hpp>

#pragma GCC visibility push(default)
namespace cutejit::kernels {

/// The types of a grouped GEMM: A and B are bf16 or f16, and C has their type or is `float`.
template <class T, class C>
concept GroupedGemmTypes = detail::OneOf<T, bfloat16_t, half_t> && detail::OneOf<C, T, float>;

/// The groups of a call on arrays.
struct Groups {
  Array<const std::int32_t> sizes;  ///< The number of rows in each group.
  /// For each row of C, the row of A that it is made from. They are gathered into scratch memory first. Without it, A
  /// has the rows of C.
  std::optional<Array<const std::int32_t>> rows{};
};

/// Groups, as a jit function sees them.
struct GroupTensors {
  Tensor<const std::int32_t> sizes;  ///< The number of rows in each group.
  /// For each row of C, the row of A that it is made from: see Groups::rows.
  std::optional<Tensor<const std::int32_t>> rows{};
};

/// Launches a grouped GEMM from a jit function of your own, for a B of (groups,N,K).
template <GemmInput T, GemmOutput C>
  requires GroupedGemmTypes<T, C>
void grouped_gemm(const Tensor<T>& a, const Tensor<T>& b, const Tensor<C>& c, const GroupTensors& groups,
                  const GemmConfig& config, const Epilogue& epilogue = {});

/// Launches a grouped GEMM from a jit function of your own, for a table of matrices, each of which is (N,K), row-major
/// and without gaps.
template <GemmInput T, GemmOutput C>
  requires GroupedGemmTypes<T, C>
void grouped_gemm(const Tensor<T>& a, const PointerTable<const T>& b, const Tensor<C>& c, const GroupTensors& groups,
                  const GemmConfig& config, const Epilogue& epilogue = {});

/// Launches a grouped `gated_gemm` from a jit function of your own, for a `gate` and an `up` of (groups,N,K).
template <GemmInput T, GemmOutput C>
  requires GroupedGemmTypes<T, C>
void grouped_gated_gemm(const Tensor<T>& a, const Tensor<T>& gate, const Tensor<T>& up, const Tensor<C>& c,
                        const GroupTensors& groups, const GemmConfig& config, const GatedEpilogue& epilogue);

}  // namespace cutejit::kernels

namespace cutejit::detail {

/// Completes `problem` for a call, and checks that C overlaps none of the `inputs`, nor the groups.
kernels::GemmProblem grouped_problem(kernels::GemmProblem problem, const ArrayInfo& c, const kernels::Groups& groups,
                                     const kernels::GemmCall& call, std::initializer_list<KernelInput> inputs);

/// The facts that the matrices of `table` would have if they were stacked, given those of A and C.
kernels::OperandFacts stacked_facts(const AddressTable& table, kernels::OperandFacts a, const kernels::OperandFacts& c);

}  // namespace cutejit::detail

namespace cutejit::kernels {

/// Each group's rows of C = f(its rows of A * its B^T), for a B of (groups,N,K). `epilogue` is `fuse(f, inputs...)`, as
/// for `gemm`.
template <GemmInput T, GemmOutput C, class F, class... Inputs>
  requires GroupedGemmTypes<T, C>
void grouped_gemm(const Array<const T>& a, const Array<const T>& b, const Array<C>& c, const Groups& groups,
                  const Fused<F, Inputs...>& epilogue, const GemmCall& call = {}) {
  static const auto& function = detail::lasting_jit(
      "grouped_gemm",
      [](GemmConfig config, Tensor<T> x, Tensor<T> y, Tensor<C> z, GroupTensors of,
         detail::TracedAs<Inputs>... inputs) {
        grouped_gemm(x, y, z, of, config, detail::bind_epilogue<F>(z, inputs...));
      },
      0);
  std::apply(
      [&](const auto&... inputs) {
        const GemmProblem problem = detail::grouped_problem(
            {.a = a, .b = b, .c = c, .fused = detail::counts_as_fused<F>, .kind = GemmKind::Grouped},
            detail::info_of(c), groups, call,
            {{"A", a}, {"B", b}, {detail::fused_input, inputs, detail::Sharing::Enclosing}...});
        detail::run_gemm(function, problem, call, detail::without_const(a), detail::without_const(b), c, groups,
                         inputs...);
      },
      epilogue.inputs);
}

/// Each group's rows of C = f(its rows of A * its B^T), for a separate matrix B for each group. Each is (N,K),
/// row-major and without gaps. None may overlap C; that is not checked.
template <GemmInput T, detail::OneOf<T, const T> B, GemmOutput C, class F, class... Inputs>
  requires GroupedGemmTypes<T, C>
void grouped_gemm(const Array<const T>& a, const PointerArray<B>& b, const Array<C>& c, const Groups& groups,
                  const Fused<F, Inputs...>& epilogue, const GemmCall& call = {}) {
  static const auto& function = detail::lasting_jit(
      "grouped_gemm",
      [](GemmConfig config, Tensor<T> x, PointerTable<const T> y, Tensor<C> z, GroupTensors of,
         detail::TracedAs<Inputs>... inputs) {
        grouped_gemm(x, y, z, of, config, detail::bind_epilogue<F>(z, inputs...));
      },
      0);
  std::apply(
      [&](const auto&... inputs) {
        const GemmProblem problem = detail::grouped_problem(
            {.a = a,
             .b = detail::stacked_facts(detail::Insider::inside(b), a, c),
             .c = c,
             .fused = detail::counts_as_fused<F>,
             .kind = GemmKind::GroupedByPointers},
            detail::info_of(c), groups, call, {{"A", a}, {detail::fused_input, inputs, detail::Sharing::Enclosing}...});
        detail::run_gemm(function, problem, call, detail::without_const(a), b, c, groups, inputs...);
      },
      epilogue.inputs);
}

/// Each group's rows of C = its rows of A * its B^T. `b` is an array of (groups,N,K), or a PointerArray of matrices.
template <GemmInput T, class B, GemmOutput C>
  requires GroupedGemmTypes<T, C>
void grouped_gemm(const Array<const T>& a, const B& b, const Array<C>& c, const Groups& groups,
                  const GemmCall& call = {}) {
  grouped_gemm(a, b, c, groups, fuse(detail::PlainEpilogue{}), call);
}

/// Each group's rows of C = f(A * gate^T, A * up^T), for a `gate` and an `up` of (groups,N,K). `epilogue` is
/// `fuse(f, inputs...)`, as for `gated_gemm`.
template <GemmInput T, GemmOutput C, class F, class... Inputs>
  requires GroupedGemmTypes<T, C>
void grouped_gated_gemm(const Array<const T>& a, const Array<const T>& gate, const Array<const T>& up,
                        const Array<C>& c, const Groups& groups, const Fused<F, Inputs...>& epilogue,
                        const GemmCall& call = {}) {
  static const auto& function = detail::lasting_jit(
      "grouped_gated_gemm",
      [](GemmConfig config, Tensor<T> x, Tensor<T> g, Tensor<T> u, Tensor<C> z, GroupTensors of,
         detail::TracedAs<Inputs>... inputs) {
        grouped_gated_gemm(x, g, u, z, of, config, detail::bind_gated_epilogue<F, float>(inputs...));
      },
      0);
  std::apply(
      [&](const auto&... inputs) {
        const GemmProblem problem =
            detail::grouped_problem({.a = a,
                                     .b = detail::common_facts(gate, up),
                                     .c = c,
                                     .gated = true,
                                     .fused = true,
                                     .kind = GemmKind::Grouped},
                                    detail::info_of(c), groups, call,
                                    {{"A", a},
                                     {"the gate", gate},
                                     {"the up projection", up},
                                     {detail::fused_input, inputs, detail::Sharing::Enclosing}...});
        detail::run_gemm(function, problem, call, detail::without_const(a), detail::without_const(gate),
                         detail::without_const(up), c, groups, inputs...);
      },
      epilogue.inputs);
}

}  // namespace cutejit::kernels
#pragma GCC visibility pop

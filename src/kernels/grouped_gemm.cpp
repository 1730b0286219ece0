// Checking the operands of the grouped GEMMs, and handing them to the kernels.
#include <cutejit/kernels/gemm/grouped.hpp>

#include "kernels/gemm_checks.hpp"

namespace cutejit::detail {
namespace ready {
namespace {

using namespace kernels;

void check_ranks(bool are_right) {
  if (!are_right) throw ArgumentError("in a grouped GEMM, A and C have 2 modes, a stacked B has 3, and the groups 1.");
}

/// Only the device knows how long the arrays of a table are.
template <class T>
void require_matrices(const PointerTable<const T>& table, const Index& elements) {
  constexpr int threads = 128;
  launch_early({.grid = ceil_div(table.size(), threads), .block = threads}, [&] {
    const Index group = min(block_idx().x * threads + thread_idx().x, table.size() - 1);
    await_inputs();
    require(table.extent(group) == elements, "the matrix of group {} spans {} elements, and N times K is {}.", group,
            table.extent(group), elements);
  });
}

template <class T, class C>
void launch_grouped(const GemmInputs<T>& inputs, const Tensor<C>& c, const GroupTensors& groups,
                    const GemmConfig& config, const GatedEpilogue& epilogue) {
  check_ranks(rank(groups.sizes) == 1 && (!groups.rows || rank(*groups.rows) == 1));
  const Tensor<T>& a = inputs.a;
  const Index rows = groups.rows ? size(*groups.rows) : size<0>(a);
  require(rows == size<0>(c),
          groups.rows ? "there are {} rows to gather, and C has {}." : "A has {} rows, and C has {}.", rows,
          size<0>(c));
  for (const Tensor<T>& b : inputs.b) {
    require(size<0>(b) == size<1>(c) && size<1>(b) == size<1>(a),
            "A has {} columns, C has {}, and each B is ({},{}), which are not K, N and (N,K).", size<1>(a), size<1>(c),
            size<0>(b), size<1>(b));
    require(size<2>(b) == size(groups.sizes), "there are {} matrices for {} groups.", size<2>(b), size(groups.sizes));
    if (!inputs.table) require_apart(c, b, "C overlaps B");
  }
  require_apart(c, a, "C overlaps A");

  const bool copies_a = config.pad_a || groups.rows;
  check_rule(config.split_waves == 0 && (!config.tma || (config.cluster_m == 1 && config.split_k == 1)), config,
             "a grouped GEMM has no cluster_m, split_k or split_waves");
  check_rule(!config.tma || !config.swap_ab || (!inputs.table && config.cluster_n == 1), config,
             "a grouped GEMM with swap_ab has a stacked B, and no clusters");
  check_rule(!inputs.table || !config.pad_b, config, "the matrices of a table cannot be padded");
  check_rule(copies_a || major_of(a) == Major::K || !(config.tma || config.aligned), config,
             "a group starts at any row, so an A that is contiguous along its rows needs pad_a");
  check_rule(!(config.tma && config.aligned && c.stride()[0].index().is(1)), config,
             "a group starts at any row, so a C that is contiguous along its rows is not `aligned`");
  const GemmResult<C> result{batches_last(c), epilogue, static_cast<int>(inputs.b.size())};
  if_(size(groups.sizes) != 0, [&] {
    trace_gemm(c, config, [&] {
      check_config(config, result.products);
      if (config.tma) check_stages(config, wgmma_loop_needs(config, false));
      check_vectors(a, copies_a, config, "A");
      for (const Tensor<T>& b : inputs.b) check_vectors(b, config.pad_b, config, "B");
      if (inputs.table) require_matrices(*inputs.table, size<1>(c) * size<1>(a));
      launch_groups(inputs, groups, result, config);
    });
  });
}

}  // namespace
}  // namespace ready

kernels::GemmProblem grouped_problem(kernels::GemmProblem problem, const ArrayInfo& c, const kernels::Groups& groups,
                                     const kernels::GemmCall& call, std::initializer_list<KernelInput> inputs) {
  check_overlaps("C", c, inputs);
  check_overlaps("C", c, {{"the sizes of the groups", groups.sizes}});
  if (groups.rows && problem.a.shape.size() == 2) {
    check_overlaps("C", c, {{"the rows to gather", *groups.rows}});
    // What the kernel reads is the gathered copy.
    const std::int64_t pitch = round_up(problem.a.shape[1], vector_bytes / problem.a.element_bytes);
    problem.a.shape = {groups.rows->size(), pitch};
    problem.a.strides = {pitch, 1};
    problem.a.aligned = true;
  }
  return gemm_problem(problem, call, c.device);
}

kernels::OperandFacts stacked_facts(const AddressTable& table, kernels::OperandFacts a,
                                    const kernels::OperandFacts& c) {
  ready::check_ranks(a.shape.size() == 2 && c.shape.size() == 2);
  kernels::OperandFacts b = a;
  b.shape = {table.rows.shape()[0], c.shape[1], a.shape[1]};
  b.strides = {0, a.shape[1], 1};
  // With one row, the stride must still be whole vectors, since the kernel does not know that there is only one.
  b.aligned = table.alignment % vector_bytes == 0 && a.shape[1] * a.element_bytes % vector_bytes == 0;
  return b;
}

}  // namespace cutejit::detail

// The instantiations of a template take their visibility from its definition.
#pragma GCC visibility push(default)
namespace cutejit::kernels {

using namespace detail::ready;

template <GemmInput T, GemmOutput C>
  requires GroupedGemmTypes<T, C>
void grouped_gemm(const Tensor<T>& a, const Tensor<T>& b, const Tensor<C>& c, const GroupTensors& groups,
                  const GemmConfig& config, const Epilogue& epilogue) {
  check_ranks(rank(a) == 2 && rank(b) == 3 && rank(c) == 2);
  launch_grouped<T>({batches_last(a), {batches_last(b)}}, c, groups, config, of_first_sum(epilogue));
}

template <GemmInput T, GemmOutput C>
  requires GroupedGemmTypes<T, C>
void grouped_gemm(const Tensor<T>& a, const PointerTable<const T>& b, const Tensor<C>& c, const GroupTensors& groups,
                  const GemmConfig& config, const Epilogue& epilogue) {
  check_ranks(rank(a) == 2 && rank(c) == 2);
  const Layout each{{size<1>(c), size<1>(a), b.size()}, {size<1>(a), 1, 0}};
  launch_grouped<T>({batches_last(a), {make_tensor(a.data(), each)}, b}, c, groups, config, of_first_sum(epilogue));
}

template <GemmInput T, GemmOutput C>
  requires GroupedGemmTypes<T, C>
void grouped_gated_gemm(const Tensor<T>& a, const Tensor<T>& gate, const Tensor<T>& up, const Tensor<C>& c,
                        const GroupTensors& groups, const GemmConfig& config, const GatedEpilogue& epilogue) {
  check_ranks(rank(a) == 2 && rank(gate) == 3 && rank(up) == 3 && rank(c) == 2);
  if (!epilogue) throw ArgumentError("a gated GEMM needs an epilogue.");
  launch_grouped<T>({batches_last(a), {batches_last(gate), batches_last(up)}}, c, groups, config, guarded(epilogue));
}

// Every pair of types is in the library.
#define CUTEJIT_INSTANTIATE(T, C)                                                                                   \
  template void grouped_gemm(const Tensor<T>&, const Tensor<T>&, const Tensor<C>&, const GroupTensors&,             \
                             const GemmConfig&, const Epilogue&);                                                   \
  template void grouped_gemm(const Tensor<T>&, const PointerTable<const T>&, const Tensor<C>&, const GroupTensors&, \
                             const GemmConfig&, const Epilogue&);                                                   \
  template void grouped_gated_gemm(const Tensor<T>&, const Tensor<T>&, const Tensor<T>&, const Tensor<C>&,          \
                                   const GroupTensors&, const GemmConfig&, const GatedEpilogue&);
CUTEJIT_INSTANTIATE(bfloat16_t, bfloat16_t)
CUTEJIT_INSTANTIATE(bfloat16_t, float)
CUTEJIT_INSTANTIATE(half_t, half_t)
CUTEJIT_INSTANTIATE(half_t, float)

}  // namespace cutejit::kernels
#pragma GCC visibility pop

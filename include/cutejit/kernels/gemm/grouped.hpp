// The whole of `grouped_gemm`, once its arguments have been checked. It is the dense kernel under another schedule.
#pragma once

#include <cutejit/kernels/gemm/dense.hpp>
#include <cutejit/kernels/grouped_gemm.hpp>

namespace cutejit::kernels {

/// A copy of the rows of `a` that `rows` names, as far as the groups of `schedule` reach.
template <GemmInput T>
Tensor<T> gathered(const Tensor<T>& a, const Tensor<const std::int32_t>& rows, const GroupedSchedule& schedule) {
  const Tensor<T> to = make_padded<T>(size(rows), size<1>(a), 1);
  copy_rows(a, to, [&](const Index& row) {
    const Condition is_used = row < schedule.used_rows();
    const Index source = load_if(is_used, [&] { return rows(row); }, -1);
    require(!is_used || (source >= 0 && source < size<0>(a)), "row {} is to be row {} of A, which has {}.", row, source,
            size<0>(a));
    return source;
  });
  return to;
}

/// Each group's rows of C = epilogue(its rows of A * its B^T). A and C have one batch, and B has one for each group.
template <GemmInput T, GemmOutput C>
void launch_groups(const GemmInputs<T>& given, const GroupTensors& groups, const GemmResult<C>& result,
                   const GemmConfig& config) {
  const auto for_all_groups = [&]<class X>(const Tensor<X>& x) {
    return make_tensor(x.data(), append(x.layout()(_, _, 0), Layout{size(groups.sizes), 0}));
  };
  const GemmResult<C> to{for_all_groups(result.c), result.epilogue, result.products, 0};
  const bool swaps = config.tma && config.swap_ab;
  const GroupedSchedule schedule{groups.sizes, to.c.shape(), size<1>(given.a), tiling_for(given, config), swaps};
  // A group starts at any row, which only a K-major A allows.
  const Tensor<T> a = groups.rows    ? gathered(given.a, *groups.rows, schedule)
                      : config.pad_a ? padded(given.a, Major::K)
                                     : given.a;
  GemmConfig only_b = config;
  only_b.pad_a = false;
  const GemmInputs<T> inputs = padded_inputs<T>({for_all_groups(a), given.b, given.table}, only_b);
  launch_tiles(schedule, swaps ? GemmInputs<T>{inputs.b.front(), {inputs.a}} : inputs, swaps ? to.transposed() : to,
               config);
}

}  // namespace cutejit::kernels

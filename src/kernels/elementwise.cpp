// Merging the modes of an elementwise call, and sharing its elements out among threads.
#include <cutejit/kernels/elementwise.hpp>

#include <cutejit/blocks/early_launch.hpp>

#include "kernels/operand_facts.hpp"

namespace cutejit::detail {

ElementwisePlan::ElementwisePlan(std::initializer_list<kernels::OperandFacts> operands) {
  const Extents& whole = operands.begin()->shape;
  int narrowest = vector_bytes;
  for (const kernels::OperandFacts& x : operands) {
    if (x.shape != whole)
      throw ArgumentError("the arrays of an elementwise call must have one shape. A view with stride 0 broadcasts.");
    narrowest = std::min(narrowest, x.element_bytes);
  }
  std::vector<std::int64_t> extents;
  std::vector<std::size_t> lasts;
  for (std::size_t mode = 0; mode < whole.size(); ++mode) {
    if (whole[mode] == 1) continue;
    const auto continues = [&](const kernels::OperandFacts& x) {
      return x.strides[lasts.back()] == x.strides[mode] * whole[mode];
    };
    if (lasts.empty() || !std::ranges::all_of(operands, continues)) {
      extents.push_back(1);
      lasts.push_back(mode);
    }
    extents.back() *= whole[mode];
    lasts.back() = mode;
  }
  shape = extents.empty() ? Extents{1} : Extents{extents};
  modes = lasts;
  vector = vector_bytes / narrowest;
}

Extents ElementwisePlan::strides_of(const Extents& strides) const {
  std::vector<std::int64_t> merged(shape.size(), 1);
  std::ranges::transform(modes, merged.begin(), [&](std::int64_t mode) { return strides[mode]; });
  return merged;
}

void launch_elementwise(const Shape& shape, int vector, FunctionRef<void(const Coord&, int)> body) {
  constexpr int threads = 256;
  const int last = rank(shape) - 1;
  const Index columns = size(shape[last]);
  std::vector<Tuple> fastest_first{shape.modes().rbegin(), shape.modes().rend()};
  fastest_first.front() = ceil_div(columns, vector);
  const Shape work{fastest_first};
  launch_early({.grid = ceil_div(size(work), threads), .block = threads}, [&] {
    const Index i = block_idx().x * threads + thread_idx().x;
    const Coord which = idx2crd(i, work);
    const Index first = which[0].index() * vector;
    const auto at = [&](const Index& column) {
      std::vector<Tuple> coord{which.modes().rbegin(), which.modes().rend() - 1};
      coord.emplace_back(column);
      return Coord{coord};
    };
    await_inputs();
    if_(i >= size(work), [] { return_(); });
    if_(first + vector <= columns, [&] { body(at(first), vector); }).else_([&] {
      for (auto column : range(first, columns).unroll(1)) body(at(column), 1);
    });
  });
}

}  // namespace cutejit::detail

// Tensors whose elements are coordinates.
#include <cutejit/tensor/allocate.hpp>

#include "core/format.hpp"
#include "layout/modes.hpp"

namespace cutejit {

Tensor<Coord> make_identity_tensor(const Shape& shape) {
  const std::vector<Tuple> zeros(detail::leaves(shape).size(), Tuple(0));
  std::span<const Tuple> rest = zeros;
  return {Pointer<Coord>{detail::nest_like(shape, rest)}, make_identity_layout(shape)};
}

Pointer<Coord> Pointer<Coord>::moved(const detail::Offset& offset) const {
  std::vector<Tuple> axes = detail::leaves(origin_);
  if (offset.axes.size() > axes.size() || offset.linear != detail::index_constant(0)) {
    detail::fail<LayoutError>("the layout of an identity tensor needs basis strides for the axes of {}.", origin_);
  }
  for (std::size_t i = 0; i < offset.axes.size(); ++i) axes[i] = axes[i].index() + Index{offset.axes[i]};
  std::span<const Tuple> rest = axes;
  return Pointer{detail::nest_like(origin_, rest)};
}

Tensor<bool> elem_less(const Tensor<Coord>& coordinates, const Shape& shape, const Where& where) {
  const Tensor<bool> inside = make_fragment<bool>(coordinates.shape(), where);
  for (int i = 0; i < size(inside); ++i) inside(i) = elem_less(coordinates(i), shape);
  return inside;
}

}  // namespace cutejit

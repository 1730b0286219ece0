// Global memory that a jit function allocates for its own kernels.
#pragma once

#include <cutejit/tensor/tensor.hpp>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {

View allocate_scratch(Type element, const Shape& shape);

}  // namespace detail

/// Allocates a row-major tensor in global memory that the kernels of one call may use, as they use an argument. Call it
/// in the host part of a jit function. The extents may be run-time values. The elements are not initialised, and the
/// address is aligned to 256 bytes.
///
/// The memory is reused once the call's kernels have ended, and a captured graph keeps its own. A kernel that is
/// launched as `dependent` must not touch it before it has waited for the kernel ahead, which may still be using that
/// memory.
template <Element T>
  requires(!std::is_const_v<T>)
Tensor<T> make_scratch(const Shape& shape, const Where& where = Where::current()) {
  detail::at(where);
  const detail::View view = detail::allocate_scratch(detail::type_of<T>, shape);
  return {Pointer<T>{view.address}, view.layout};
}

/// Allocates scratch memory whose shape is written in braces, as in `make_scratch<float>({m, n})`.
template <Element T>
  requires(!std::is_const_v<T>)
Tensor<T> make_scratch(std::initializer_list<Tuple> shape, const Where& where = Where::current()) {
  return make_scratch<T>(Shape(shape), where);
}

}  // namespace cutejit
#pragma GCC visibility pop

// Tensors in registers and in shared memory.
#pragma once

#include <cutejit/tensor/tensor.hpp>

namespace cutejit {
namespace detail {

Address allocate_registers(Type element, const Layout& layout);
Address allocate_shared(Type element, const ComposedLayout& layout, int alignment);

}  // namespace detail

/// A thread's own registers, zero at first. The layout must be constant. Index it with constants: a run-time index
/// moves it to local memory.
template <Element T>
Tensor<T> make_fragment(const Layout& layout, const Where& where = Where::current()) {
  detail::at(where);
  return {Pointer<T>{detail::allocate_registers(detail::type_of<T>, layout)}, layout};
}

template <Element T>
Tensor<T> make_fragment(const Shape& shape, const Where& where = Where::current()) {
  return make_fragment<T>(make_layout(shape, LayoutLeft{}, where), where);
}

/// A fragment with the shape of `like`, and its element type unless `T` is given.
template <class T = void, class U>
auto make_fragment_like(const Tensor<U>& like, const Where& where = Where::current()) {
  using Held = std::conditional_t<std::is_void_v<T>, std::remove_const_t<U>, T>;
  return make_fragment<Held>(like.shape(), where);
}

/// Shared memory of the block, not initialised. The layout must be constant. The launch reserves the sum of a kernel's
/// allocations. Each is aligned for vectors, for TMA and for its swizzle, and to `alignment` bytes if that is more.
template <Element T>
Tensor<T> make_smem_tensor(const ComposedLayout& layout, int alignment = 16, const Where& where = Where::current()) {
  detail::at(where);
  return {Pointer<T>{detail::allocate_shared(detail::type_of<T>, layout, alignment)}, layout.layout};
}

}  // namespace cutejit

// Tensors in registers and in shared memory.
#pragma once

#include <cutejit/tensor/tensor.hpp>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {

/// `layout`, or for elements of under 8 bits, the layout of their bytes.
ComposedLayout stored_layout(const ComposedLayout& layout, int element_bits);
Address allocate_registers(Type element, const Layout& layout);
Address allocate_shared(Type element, const ComposedLayout& layout, int alignment);

}  // namespace detail

/// Allocates a tensor in a thread's own registers, zero at first. The layout must be constant. Index it with constants:
/// a run-time index moves it to local memory.
template <Storable T>
Tensor<T> make_fragment(const Layout& layout, const Where& where = Where::current()) {
  detail::at(where);
  return {Pointer<T>{
              detail::allocate_registers(detail::storage_of<T>, detail::stored_layout(layout, sizeof_bits<T>).layout)},
          layout};
}

/// Allocates a fragment of `shape`, with its first mode fastest.
template <Storable T>
Tensor<T> make_fragment(const Shape& shape, const Where& where = Where::current()) {
  return make_fragment<T>(make_layout(shape, LayoutLeft{}, where), where);
}

/// Allocates a fragment whose shape is written in braces, as in `make_fragment<float>({4, 8})`.
template <Storable T>
Tensor<T> make_fragment(std::initializer_list<Tuple> shape, const Where& where = Where::current()) {
  return make_fragment<T>(Shape(shape), where);
}

/// A fragment with the shape of `like`, and its element type unless `T` is given.
template <class T = void, class U>
auto make_fragment_like(const Tensor<U>& like, const Where& where = Where::current()) {
  using Held = std::conditional_t<std::is_void_v<T>, std::remove_const_t<U>, T>;
  return make_fragment<Held>(like.shape(), where);
}

/// Allocates a tensor in the block's shared memory, and does not initialise it. The layout may have run-time values
/// that the host knows. The launch reserves the sum of a kernel's allocations. Each is aligned for vectors, for TMA and
/// for its swizzle, and to `alignment` bytes if that is more.
template <Storable T>
Tensor<T> make_smem_tensor(const ComposedLayout& layout, int alignment = 16, const Where& where = Where::current()) {
  detail::at(where);
  return {Pointer<T>{
              detail::allocate_shared(detail::storage_of<T>, detail::stored_layout(layout, sizeof_bits<T>), alignment)},
          layout.layout};
}

/// Whether each of the coordinates lies inside `shape`: the predicate for `copy_if`.
Tensor<bool> elem_less(const Tensor<Coord>& coordinates, const Shape& shape, const Where& where = Where::current());

}  // namespace cutejit
#pragma GCC visibility pop

// Arrays from views such as std::mdspan and cuda::std::mdspan.
#pragma once

#include <cutejit/runtime/array.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// A strided view of elements behind a plain pointer.
template <class V>
concept StridedView = requires(const V& view) {
  requires std::is_pointer_v<std::remove_cvref_t<decltype(view.data_handle())>>;
  { V::rank() } -> std::integral;
  { view.extent(0) } -> std::integral;
  { view.stride(0) } -> std::integral;
};

/// An array over the memory of the current device that `view` shows. Its owner keeps it alive.
template <StridedView V>
auto borrow(const V& view, const Where& where = Where::current()) {
  std::array<std::int64_t, V::rank()> shape{};
  auto strides = shape;
  for (std::size_t mode = 0; mode < shape.size(); ++mode) {
    shape[mode] = static_cast<std::int64_t>(view.extent(mode));
    strides[mode] = static_cast<std::int64_t>(view.stride(mode));
  }
  return borrow(view.data_handle(), shape, strides, where);
}

}  // namespace cutejit
#pragma GCC visibility pop

// Bulk copies: one thread moves a run of bytes, with no tensor map. Both sides have one order of elements and no gaps
// or swizzle, start at multiples of 16 bytes, and are a multiple of 16 bytes long.
#pragma once

#include <cutejit/arch/barrier.hpp>
#include <cutejit/tensor/copy.hpp>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {
void bulk_load(const View& from, const View& to, const Mbarrier& barrier);
void bulk_store(const View& from, const View& to);
void bulk_prefetch(const View& view);
}  // namespace detail

/// Starts a copy into shared memory: from global memory, or from this block's shared memory to another block's. It
/// counts its bytes on `barrier`, which lies in the block that receives them.
template <Element To, CopyableTo<To> From>
void bulk_copy(const Tensor<From>& from, const Tensor<To>& to, const Mbarrier& barrier,
               const Where& where = Where::current()) {
  detail::at(where);
  detail::bulk_load(detail::view_of(from), detail::view_of(to), barrier);
}

/// Starts a copy from shared to global memory. It is fenced and awaited as a TMA store is.
template <Element To, CopyableTo<To> From>
void bulk_copy(const Tensor<From>& from, const Tensor<To>& to, const Where& where = Where::current()) {
  detail::at(where);
  detail::bulk_store(detail::view_of(from), detail::view_of(to));
}

/// Starts bringing `tensor`, a run of global memory, into the L2 cache.
template <Element T>
void bulk_prefetch(const Tensor<T>& tensor, const Where& where = Where::current()) {
  detail::at(where);
  detail::bulk_prefetch(detail::view_of(tensor));
}

}  // namespace cutejit
#pragma GCC visibility pop

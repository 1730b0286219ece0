// Matrix products whose A has at most two nonzeros in each four neighbouring columns, or for tf32 one in each two.
// Only half of A is stored, and metadata says where those elements stand.
#pragma once

#include <cutejit/atom/mma.hpp>
#include <cutejit/core/function_ref.hpp>

#include <cstdint>
#include <ranges>
#include <vector>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {

MmaAtom sparse_mma_atom(Type a, Type b, Type c);
MmaAtom sparse_wgmma_atom(Type a, Type b, Type c, int n, OperandSource a_source);

/// A row-major matrix on the host, by the positions of its elements.
struct DenseMatrix {
  Type element;
  std::int64_t size;
  std::int64_t columns;
  FunctionRef<bool(std::int64_t)> is_zero;
};

/// The metadata of `matrix`. It calls `keep` with the position of each element to store, in order.
std::vector<std::uint16_t> sparse_metadata(const DenseMatrix& matrix, FunctionRef<void(std::int64_t)> keep);

}  // namespace detail

/// The atom of a warp's sparse mma.sync: 16 by 8 by 64 bytes, of which A stores 32. 8-bit floats are summed only in
/// `float`. Give `gemm` the thread's metadata: `gemm(mma.with(mine.partition_metadata(metadata)), c, a, b)`.
template <Element A, Element B = A, Element C = float>
MmaAtom make_sparse_mma_atom(const Where& where = Where::current()) {
  detail::at(where);
  return detail::sparse_mma_atom(detail::type_of<A>, detail::type_of<B>, detail::type_of<C>);
}

/// The atom of Hopper's sparse wgmma: 64 by `n` by 64 bytes, of which A stores 32. It takes metadata as
/// `make_sparse_mma_atom` does. `gemm` puts that in registers first, and so has a `wgmma_fence` of its own.
template <Element A, Element B = A, Element C = float>
MmaAtom make_sparse_wgmma_atom(int n, OperandSource a_source = OperandSource::Shared,
                               const Where& where = Where::current()) {
  detail::at(where);
  return detail::sparse_wgmma_atom(detail::type_of<A>, detail::type_of<B>, detail::type_of<C>, n, a_source);
}

/// An (M,K) matrix as the sparse atoms read it. Both parts are row-major.
template <Element T>
struct CompressedMatrix {
  /// (M, K/2): the stored elements, in their order.
  std::vector<T> values;
  /// Where the stored elements stand, as (M, K/16) words, or for tf32 (M, K/8). From its low end, a word has 4 bits for
  /// each four columns: the position of the first stored element, and above it that of the second. For tf32 they cover
  /// two columns, and are 0x4 or 0xe.
  std::vector<std::uint16_t> metadata;
};

/// Compresses a row-major matrix of `columns` columns, on the host. Throws ArgumentError if it has too many nonzeros in
/// a group of columns, or if its rows do not fill whole words of metadata.
template <std::ranges::contiguous_range Dense>
  requires std::ranges::sized_range<Dense> && Element<std::ranges::range_value_t<Dense>>
auto compress_sparse(const Dense& dense, std::int64_t columns, const Where& where = Where::current()) {
  using T = std::ranges::range_value_t<Dense>;
  detail::at(where);
  const T* elements = std::ranges::data(dense);
  const auto is_zero = [&](std::int64_t i) { return elements[i] == 0; };
  CompressedMatrix<T> compressed;
  compressed.metadata = detail::sparse_metadata({detail::type_of<T>, std::ranges::ssize(dense), columns, is_zero},
                                                [&](std::int64_t i) { compressed.values.push_back(elements[i]); });
  return compressed;
}

}  // namespace cutejit
#pragma GCC visibility pop

// Combining one value from each thread of a warp, block or cluster. Every thread takes part, and gets the result.
// Values are combined in a fixed order, so the result is the same in all threads and on every run. A tensor is combined
// element by element.
#pragma once

#include <cutejit/tensor/reduce.hpp>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {

/// A combiner, and the instruction that equals it, if any.
struct Reducer {
  Combine combine;
  std::optional<Reduction> instruction;
};

enum class Among : std::uint8_t { Warp, Block, Cluster };

Refs reduce_threads(Among among, Refs values, const Reducer& reducer, int threads);

template <Computed X, class F>
auto reduce_threads(Among among, const X& x, const F& combine, int threads, const Where& where) {
  using T = X::value_type;
  at(where);
  const auto on_values = on_refs<T>(combine);
  Reducer reducer{on_values, {}};
  if constexpr (requires { F::reduction; }) reducer.instruction = F::reduction;
  if constexpr (Elementwise<X>) {
    return TensorValue<T>{x.shape(), reduce_threads(among, refs_of(TensorValue<T>{x}), reducer, threads)};
  } else {
    return ValueFor<T>{reduce_threads(among, {ref_of(x)}, reducer, threads).front()};
  }
}

}  // namespace detail

/// Combines `x` within each group of `lanes` neighbouring lanes, and gives every lane its group's result. `lanes` is a
/// power of two.
template <Computed X, Combiner<typename X::value_type> F>
auto warp_reduce(const X& x, const F& combine, int lanes = 32, const Where& where = Where::current()) {
  return detail::reduce_threads(detail::Among::Warp, x, combine, lanes, where);
}

/// Combines `x` over the block, whose size is a constant number of whole warps, or within each group of `threads`
/// neighbours in it. Every thread gets the result. It allocates its own shared memory, and has a `sync_threads`.
template <Computed X, Combiner<typename X::value_type> F>
auto block_reduce(const X& x, const F& combine, int threads = 0, const Where& where = Where::current()) {
  return detail::reduce_threads(detail::Among::Block, x, combine, threads, where);
}

/// Combines `x` as `block_reduce` does, and also across the same threads of every block of the cluster.
template <Computed X, Combiner<typename X::value_type> F>
auto cluster_reduce(const X& x, const F& combine, int threads = 0, const Where& where = Where::current()) {
  return detail::reduce_threads(detail::Among::Cluster, x, combine, threads, where);
}

}  // namespace cutejit
#pragma GCC visibility pop

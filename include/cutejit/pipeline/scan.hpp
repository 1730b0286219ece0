// Scans over the threads of a warp or a block, and reductions of tuples. Every thread takes part. Values are combined
// in the order of `thread_rank`, and grouped in the same way on every run.
#pragma once

#include <cutejit/pipeline/collective.hpp>
#include <cutejit/pipeline/reduce.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// What `block_scan` gives a thread. Each of the three results starts from the initial value.
template <class X>
struct BlockScan {
  X exclusive;  ///< The combination of the threads before this one.
  X inclusive;  ///< The combination of the threads up to and including this one.
  X total;      ///< The combination of all threads.
};

namespace detail {

/// The threads that scan together, and the results that they need.
struct ScanRequest {
  Among among;
  int threads;
  bool needs_total = false;
  std::optional<Refs> initial{};  ///< The initial value. With it, there is an exclusive result too.
};

BlockScan<Refs> scan_threads(const ScanRequest& request, const Refs& values,
                             FunctionRef<Refs(const Refs&, const Refs&)> combine);

template <class X, class F>
BlockScan<Refs> scan_parts(const ScanRequest& request, const X& x, const F& combine) {
  return scan_threads(request, ValueParts<X>::split(x, x),
                      [&](const Refs& a, const Refs& b) { return ValueParts<X>::combine(combine, a, b); });
}

template <class X, class F>
auto inclusive_scan_among(Among among, const X& x, const F& combine, int threads, const Where& where) {
  at(where);
  return ValueParts<X>::join(x, scan_parts({among, threads}, x, combine).inclusive);
}

template <class X, class Initial, class F>
auto exclusive_scan_among(Among among, const X& x, const Initial& initial, const F& combine, int threads,
                          const Where& where) {
  at(where);
  const ScanRequest request{.among = among, .threads = threads, .initial = ValueParts<X>::split(x, initial)};
  return ValueParts<X>::join(x, scan_parts(request, x, combine).exclusive);
}

template <class X, class F>
auto total_among(Among among, const X& x, const F& combine, int threads, const Where& where) {
  at(where);
  return ValueParts<X>::join(x,
                             scan_parts({.among = among, .threads = threads, .needs_total = true}, x, combine).total);
}

}  // namespace detail

/// `x` of all lanes up to this one, combined, within each group of `lanes` neighbouring lanes: a power of two.
template <Scannable X, AssociativeOn<X> F>
auto warp_inclusive_scan(const X& x, const F& combine, int lanes = 32, const Where& where = Where::current()) {
  return detail::inclusive_scan_among(detail::Among::Warp, x, combine, lanes, where);
}

/// `initial`, combined with `x` of all lanes before this one in its group of `lanes`. `initial` need not be an
/// identity.
template <Scannable X, class Initial, AssociativeOn<X> F>
auto warp_exclusive_scan(const X& x, const Initial& initial, const F& combine, int lanes = 32,
                         const Where& where = Where::current()) {
  return detail::exclusive_scan_among(detail::Among::Warp, x, initial, combine, lanes, where);
}

/// `x` of all threads up to this one, combined. It spans the block, which may have any size, also one that is known
/// only at run time; or each group of `threads` neighbours, which is a power of two up to 32, or whole warps. It
/// allocates its own shared memory, and has a `sync_threads`.
template <Scannable X, AssociativeOn<X> F>
auto block_inclusive_scan(const X& x, const F& combine, int threads = 0, const Where& where = Where::current()) {
  return detail::inclusive_scan_among(detail::Among::Block, x, combine, threads, where);
}

/// `initial`, combined with `x` of all threads before this one. It spans the threads that `block_inclusive_scan` does.
template <Scannable X, class Initial, AssociativeOn<X> F>
auto block_exclusive_scan(const X& x, const Initial& initial, const F& combine, int threads = 0,
                          const Where& where = Where::current()) {
  return detail::exclusive_scan_among(detail::Among::Block, x, initial, combine, threads, where);
}

/// The exclusive scan, the inclusive scan and the total of a block, for the cost of one scan. The total can serve as
/// the initial value of the next tile.
template <Scannable X, class Initial, AssociativeOn<X> F>
auto block_scan(const X& x, const Initial& initial, const F& combine, int threads = 0,
                const Where& where = Where::current()) {
  using ValueParts = detail::ValueParts<X>;
  detail::at(where);
  const auto all = detail::scan_parts({detail::Among::Block, threads, true, ValueParts::split(x, initial)}, x, combine);
  return BlockScan<typename ValueParts::Whole>{ValueParts::join(x, all.exclusive), ValueParts::join(x, all.inclusive),
                                               ValueParts::join(x, all.total)};
}

/// Combines a tuple from each lane of a group of `lanes`, in their order. All of them get the same bits.
template <TracedTuple X, AssociativeOn<X> F>
auto warp_reduce(const X& x, const F& combine, int lanes = 32, const Where& where = Where::current()) {
  return detail::total_among(detail::Among::Warp, x, combine, lanes, where);
}

/// Combines a tuple from each of the threads that `block_inclusive_scan` spans, in their order. All of them get the
/// same bits.
template <TracedTuple X, AssociativeOn<X> F>
auto block_reduce(const X& x, const F& combine, int threads = 0, const Where& where = Where::current()) {
  return detail::total_among(detail::Among::Block, x, combine, threads, where);
}

}  // namespace cutejit
#pragma GCC visibility pop

// Atoms of your own: the layouts of an instruction, and a function that issues it, usually through `inline_ptx`.
// They are tiled, partitioned and called as the library's atoms are.
#pragma once

#include <cutejit/atom/copy.hpp>

#include <functional>

#pragma GCC visibility push(default)
namespace cutejit {

/// Which thread names which elements to one copy instruction. Each layout maps (thread, value) to an element.
struct CopyAtomLayouts {
  Layout source;                          ///< From (thread, value) to an element of what is read.
  Layout destination;                     ///< From (thread, value) to an element of what is written.
  CopySide reference = CopySide::Source;  ///< The side that a tiled copy's thread-value layout describes.
};

/// Which thread holds which elements in one MMA instruction, as in `MmaAtom`.
struct MmaAtomLayouts {
  Shape shape_mnk;  ///< The (M,N,K) of one instruction.
  Layout a;         ///< From (thread, value) to an index into the (M,K) tile, first mode fastest.
  Layout b;         ///< From (thread, value) to an index into the (N,K) tile, first mode fastest.
  Layout c;         ///< From (thread, value) to an index into the (M,N) tile, first mode fastest.
};

/// Which of a thread's instructions is being issued: `gemm` gives it `c(_, m, n)`, `a(_, m, k)` and `b(_, n, k)`.
struct MmaStep {
  int m;  ///< The instruction's place along mode 1 of A and of C.
  int n;  ///< The instruction's place along mode 1 of B and mode 2 of C.
  int k;  ///< The instruction's place along mode 2 of A and of B.
};

namespace detail {

using IssueCopy = std::function<void(const View& from, const View& to)>;
using IssueMma =
    std::function<void(const View& c, const View& a, const View& b, MmaStep step, std::span<const View> extras)>;

struct CustomMmaTypes {
  Type a;
  Type b;
  Type c;
  std::vector<Type> extras;
};

CopyAtom custom_copy_atom(Type element, const CopyAtomLayouts& layouts, IssueCopy issue);
MmaAtom custom_mma_atom(const CustomMmaTypes& types, const MmaAtomLayouts& layouts, IssueMma issue);

template <Element T>
Tensor<T> tensor_of(const View& view) {
  return {Pointer<T>{view.address}, view.layout};
}

}  // namespace detail

/// Makes an atom that calls `issue(from, to)` for each instruction, with one thread's values of it. Values in memory
/// are one vector, aligned to its size. Throws LayoutError unless the layouts describe one set of threads and elements.
template <Element T, std::invocable<Tensor<const T>, Tensor<T>> Issue>
CopyAtom define_copy_atom(const CopyAtomLayouts& layouts, const Issue& issue, const Where& where = Where::current()) {
  detail::at(where);
  return detail::custom_copy_atom(detail::type_of<T>, layouts,
                                  [issue](const detail::View& from, const detail::View& to) {
                                    issue(detail::tensor_of<const T>(from), detail::tensor_of<T>(to));
                                  });
}

/// Makes an atom that calls `issue(c, a, b)` for each instruction, with one thread's values of it, to add a product to
/// `c`. Throws LayoutError unless the layouts have the same threads, and each covers its tile.
template <Element A, Element B, Element C, std::invocable<Tensor<C>, Tensor<const A>, Tensor<const B>> Issue>
MmaAtom define_mma_atom(const MmaAtomLayouts& layouts, const Issue& issue, const Where& where = Where::current()) {
  using namespace detail;
  at(where);
  return custom_mma_atom(
      {type_of<A>, type_of<B>, type_of<C>, {}}, layouts,
      [issue](const View& c, const View& a, const View& b, MmaStep /*step*/, std::span<const View> /*extras*/) {
        issue(tensor_of<C>(c), tensor_of<const A>(a), tensor_of<const B>(b));
      });
}

/// Makes an MMA atom for an instruction with further operands, such as scales or sparsity, whose elements are `Extras`.
/// It calls `issue(c, a, b, step, extras...)` with the whole tensors that were given to `TiledMma::with`.
template <Element A, Element B, Element C, Element... Extras, class Issue>
  requires std::invocable<const Issue&, Tensor<C>, Tensor<const A>, Tensor<const B>, MmaStep, Tensor<const Extras>...>
MmaAtom define_mma_atom(const MmaAtomLayouts& layouts, const Issue& issue, const Where& where = Where::current()) {
  using namespace detail;
  at(where);
  return custom_mma_atom(
      {type_of<A>, type_of<B>, type_of<C>, {type_of<Extras>...}}, layouts,
      [issue](const View& c, const View& a, const View& b, MmaStep step, std::span<const View> extras) {
        [&]<std::size_t... i>(std::index_sequence<i...> /*positions*/) {
          issue(tensor_of<C>(c), tensor_of<const A>(a), tensor_of<const B>(b), step,
                tensor_of<const Extras>(extras[i])...);
        }(std::index_sequence_for<Extras...>{});
      });
}

}  // namespace cutejit
#pragma GCC visibility pop

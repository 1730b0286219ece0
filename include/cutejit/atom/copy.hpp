// Cooperative copies: one instruction (an atom), tiled over threads.
#pragma once

#include <cutejit/atom/mma.hpp>
#include <cutejit/tensor/copy.hpp>

#include <memory>
#include <span>

#pragma GCC visibility push(default)
namespace cutejit {

/// An ordinary load and store of `bits` bits at a time; 0 stands for one element.
struct UniversalCopy {
  int bits = 0;  ///< The bits of one access: a power of two up to 128, or 0 for one element.
};

/// cp.async: 32, 64 or 128 bits from global to shared memory, awaited with `cp_async_commit` and `cp_async_wait`.
/// 128 bits bypass the L1 cache, unless the source has the hint `ReadOnly`.
struct CpAsync {
  int bits = 128;          ///< The bits that one instruction copies: 32, 64 or 128.
  bool zero_fill = false;  ///< `copy_if` writes zeros where its predicate is false.
};

/// ldmatrix: a warp loads 1, 2 or 4 matrices of 8 rows of 16 bytes from shared memory. Transposing needs 16-bit
/// elements.
struct LdMatrix {
  int matrices = 4;        ///< The matrices that one instruction loads: 1, 2 or 4.
  bool transpose = false;  ///< Lanes get parts of columns, not of rows.
};

/// stmatrix: a warp stores 1, 2 or 4 matrices of 8 rows of 16 bytes to shared memory. It is the reverse of LdMatrix.
struct StMatrix {
  int matrices = 4;        ///< The matrices that one instruction stores: 1, 2 or 4.
  bool transpose = false;  ///< Lanes hold parts of columns, not of rows.
};

// The operations on tensor memory are defined in tmem_copy.hpp.
struct TmemLoad;
struct TmemStore;
struct TmemCopy;

/// The two sides of a copy.
enum class CopySide : std::uint8_t {
  Source,       ///< What is read.
  Destination,  ///< What is written.
};

namespace detail {

/// What a copy atom issues. Each view holds one thread's values of one instruction.
class CopyInstruction {
 public:
  explicit CopyInstruction(Type element_type, CopySide reference_side = CopySide::Source)
      : element(element_type), reference(reference_side) {}
  virtual ~CopyInstruction() = default;

  virtual void issue(const View& from, const View& to) const = 0;
  /// There is one predicate, or one for each value. By default the instruction is issued where all hold, and otherwise
  /// the values that are wanted are copied singly.
  virtual void issue_if(std::span<const Ref> predicates, const View& from, const View& to) const;

  Type element;
  CopySide reference;
  bool moves_vectors = true;  ///< In memory, a thread's values of one instruction lie side by side.
};

}  // namespace detail

/// One copy instruction, and which of its threads names which elements on each side.
struct CopyAtom {
  std::shared_ptr<const detail::CopyInstruction> detail;
  Layout source_layout;       ///< From (thread, value) to an element of what one instruction reads.
  Layout destination_layout;  ///< From (thread, value) to an element of what one instruction writes.

  /// The layout of the side that is in registers, which a tiled copy's thread-value layout describes.
  [[nodiscard]] const Layout& reference_layout() const {
    return detail->reference == CopySide::Destination ? destination_layout : source_layout;
  }
};

namespace detail {

CopyAtom copy_atom(Type element, UniversalCopy operation);
CopyAtom copy_atom(Type element, CpAsync operation);
CopyAtom copy_atom(Type element, LdMatrix operation);
CopyAtom copy_atom(Type element, StMatrix operation);
CopyAtom copy_atom(Type element, TmemLoad operation);
CopyAtom copy_atom(Type element, TmemStore operation);
CopyAtom copy_atom(Type element, TmemCopy operation);

void copy_with_atom(const CopyAtom& atom, const View& from, const View& to, const Refs& predicates = {});

}  // namespace detail

/// What `make_copy_atom` takes: `UniversalCopy`, `CpAsync`, `LdMatrix`, `StMatrix`, `TmemLoad`, `TmemStore` or
/// `TmemCopy`.
template <class Operation>
concept CopyOperation = requires(Operation operation) { detail::copy_atom(detail::Type{}, operation); };

/// The atom that does `operation` on elements of `T`. Throws TraceError if the hardware has no such instruction.
template <Element T, CopyOperation Operation>
CopyAtom make_copy_atom(Operation operation, const Where& where = Where::current()) {
  detail::at(where);
  return detail::copy_atom(detail::type_of<T>, operation);
}

class ThrCopy;

/// A copy atom repeated over the threads and values of a tile.
class TiledCopy {
 public:
  /// Repeats `atom` as `tv` says. Throws LayoutError unless the threads and values come in whole instructions.
  TiledCopy(CopyAtom atom, ThreadValueLayout tv, const Where& where = Where::current());

  /// The atom that is repeated.
  [[nodiscard]] const CopyAtom& atom() const { return atom_; }
  /// Which thread holds which elements of the tile.
  [[nodiscard]] const ThreadValueLayout& layout_tv() const { return tv_; }
  /// The view of the thread with this number, which partitions tensors for it.
  [[nodiscard]] ThrCopy get_slice(const Index& thread) const;

 private:
  CopyAtom atom_;
  ThreadValueLayout tv_;
};

/// One thread's view of a tiled copy. A partition is ((values of one instruction, instructions), tiles in each
/// mode...).
class ThrCopy {
 public:
  ThrCopy(TiledCopy copy, const Index& thread) : copy_(std::move(copy)), thread_(thread) {}

  /// The elements of `source` that this thread names to the instruction.
  template <class T>
  [[nodiscard]] Tensor<T> partition_S(const Tensor<T>& source, const Where& where = Where::current()) const {
    return detail::part_of(source, partition(copy_.atom().source_layout, source.layout(), where));
  }

  /// The elements of `destination` that this thread names to the instruction.
  template <class T>
  [[nodiscard]] Tensor<T> partition_D(const Tensor<T>& destination, const Where& where = Where::current()) const {
    return detail::part_of(destination, partition(copy_.atom().destination_layout, destination.layout(), where));
  }

  /// A fragment of the MMA that this copy was made from, in the shape of this copy's partitions.
  template <class T>
  [[nodiscard]] Tensor<T> retile(const Tensor<T>& fragment, const Where& where = Where::current()) const {
    return {fragment.data(), retiled(fragment.layout(), where)};
  }

 private:
  [[nodiscard]] detail::Slice partition(const Layout& side, const Layout& layout, const Where& where) const;
  [[nodiscard]] Layout retiled(const Layout& fragment, const Where& where) const;

  TiledCopy copy_;
  Index thread_;
};

/// Makes a tiled copy in which each thread of `threads` copies one block of `values`; both map tile coordinates to
/// numbers.
TiledCopy make_tiled_copy(const CopyAtom& atom, const Layout& threads, const Layout& values = {},
                          const Where& where = Where::current());

/// Makes a tiled copy that gives each thread the elements of A that it holds in `mma`.
TiledCopy make_tiled_copy_A(const CopyAtom& atom, const TiledMma& mma, const Where& where = Where::current());
/// Makes a tiled copy that gives each thread the elements of B that it holds in `mma`.
TiledCopy make_tiled_copy_B(const CopyAtom& atom, const TiledMma& mma, const Where& where = Where::current());
/// Makes a tiled copy that gives each thread the elements of C that it holds in `mma`.
TiledCopy make_tiled_copy_C(const CopyAtom& atom, const TiledMma& mma, const Where& where = Where::current());

/// The number of threads that take part in `copy`.
inline Index size(const TiledCopy& copy) { return size<0>(copy.layout_tv().layout); }

/// Copies between one thread's partitions. Throws TraceError if their layouts or alignment do not suit the atom.
template <Element To, CopyableTo<To> From>
void copy(const TiledCopy& tiled, const Tensor<From>& from, const Tensor<To>& to,
          const Where& where = Where::current()) {
  detail::at(where);
  detail::copy_with_atom(tiled.atom(), detail::view_of(from), detail::view_of(to));
}

/// Copies between one thread's partitions where `predicate` is true. The predicate has an element for each instruction,
/// or for each value; an instruction whose values are not all wanted then gives way to single accesses.
template <Element To, CopyableTo<To> From>
void copy_if(const TiledCopy& tiled, const Tensor<bool>& predicate, const Tensor<From>& from, const Tensor<To>& to,
             const Where& where = Where::current()) {
  detail::at(where);
  detail::copy_with_atom(tiled.atom(), detail::view_of(from), detail::view_of(to),
                         detail::refs_of(predicate.load(where)));
}

/// Copies tensors whose first mode holds the values of whole instructions, however they were partitioned.
template <Element To, CopyableTo<To> From>
void copy(const CopyAtom& atom, const Tensor<From>& from, const Tensor<To>& to, const Where& where = Where::current()) {
  detail::at(where);
  detail::copy_with_atom(atom, detail::view_of(from), detail::view_of(to));
}

}  // namespace cutejit
#pragma GCC visibility pop

// What the ready kernels' heuristics know of an array.
#pragma once

#include <cutejit/cutejit.hpp>
#include <cutejit/runtime/overlap.hpp>

#pragma GCC visibility push(default)
namespace cutejit::detail {

/// An input without its `const`. The kernel only reads it, and so one compiled function serves arrays of both kinds.
template <class T>
Array<T> without_const(const Array<const T>& array) {
  return Array<T>{{nullptr, info_of(array)}};
}

/// Whether a trace of `array` may assume that its address is a multiple of 16 bytes.
inline bool starts_on_vector(const ArrayInfo& array) {
  return (reinterpret_cast<std::uintptr_t>(array.data) | array.steering.alignment) % 16 == 0;
}

/// Whether calls on `device` are compiled for Hopper's own instructions.
inline bool targets_hopper(Device device) { return default_arch(device) == "sm_90a"; }
/// Whether calls on `device` are compiled for a target whose tcgen05.mma multiplies this type.
bool targets_tcgen05(Device device, ElementType operands);

}  // namespace cutejit::detail

namespace cutejit::kernels {

/// An operand, as far as the choice of a config depends on it.
struct OperandFacts {
  template <Element T>
  OperandFacts(const Array<T>& array)
      : shape(array.shape()),
        strides(array.strides()),
        element_bytes(sizeof(T)),
        aligned(detail::starts_on_vector(detail::info_of(array))),
        type(element_type_of<T>) {}

  friend bool operator==(const OperandFacts&, const OperandFacts&) = default;

  Extents shape;      ///< The array's extents.
  Extents strides;    ///< The array's strides, in elements.
  int element_bytes;  ///< The size of one element.
  bool aligned;       ///< Its address is a multiple of 16 bytes, and `assume_aligned` has not said less.
  ElementType type;   ///< The type of the elements.
};

}  // namespace cutejit::kernels
#pragma GCC visibility pop

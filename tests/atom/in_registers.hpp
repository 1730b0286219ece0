// Loading a thread's part of an operand, for the tests of MMAs.
#pragma once

#include <cutejit/cutejit.hpp>

namespace test {

template <class T>
cutejit::Tensor<T> in_registers(const cutejit::Tensor<T>& part) {
  const auto held = make_fragment_like(part);
  copy(part, held);
  return held;
}

}  // namespace test

// Arithmetic on neighbouring floats, two in one instruction from sm_100 on. Elsewhere it gives the same bits singly.
// Elements 0 and 1 are a pair, then 2 and 3, and so on. The operands have one shape.
#pragma once

#include <cutejit/tensor/values.hpp>

#pragma GCC visibility push(default)
namespace cutejit::paired {

/// `a + b`, element by element. The sum is never fused with a product.
TensorValue<float> add(const TensorValue<float>& a, const TensorValue<float>& b, const Where& where = Where::current());
/// `a * b`, element by element. The product is never fused with a sum.
TensorValue<float> multiply(const TensorValue<float>& a, const TensorValue<float>& b,
                            const Where& where = Where::current());
/// `a * b + c`, element by element, with one rounding.
TensorValue<float> fma(const TensorValue<float>& a, const TensorValue<float>& b, const TensorValue<float>& c,
                       const Where& where = Where::current());

}  // namespace cutejit::paired
#pragma GCC visibility pop

#include <cutejit/tensor/paired.hpp>

#include "core/format.hpp"
#include "graph/emit.hpp"

namespace cutejit::paired {
namespace {

using namespace detail;

/// `a * b + c`, where either of the last two may be null.
TensorValue<float> combine(const TensorValue<float>& a, const TensorValue<float>* b, const TensorValue<float>* c) {
  for (const TensorValue<float>* other : {b, c}) {
    if (other != nullptr && other->shape() != a.shape())
      fail<TraceError>("paired arithmetic takes operands of one shape, not {} and {}.", a.shape(), other->shape());
  }
  const std::size_t count = refs_of(a).size();
  const bool has_pairs = traced_target().has(Feature::FloatPairs);
  Refs results;
  for (std::size_t i = 0; has_pairs && i + 1 < count; i += 2) {
    const auto pair = [&](const TensorValue<float>* x) {
      return x != nullptr ? Inputs{std::span{refs_of(*x)}.subspan(i, 2)} : Inputs{};
    };
    std::ranges::copy(results_of(emit(inst::FloatPair{pair(&a), pair(b), pair(c)})), std::back_inserter(results));
  }
  // A factor of 1, or a term of -0, changes nothing.
  for (std::size_t i = results.size(); i < count; ++i) {
    results.push_back(fused_multiply_add(refs_of(a)[i], b != nullptr ? refs_of(*b)[i] : constant(1.0F),
                                         c != nullptr ? refs_of(*c)[i] : constant(-0.0F)));
  }
  return {a.shape(), results};
}

}  // namespace

TensorValue<float> add(const TensorValue<float>& a, const TensorValue<float>& b, const Where& where) {
  at(where);
  return combine(a, nullptr, &b);
}

TensorValue<float> multiply(const TensorValue<float>& a, const TensorValue<float>& b, const Where& where) {
  at(where);
  return combine(a, &b, nullptr);
}

TensorValue<float> fma(const TensorValue<float>& a, const TensorValue<float>& b, const TensorValue<float>& c,
                       const Where& where) {
  at(where);
  return combine(a, &b, &c);
}

}  // namespace cutejit::paired

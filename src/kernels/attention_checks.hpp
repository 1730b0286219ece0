// What both passes of attention check of their operands.
#pragma once

#include <cutejit/kernels/attention/scores.hpp>

#include "kernels/checks.hpp"

namespace cutejit::detail::ready {

/// The greatest `size` of an AttentionBackwardConfig.
inline constexpr int largest_backward_head = 128;

/// Requires that Q, K, V and O, whose shapes are given, agree with each other and with `extras`.
void check_attention_shapes(const Shape& q, const Shape& k, const Shape& v, const Shape& o,
                            const kernels::AttentionExtras& extras);

/// Checks what is left once the shapes agree and O is not empty. No length may be greater than `longest`.
kernels::ScoreOperands checked_scores(const Shape& q, const Shape& k, const Float32& scale, bool causal,
                                      const kernels::AttentionExtras& extras, std::int64_t longest);

/// Throws ArgumentError if `output` overlaps an array of `sequences`.
void check_apart_from_sequences(const char* name, const ArrayInfo& output, const kernels::Sequences& sequences);

/// The scale of a call, or its default.
float scale_of(const kernels::AttentionCall& call, const kernels::OperandFacts& q);

/// Whether each head's vector is contiguous, and is made of whole, aligned vectors.
inline bool has_aligned_rows(const kernels::OperandFacts& x) { return aligned_mode(x) == 0 && has_whole_vectors(x); }

/// A tensor of (batch, heads, length, size) as the kernels take it.
template <class T>
Tensor<T> length_first(const Tensor<T>& x) {
  return select(x, {2, 3, 1, 0});
}

/// Holds a config to its claim that each row of `x`, as the kernels take it, is made of whole, aligned vectors.
template <class T>
void require_aligned_rows(const Tensor<T>& x, const std::string& name) {
  require_whole_vectors(x, 1, name);
  for (const int mode : {0, 2, 3}) {
    require(size(x.shape()[mode]) <= 1 || x.stride()[mode].index() * static_cast<int>(sizeof(T)) % vector_bytes == 0,
            "the config says `aligned`, and " + name + " has a stride of {}.", x.stride()[mode].index());
  }
}

}  // namespace cutejit::detail::ready

// Division by a number that is the same in all threads.
#pragma once

#include <cutejit/graph/record.hpp>

namespace cutejit::detail {

/// `a / b` or `a % b` as a multiplication by a reciprocal that the host computes. Nothing unless `b` is a run-time
/// value of the host and `a` is a thread's own.
std::optional<Ref> divide_by_reciprocal(Op op, Ref a, Ref b);

}  // namespace cutejit::detail

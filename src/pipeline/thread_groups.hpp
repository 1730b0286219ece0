// The rules for the groups of a block's threads that reduce, scan or consume together.
#pragma once

#include <cutejit/pipeline/reduce.hpp>

#include <string_view>

namespace cutejit::detail {

/// The number of threads in a block of the kernel that is being traced.
Index block_threads();

/// Throws TraceError, naming the operation `what`, unless `threads` is a power of two up to a warp, or a number of
/// whole warps where the operation may span several.
void check_group_size(std::string_view what, Among among, int threads);

/// Requires that a block of `block` threads divides into groups of `threads`.
void require_whole_groups(const Index& block, int threads);

/// The number of warps in `threads` consumers of a pipeline. It requires that they are whole warps of the block.
int consumer_warps(int threads);

}  // namespace cutejit::detail

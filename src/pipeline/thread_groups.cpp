#include "pipeline/thread_groups.hpp"

#include <cutejit/arch/thread.hpp>

#include "core/format.hpp"
#include "core/target.hpp"

#include <bit>

namespace cutejit::detail {

Index block_threads() {
  const Dim3 sides = block_dim();
  return sides.x * sides.y * sides.z;
}

void check_group_size(std::string_view what, Among among, int threads) {
  const bool is_possible = threads <= warp_threads ? threads > 0 && std::has_single_bit(static_cast<unsigned>(threads))
                                                   : among != Among::Warp && threads % warp_threads == 0;
  if (is_possible) return;
  fail<TraceError>("{} takes a power of two up to 32 threads{}, not {}.", what,
                   among == Among::Warp ? "" : ", or whole warps", threads);
}

void require_whole_groups(const Index& block, int threads) {
  require(ref_of(block % threads == 0),
          fmt::format("a block of {{}} threads does not divide into groups of {}.", threads), {ref_of(block)},
          Requirement::OnArguments);
}

int consumer_warps(int threads) {
  const Index block = block_threads();
  require(ref_of(threads > 0 && threads % warp_threads == 0 && threads <= block),
          "a pipeline's consumers are whole warps of the block, so not {} threads.", {index_constant(threads)},
          Requirement::OnArguments);
  return threads / warp_threads;
}

}  // namespace cutejit::detail

#include <cutejit/core/report.hpp>
#include <cutejit/core/text.hpp>

#include <cmath>

namespace cutejit {

std::string to_string(const Occupancy& occupancy) {
  const std::string limits =
      occupancy.warps == occupancy.max_warps ? "" : ", limited by " + detail::join(occupancy.limits, " and ");
  return detail::cat(std::lround(100 * occupancy.fraction()), "% (", occupancy.warps, " of ", occupancy.max_warps,
                     " warps, in ", occupancy.blocks, occupancy.blocks == 1 ? " block)" : " blocks)", limits);
}

}  // namespace cutejit

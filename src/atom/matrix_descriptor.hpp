// The 64 bits that tell wgmma and tcgen05 where a tile lies in shared memory, as its layout implies them.
#pragma once

#include <cutejit/atom/mma.hpp>

#include "core/visibility.hpp"

namespace cutejit::detail {

/// The instructions that read such tiles.
enum class TileReader : std::uint8_t { Wgmma, Tcgen05 };

struct TileDescriptor {
  Ref bits;
  Major major;
};

/// For `tile`, which is (MN,K) and is what one instruction reads. Throws TraceError, naming it `name`, if the hardware
/// cannot read its layout.
CUTEJIT_EXPORT TileDescriptor describe_tile(const View& tile, TileReader reader, std::string_view name);

}  // namespace cutejit::detail

// The block, or the pair of blocks, that a tcgen05 instruction works on.
#pragma once

#include "decoder.hpp"

namespace ptx_runner {

class CtaGroup {
 public:
  explicit CtaGroup(Decoder& in) : size(in.one_of({"cta_group::1", "cta_group::2"}) == "cta_group::1" ? 1 : 2) {}

  /// The group of `block`, in the order of rank. None may have exited.
  [[nodiscard]] std::vector<Block*> blocks(Block& block) const {
    if (size == 1) return {&block};
    return {&block.cluster.block(block.rank & ~1), &block.cluster.block(block.rank | 1)};
  }

  int size;
};

}  // namespace ptx_runner

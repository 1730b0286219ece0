// The tensor memory accelerator: copies of boxes through a tensor map, and of plain runs of bytes.
#pragma once

#include "graph/instructions/tensor_map.hpp"

namespace cutejit::detail::inst {

constexpr Traits by_tma(std::string_view name) { return {.name = name, .needs = Feature::Tma}; }

/// One box of the tensor that a map describes.
struct TensorBox {
  Input map;
  Inputs coordinates;  ///< Of its first element, innermost first.
  CacheHint hint{};
  Inputs offsets{};  ///< For im2col: from the filter's base to the pixel that is read, in each dimension of an image.

  void describe_box(auto& d, Use use) {
    d.attribute("hint", hint);
    d.operand("map", map, Type::TensorMap, use);
    d.operand("coordinates", coordinates, Type::I32);
    d.operand("offsets", offsets, Type::U16);
    d.expect(offsets.size() == model_of(d, map).steps.size(), "it has offsets just where its map is for im2col");
    d.expect(coordinates.size() == model_of(d, map).extents.size(),
             "it has a coordinate for each dimension of its map");
  }
};

struct TensorMapPrefetch {
  static constexpr Traits traits = by_tma("tensor_map_prefetch");
  Input map;

  void describe(auto& d) { d.operand("map", map, Type::TensorMap); }
};

/// Starts loading a box, whose bytes are counted on `barrier`.
struct TmaLoad {
  static constexpr Traits traits = by_tma("tma_load");
  TensorBox source;
  Input destination;
  Input barrier;
  std::optional<Input> receivers{};  ///< For a multicast: a bit for each block of the cluster that gets the box.
  /// `barrier` may lie in the other block of the receiver's pair. In a multicast, each receiver's bytes are counted in
  /// the block of its pair that is even or odd as that of `barrier` is.
  bool for_pair = false;

  void describe(auto& d) {
    d.attribute("for_pair", for_pair);
    if (for_pair) d.needs(Feature::TensorMemory, "a TMA load that counts its bytes in another block");
    source.describe_box(d, Use::Reads);
    d.operand("destination", destination, types::any_shared, Use::Writes);
    d.operand("barrier", barrier, types::any_shared, Use::Writes);
    d.operand("receivers", receivers, Type::U16);
  }
};

struct TmaStore {
  static constexpr Traits traits = by_tma("tma_store");
  TensorBox destination;
  Input source;
  std::optional<Reduction> reduction{};  ///< How it combines each element with the old one, if it does.

  void describe(auto& d) {
    d.attribute("reduction", reduction);
    destination.describe_box(d, Use::Writes);
    d.expect(destination.offsets.empty(), "im2col only loads");
    d.operand("source", source, types::own_shared, Use::Reads);
  }
};

/// Asks for a box in the L2 cache.
struct TmaPrefetch {
  static constexpr Traits traits = by_tma("tma_prefetch");
  TensorBox box;

  void describe(auto& d) { box.describe_box(d, Use::None); }
};

/// Starts copying a run of bytes into shared memory, and counts them on `barrier`.
struct BulkLoad {
  static constexpr Traits traits = by_tma("bulk_load");
  Input destination;
  Input source;
  Input bytes;
  Input barrier;
  CacheHint hint{};

  void describe(auto& d) {
    d.attribute("hint", hint);
    d.operand("destination", destination, types::any_shared, Use::Writes);
    d.operand("source", source, types::own_shared | Type::GlobalPtr, Use::Reads);
    d.operand("bytes", bytes, Type::U32);
    d.operand("barrier", barrier, types::any_shared, Use::Writes);
    d.expect(d.type(source) == Type::GlobalPtr || d.type(destination) == Type::PeerPtr,
             "shared memory is sent to another block");
  }
};

struct BulkStore {
  static constexpr Traits traits = by_tma("bulk_store");
  Input destination;
  Input source;
  Input bytes;
  CacheHint hint{};

  void describe(auto& d) {
    d.attribute("hint", hint);
    d.operand("destination", destination, Type::GlobalPtr, Use::Writes);
    d.operand("source", source, types::own_shared, Use::Reads);
    d.operand("bytes", bytes, Type::U32);
  }
};

/// Asks for a run of bytes in the L2 cache.
struct BulkPrefetch {
  static constexpr Traits traits = by_tma("bulk_prefetch");
  Input pointer;
  Input bytes;
  CacheHint hint{};

  void describe(auto& d) {
    d.attribute("hint", hint);
    d.operand("pointer", pointer, Type::GlobalPtr);
    d.operand("bytes", bytes, Type::U32);
  }
};

/// Closes a group of TMA and bulk stores.
struct BulkCommit : NoFields {
  static constexpr Traits traits = by_tma("tma_store_commit");
};

/// Waits until at most `pending` groups of stores are incomplete.
struct BulkWait {
  static constexpr Traits traits = by_tma("tma_store_wait");
  static constexpr int most_pending = 63;
  int pending = 0;
  bool until_read = false;  ///< A store counts as complete once it has read its shared memory.

  void describe(auto& d) {
    d.attribute("pending", pending);
    d.attribute("until_read", until_read);
    d.expect(pending >= 0 && pending <= most_pending, "0 to 63 groups are left pending");
  }
};

using TmaFamilies = FamilyList<TensorMapPrefetch, TmaLoad, TmaStore, TmaPrefetch, BulkLoad, BulkStore, BulkPrefetch,
                               BulkCommit, BulkWait>;

}  // namespace cutejit::detail::inst

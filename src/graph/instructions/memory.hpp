// Ordinary accesses to global and shared memory.
#pragma once

#include "graph/description.hpp"

namespace cutejit::detail::inst {

/// The bytes of the widest load or store of one thread.
inline constexpr int widest_access = 16;

constexpr bool is_access_size(std::size_t bytes) { return std::has_single_bit(bytes) && bytes <= widest_access; }

/// A part of the block's shared memory. The element, the layout and the swizzle serve the emulator's reports.
struct SharedAlloc {
  static constexpr Traits traits{.name = "shared_alloc", .effect = Effect::Reads};
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
  Type element{};
  std::string_view layout;
  int swizzle_bits = 0;
  int swizzle_base = 0;
  int swizzle_shift = 0;
  bool takes_the_rest = false;  ///< It holds all allocations of run-time size, and ends where the launch's memory does.

  void describe(auto& d) {
    d.text("layout", layout);
    d.attribute("offset", offset);
    d.attribute("bytes", bytes);
    d.attribute("element", element);
    d.attribute("swizzle_bits", swizzle_bits);
    d.attribute("swizzle_base", swizzle_base);
    d.attribute("swizzle_shift", swizzle_shift);
    d.attribute("takes_the_rest", takes_the_rest);
    d.result(Type::SharedPtr);
  }
};

/// Read-only global memory that is part of the kernel's code.
struct ConstantTable {
  static constexpr Traits traits{.name = "constant_tensor", .effect = Effect::Pure};
  static constexpr int alignment = sizeof(std::int64_t);
  List<std::int64_t> words;

  void describe(auto& d) {
    d.attribute("words", words);
    d.result(Type::GlobalPtr);
  }
};

/// The same place in the shared memory of block `rank` of the cluster.
struct MapShared {
  static constexpr Traits traits{.name = "map_shared", .effect = Effect::Pure, .needs = Feature::Clusters};
  Input pointer;
  Input rank;

  void describe(auto& d) {
    d.operand("pointer", pointer, types::any_shared);
    d.operand("rank", rank, Type::U32);
    d.result(Type::PeerPtr);
  }
};

/// Loads `count` consecutive elements, which are aligned to their total size.
struct Load {
  static constexpr Traits traits{.name = "load", .effect = Effect::Reads};
  Input pointer;
  Type element{};
  int count = 0;
  CacheHint hint{};

  void describe(auto& d) {
    d.attribute("element", element);
    d.attribute("count", count);
    d.attribute("hint", hint);
    d.operand("pointer", pointer, hint == CacheHint::Normal ? types::memory : Type::GlobalPtr, Use::Reads);
    d.results(element, count);
    d.expect(is_access_size(bytes()), "it moves 1, 2, 4, 8 or 16 bytes");
  }

  [[nodiscard]] int bytes() const { return count * bytes_of(element); }
};

/// Stores `values` as consecutive elements, which are aligned to their total size.
struct Store {
  static constexpr Traits traits{.name = "store"};
  Input pointer;
  Inputs values;
  Type element{};
  CacheHint hint{};

  void describe(auto& d) {
    d.attribute("element", element);
    d.attribute("hint", hint);
    d.operand("pointer", pointer, hint == CacheHint::Normal ? types::memory : Type::GlobalPtr, Use::Writes);
    d.operand("values", values, element);
    d.expect(is_access_size(bytes()), "it moves 1, 2, 4, 8 or 16 bytes");
  }

  [[nodiscard]] int bytes() const { return static_cast<int>(values.size()) * bytes_of(element); }
};

/// Asks for a line in the L2 cache.
struct Prefetch {
  static constexpr Traits traits{.name = "prefetch"};
  Input pointer;

  void describe(auto& d) { d.operand("pointer", pointer, Type::GlobalPtr); }
};

/// Tells the emulator to report no races in the memory that `pointer` was derived from.
struct RacyMemory {
  static constexpr Traits traits{.name = "allow_races_in", .place = Place::Anywhere};
  Input pointer;

  void describe(auto& d) { d.operand("pointer", pointer, types::memory); }
};

/// Begins or ends a stretch of a kernel whose accesses the emulator reports no races for. Stretches may nest.
struct RacyAccesses {
  static constexpr Traits traits{.name = "allow_races"};
  bool begins = false;

  void describe(auto& d) { d.attribute("begins", begins); }
};

using MemoryFamilies =
    FamilyList<SharedAlloc, ConstantTable, MapShared, Load, Store, Prefetch, RacyMemory, RacyAccesses>;

}  // namespace cutejit::detail::inst

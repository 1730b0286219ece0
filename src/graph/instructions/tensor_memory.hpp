// Blackwell's tensor memory: allocating it, and moving data to and from it.
#pragma once

#include <utility>
#include "graph/description.hpp"

namespace cutejit::detail::inst {

/// A block's tensor memory has lanes by columns of 32-bit cells. An address is `lane * lane_stride + column`.
struct TensorMemory {
  static constexpr int lanes = 128;
  static constexpr int columns = 512;
  static constexpr int least_columns = 32;  ///< Of an allocation, whose columns are a power of two.
  static constexpr int lane_stride = 1 << 16;
  static constexpr int cell_bytes = 4;

  static constexpr bool is_allocatable(int count) {
    return count >= least_columns && count <= columns && std::has_single_bit(static_cast<unsigned>(count));
  }
};

constexpr Traits on_tensor_memory(std::string_view name, Party party = Party::Thread) {
  return {.name = name,
          .effect = party == Party::Thread ? Effect::Writes : Effect::Blocking,
          .party = party,
          .needs = Feature::TensorMemory};
}

/// Allocates columns, and stores their address at `slot`. For a pair, a warp of each block does so.
struct TmemAllocate {
  static constexpr Traits traits = on_tensor_memory("tmem_allocate", Party::WholeWarp);
  Input slot;
  int columns = 0;
  bool paired = false;

  void describe(auto& d) {
    d.attribute("columns", columns);
    d.attribute("paired", paired);
    d.operand("slot", slot, types::own_shared, Use::Writes);
    d.expect(TensorMemory::is_allocatable(columns), "its columns are a power of two from 32 to 512");
  }
};

struct TmemFree {
  static constexpr Traits traits = on_tensor_memory("tmem_free", Party::WholeWarp);
  Input start;
  int columns = 0;
  bool paired = false;

  void describe(auto& d) {
    d.attribute("columns", columns);
    d.attribute("paired", paired);
    d.operand("start", start, Type::TmemPtr);
    d.expect(TensorMemory::is_allocatable(columns), "its columns are a power of two from 32 to 512");
  }
};

/// Promises that the block will allocate no more.
struct TmemRelinquish {
  static constexpr Traits traits = on_tensor_memory("tmem_relinquish", Party::WholeWarp);
  bool paired = false;

  void describe(auto& d) { d.attribute("paired", paired); }
};

/// Lanes by bits, as PTX names the cells that one repetition of a load or a store moves.
enum class TmemAccessShape : std::uint8_t { L32B32, L16B32Twice, L16B64, L16B128, L16B256 };

constexpr std::string_view name_of(TmemAccessShape shape) {
  switch (shape) {
    case TmemAccessShape::L32B32: return "32x32b";
    case TmemAccessShape::L16B32Twice: return "16x32bx2";
    case TmemAccessShape::L16B64: return "16x64b";
    case TmemAccessShape::L16B128: return "16x128b";
    case TmemAccessShape::L16B256: return "16x256b";
  }
  return {};
}

/// What a warp's loads and stores share.
struct TmemAccess {
  static constexpr int most_registers = 128;
  Input start;  ///< It is the same in all threads.
  TmemAccessShape shape{};
  int repeats = 0;
  bool halves = false;  ///< A register stands for the lower halves of two neighbouring cells.
  int split = 0;        ///< For 16x32bx2: the columns from the cells of threads 0 to 15 to those of the others.

  [[nodiscard]] constexpr int registers() const {
    return repeats * (shape == TmemAccessShape::L16B256 ? 4 : shape == TmemAccessShape::L16B128 ? 2 : 1);
  }
  [[nodiscard]] constexpr bool is_possible() const {
    return repeats > 0 && repeats <= most_registers && std::has_single_bit(static_cast<unsigned>(repeats)) &&
           registers() <= most_registers;
  }

  void describe_access(auto& d) {
    d.attribute("shape", shape);
    d.attribute("repeats", repeats);
    d.attribute("halves", halves);
    d.attribute("split", split);
    d.operand("start", start, Type::TmemPtr);
    d.expect(is_possible(), "it repeats a power of two of times, for at most 128 registers");
  }
};

struct TmemLoad {
  static constexpr Traits traits = on_tensor_memory("tmem_load", Party::WholeWarp);
  TmemAccess access;

  void describe(auto& d) {
    access.describe_access(d);
    d.results(Type::U32, access.registers());
  }
};

struct TmemStore {
  static constexpr Traits traits = on_tensor_memory("tmem_store", Party::WholeWarp);
  TmemAccess access;
  Inputs registers;

  void describe(auto& d) {
    access.describe_access(d);
    d.operand("registers", registers, Type::U32);
    d.expect(std::cmp_equal(registers.size(), access.registers()), "it has the registers of its shape");
  }
};

/// Waits for all of the warp's loads, or for all of its stores.
struct TmemWait {
  static constexpr Traits traits = on_tensor_memory("tmem_wait", Party::WholeWarp);
  bool for_stores = false;

  void describe(auto& d) { d.attribute("for_stores", for_stores); }
};

/// Keeps this thread's instructions on tensor memory on their side of a synchronisation.
struct TmemFence {
  static constexpr Traits traits = on_tensor_memory("tmem_fence");
  bool after_sync = false;

  void describe(auto& d) { d.attribute("after_sync", after_sync); }
};

/// Rows by bits of the source of a copy. One of fewer than 128 rows goes to several quarters of the lanes.
enum class TmemCopyShape : std::uint8_t { R128B256, R128B128, R64ToHalves, R64ToNeighbours, R32ToAll };

constexpr std::string_view name_of(TmemCopyShape shape) {
  switch (shape) {
    case TmemCopyShape::R128B256: return "128x256b";
    case TmemCopyShape::R128B128: return "128x128b";
    case TmemCopyShape::R64ToHalves: return "64x128b.warpx2::02_13";
    case TmemCopyShape::R64ToNeighbours: return "64x128b.warpx2::01_23";
    case TmemCopyShape::R32ToAll: return "32x128b.warpx4";
  }
  return {};
}

/// Starts a copy from shared memory. In a pair, each block copies its own source.
struct TmemCopy {
  static constexpr Traits traits = on_tensor_memory("tmem_copy");
  Input destination;
  Input descriptor;
  TmemCopyShape shape{};
  bool paired = false;

  void describe(auto& d) {
    d.attribute("shape", shape);
    d.attribute("paired", paired);
    d.operand("destination", destination, Type::TmemPtr);
    d.operand("descriptor", descriptor, Type::U64, Use::Reads);
  }
};

using TensorMemoryFamilies =
    FamilyList<TmemAllocate, TmemFree, TmemRelinquish, TmemLoad, TmemStore, TmemWait, TmemFence, TmemCopy>;

}  // namespace cutejit::detail::inst

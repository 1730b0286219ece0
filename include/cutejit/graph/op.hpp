// The operations of the kernel graph.
#pragma once

#include <cstdint>

namespace cutejit::detail {

/// Each comment gives (operands) and [attributes]. `src/graph/op_table.cpp` has a row for each.
enum class Op : std::uint8_t {
  // Values.
  Const,   ///< [bits]
  Param,   ///< [word, argument]: a word of the host function's arguments
  Result,  ///< (node) [index]: one result of a node that has several
  Assume,  ///< (x) [min, max, divisor]: x, with stronger facts
  // clang-format off
  Add, Sub, Mul, MulHigh, Div, Rem, Min, Max, And, Or, Xor, Shl, Shr,
  Eq, Ne, Lt, Le,
  Neg, Fma, Select, Convert, Bitcast,
  // clang-format on
  Math,    ///< (arguments...) [MathFunction]
  Pack,    ///< (elements...): the u32 that holds them, first lowest
  Unpack,  ///< (u32) [index]

  // Registers and memory.
  Variable,     ///< [slots]: mutable registers, all zero at first
  Read,         ///< (variable, slot)
  Write,        ///< (variable, slot, value)
  SharedAlloc,  ///< [SharedAttribute...], with its layout as text
  Advance,      ///< (pointer, count) [bytes each, count fits 32 bits]
  Load,         ///< (pointer) [count]: consecutive elements, aligned to their total size
  Store,        ///< (pointer, values...)

  // Control.
  If,         ///< (condition), with regions for then and else
  For,        ///< (start, stop, step) [unroll], with a region that starts with the Induction
  Induction,  ///< the counter of a For
  Loop,       ///< a region, repeated until a Break
  Break,
  Continue,
  Return,
  Require,  ///< (condition, values for the text's "{}"...) [Requirement]

  // Host.
  Launch,           ///< (grid xyz, block xyz, shared bytes, stream) [LaunchAttribute...], with the kernel's region
  MultiProcessors,  ///< the device's number of SMs
  TensorMap,        ///< (pointer, extents..., byte strides...) [Type, swizzle bytes, box...]

  // Threads.
  Special,        ///< [SpecialRegister]
  Barrier,        ///< (id, threads?)
  BarrierArrive,  ///< (id, threads)
  SyncWarp,       ///< (mask)
  Shuffle,        ///< (mask, value, lane, clamp) [ShuffleMode]
  Elect,          ///< true in one lane of the warp
  ClusterArrive,  ///< [relaxed]
  ClusterWait,
  MapShared,     ///< (pointer, rank): the same place in another block of the cluster
  SetRegisters,  ///< [count, increase]
  ProxyFence,    ///< orders shared memory between threads and asynchronous units

  // Memory barriers.
  MbarrierInit,  ///< (pointer, arrivals)
  MbarrierInitFence,
  MbarrierArrive,  ///< (pointer, expected bytes?)
  MbarrierWait,    ///< (pointer, parity)

  // The tensor memory accelerator.
  TensorMapPrefetch,  ///< (map)
  TmaLoad,            ///< (map, pointer, mbarrier, mask, coordinates...) [multicast]
  TmaStore,           ///< (map, pointer, coordinates...)
  BulkCommit,
  BulkWait,  ///< [pending groups, reads only]

  // Matrices.
  LoadMatrix,   ///< (pointer) [count, transpose]
  StoreMatrix,  ///< (pointer, registers...) [transpose]
  Wgmma,        ///< (accumulator variable, accumulate, B descriptor, A descriptor | A registers...) [WgmmaAttribute...]
  WgmmaFence,
  WgmmaCommit,
  WgmmaWait,  ///< [pending groups]
};

/// Whether a GPU checks a Require inside a kernel: always, or with EnableAssertions. The emulator always does.
enum class Requirement : std::uint8_t { Always, Assertion };

enum class SpecialRegister : std::uint8_t {
  // clang-format off
  ThreadX, ThreadY, ThreadZ,
  BlockX, BlockY, BlockZ,
  InClusterX, InClusterY, InClusterZ,
  ClusterX, ClusterY, ClusterZ,
  RankInCluster,
  Count,
  // clang-format on
};

enum class ShuffleMode : std::uint8_t { Index, Up, Down, Xor };

enum class MathFunction : std::uint8_t {
  // clang-format off
  Abs, Sqrt, Rsqrt, Cbrt, Exp, Exp2, Expm1, Log, Log2, Log10, Log1p, Pow,
  Sin, Cos, Tan, Asin, Acos, Atan, Atan2, Sinh, Cosh, Tanh, Erf, Erfc,
  Floor, Ceil, Trunc, Round, Rint, Fmod, Hypot, Copysign,
  // clang-format on
};

/// Positions among a node's attributes and operands.
struct LaunchAttribute {
  enum : std::uint8_t { ClusterX, ClusterY, ClusterZ, Cooperative, Dependent, MinBlocks, AllocatedBytes };
};
struct LaunchOperand {
  enum : std::uint8_t { GridX, GridY, GridZ, BlockX, BlockY, BlockZ, SharedBytes, Stream };
};
struct SharedAttribute {
  enum : std::uint8_t { Offset, Bytes, Element, SwizzleBits, SwizzleBase, SwizzleShift };
};
struct WgmmaAttribute {
  /// The accumulator's slots follow, in the instruction's order.
  enum : std::uint8_t { N, TypeA, TypeB, TransposeA, TransposeB, FirstSlot };
};

}  // namespace cutejit::detail

// GPU architectures and their limits.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "core/enum_set.hpp"
#include "core/visibility.hpp"

namespace cutejit::detail {

/// What some GPUs can do and others cannot. No order describes them: Blackwell lacks Hopper's wgmma, for one.
enum class Feature : std::uint8_t {
  Baseline,                ///< What every target has.
  Fp8,                     ///< Conversions and mma.sync of 8-bit floats.
  Bf16Atomics,             ///< An atomic addition of bf16.
  WideAtomics,             ///< Atomic operations on 128 bits.
  LargeDoubleMma,          ///< mma.sync of doubles with 16 rows.
  Clusters,                ///< Also their barrier, their scope, and each other's shared memory.
  DependentLaunch,         ///< A kernel that starts before the one in front of it has ended.
  Elect,                   ///< elect.sync.
  StoreMatrix,             ///< stmatrix.
  Tma,                     ///< Tensor maps, bulk copies and their fences.
  TransactionBarriers,     ///< Mbarriers that count bytes, and on which a thread can sleep.
  SetRegisters,            ///< setmaxnreg.
  TensorMapChanges,        ///< tensormap.replace.
  Wgmma,                   ///< The warpgroup MMA.
  FloatPairs,              ///< Arithmetic on two f32 in one instruction.
  SmallFloats,             ///< Conversions of 4- and 6-bit floats and of ue8m0, and TMA that pads the former.
  LaunchControl,           ///< Cancelling a cluster that has not started.
  LaunchControlMulticast,  ///< Cancelling a cluster, with an answer for each block of the one that asks.
  TensorMemory,            ///< Also tcgen05, and TMA for pairs of blocks.
  Tcgen05Integers,         ///< tcgen05.mma on 8-bit integers.
  ScaledMma,               ///< mma.sync on small floats, and with scales.
};

/// Whether a device runs a cubin for the compute capability `sm`. An "a" target is `specific` to its own chip; the
/// others also run on the later chips of their generation.
constexpr bool runs_on_device(int sm, bool specific, int device_sm) {
  return specific ? device_sm == sm : device_sm / 10 == sm / 10 && device_sm >= sm;
}

struct CUTEJIT_EXPORT Target {
  std::string_view name;
  int sm;
  EnumSet<Feature> features;
  int max_shared_bytes;  ///< Of a block.
  int threads_per_sm;

  /// Throws ArgumentError, listing the known ones, for any other name.
  static const Target& parse(std::string_view name);

  /// The fullest target that a device of this compute capability runs. Throws DriverError if there is none.
  static const Target& of_device(int sm);

  static std::span<const Target> all();

  [[nodiscard]] bool has(Feature feature) const { return features.contains(feature); }
  [[nodiscard]] bool is_specific() const { return name.ends_with('a'); }
  [[nodiscard]] bool runs_on(int device_sm) const { return runs_on_device(sm, is_specific(), device_sm); }
};

inline constexpr int warp_threads = 32;
inline constexpr std::uint32_t all_lanes = 0xffffffff;
inline constexpr int warpgroup_threads = 128;
inline constexpr int named_barriers = 16;

/// The sizes of one launch.
struct LaunchShape {
  using Dims = std::array<std::int64_t, 3>;
  static constexpr Dims max_grid{0x7fffffff, 65535, 65535};
  static constexpr Dims max_block{1024, 1024, 64};
  static constexpr std::int64_t max_threads = 1024;

  Dims grid{1, 1, 1};
  Dims block{1, 1, 1};
  Dims cluster{1, 1, 1};
  std::int64_t shared_bytes = 0;

  /// A quick test that the usual launch passes. If it does, there is no `problem`.
  [[nodiscard]] bool is_plain(const Target& target) const {
    const auto fits = [&](int axis) { return grid[axis] >= 0 && grid[axis] <= max_grid[axis]; };
    return cluster[0] == 1 && cluster[1] == 1 && cluster[2] == 1 && block[1] == 1 && block[2] == 1 && block[0] >= 1 &&
           block[0] <= max_threads && fits(0) && fits(1) && fits(2) && shared_bytes <= target.max_shared_bytes;
  }

  /// Why `target` cannot launch this; empty if it can.
  [[nodiscard]] std::string problem(const Target& target) const;
};

constexpr std::int64_t volume(const LaunchShape::Dims& dims) { return dims[0] * dims[1] * dims[2]; }

/// A cubin does not say how much dynamic shared memory a kernel needs. So ours have a global variable for each, whose
/// name is this, the kernel's symbol, an underscore and the bytes.
inline constexpr std::string_view shared_bytes_prefix = "cutejit_smem_";

}  // namespace cutejit::detail

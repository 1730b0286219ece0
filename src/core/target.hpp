// GPU architectures and their limits.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace cutejit::detail {

struct Target {
  std::string_view name;
  int sm;
  bool specific;  ///< An "a" target: it has instructions that later GPUs lack.
  int max_shared_bytes;

  /// Throws ArgumentError, listing the known ones, for any other name.
  static const Target& parse(std::string_view name);

  /// The fullest target that a device of this compute capability runs. Throws DriverError if there is none.
  static const Target& of_device(int sm);

  static std::span<const Target> all();

  [[nodiscard]] bool runs_on(int device_sm) const {
    return specific ? device_sm == sm : device_sm / 10 == sm / 10 && device_sm >= sm;
  }
};

inline constexpr int warp_threads = 32;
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

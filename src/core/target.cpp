#include "core/target.hpp"

#include <cutejit/core/arch.hpp>
#include <cutejit/core/error.hpp>

#include "core/format.hpp"
#include "core/support.hpp"

#include <algorithm>
#include <vector>

namespace cutejit::detail {
namespace {

using enum Feature;
using Features = EnumSet<Feature>;

constexpr int kib = 1024;

constexpr Features ampere{Baseline};
constexpr Features ada = ampere | Fp8;
/// Later GPUs keep all of these.
constexpr Features hopper =
    ada | Features{Bf16Atomics, WideAtomics, LargeDoubleMma,     Clusters, DependentLaunch, Elect,
                   StoreMatrix, Tma,         TransactionBarriers};
constexpr Features hopper_specific = hopper | SetRegisters | TensorMapChanges | Wgmma;
constexpr Features blackwell = hopper | FloatPairs | LaunchControl;
constexpr Features blackwell_family =
    blackwell | Features{SetRegisters, TensorMapChanges, SmallFloats, LaunchControlMulticast};
constexpr Features tcgen05 = blackwell_family | TensorMemory;
constexpr Features scaled_mma = blackwell_family | ScaledMma;

/// Of the targets that a device runs, the last is the fullest.
constexpr auto targets = std::to_array<Target>({
    {"sm_80", 80, ampere, 163 * kib, 2048},
    {"sm_86", 86, ampere, 99 * kib, 1536},
    {"sm_87", 87, ampere, 163 * kib, 1536},
    {"sm_89", 89, ada, 99 * kib, 1536},
    {"sm_90", 90, hopper, 227 * kib, 2048},
    {"sm_90a", 90, hopper_specific, 227 * kib, 2048},
    {"sm_100", 100, blackwell, 227 * kib, 2048},
    {"sm_100f", 100, tcgen05, 227 * kib, 2048},
    {"sm_100a", 100, tcgen05 | Tcgen05Integers, 227 * kib, 2048},
    {"sm_103", 103, blackwell, 227 * kib, 2048},
    {"sm_103f", 103, tcgen05, 227 * kib, 2048},
    {"sm_103a", 103, tcgen05, 227 * kib, 2048},
    {"sm_110", 110, blackwell, 227 * kib, 1536},
    {"sm_110f", 110, tcgen05, 227 * kib, 1536},
    {"sm_110a", 110, tcgen05 | Tcgen05Integers, 227 * kib, 1536},
    {"sm_120", 120, blackwell, 99 * kib, 1536},
    {"sm_120f", 120, scaled_mma, 99 * kib, 1536},
    {"sm_120a", 120, scaled_mma, 99 * kib, 1536},
    {"sm_121", 121, blackwell, 99 * kib, 1536},
    {"sm_121f", 121, scaled_mma, 99 * kib, 1536},
    {"sm_121a", 121, scaled_mma, 99 * kib, 1536},
});

std::string dims_text(const LaunchShape::Dims& dims) { return fmt::format("({})", join(dims, ",")); }

bool within(const LaunchShape::Dims& dims, std::int64_t least, const LaunchShape::Dims& most) {
  return std::ranges::equal(dims, most, [&](std::int64_t n, std::int64_t limit) { return n >= least && n <= limit; });
}

}  // namespace

std::span<const Target> Target::all() { return targets; }

const Target& Target::parse(std::string_view name) {
  std::string wanted = lower_case(trim(name));
  if (wanted.starts_with("sm_101")) wanted.replace(0, 6, "sm_110");  // Renamed in CUDA 13.
  std::vector<std::string_view> names;
  for (const Target& target : targets) {
    if (target.name == wanted) return target;
    names.push_back(target.name);
  }
  throw ArgumentError(fmt::format("unknown GPU architecture {}. Did you mean {}? The known ones are {}.", quote(name),
                                  nearest(wanted, names), join(names, ", ")));
}

const Target& Target::of_device(int sm) {
  const auto found = std::find_if(targets.rbegin(), targets.rend(), [&](const Target& t) { return t.runs_on(sm); });
  if (found == targets.rend()) {
    throw DriverError(
        fmt::format("this GPU is sm_{}, and CuteJIT compiles for {} to {}. Set CUTE_DEVICE=emulator to run on the CPU.",
                    sm, targets.front().name, targets.back().name));
  }
  return *found;
}

bool has_tcgen05(std::string_view arch, bool on_integers) {
  return Target::parse(arch).has(on_integers ? Tcgen05Integers : TensorMemory);
}

std::string LaunchShape::problem(const Target& target) const {
  constexpr std::int64_t max_cluster = 16;
  if (!within(block, 1, max_block) || volume(block) > max_threads) {
    return fmt::format(
        "a block of {} threads is impossible: each side must be from 1 to {}, with at most {} threads in all.",
        dims_text(block), dims_text(max_block), max_threads);
  }
  if (!within(grid, 0, max_grid)) {
    return fmt::format("a grid of {} blocks is impossible: each side must be from 0 to {}.", dims_text(grid),
                       dims_text(max_grid));
  }
  if (!within(cluster, 1, {max_cluster, max_cluster, max_cluster}) || volume(cluster) > max_cluster) {
    return fmt::format("a cluster of {} blocks is impossible: it holds 1 to {} blocks.", dims_text(cluster),
                       max_cluster);
  }

  if (!std::ranges::equal(grid, cluster, [](std::int64_t blocks, std::int64_t side) { return blocks % side == 0; })) {
    return fmt::format("the grid {} is not a whole number of {} clusters. Round the grid up.", dims_text(grid),
                       dims_text(cluster));
  }
  if (shared_bytes > target.max_shared_bytes) {
    return fmt::format(
        "the kernel needs {} bytes of shared memory, and {} gives a block at most {}. Use smaller tiles or fewer "
        "stages.",
        shared_bytes, target.name, target.max_shared_bytes);
  }
  return {};
}

}  // namespace cutejit::detail

#include <cutejit/arch/thread.hpp>
#include <cutejit/lang/control.hpp>
#include <cutejit/lang/math.hpp>
#include <cutejit/pipeline/tensor_memory.hpp>
#include <cutejit/tensor/allocate.hpp>

#include "core/format.hpp"
#include "graph/emit.hpp"
#include "layout/modes.hpp"

namespace cutejit {
namespace {

using Hardware = detail::inst::TensorMemory;

int allocatable(int columns, const Where& where) {
  detail::at(where);
  if (columns < 1 || columns > Hardware::columns)
    detail::fail<TraceError>("a block has 1 to {} columns of tensor memory, not {}.", Hardware::columns, columns);
  return static_cast<int>(std::bit_ceil<unsigned>(std::max(columns, Hardware::least_columns)));
}

void sync_all() {
  tmem_fence_before_sync();
  detail::volume(detail::traced_launch().cluster) > 1 ? cluster_sync() : sync_threads();
  tmem_fence_after_sync();
}

UInt32 allocate(int columns, BlockGroup group, const Where& where) {
  const auto slot = make_smem_tensor<std::uint32_t>(make_layout(1), alignof(std::uint32_t), where);
  if_(warp_idx() == 0, [&] {
    tmem_allocate(slot.data(), columns, group, where);
    tmem_relinquish();
  });
  sync_all();
  return slot(0);
}

}  // namespace

TensorMemory::TensorMemory(int columns, BlockGroup group, const Where& where)
    : columns_(allocatable(columns, where)), start_(allocate(columns_, group, where)) {}

int TensorMemory::columns_of(const Layout& layout, int element_bytes, const Where& where) {
  detail::at(where);
  constexpr std::int64_t lane_bytes = std::int64_t{Hardware::lane_stride} * Hardware::cell_bytes;
  std::int64_t last_byte = element_bytes - 1;
  for (const detail::Mode& mode : detail::flat_modes(layout)) {
    if (!(mode.stride >= 0 && mode.extent > 0).is_certain() || !is_static(layout))
      detail::fail<TraceError>(
          "a layout in tensor memory is constant, not empty and has no negative stride, and this one is {}.", layout);
    last_byte += (mode.extent.value() - 1) * (mode.stride.value() * element_bytes % lane_bytes);
  }
  return static_cast<int>(std::min(last_byte, lane_bytes) / Hardware::cell_bytes + 1);
}

/// The scales of an MMA, and its A, start at multiples of this many columns in all code that is known to work.
int TensorMemory::rounded(int columns) { return round_up(columns, 4); }

UInt32 TensorMemory::take(int columns, const Where& where) {
  detail::at(where);
  if (taken_ + columns > columns_) {
    detail::fail<TraceError>("this tensor needs {} columns of tensor memory, and only {} of {} are left.", columns,
                             columns_ - taken_, columns_);
  }
  return start_ + static_cast<std::uint32_t>(std::exchange(taken_, taken_ + rounded(columns)));
}

void TensorMemory::release(const Where& where) const {
  detail::at(where);
  sync_all();
  if_(warp_idx() == 0, [&] { tmem_free(start_, columns_, where); });
}

}  // namespace cutejit

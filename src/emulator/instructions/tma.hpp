// The tensor memory accelerator, on the emulator.
#pragma once

#include "core/format.hpp"
#include "emulator/async.hpp"
#include "emulator/barriers.hpp"
#include "emulator/instructions/atomic.hpp"
#include "emulator/instructions/tensor_map.hpp"
#include "emulator/recorder.hpp"
#include "emulator/report.hpp"
#include "emulator/undefined.hpp"

#include <cstring>

namespace cutejit::detail::emulated {

/// Where in shared memory a box may start.
inline constexpr std::uint32_t tile_alignment = 128;

/// One box of a tensor, and its place in shared memory.
class Box {
 public:
  Box(const Thread& thread, const inst::TensorBox& box)
      : thread_(&thread), node_(thread.node), map_(map_at(thread.operand(box.map))) {
    bytes_ = bytes_of(map_.element);
    for (int d = 0; d < map_.rank; ++d) {
      origin_[d] = static_cast<std::int32_t>(thread.word(box.coordinates[d]));
      bytes_ *= map_.box[d];
    }
    for (std::size_t i = 0; i < box.offsets.size(); ++i) {
      offsets_[i + 1] = static_cast<std::uint16_t>(thread.word(box.offsets[i]));
      if (origin_[i + 1] < map_.lower_corner[i] || origin_[i + 1] > last_base(i + 1))
        fault(thread, "the filter of this im2col load starts outside the padded image.");
    }
    const Graph& graph = thread.block->cluster->launch.kernel.graph;
    if (const auto from_host = try_as<inst::TensorMap>(graph[box.map])) {
      check_global(thread, from_host->address, map_.address, map_.span_bytes());
    } else {
      slot_ = thread.operand(box.map);
      if (thread.acquired_maps.at(slot_) != map_)
        fault(thread, "this tensor map has been written again since it was acquired. Call acquire_tensor_map anew.");
    }
    if (is_padded(map_.element) && origin_[0] % map_.box[0] != 0)
      fault(thread, fmt::format("a padded tile must start at a multiple of 128 elements, not at {}.", origin_[0]));
    if (origin_[0] * bytes_of(map_.element) % chunk_bytes != 0) {
      fault(thread,
            fmt::format("a TMA tile must start at a multiple of 16 bytes in its contiguous mode, not at element {}.",
                        origin_[0]));
    }
  }

  [[nodiscard]] std::uint32_t bytes() const { return bytes_; }
  /// Those of its bytes in shared memory that are padding, which an mbarrier does not count.
  [[nodiscard]] std::uint32_t padding() const { return bytes_ - map_.global_bytes(bytes_ / bytes_of(map_.element)); }

  void load(const Cluster& cluster, std::uint32_t address) const {
    check_map_unchanged();
    for_each_chunk(address, [&](std::uint32_t shared, std::byte* global, std::size_t inside) {
      // Padding is undefined, so it should not look like a plausible zero.
      std::memset(cluster.shared(shared), 0xff, chunk_bytes);
      std::memset(cluster.shared(shared), 0, global_chunk_bytes());
      if (inside != 0) std::memcpy(cluster.shared(shared), global, inside);
    });
  }

  void store(const Cluster& cluster, std::uint32_t address, std::optional<Reduction> reduction) const {
    check_map_unchanged();
    for_each_chunk(address, [&](std::uint32_t shared, std::byte* global, std::size_t inside) {
      if (!reduction && inside != 0) std::memcpy(global, cluster.shared(shared), inside);
      for (std::size_t i = 0; reduction && i < inside; i += bytes_of(map_.element)) {
        std::uint64_t value = 0;
        std::memcpy(&value, cluster.shared(shared) + i, bytes_of(map_.element));
        reduce_into(global + i, *reduction, map_.element, value);
      }
    });
  }

  /// Tells the checks of the global memory that the copy uses.
  void record_global(const Access& access, Deed deed) const {
    std::uint64_t start = 0;
    std::uint32_t bytes = 0;
    const auto record_run = [&] {
      if (bytes == 0) return;
      check_held(*thread_, start, bytes);
      record({*thread_, access, deed, Space::Global, start, std::exchange(bytes, 0)});
    };
    for_each_chunk(0, [&](std::uint32_t /*shared*/, std::byte* global, std::size_t inside) {
      if (std::bit_cast<std::uint64_t>(global) != start + bytes) record_run();
      if (bytes == 0) start = std::bit_cast<std::uint64_t>(global);
      bytes += inside;
    });
    record_run();
  }

  [[nodiscard]] bool starts_below_zero() const { return std::ranges::min(origin_) < 0; }

 private:
  using Place = std::array<std::int64_t, TensorMapSpec::max_rank>;

  /// What 16 bytes of shared memory take in global memory.
  [[nodiscard]] std::uint32_t global_chunk_bytes() const {
    return map_.global_bytes(chunk_bytes / bytes_of(map_.element));
  }

  /// The last coordinate in dimension `d` of an image at which the filter's base may stand.
  [[nodiscard]] std::int64_t last_base(std::size_t d) const {
    return static_cast<std::int64_t>(map_.extents[d]) - 1 + map_.upper_corner[d - 1];
  }

  /// Moves from one row of the box to the next. A tile's rows fill its own extents. For im2col they are the places of
  /// the filter's base, which runs through one image after another.
  void advance(Place& place) const {
    const std::size_t last = map_.rank - 1;
    for (std::size_t d = 1; d < last; ++d) {
      place[d] += map_.is_im2col() ? map_.steps[d - 1] : 1;
      if (place[d] <= (map_.is_im2col() ? last_base(d) : origin_[d] + map_.box[d] - 1)) return;
      place[d] = map_.is_im2col() ? map_.lower_corner[d - 1] : origin_[d];
    }
    ++place[last];
  }
  /// The hardware may read the map at any time until the copy is complete.
  void check_map_unchanged() const {
    if (slot_ == 0 || map_at(slot_) == map_) return;
    fault_at(*thread_, *node_,
             "the tensor map of this copy is written again while the copy may still be running. Wait for the copy "
             "first, or use another slot.");
  }
  /// Calls `visit(shared address, global address, bytes inside the tensor)` for each 16 bytes.
  template <class Visit>
  void for_each_chunk(std::uint32_t address, const Visit& visit) const {
    const std::int64_t element_bytes = bytes_of(map_.element);
    const auto row_bytes = static_cast<std::uint32_t>(map_.box[0] * element_bytes);
    Place place = origin_;
    for (std::uint32_t row = 0; row < bytes_ / row_bytes; ++row, advance(place)) {
      std::uint64_t global = map_.address;
      bool inside = true;
      for (std::size_t d = 1; d < map_.rank; ++d) {
        const auto coordinate = static_cast<std::uint64_t>(place[d] + offsets_[d]);
        inside = inside && coordinate < map_.extents[d];
        global += coordinate * map_.strides[d];
      }
      for (std::uint32_t offset = 0; offset < row_bytes; offset += chunk_bytes) {
        const std::int64_t start = map_.global_bytes(origin_[0] + offset / element_bytes);
        const std::int64_t left =
            inside && start >= 0 ? static_cast<std::int64_t>(map_.global_bytes(map_.extents[0])) - start : 0;
        visit(swizzled(address + row * row_bytes + offset, map_.swizzle_bytes),
              std::bit_cast<std::byte*>(global + start), std::clamp<std::int64_t>(left, 0, global_chunk_bytes()));
      }
    }
  }

  const Thread* thread_;
  const Node* node_;
  TensorMapSpec map_;
  std::uint64_t slot_ = 0;  ///< Where the map lies, if a kernel made it.
  Place origin_{};
  Place offsets_{};
  std::uint32_t bytes_ = 0;
};

/// The bytes in shared memory that a copy reads or writes, with the pointer that their address was derived from.
struct SharedRun {
  NodeId pointer;
  std::uint32_t address;
  std::uint32_t bytes;
  std::uint32_t alignment;
  std::uint32_t padding = 0;  ///< Of `bytes`. An mbarrier does not count it.
};

/// Checks a copy into shared memory, and has `copy` run as late as it may. Returns it as the checks know it.
inline Access start_load(Thread& thread, const SharedRun& to, NodeId barrier_pointer, std::uint32_t barrier_address,
                         std::function<void()> copy) {
  Cluster& cluster = *thread.block->cluster;
  Block& owner = check_shared(thread, to.pointer, to.address, to.bytes, to.alignment);
  EmulatedMbarrier& barrier = mbarrier_at(thread, barrier_pointer, barrier_address);
  Block& counter = cluster.blocks[barrier_address / ThreadState::shared_window];
  const bool for_pair = isa<inst::TmaLoad>(*thread.node) && as<inst::TmaLoad>(*thread.node).for_pair;
  if (for_pair ? counter.rank / 2 != owner.rank / 2 : counter.rank != owner.rank)
    fault(thread,
          fmt::format("the mbarrier of a copy must lie in the {} that receives it.", for_pair ? "pair" : "block"));
  const Access access = thread.async_access_at(cluster.id_of(*thread.node), barrier.actor, barrier.time);
  if (cluster.launch.kernel.checked) {
    record({thread, access, Deed::Write, Space::Shared, to.address, to.bytes});
    owner.visitors[barrier.actor] = counter.visitors[barrier.actor] = access;
  }
  const auto land = [&cluster, &barrier, copy = std::move(copy), bytes = to.bytes - to.padding] {
    copy();
    complete_bytes(cluster, barrier, bytes);
  };
  cluster.transfers.push_back({&barrier, land});
  return access;
}

/// Tells the checks that the copy or wgmma `access` reads shared memory.
inline void record_shared_source(const Thread& thread, const Access& access, std::uint32_t address,
                                 std::uint32_t bytes) {
  const Visit visit{thread, access, Deed::Read, Space::Shared, address, bytes};
  // A ragged tile is stored whole, and TMA drops the part that nobody wrote.
  if (!isa<inst::TmaStore>(*thread.node)) expect_written(visit);
  record(visit);
}

/// As `start_load`, for a copy out of shared memory. It returns the access to global memory.
inline Access start_store(Thread& thread, const SharedRun& from, std::function<void()> copy) {
  Cluster& cluster = *thread.block->cluster;
  check_shared(thread, from.pointer, from.address, from.bytes, from.alignment);
  AsyncQueue& queue = thread.bulk_stores.get();
  enqueue(thread, queue, std::move(copy));
  const NodeId id = cluster.id_of(*thread.node);
  if (cluster.launch.kernel.checked)
    record_shared_source(thread, thread.async_access_at(id, queue.actor, queue.open_group), from.address, from.bytes);
  return thread.async_access_at(id, queue.global_actor, queue.open_group);
}

inline void emulate(Thread& thread, const inst::TmaLoad& load) {
  const Cluster& cluster = *thread.block->cluster;
  const Box box{thread, load.source};
  const Block& owner =
      check_shared(thread, load.destination, thread.word(load.destination), box.bytes(), tile_alignment);
  const std::uint32_t receivers = load.receivers ? thread.word(*load.receivers) : 1U << owner.rank;
  for (std::uint32_t left = receivers; left != 0; left &= left - 1) {
    const int receiver = std::countr_zero(left);
    const std::uint32_t address = in_block(receiver, thread.word(load.destination));
    const std::uint32_t named = thread.word(load.barrier) / ThreadState::shared_window;
    const std::uint32_t counter = !load.receivers ? named : load.for_pair ? receiver / 2 * 2 + named % 2 : receiver;
    const Access access = start_load(thread, {load.destination, address, box.bytes(), tile_alignment, box.padding()},
                                     load.barrier, in_block(counter, thread.word(load.barrier)),
                                     [&cluster, box, address] { box.load(cluster, address); });
    if (cluster.launch.kernel.checked) box.record_global(access, Deed::Read);
  }
}

inline void emulate(Thread& thread, const inst::TmaStore& store) {
  const Cluster& cluster = *thread.block->cluster;
  const Box box{thread, store.destination};
  if (box.starts_below_zero()) fault(thread, "a TMA store cannot start at a negative coordinate.");
  const std::uint32_t address = thread.word(store.source);
  const Access access =
      start_store(thread, {store.source, address, box.bytes(), tile_alignment},
                  [&cluster, box, address, reduction = store.reduction] { box.store(cluster, address, reduction); });
  if (cluster.launch.kernel.checked) box.record_global(access, store.reduction ? Deed::AtomicWrite : Deed::Write);
}

inline void emulate(Thread& thread, const inst::BulkLoad& load) {
  Cluster& cluster = *thread.block->cluster;
  const std::uint32_t bytes = thread.word(load.bytes);
  const std::uint32_t address = thread.word(load.destination);
  const bool from_shared = cluster.launch.kernel.graph[load.source].type == Type::SharedPtr;
  if (from_shared) check_shared(thread, load.source, thread.word(load.source), bytes, chunk_bytes);
  const std::byte* source = from_shared
                                ? cluster.shared(thread.word(load.source))
                                : global_memory(thread, load.source, thread.operand(load.source), bytes, chunk_bytes);
  const Access access =
      start_load(thread, {load.destination, address, bytes, chunk_bytes}, load.barrier, thread.word(load.barrier),
                 [to = cluster.shared(address), source, bytes] { std::memcpy(to, source, bytes); });
  if (!cluster.launch.kernel.checked) return;
  if (!from_shared) return record({thread, access, Deed::Read, Space::Global, thread.operand(load.source), bytes});
  record_shared_source(thread, access, thread.word(load.source), bytes);
  thread.block->visitors[access.actor] = access;
}

inline void emulate(Thread& thread, const inst::BulkStore& store) {
  const std::uint32_t bytes = thread.word(store.bytes);
  const std::uint32_t address = thread.word(store.source);
  std::byte* to = global_memory(thread, store.destination, thread.operand(store.destination), bytes, chunk_bytes);
  const Access access =
      start_store(thread, {store.source, address, bytes, chunk_bytes},
                  [to, from = thread.block->cluster->shared(address), bytes] { std::memcpy(to, from, bytes); });
  if (thread.block->cluster->launch.kernel.checked)
    record({thread, access, Deed::Write, Space::Global, thread.operand(store.destination), bytes});
}

inline void emulate(Thread& thread, inst::BulkCommit /*commit*/) { ++thread.bulk_stores.get().open_group; }
inline void emulate(Thread& thread, const inst::BulkWait& wait) {
  drain(thread.bulk_stores.get(), wait.pending, std::array{&thread},
        wait.until_read ? Until::SharedIsFree : Until::Complete);
}

inline void emulate(Thread& /*thread*/, const inst::TensorMapPrefetch& /*prefetch*/) {}
inline void emulate(Thread& /*thread*/, const inst::TmaPrefetch& /*prefetch*/) {}
inline void emulate(Thread& /*thread*/, const inst::BulkPrefetch& /*prefetch*/) {}

}  // namespace cutejit::detail::emulated

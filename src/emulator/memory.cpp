#include "emulator/memory.hpp"

#include "core/format.hpp"
#include "emulator/cluster.hpp"
#include "emulator/recorder.hpp"
#include "emulator/report.hpp"
#include "emulator/undefined.hpp"

namespace cutejit::detail {
namespace {

std::string_view verb(const Thread& thread) {
  const Node& node = *thread.node;
  return isa<inst::Load>(node) ? "read" : isa<inst::Store>(node) ? "write" : traits_of(node).name;
}

/// The memory of another block exists only from that block's start to its end.
void visit_peer(Thread& thread, Block& owner) {
  const Cluster& cluster = *owner.cluster;
  const Actor start = cluster.start_of_block(owner.rank);
  if (!thread.knows_end_of({cluster.number, start, start + 1, 1})) {
    fault(thread, fmt::format("this uses the shared memory of {}, which may not have started yet. Call cluster_sync "
                              "first.",
                              describe(owner)));
  }
  if (owner.live_warps == 0) {
    fault(thread, fmt::format("this uses the shared memory of {}, which has exited. End the kernel with cluster_sync.",
                              describe(owner)));
  }
  if (!isa<inst::TmaLoad, inst::BulkLoad, inst::AsyncStore, inst::TryCancel, inst::Tcgen05Commit>(*thread.node))
    owner.visitors[thread.actor] = thread.access_at(cluster.id_of(*thread.node));
}

std::byte* shared_memory(Thread& thread, NodeId pointer, std::uint64_t address, std::uint32_t bytes) {
  const auto shared_address = static_cast<std::uint32_t>(address);
  return check_shared(thread, pointer, shared_address, bytes, bytes).cluster->shared(shared_address);
}

Space space_of(const Site& site) { return site.array != Site::no_array ? Space::Global : Space::Shared; }

/// Records the elements of a Load one by one, but gives those that an earlier run has found to race a taint instead.
void record_unless_doubtful(Thread& thread, const Visit& load, const Site& site) {
  const Doubts& doubts = thread.block->cluster->launch.doubts;
  if (!doubts.find(load.access, load.address, load.bytes)) return record(load);
  Visit element = load;
  element.bytes = site.element_bytes;
  for (int i = 0; i < site.bytes / site.element_bytes; ++i, element.address += element.bytes) {
    if (const auto doubt = doubts.find(load.access, element.address, element.bytes)) {
      thread.result_taints[i] = first_doubt_taint + *doubt;
      thread.has_result_taints = true;
    } else {
      record(element);
    }
  }
}

struct Located {
  const Site& site;
  std::byte* place;
};

/// Checks the operands, the bounds and the alignment of the Load or Store `id`.
[[gnu::always_inline]] inline Located locate(Thread& thread, NodeId id, std::uint64_t address) {
  const Launch& launch = thread.block->cluster->launch;
  const Site& site = launch.kernel.sites[id];
  if (thread.used_taint != 0) report_use_of_undefined(thread);
  if (site.array == Site::no_array) return {site, shared_memory(thread, site.pointer, address, site.bytes)};
  if (launch.arrays[site.array].holds(address, site.bytes) && (address & (site.bytes - 1U)) == 0)
    return {site, std::bit_cast<std::byte*>(address)};
  return {site, global_memory(thread, site.pointer, address, site.bytes, site.bytes)};
}

}  // namespace

void check_global(const Thread& thread, NodeId pointer, std::uint64_t address, std::uint64_t bytes) {
  const Launch& launch = thread.block->cluster->launch;
  const Node& origin = origin_of(launch.kernel.graph, pointer);
  if (!has_known_bounds(origin)) {
    if (bytes == 0 || launch.memory.holds(address, bytes)) return;
    fault(thread, fmt::format("{} of {} bytes at address {:#x}, which no array holds. It may have been dropped. The "
                              "emulator knows of borrowed memory only as an argument or in a PointerArray.",
                              verb(thread), bytes, address));
  }
  const Buffer& buffer = launch.buffer_of(origin);
  const std::uint64_t offset = address - buffer.address;
  if (offset <= buffer.bytes && bytes <= buffer.bytes - offset) return;
  const std::uint64_t first_outside = offset < buffer.bytes ? buffer.bytes : offset;
  fault(thread, fmt::format("out-of-bounds {} of {}.", verb(thread),
                            describe_global(buffer, static_cast<std::int64_t>(first_outside))));
}

void check_held(const Thread& thread, std::uint64_t address, std::uint64_t bytes) {
  const Cluster& cluster = *thread.block->cluster;
  const NodeId id = cluster.id_of(*thread.node);
  const LaunchArray& array = cluster.launch.arrays[cluster.launch.kernel.sites[id].array];
  if (array.bytes == 0 || bytes == 0 || array.holds(address, bytes)) return;
  const auto allocation = EmulatedAllocation::holding(address);
  if (allocation && bytes <= allocation->end - address) return;
  fault(thread,
        fmt::format("out-of-bounds {} of {}. It borrows more than its memory holds, which is {} bytes.", verb(thread),
                    describe_global(cluster.launch, id, allocation ? allocation->end : address), array.bytes));
}

std::byte* global_memory(const Thread& thread, NodeId pointer, std::uint64_t address, std::uint64_t bytes,
                         std::uint64_t alignment) {
  const Cluster& cluster = *thread.block->cluster;
  const Site& site = cluster.launch.kernel.sites[cluster.id_of(*thread.node)];
  if (!cluster.launch.arrays[site.array].holds(address, bytes)) {
    check_global(thread, pointer, address, bytes);
    check_held(thread, address, bytes);
  }
  if ((address & (alignment - 1)) != 0)
    fault(thread, fmt::format("misaligned {} of {} bytes in global memory.", verb(thread), bytes));
  return std::bit_cast<std::byte*>(address);
}

const Node& allocation_of(const Thread& thread, NodeId pointer, std::uint32_t address) {
  const Launch& launch = thread.block->cluster->launch;
  const Node& origin = origin_of(launch.kernel.graph, pointer);
  if (isa<inst::SharedAlloc>(origin)) return origin;
  const std::int64_t offset = address % ThreadState::shared_window;
  for (const Node* node : launch.kernel.allocations) {
    const auto allocation = as<inst::SharedAlloc>(*node);
    if (offset >= allocation.offset && offset - allocation.offset < launch.allocated_bytes(allocation)) return *node;
  }
  fault(thread,
        fmt::format("out-of-bounds {} of byte {} of shared memory, which no tensor holds.", verb(thread), offset));
}

Block& check_shared(Thread& thread, NodeId pointer, std::uint32_t address, std::uint32_t bytes,
                    std::uint32_t alignment) {
  Cluster& cluster = *thread.block->cluster;
  const Graph& graph = cluster.launch.kernel.graph;
  const Node& allocation = allocation_of(thread, pointer, address);
  const auto allocated = as<inst::SharedAlloc>(allocation);

  // An address that is not mapped to another block stays in this one, however wild it is.
  const std::uint32_t named = address / ThreadState::shared_window;
  const bool may_leave =
      isa<inst::TmaLoad, inst::TryCancel, inst::Tcgen05Commit>(*thread.node) || graph[pointer].type == Type::PeerPtr;
  Block& owner = may_leave && named < cluster.blocks.size() ? cluster.blocks[named] : *thread.block;
  const std::uint32_t start = in_block(owner.rank, allocated.offset);
  const std::int64_t offset = static_cast<std::int32_t>(address - start);
  const std::int64_t size = cluster.launch.allocated_bytes(allocated);
  if (offset > ThreadState::wild_offset / 2) {
    fault(thread,
          fmt::format("out-of-bounds {}, megabytes away from {}.", verb(thread), describe_element(allocation, 0)));
  }
  if (offset < 0 || offset + bytes > size) {
    fault(thread, fmt::format("out-of-bounds {} of {}.", verb(thread),
                              describe_element(allocation, offset < 0 ? offset : std::max(offset, size))));
  }
  if (address % alignment != 0) {
    fault(thread, fmt::format("misaligned {}: it needs {} bytes, at {}.", verb(thread), alignment,
                              describe_element(allocation, offset)));
  }
  if (&owner != thread.block && cluster.launch.kernel.checked) visit_peer(thread, owner);
  return owner;
}

std::byte* access(Thread& thread, NodeId pointer, std::uint64_t address, int bytes, Deed deed) {
  Cluster& cluster = *thread.block->cluster;
  const bool is_global = cluster.launch.kernel.graph[pointer].type == Type::GlobalPtr;
  std::byte* place = is_global ? global_memory(thread, pointer, address, bytes, bytes)
                               : shared_memory(thread, pointer, address, bytes);
  if (!cluster.launch.kernel.checked) return place;
  Visit visit{thread,  thread.access_at(cluster.id_of(*thread.node)),
              deed,    is_global ? Space::Global : Space::Shared,
              address, static_cast<std::uint32_t>(bytes)};
  const auto atomic = try_as<inst::Atomic>(*thread.node);
  // Only the blocks of its cluster can reach shared memory, so a scope that holds those is as good as any.
  const ThreadScope enough = is_global                   ? ThreadScope::Device
                             : cluster.blocks.size() > 1 ? ThreadScope::Cluster
                                                         : ThreadScope::Block;
  if (atomic && atomic->scope < enough) visit.access.scope = atomic->scope;
  const bool ignores_old = atomic && atomic->kind == AtomicKind::Exchange && is_global &&
                           !cluster.launch.kernel.sites[visit.access.node].uses_result;
  const bool replaces = ignores_old || (atomic && atomic->kind == AtomicKind::Store);
  if (deed != Deed::Write && !replaces) expect_written(visit);
  record(visit);
  return place;
}

std::byte* checked_load(Thread& thread, NodeId id, std::uint64_t address) {
  const auto [site, place] = locate(thread, id, address);
  const Visit visit{thread, thread.access_at(id), Deed::Read, space_of(site), address, site.bytes};
  taint_unwritten(thread, visit, site);
  Cluster& cluster = *thread.block->cluster;
  const bool is_global = visit.space == Space::Global;
  is_global&& cluster.launch.doubts.any() ? record_unless_doubtful(thread, visit, site) : record(visit);
  if (is_global && !cluster.launch.arrays[site.array].may_be_written)
    cluster.shortcuts.open(site, address, *cluster.global_records);
  return place;
}

void checked_store(Thread& thread, NodeId id, std::uint64_t address, const std::byte* value) {
  const Site& site = locate(thread, id, address).site;
  record({thread, thread.access_at(id), Deed::Write, space_of(site), address, site.bytes, value});
  Cluster& cluster = *thread.block->cluster;
  if (site.array != Site::no_array) cluster.shortcuts.open(site, address, *cluster.global_records);
}

}  // namespace cutejit::detail

#include "arch/tensor_memory.hpp"

#include <cutejit/arch/thread.hpp>

#include "arch/instruction.hpp"
#include "graph/builder.hpp"

namespace cutejit {
namespace detail {
namespace {

std::optional<inst::TmemAllocate> first_allocation() {
  const std::vector<Node>& nodes = traced_graph().nodes;
  const auto kernel = nodes.begin() + (&Builder::current().kernel() - nodes.data());
  const auto found = std::find_if(kernel, nodes.end(), isa<inst::TmemAllocate>);
  return found != nodes.end() ? try_as<inst::TmemAllocate>(*found) : std::nullopt;
}

void check_columns(int columns) {
  if (!inst::TensorMemory::is_allocatable(columns))
    fail<TraceError>("tensor memory comes in 32, 64, 128, 256 or 512 columns, not {}.", columns);
}

}  // namespace

bool works_in_pairs(std::string_view what) {
  require_feature(Feature::TensorMemory, what);
  const std::optional<inst::TmemAllocate> allocation = first_allocation();
  if (!allocation) fail<TraceError>("{} needs tensor memory, and this kernel has allocated none.", what);
  return allocation->paired;
}

Address tmem_address(const UInt32& address, Type element) {
  require_feature(Feature::TensorMemory, "tensor memory");
  return {.base = emit(inst::Convert{Type::TmemPtr, ref_of(address)}),
          .element = element,
          .alignment = inst::TensorMemory::cell_bytes,
          .narrow = true,
          .limit = index_constant(unknown_limit)};
}

Ref tmem_cell(const Address& address, std::string_view what) {
  if (address.space() != Space::TensorMemory) fail<TraceError>("{} must be in tensor memory.", what);
  const int per_cell = inst::TensorMemory::cell_bytes / bytes_of(address.element);
  if (!address.is_aligned(inst::TensorMemory::cell_bytes))
    fail<TraceError>("{} must start at a whole cell of tensor memory: at a multiple of {} elements.", what, per_cell);
  const Sum offset = split_sum(ref_of(address.offset));
  const std::int64_t step = offset.constant % per_cell == 0 ? offset.constant : 0;
  const UInt32 base{emit(inst::Convert{Type::U32, address.base})};
  const Int32 moved = Int32{address.offset - step} >> std::countr_zero(static_cast<unsigned>(per_cell));
  return emit(inst::Convert{Type::TmemPtr, ref_of(UInt32{base + moved + static_cast<std::uint32_t>(step / per_cell)})});
}

}  // namespace detail

using namespace detail;

void tmem_allocate(const Pointer<std::uint32_t>& slot, int columns, BlockGroup group, const Where& where) {
  at(where);
  expect_shared(address_of(slot), "the slot for an address of tensor memory");
  check_columns(columns);
  const bool paired = group == BlockGroup::Pair;
  if (const auto first = first_allocation(); first && first->paired != paired)
    fail<TraceError>("a kernel allocates all its tensor memory for pairs of blocks, or none of it.");
  if (paired && traced_launch().cluster[0] % 2 != 0)
    fail<TraceError>("a pair of blocks needs a cluster whose x is even, and this one's is {}.",
                     traced_launch().cluster[0]);
  emit(inst::TmemAllocate{address_of(slot).pointer(sizeof(std::uint32_t)), columns, paired});
}

void tmem_relinquish(const Where& where) {
  at(where);
  emit(inst::TmemRelinquish{works_in_pairs("tmem_relinquish")});
}

void tmem_free(const UInt32& address, int columns, const Where& where) {
  at(where);
  check_columns(columns);
  const bool paired = works_in_pairs("tmem_free");
  emit(inst::TmemFree{tmem_address(address, Type::U32).base, columns, paired});
}

void tmem_wait_loads(const Where& where) { issue(where, inst::TmemWait{.for_stores = false}); }
void tmem_wait_stores(const Where& where) { issue(where, inst::TmemWait{.for_stores = true}); }
void tmem_fence_before_sync(const Where& where) { issue(where, inst::TmemFence{.after_sync = false}); }
void tmem_fence_after_sync(const Where& where) { issue(where, inst::TmemFence{.after_sync = true}); }

void tcgen05_commit(const Mbarrier& barrier, const Where& where) {
  at(where);
  constexpr int first_pair = 0b11;
  if (works_in_pairs("tcgen05_commit"))
    return tcgen05_commit(barrier, first_pair << block_rank_in_cluster() / 2 * 2, where);
  emit(inst::Tcgen05Commit{.barrier = address_of(barrier.storage()).pointer()});
}

void tcgen05_commit(const Mbarrier& barrier, const Index& blocks, const Where& where) {
  at(where);
  const bool paired = works_in_pairs("tcgen05_commit");
  emit(inst::Tcgen05Commit{address_of(barrier.storage()).pointer(), convert(ref_of(blocks), Type::U16), paired});
}

}  // namespace cutejit

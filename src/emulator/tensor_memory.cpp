#include "emulator/tensor_memory.hpp"

#include "core/format.hpp"
#include "emulator/cluster.hpp"
#include "emulator/report.hpp"

namespace cutejit::detail {
namespace {

using inst::TensorMemory;

std::string_view how_to_wait(const Node& node) {
  if (isa<inst::TmemLoad>(node)) return "Its warp must call tmem_wait_loads, and then synchronise with this thread.";
  if (isa<inst::TmemStore>(node)) return "Its warp must call tmem_wait_stores, and then synchronise with this thread.";
  return "Wait on the mbarrier of a later tcgen05_commit of that thread.";
}

/// Faults unless `thread` knows that `earlier` has ended. It `does` something to the cell at `lane` and `column`.
void expect_ended(const Thread& thread, std::string_view does, const Access& earlier, bool earlier_wrote,
                  std::uint32_t lane, std::uint32_t column) {
  if (thread.knows_end_of(earlier.moment())) return;
  const Cluster& cluster = *thread.block->cluster;
  const Node& node = cluster.launch.kernel.graph[earlier.node];
  fault(thread,
        fmt::format("data race: this {} lane {}, column {} of tensor memory, and it may still be {} by the {} at "
                    "{}, which {} started. {}",
                    does, lane, column, earlier_wrote ? "written" : "read", traits_of(node).name,
                    file_and_line(node.where), describe(cluster.threads[earlier.thread()]), how_to_wait(node)));
}

/// One thread's MMAs and copies keep their order, but for what follows an MMA on its sums.
bool keeps_order(const EmulatedTensorMemory::Use& write, const EmulatedTensorMemory::Use& later) {
  return write.access.actor == later.access.actor && (write.sums == 0 || write.sums == later.sums);
}

}  // namespace

void EmulatedTensorMemory::note_request(const Thread& thread, int columns) {
  if (relinquished_ != nullptr)
    fault(thread, fmt::format("this allocates tensor memory after tmem_relinquish at {}.",
                              file_and_line(relinquished_->where)));
  if (columns > last_request_) {
    fault(thread,
          fmt::format("this asks for {} columns of tensor memory after a request for {}, and a block's requests may "
                      "not grow.",
                      columns, last_request_));
  }
  last_request_ = columns;
}

std::optional<std::uint32_t> EmulatedTensorMemory::allocate(const Node& by, int columns) {
  for (int first = TensorMemory::columns - columns; first >= 0; first -= columns) {
    const Allocation wanted{static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(first + columns), &by};
    const auto overlaps = [&](const Allocation& other) { return other.first < wanted.end && wanted.first < other.end; };
    if (std::ranges::none_of(allocations_, overlaps)) return allocations_.emplace_back(wanted).first;
  }
  return std::nullopt;
}

void EmulatedTensorMemory::free(const Thread& thread, std::uint32_t address, int columns) {
  const auto found = std::ranges::find(allocations_, address, &Allocation::first);
  if (found == allocations_.end() || found->end != address + columns) {
    fault(thread, fmt::format("this frees {} columns of tensor memory at {:#x}, which are not those of one allocation.",
                              columns, address));
  }
  for_each_history(thread, {0, TensorMemory::lanes, address, found->end - address},
                   [&](History& history, std::uint32_t lane, std::uint32_t column) {
                     if (history.write) expect_ended(thread, "frees", history.write->access, true, lane, column);
                     for (const Access& read : history.reads) expect_ended(thread, "frees", read, false, lane, column);
                     history = {};
                   });
  allocations_.erase(found);
}

void EmulatedTensorMemory::for_each_history(const Thread& thread, const TmemArea& area,
                                            FunctionRef<void(History&, std::uint32_t, std::uint32_t)> visit) {
  const std::uint32_t end = area.first_column + area.columns;
  if (area.first_lane % strip_lanes != 0 || area.first_lane + area.lanes > TensorMemory::lanes) {
    fault(thread,
          fmt::format("this uses {} lanes of tensor memory from lane {} on. They must start at a multiple of {}, "
                      "and end by {}.",
                      area.lanes, area.first_lane, strip_lanes, TensorMemory::lanes));
  }
  for (std::uint32_t column = area.first_column; column < end;) {
    const auto holder =
        std::ranges::find_if(allocations_, [&](const Allocation& a) { return a.first <= column && column < a.end; });
    if (holder == allocations_.end())
      fault(thread, fmt::format("this {} uses column {} of tensor memory, which is not allocated.",
                                traits_of(*thread.node).name, column));
    column = holder->end;
  }
  if (!thread.block->cluster->launch.kernel.checked) return;
  for (std::uint32_t lane = area.first_lane; lane < area.first_lane + area.lanes; lane += strip_lanes) {
    for (std::uint32_t column = area.first_column; column < end; ++column)
      visit(histories_[lane / strip_lanes * TensorMemory::columns + column], lane, column);
  }
}

void EmulatedTensorMemory::read(const Thread& thread, const TmemArea& area, const Use& use) {
  for_each_history(thread, area, [&](History& history, std::uint32_t lane, std::uint32_t column) {
    if (!history.write) {
      fault(thread, fmt::format("this {} reads lane {}, column {} of tensor memory, which nothing has written.{}",
                                traits_of(*thread.node).name, lane, column,
                                use.sums != 0 ? " The first product must not accumulate." : ""));
    }
    if (!keeps_order(*history.write, use)) expect_ended(thread, "reads", history.write->access, true, lane, column);
    std::erase_if(history.reads, [&](const Access& read) { return read.actor == use.access.actor; });
    history.reads.push_back(use.access);
  });
}

void EmulatedTensorMemory::write(const Thread& thread, const TmemArea& area, const Use& use) {
  for_each_history(thread, area, [&](History& history, std::uint32_t lane, std::uint32_t column) {
    if (history.write && !keeps_order(*history.write, use))
      expect_ended(thread, "writes", history.write->access, true, lane, column);
    for (const Access& read : history.reads) {
      if (read.actor != use.access.actor) expect_ended(thread, "writes", read, false, lane, column);
    }
    history.write = use;
    history.reads.clear();
  });
}

}  // namespace cutejit::detail

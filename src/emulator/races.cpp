#include "emulator/races.hpp"

#include "emulator/cluster.hpp"
#include "emulator/report.hpp"

namespace cutejit::detail {
namespace {

std::string_view how_to_wait_for(Op op) {
  switch (op) {
    case Op::TmaLoad: return "Wait on its mbarrier first.";
    case Op::TmaStore: return "Wait for it with tma_store_wait_read, then synchronise.";
    case Op::Wgmma: return "Wait for it with wgmma_wait before the stage is released or reused.";
    default: return "Put a barrier between them.";
  }
}

}  // namespace

RaceDetector::RaceDetector(Cluster& cluster)
    : cluster_(cluster),
      granule_(cluster.launch.kernel.granule),
      cells_per_block_(cluster.launch.request.shape.shared_bytes / granule_ + 1) {}

void RaceDetector::reset() {
  cells_.assign(cells_per_block_ * cluster_.blocks.size(), {});
  owners_.clear();
  fenced_ = {};
}

Actor RaceDetector::new_actor(const Thread& owner) {
  owners_.push_back(&owner);
  return static_cast<Actor>(cluster_.threads.size() + owners_.size() - 1);
}

bool RaceDetector::is_thread(Actor actor) const { return actor < cluster_.threads.size(); }

const Thread& RaceDetector::thread_of(Actor actor) const {
  return is_thread(actor) ? cluster_.threads[actor] : *owners_[actor - cluster_.threads.size()];
}

void RaceDetector::record(const Thread& thread, const Access& access, std::uint32_t address, std::uint32_t bytes,
                          bool writes) {
  const auto is_ordered = [&](const Access& earlier) {
    return earlier.time == 0 || thread.knows(earlier.actor, earlier.time);
  };
  Cell* cell = &cells_[address / ThreadState::shared_window * cells_per_block_ +
                       address % ThreadState::shared_window / granule_];
  for (const std::uint32_t end = address + bytes; address < end; address += granule_, ++cell) {
    if (!is_ordered(cell->write)) report(thread, address, writes, cell->write, true);
    if (writes) {
      for (const Access& read : cell->reads) {
        if (!is_ordered(read)) report(thread, address, true, read, false);
      }
      *cell = {access, {}};
      continue;
    }
    check_read(thread, access, address, *cell);
    // A read that is ordered before this one needs no record of its own. Failing that, the first stays.
    auto* const replaced = std::ranges::find_if(
        cell->reads, [&](const Access& read) { return read.actor == access.actor || is_ordered(read); });
    *(replaced != cell->reads.end() ? replaced : &cell->reads[1 + access.actor / warp_threads % (readers - 1)]) =
        access;
  }
}

void RaceDetector::check_read(const Thread& thread, const Access& access, std::uint32_t address,
                              const Cell& cell) const {
  const Graph& graph = cluster_.launch.kernel.graph;
  if (cell.write.time == 0) {
    // A ragged tile is stored whole, and TMA drops the part that nobody wrote.
    if (thread.node->op == Op::TmaStore) return;
    fault(thread,
          cat("read of uninitialised shared memory: nothing has yet written ", describe_shared(cluster_, address),
              ". If another thread is meant to, put a barrier between them."));
  }
  if (!is_thread(access.actor) && is_thread(cell.write.actor) && fenced_.clock[cell.write.actor] < cell.write.time) {
    fault(thread, cat("missing proxy fence: this ", info(thread.node->op).name, " reads ",
                      describe_shared(cluster_, address), ", which ", describe(thread_of(cell.write.actor)),
                      " wrote at ", file_and_line(graph[cell.write.node].where),
                      ". Call fence_proxy_async after the write, before the barrier."));
  }
}

void RaceDetector::report(const Thread& thread, std::uint32_t address, bool writes, const Access& earlier,
                          bool wrote) const {
  const Node& other = cluster_.launch.kernel.graph[earlier.node];
  const std::string who =
      is_thread(earlier.actor)
          ? cat(describe(thread_of(earlier.actor)), wrote ? " wrote" : " read", " it at ")
          : cat("it may still be ", wrote ? "written" : "read", " by the ", info(other.op).name, " at ");
  fault(thread, cat("data race: this ", writes ? "writes " : "reads ", describe_shared(cluster_, address), ", and ",
                    who, file_and_line(other.where), ". ", how_to_wait_for(other.op)));
}

}  // namespace cutejit::detail

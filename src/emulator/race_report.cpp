#include "emulator/race_report.hpp"

#include "core/format.hpp"
#include "emulator/cluster.hpp"
#include "emulator/report.hpp"

namespace cutejit::detail {
namespace {

/// One of the two accesses.
struct Side {
  Access access;
  bool writes;
};

class RaceReport {
 public:
  RaceReport(const Cluster& cluster, Space space, const Side& later, const Conflict& conflict)
      : cluster_(cluster),
        launch_(cluster.launch),
        space_(space),
        conflict_(conflict),
        blamed_(later),
        other_{conflict.earlier, conflict.earlier_wrote} {}

  [[nodiscard]] EmulationError error() const {
    return EmulationError{in_kernel(problem(), *launch_.kernel.source, who(blamed_)), node_of(blamed_).where};
  }

  void submit() {
    const bool runs_apart = other_.access.cluster != blamed_.access.cluster && !launch_.kernel.communicates &&
                            !launch_.kernel.waits_across_blocks;
    // Workers run clusters in no fixed order, so the report must not depend on which of two came first.
    const bool blames_earlier = conflict_.kind == Conflict::Kind::BrokenPromise
                                    ? other_.writes
                                    : runs_apart && other_.access.cluster > blamed_.access.cluster;
    if (blames_earlier) std::swap(blamed_, other_);
    if (!runs_apart) throw error();
    launch_.held_race->offer({number_of(blamed_), number_of(other_), conflict_.address}, [&] { return error(); });
  }

 private:
  [[nodiscard]] const Node& node_of(const Side& side) const { return launch_.kernel.graph[side.access.node]; }
  [[nodiscard]] std::string line_of(const Side& side) const { return file_and_line(node_of(side).where); }
  [[nodiscard]] std::int64_t number_of(const Side& side) const {
    return side.access.cluster * cluster_threads(launch_.request.shape) + side.access.thread();
  }
  [[nodiscard]] std::string who(const Side& side) const {
    return describe_thread(launch_.request.shape, number_of(side));
  }
  [[nodiscard]] std::string place() const {
    return space_ == Space::Global ? describe_global(launch_, blamed_.access.node, conflict_.address)
                                   : describe_shared(cluster_, static_cast<std::uint32_t>(conflict_.address));
  }

  [[nodiscard]] std::string both_accesses() const {
    const std::string other =
        other_.access.is_async
            ? fmt::format("it may still be {} by the {} at {}, which {} started", other_.writes ? "written" : "read",
                          traits_of(node_of(other_)).name, line_of(other_), who(other_))
            : fmt::format("{} {} it at {}", who(other_), other_.writes ? "wrote" : "read", line_of(other_));
    return fmt::format("this {} {}, and {}", blamed_.writes ? "writes" : "reads", place(), other);
  }

  [[nodiscard]] std::string_view how_to_wait() const {
    const Node& node = node_of(other_);
    if (isa<inst::AsyncCopy>(node)) return "Wait for it with cp_async_commit and cp_async_wait, then synchronise.";
    if (isa<inst::BulkLoad, inst::TmaLoad, inst::AsyncStore, inst::TryCancel>(node))
      return "Wait on its mbarrier first.";
    if (isa<inst::Tcgen05Mma, inst::TmemCopy>(node))
      return "Wait on the mbarrier of a later tcgen05_commit of that thread.";
    if (!isa<inst::BulkStore, inst::TmaStore>(node))
      return "Wait for it with wgmma_wait before the stage is released or reused.";
    return space_ == Space::Global
               ? "Wait for it with tma_store_wait, then synchronise. tma_store_wait_read frees only its shared memory."
               : "Wait for it with tma_store_wait_read, then synchronise.";
  }

  [[nodiscard]] std::string_view remedy() const {
    const EmulatedKernel& kernel = launch_.kernel;
    const std::int64_t block_threads = volume(launch_.request.shape.block);
    if (other_.access.cluster != blamed_.access.cluster) {
      if (!kernel.communicates)
        return "Nothing orders these blocks. Give each its own elements, use atomics, or see allow_races.";
      return "To order two blocks, one must release a flag after its access and the other acquire it before its own, "
             "both with the device's scope. A relaxed flag needs such a fence on each side.";
    }
    if (other_.access.is_async) return how_to_wait();
    if (other_.access.thread() / block_threads == blamed_.access.thread() / block_threads)
      return "Put a barrier between them.";
    return "Put cluster_sync between them. Mbarrier::arrive_at publishes writes only with a fence of cluster scope on "
           "both sides.";
  }

  [[nodiscard]] std::string problem() const {
    switch (conflict_.kind) {
      case Conflict::Kind::Unordered: return fmt::format("data race: {}. {}", both_accesses(), remedy());
      case Conflict::Kind::NarrowScope:
        return fmt::format("data race: {}. Both are atomic, but the scope of one does not include the other's thread.",
                           both_accesses());
      case Conflict::Kind::NoProxyFence:
        return fmt::format(
            "missing proxy fence: this {} reads {}, which {} wrote at {}. Call {} after the write, "
            "before the barrier.",
            traits_of(node_of(blamed_)).name, place(), who(other_), line_of(other_),
            space_ == Space::Global ? "fence_proxy_async_all" : "fence_proxy_async");
      case Conflict::Kind::BrokenPromise: break;
    }
    return fmt::format(
        "this writes {}, which {} reads at {} with the cache hint ReadOnly. That promises that nothing "
        "writes it while the kernel runs.",
        place(), who(other_), line_of(other_));
  }

  const Cluster& cluster_;
  Launch& launch_;
  Space space_;
  Conflict conflict_;
  Side blamed_;
  Side other_;
};

}  // namespace

void report_conflict(const Visit& visit, const Conflict& conflict) {
  const Cluster& cluster = *visit.thread.block->cluster;
  Launch& launch = cluster.launch;
  RaceReport report{cluster, visit.space, {visit.access, is_write(visit.deed)}, conflict};
  const bool loads = visit.deed == Deed::Read;
  const Doubt doubt{loads ? visit.access : conflict.earlier, loads ? conflict.earlier : visit.access, loads,
                    conflict.address, conflict.bytes};
  const bool is_doubtful = launch.can_restart && visit.space == Space::Global &&
                           conflict.kind == Conflict::Kind::Unordered &&
                           isa<inst::Load>(launch.kernel.graph[doubt.load.node]);
  if (!is_doubtful) return report.submit();
  if (!launch.doubts.add(doubt)) throw report.error();
}

void report_doubt(const Cluster& cluster, const Doubt& doubt) {
  const bool writes = !doubt.load_came_second;
  RaceReport{cluster,
             Space::Global,
             {writes ? doubt.write : doubt.load, writes},
             {Conflict::Kind::Unordered, writes ? doubt.load : doubt.write, !writes, doubt.address, doubt.bytes}}
      .submit();
}

}  // namespace cutejit::detail

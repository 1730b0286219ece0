// The table of instructions, and those too small for a file of their own.
#include "emulator/instructions.hpp"

#include "emulator/cluster.hpp"
#include "emulator/report.hpp"

namespace cutejit::detail {
namespace {

void nothing(Thread& /*thread*/) {}
void only_meet(Group /*group*/, Thread& /*any*/) {}

void unknown(Thread& thread) {
  throw InternalError(cat("the emulator cannot run ", info(thread.node->op).name, "."), thread.node->where);
}

void failed_requirement(Thread& thread) {
  fault(thread,
        requirement_message(*thread.node, std::span{thread.operands}.subspan(1, thread.node->operands.size() - 1)));
}

void map_shared(Thread& thread) {
  thread.results[0] = thread.word(1) * ThreadState::shared_window + thread.word(0) % ThreadState::shared_window;
}

void proxy_fence(Thread& thread) {
  if (RaceDetector* races = thread.block->cluster->races.get()) races->fence(thread);
}

/// A request that the block's registers can never meet would hang a GPU.
void set_registers(Group /*group*/, Thread& any) {
  Block& block = *any.block;
  const std::int64_t blocks = block.cluster->launch.kernel.launch.attributes[LaunchAttribute::MinBlocks];
  const std::int64_t at_launch = std::min<std::int64_t>(65536 / blocks / std::ssize(block.threads) / 8 * 8, 256);
  block.registers.resize(block.wgmmas.size(), at_launch);
  std::int64_t& own = block.registers[any.rank / warpgroup_threads];
  const std::int64_t wanted = any.node->attributes[0];
  if (any.node->attribute<bool>(1) ? wanted < own : wanted > own) {
    fault(any, cat("this warpgroup has ", own, " registers a thread, so it cannot ",
                   wanted < own ? "acquire" : "release", " its way to ", wanted, "."));
  }
  own = wanted;
  block.register_request = wanted > at_launch ? any.node : block.register_request;
  block.register_budget = at_launch * std::ssize(block.registers);
}

class Table {
 public:
  Table() {
    rows_.fill({.alone = unknown});
    alone(Op::Require, failed_requirement);
    alone(Op::Read, touch_accumulator);
    alone(Op::Write, touch_accumulator);

    together(Op::Barrier, Scope::Warp, block_barrier);
    together(Op::BarrierArrive, Scope::Warp, block_barrier);
    together(Op::SyncWarp, Scope::Mask, sync_lanes);
    together(Op::Shuffle, Scope::Mask, shuffle_lanes);
    together(Op::Elect, Scope::Warp, elect_lane);
    alone(Op::ClusterArrive, cluster_arrive);
    alone(Op::ClusterWait, cluster_wait);
    alone(Op::MapShared, map_shared);
    all_together(Op::SetRegisters, Scope::Warpgroup, set_registers);
    alone(Op::ProxyFence, proxy_fence);

    alone(Op::MbarrierInit, mbarrier_init);
    alone(Op::MbarrierInitFence, nothing);
    alone(Op::MbarrierArrive, mbarrier_arrive);
    alone(Op::MbarrierWait, mbarrier_wait);

    alone(Op::TensorMapPrefetch, nothing);
    alone(Op::TmaLoad, tma_load);
    alone(Op::TmaStore, tma_store);
    alone(Op::BulkCommit, bulk_commit);
    alone(Op::BulkWait, bulk_wait);

    all_together(Op::LoadMatrix, Scope::Warp, load_matrix);
    all_together(Op::StoreMatrix, Scope::Warp, store_matrix);
    all_together(Op::Wgmma, Scope::Warpgroup, wgmma);
    all_together(Op::WgmmaFence, Scope::Warpgroup, only_meet);
    all_together(Op::WgmmaCommit, Scope::Warpgroup, wgmma_commit);
    all_together(Op::WgmmaWait, Scope::Warpgroup, wgmma_wait);
  }

  const Instruction& operator[](Op op) const { return rows_[static_cast<std::size_t>(op)]; }

 private:
  Instruction& row(Op op) { return rows_[static_cast<std::size_t>(op)]; }
  void alone(Op op, void (*run)(Thread&)) { row(op) = {.alone = run}; }
  void together(Op op, Scope scope, void (*run)(Group, Thread&)) { row(op) = {.scope = scope, .together = run}; }
  void all_together(Op op, Scope scope, void (*run)(Group, Thread&)) {
    row(op) = {.scope = scope, .needs_all = true, .together = run};
  }

  std::array<Instruction, 256> rows_;
};

}  // namespace

const Instruction& instruction_for(Op op) {
  static const Table table;
  return table[op];
}

}  // namespace cutejit::detail

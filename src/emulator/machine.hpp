// The state of emulated threads and blocks.
#pragma once

#include "emulator/fibre.hpp"
#include "emulator/launch.hpp"
#include "emulator/tensor_memory.hpp"

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <utility>

namespace cutejit::detail {

class Cluster;
struct Block;

/// The emulator has few SMs, so that persistent kernels go round their loops on small problems.
inline constexpr int emulated_multiprocessors = 4;

/// Asynchronous operations in commit groups. They are carried out when they are waited for, which is as late as the
/// hardware may leave them.
struct AsyncQueue {
  struct Operation {
    const Node* node;
    std::uint32_t group;
    std::function<void()> complete;
  };

  std::deque<Operation> operations;
  std::uint32_t open_group = 1;
  // Their times count groups. Both are 0 until they are first used.
  Actor actor = 0;         ///< Of the accesses to shared memory.
  Actor global_actor = 0;  ///< Of a store's writes to global memory, which end later.
};

/// A queue that is made on first use, since most threads never use theirs.
struct LazyQueue {
  std::unique_ptr<AsyncQueue> queue;

  AsyncQueue& get() { return queue ? *queue : *(queue = std::make_unique<AsyncQueue>()); }
};

struct Thread : ThreadState {
  enum class Status : std::uint8_t { Ready, Gathering, Waiting, Polling, Exited };

  Block* block = nullptr;
  int rank = 0;  ///< In its block.
  Status status = Status::Ready;
  const Node* node = nullptr;  ///< The instruction that it is at, or was at last.
  std::uint32_t mask = 0;      ///< While it is gathering: the lanes that its instruction waits for.
  std::vector<std::max_align_t> frame;
  std::unique_ptr<Fibre> fibre;
  std::uint32_t cluster_phase = 0;  ///< The phases of the cluster barrier that it has arrived at.
  bool cluster_wait_due = false;
  LazyQueue bulk_stores;
  LazyQueue copies;
  LazyQueue tcgen05;  ///< Its MMAs, its copies to tensor memory, and their commits.
  LazyQueue tmem_loads;
  LazyQueue tmem_stores;
  std::size_t copies_started = 0;
  std::map<std::uint64_t, TensorMapSpec> acquired_maps;  ///< What each slot held when the thread last acquired it.

  /// What it last saw in a `while_` loop. Seeing one of these again means that it is waiting.
  struct Poll {
    const Node* node = nullptr;
    std::uint64_t address = 0;
    std::uint64_t value = 0;
    friend bool operator==(const Poll&, const Poll&) = default;
  };
  std::array<Poll, 4> polls;
  std::uint32_t polls_in_turn = 0;  ///< Since it last let others run.
  bool has_paused = false;          ///< It has let others run since a loop last reported its passes.

  ClusterNumber home = 0;
  Actor actor = 0;
  Time time = 1;
  Clock known;
  Time fenced_inits = 0;               ///< Its time at its last `mbarrier_init_fence`.
  const Node* last_barrier = nullptr;  ///< The last `sync_threads` that it reached.
  bool has_result_taints = false;      ///< Some of `result_taints` may not be zero.

  [[nodiscard]] int lane() const { return rank % warp_threads; }
  /// The value of an operand of its present instruction: whole, or the 32 bits that most operands have.
  [[nodiscard]] std::uint64_t operand(Input input) const { return operands[input.position]; }
  [[nodiscard]] std::uint32_t word(Input input) const { return static_cast<std::uint32_t>(operand(input)); }
  /// For an instruction with one result. Others fill `results`.
  void set_result(std::uint64_t value) const { *results = value; }

  /// The first actor of `moment` that this thread is not ordered after, or else its `end`.
  [[nodiscard]] Actor first_unknown(Moment moment) const {
    for (;; ++moment.first) {
      moment.first = known[Knowledge::Ordered].first_unknown(home, moment);
      if (moment.first == moment.end || moment.first != actor || moment.cluster != home) return moment.first;
    }
  }
  /// As `first_unknown`, but it is enough to know that the moment has ended.
  [[nodiscard]] Actor first_unended(Moment moment) const {
    while ((moment.first = first_unknown(moment)) != moment.end) {
      const Actor next = known[Knowledge::Ended].first_unknown(home, moment);
      if (next == moment.first) break;
      moment.first = next;
    }
    return moment.first;
  }
  [[nodiscard]] bool knows_end_of(const Moment& moment) const { return first_unended(moment) == moment.end; }

  /// Its own access at node `id`, now; and one that it starts there, and that `by` carries out at its time `when`.
  [[nodiscard]] Access access_at(NodeId id) const {
    Access access{};
    access.cluster = home;
    access.time = time;
    access.node = id;
    access.scope = ThreadScope::Device;
    access.actor = actor;
    return access;
  }
  [[nodiscard]] Access async_access_at(NodeId id, Actor by, Time when) const {
    Access access = access_at(id);
    access.time = when;
    access.is_async = true;
    access.actor = by;
    access.detail = actor;
    return access;
  }

  /// All that it has done so far, and all that it is ordered after. What it does from now on has a later time.
  Times past() {
    Times times = known[Knowledge::Ordered];
    times.raise(actor, time++);
    return times;
  }

  /// Publishes all that it has done so far.
  void release(Release& to) { to.add(known, actor, time++); }
};

/// The same place as the shared `address`, in block `rank` of the cluster.
constexpr std::uint32_t in_block(std::uint32_t rank, std::uint32_t address) {
  return rank * ThreadState::shared_window + address % ThreadState::shared_window;
}

/// The threads that execute one collective instruction, by lane. Those that take no part are null.
using Group = std::span<Thread* const>;

struct BlockBarrier {
  int arrived = 0;   ///< Threads, counted in whole warps.
  int expected = 0;  ///< 0 for all warps that have not exited.
  int count = 0;     ///< Of the threads whose condition holds.
  std::vector<Thread*> waiting;
  Release release;
};

struct EmulatedMbarrier {
  Access initialised{};
  std::int64_t arrivals = 0;
  std::int64_t pending_arrivals = 0;
  std::int64_t pending_bytes = 0;
  std::uint32_t phase = 0;
  std::vector<Thread*> waiting;

  Actor actor = 0;  ///< Of the copies that count their bytes here.
  Time time = 1;    ///< That actor's, which counts the phases since the place was first an mbarrier.
  Release arriving;
  Clock completed;
};

/// What a warpgroup has done since its last `wgmma_fence`.
struct WgmmaFenceState {
  bool has_fenced = false;
  std::map<NodeId, std::vector<const Node*>> touched;  ///< By accumulator and slot: a Read or a Write of it, or null.
};

struct Block {
  /// Its tensor memory, which is made on first use, since most blocks have none.
  EmulatedTensorMemory& tensor_memory() {
    if (!used_tensor_memory) used_tensor_memory = std::make_unique<EmulatedTensorMemory>();
    return *used_tensor_memory;
  }

  Cluster* cluster = nullptr;
  std::uint32_t rank = 0;
  std::array<std::uint32_t, 3> index{};
  std::span<Thread> threads;
  int live_warps = 0;
  std::vector<std::uint32_t> live;       ///< For each warp, the lanes that have not exited.
  std::vector<std::uint32_t> gathering;  ///< And those that wait for others at a collective instruction.
  std::array<BlockBarrier, named_barriers> barriers;
  std::map<std::uint32_t, EmulatedMbarrier> mbarriers;  ///< By address.
  std::vector<AsyncQueue> wgmmas;                       ///< For each warpgroup.
  std::vector<WgmmaFenceState> wgmma_fences;            ///< For each warpgroup.

  std::unique_ptr<EmulatedTensorMemory> used_tensor_memory;
  const Node* saw_refusal = nullptr;  ///< Where a thread learnt that no cluster was cancelled for it.

  // Registers for each thread, once a warpgroup has changed its share.
  std::vector<std::int64_t> registers;
  std::int64_t register_budget = 0;
  const Node* register_request = nullptr;

  Release exits;
  std::vector<const Thread*> leavers;  ///< Of the threads that have exited, one for each way in which they did.
  std::map<Actor, Access> visitors;  ///< The last access to its memory by each copy, and each thread of another block.
};

}  // namespace cutejit::detail

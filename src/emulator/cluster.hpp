// Runs the threads of one cluster at a time.
#pragma once

#include "emulator/access_counter.hpp"
#include "emulator/machine.hpp"
#include "emulator/pages.hpp"
#include "emulator/shared_records.hpp"
#include "emulator/shortcuts.hpp"

#include <exception>
#include <random>

namespace cutejit::detail {

class Cluster {
 public:
  explicit Cluster(Launch& the_launch);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster() = default;

  /// Makes this cluster `number` of the grid.
  void begin(std::int64_t its_number);
  /// Runs until it has ended, and returns true; or until all threads wait at the grid's barrier, or have polled once
  /// more to no effect. Throws EmulationError.
  bool advance();
  [[nodiscard]] bool at_grid_barrier() const { return grid_barrier.waiting.size() == threads.size(); }

  /// What the threads have done since this was last asked.
  struct Activity {
    std::uint64_t steps = 0;  ///< How often a thread was resumed, or has polled.
    bool progressed = false;  ///< Something has happened that another thread may be waiting for.
    bool counted = false;     ///< A thread has paused in a loop that may end by itself.
  };
  Activity take_activity() { return std::exchange(activity_, {}); }
  void note_progress() { activity_.progressed = true; }
  /// The thread's instruction has changed nothing, and has `seen` this at `address`. If it is going round a loop, the
  /// others run before it goes on.
  void poll(Thread& thread, std::uint64_t address, std::uint64_t seen);

  // What generated code imports.
  static bool on_execute(ThreadState* state, NodeId id) noexcept;
  static void* on_load(ThreadState* state, NodeId id, std::uint64_t address) noexcept;
  static bool on_store(ThreadState* state, NodeId id, std::uint64_t address, std::uint64_t low,
                       std::uint64_t high) noexcept;
  static bool on_branch(ThreadState* state, NodeId id) noexcept;
  static bool on_pass(ThreadState* state, NodeId id, std::uint64_t passes) noexcept;
  static void on_count(ThreadState* state, NodeId id, std::uint32_t operand, std::uint64_t steps,
                       std::uint64_t address) noexcept;
  static void* on_frame(ThreadState* state, std::uint64_t bytes) noexcept;
  static void on_yield(ThreadState* state) noexcept { static_cast<Thread*>(state)->fibre->yield(); }

  void wake(Thread& thread);

  /// Wakes them all, knowing what `released` knows.
  void wake_all(std::vector<Thread*>& waiting, const Clock& released);
  void acquire(Thread& thread, const Clock& released) { acquire_.into(thread.known, released); }

  /// Shared memory by its address in the cluster.
  [[nodiscard]] std::byte* shared(std::uint32_t address) const { return shared_.data() + address; }

  [[nodiscard]] NodeId id_of(const Node& node) const {
    return static_cast<NodeId>(&node - launch.kernel.graph.nodes.data());
  }

  /// The actor of every cp.async until it lands. No thread ever knows of it.
  [[nodiscard]] Actor in_flight() const { return static_cast<Actor>(threads.size()); }
  /// A thread that knows time 1 of this actor knows that block `rank` has started.
  [[nodiscard]] Actor start_of_block(std::size_t rank) const { return in_flight() + 1 + static_cast<Actor>(rank); }
  /// An actor for asynchronous work.
  Actor new_actor() { return next_actor_++; }

  /// A copy that completes on an mbarrier. It is carried out once no thread can go on without it.
  struct Transfer {
    EmulatedMbarrier* barrier;
    std::function<void()> complete;
  };

  struct Barrier {
    std::size_t arrived = 0;
    std::uint32_t phase = 0;
    std::vector<Thread*> waiting;
    Release arriving;
    Clock completed;
  };

  Launch& launch;
  ClusterNumber number = 0;
  std::uint64_t first_thread = 0;  ///< The number of its first thread in the grid.
  std::vector<Thread> threads;
  std::vector<Block> blocks;
  std::size_t live_threads = 0;
  std::deque<Transfer> transfers;
  Barrier barrier;
  BlockBarrier grid_barrier;
  Clock after_prior_grid;  ///< Knows only that the kernel ahead has ended.

  // These are used only with checks.
  std::unique_ptr<SharedRecords> shared_records;
  std::unique_ptr<RecordsCache> global_records;
  Shortcuts shortcuts{launch};
  std::set<std::uint32_t> given_to_foreign_code;  ///< The starts of such shared allocations.
  Publications publications;                      ///< In its shared memory.
  std::set<Publication*> published;               ///< Those in global memory that hold something for it alone.
  Times released;                                 ///< All that it has published to other clusters.

 private:
  void place_blocks();
  void place_thread(Thread& thread, Block& block, int rank);
  void run_independent_threads();
  void reset();
  static void* load_in_full(Thread& thread, NodeId id, std::uint64_t address) noexcept;
  static bool store_in_full(Thread& thread, NodeId id, std::uint64_t address, const std::byte* value) noexcept;
  void end();
  void pause(Thread& thread, bool may_end_by_itself);
  Thread& next_ready();
  void step(Thread& thread);
  bool finish_transfer();
  bool settle_active_masks();
  bool execute(Thread& thread, const Node& node);
  void try_gather(Thread& thread);
  void exit(Thread& thread);

  Pages shared_;
  std::vector<std::uint64_t> words_;  ///< The operands and results of all threads.
  std::array<std::uint32_t, 3> index_{};
  std::deque<Thread*> ready_;
  std::vector<Thread*> polling_;
  Activity activity_;
  Actor next_actor_ = 0;
  Acquire acquire_;
  AccessCounter counter_{launch.kernel.graph, volume(launch.request.shape.block)};
  std::minstd_rand random_;  // NOLINT(bugprone-random-generator-seed): `begin` seeds it.
  std::exception_ptr failure_;
};

}  // namespace cutejit::detail

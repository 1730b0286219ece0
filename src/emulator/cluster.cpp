#include "emulator/cluster.hpp"

#include "core/format.hpp"
#include "emulator/async.hpp"
#include "emulator/barriers.hpp"
#include "emulator/deadlock.hpp"
#include "emulator/instructions.hpp"
#include "emulator/memory.hpp"
#include "emulator/report.hpp"
#include "emulator/undefined.hpp"

#include <cstring>

namespace cutejit::detail {
namespace {

void set_position(ThreadState& thread, const inst::PositionAxes& axes, const std::array<std::uint32_t, 3>& values) {
  for (std::size_t axis = 0; axis < axes.size(); ++axis)
    thread.position[static_cast<std::size_t>(axes[axis])] = values[axis];
}

/// Runs `work`, keeping any exception from generated code.
template <class Result, class Work>
Result guarded(std::exception_ptr& failure, const Work& work) noexcept {
  try {
    return work();
  } catch (...) {
    failure = std::current_exception();
    return {};
  }
}

}  // namespace

Cluster::Cluster(Launch& the_launch) : launch(the_launch), blocks(volume(launch.request.shape.cluster)) {
  const auto block_threads = static_cast<std::size_t>(volume(launch.request.shape.block));
  threads.resize(launch.kernel.independent ? 1 : blocks.size() * block_threads);
  words_.resize(threads.size() * (launch.kernel.most_operands + launch.kernel.most_results));
  after_prior_grid.end_prior_grid();
  if (launch.records) global_records = std::make_unique<RecordsCache>(*launch.records);
  if (!launch.kernel.independent) shared_ = Pages{blocks.size() * ThreadState::shared_window};
}

void Cluster::place_blocks() {
  index_ = cluster_index(launch.request.shape, number);
  for (std::uint32_t rank = 0; rank < blocks.size(); ++rank) {
    Block& block = blocks[rank];
    block.cluster = this;
    block.rank = rank;
    block.index = block_index(launch.request.shape, number, rank);
  }
}

void Cluster::place_thread(Thread& thread, Block& block, int rank) {
  thread.block = &block;
  thread.rank = rank;
  thread.home = number;
  thread.shared = shared_.data();
  thread.operands = &words_[(&thread - threads.data()) * (words_.size() / threads.size())];
  thread.results = thread.operands + launch.kernel.most_operands;
  set_position(thread, inst::thread_axes, unflatten(rank, launch.request.shape.block));
  set_position(thread, inst::block_axes, block.index);
  set_position(thread, inst::in_cluster_axes, unflatten(block.rank, launch.request.shape.cluster));
  set_position(thread, inst::cluster_axes, index_);
  thread.position[static_cast<std::size_t>(inst::PositionRegister::RankInCluster)] = block.rank;
}

void Cluster::run_independent_threads() {
  Thread& thread = threads.front();
  const auto [width, height, depth] = launch.request.shape.block;
  thread.actor = 0;
  for (Block& block : blocks) {
    place_thread(thread, block, 0);
    for (std::uint32_t z = 0; z < depth; ++z) {
      for (std::uint32_t y = 0; y < height; ++y) {
        for (std::uint32_t x = 0; x < width; ++x, ++thread.actor) {
          set_position(thread, inst::thread_axes, {x, y, z});
          launch.kernel.start(&thread, launch.request.parameters);
          if (failure_) std::rethrow_exception(failure_);
        }
      }
    }
  }
}

void Cluster::reset() {
  const int block_threads = static_cast<int>(threads.size() / blocks.size());
  const int warps = (block_threads + warp_threads - 1) / warp_threads;
  for (Block& block : blocks) {
    block.threads = std::span{threads}.subspan(static_cast<std::size_t>(block.rank) * block_threads, block_threads);
    block.live_warps = warps;
    block.live.assign(warps, 0);
    block.gathering.assign(warps, 0);
    block.wgmmas.resize((block_threads + warpgroup_threads - 1) / warpgroup_threads);
    block.wgmma_fences.resize(block.wgmmas.size());
    Clock at_start;
    if (blocks.size() > 1) at_start.edit(Knowledge::Ordered).raise(start_of_block(block.rank), 1);
    for (int rank = 0; rank < block_threads; ++rank) {
      Thread& thread = block.threads[rank];
      auto frame = std::move(thread.frame);
      thread = {};
      thread.frame = std::move(frame);
      thread.actor = static_cast<Actor>(&thread - threads.data());
      thread.known = at_start;
      place_thread(thread, block, rank);
      block.live[rank / warp_threads] |= 1U << thread.lane();
      ready_.push_back(&thread);
    }
    // What is read before it is written should not look like a plausible zero.
    std::memset(shared(block.rank * ThreadState::shared_window), 0xff, launch.request.shape.shared_bytes);
  }
  live_threads = threads.size();
  barrier = {};
  transfers.clear();
  next_actor_ = start_of_block(blocks.size());
  note_progress();
  if (launch.kernel.checked)
    shared_records = std::make_unique<SharedRecords>(blocks.size(), launch.request.shape.shared_bytes);
}

void Cluster::begin(std::int64_t its_number) {
  number = static_cast<ClusterNumber>(its_number);
  first_thread = its_number * cluster_threads(launch.request.shape);
  if (!launch.kernel.independent) std::ranges::generate(blocks, [] { return Block{}; });
  place_blocks();
  if (launch.records) launch.records->begin_cluster(number);
  if (launch.kernel.independent) return run_independent_threads();
  reset();
  random_.seed(launch.seed + number);
}

void Cluster::end() {
  counter_.hand_in(*launch.accesses);
  if (!launch.records) return;
  launch.records->end_cluster(number, std::exchange(released, {}));
  publications.clear();
  given_to_foreign_code.clear();
  for (Publication* publication : std::exchange(published, {})) {
    publication->to_cluster.erase(number);
    for (const Block& block : blocks) publication->to_block.erase({number, block.rank});
  }
}

bool Cluster::advance() {
  for (Thread* thread : polling_) wake(*thread);
  polling_.clear();
  while (live_threads > 0) {
    if (!ready_.empty()) {
      step(next_ready());
    } else if (settle_active_masks() || finish_transfer()) {
      continue;
    } else if (polling_.empty() && !at_grid_barrier()) {
      report_deadlock({this});
    } else {
      return false;
    }
  }
  end();
  return true;
}

void Cluster::poll(Thread& thread, std::uint64_t address, std::uint64_t seen) {
  // A loop that watches more places than the thread remembers must let others run too.
  constexpr std::uint32_t most_polls_in_turn = 64;
  const Site& site = launch.kernel.sites[id_of(*thread.node)];
  if (!site.is_in_loop) return;
  ++activity_.steps;
  const Thread::Poll present{thread.node, address, seen};
  if (std::ranges::find(thread.polls, present) == thread.polls.end()) {
    std::shift_right(thread.polls.begin(), thread.polls.end(), 1);
    thread.polls.front() = present;
    if (++thread.polls_in_turn < most_polls_in_turn) return;
  }
  thread.has_paused = true;
  pause(thread, site.is_in_counting_loop);
}

void Cluster::pause(Thread& thread, bool may_end_by_itself) {
  thread.status = Thread::Status::Polling;
  thread.polls_in_turn = 0;
  polling_.push_back(&thread);
  activity_.counted = activity_.counted || may_end_by_itself;
}

/// Answers the lanes of one warp that wait at the same ActiveMask; false if there are none. It is called when no thread
/// is ready, so no more lanes can come, and those are the active ones.
bool Cluster::settle_active_masks() {
  if (!launch.kernel.reads_active_mask) return false;
  const auto asks = [](const Thread& t) {
    return t.status == Thread::Status::Waiting && isa<inst::ActiveMask>(*t.node);
  };
  const auto first = std::ranges::find_if(threads, asks);
  if (first == threads.end()) return false;
  std::vector<Thread*> active;
  std::uint32_t mask = 0;
  for (Thread& other : first->block->threads.subspan(first->rank)) {
    if (other.rank / warp_threads != first->rank / warp_threads || !asks(other) || other.node != first->node) continue;
    mask |= 1U << other.lane();
    active.push_back(&other);
  }
  for (Thread* thread : active) thread->set_result(mask);
  wake_all(active, {});
  return true;
}

Thread& Cluster::next_ready() {
  if (launch.seed != 0) std::swap(ready_.front(), ready_[random_() % ready_.size()]);
  Thread& thread = *ready_.front();
  ready_.pop_front();
  return thread;
}

void Cluster::step(Thread& thread) {
  ++activity_.steps;
  if (launch.kernel.debug) {
    if (!thread.fibre)
      thread.fibre =
          std::make_unique<Fibre>([this, &thread] { launch.kernel.start(&thread, launch.request.parameters); });
    thread.fibre->resume();
  } else {
    launch.kernel.start(&thread, launch.request.parameters);
  }
  if (failure_) std::rethrow_exception(failure_);
  if (thread.finished) exit(thread);
}

bool Cluster::finish_transfer() {
  if (transfers.empty()) return false;
  auto chosen = std::ranges::find_if(transfers, [](const Transfer& t) { return !t.barrier->waiting.empty(); });
  if (chosen == transfers.end()) chosen = transfers.begin();
  const Transfer transfer = std::move(*chosen);
  transfers.erase(chosen);
  transfer.complete();
  return true;
}

void Cluster::wake(Thread& thread) {
  thread.status = Thread::Status::Ready;
  ready_.push_back(&thread);
}

void Cluster::wake_all(std::vector<Thread*>& waiting, const Clock& released) {
  for (Thread* thread : waiting) {
    acquire(*thread, released);
    wake(*thread);
  }
  waiting.clear();
}

bool Cluster::execute(Thread& thread, const Node& node) {
  thread.node = &node;
  if (thread.used_taint != 0) report_use_of_undefined(thread);
  if (!traits_of(node).is_collective()) {
    execute_alone(thread);
    return thread.status == Thread::Status::Ready;
  }
  const auto mask = lane_mask(node);
  thread.mask = mask ? thread.word(*mask) : all_lanes;
  thread.status = Thread::Status::Gathering;
  thread.block->gathering[thread.rank / warp_threads] |= 1U << thread.lane();
  try_gather(thread);
  return false;
}

/// Executes the collective instruction that `thread` is at, if all who take part in it have come.
void Cluster::try_gather(Thread& thread) {
  Block& block = *thread.block;
  const Traits& traits = traits_of(*thread.node);
  const Party party = traits.party;
  const int width = party == Party::Warpgroup ? warpgroup_threads : warp_threads;
  const int first = thread.rank / width * width;
  const std::uint32_t mask = thread.mask;
  if ((mask >> thread.lane() & 1) == 0)
    fault(thread, fmt::format("lane {} is not in the mask of its own {}.", thread.lane(), traits.name));
  const int end_warp = std::min((first + width) / warp_threads, static_cast<int>(block.live.size()));
  for (int warp = first / warp_threads; warp < end_warp; ++warp) {
    if ((mask & block.live[warp] & ~block.gathering[warp]) != 0) return;
  }

  std::array<Thread*, warpgroup_threads> members{};
  for (int i = 0; i < width; ++i) {
    const int rank = first + i;
    const bool is_live = rank < std::ssize(block.threads) && block.threads[rank].status != Thread::Status::Exited;
    if (!is_live && (party == Party::WholeWarp || party == Party::Warpgroup)) {
      fault(thread, fmt::format("{} needs all {} threads, and thread {} has exited or was never launched.", traits.name,
                                width, rank));
    }
    if (!is_live || (mask >> (i % warp_threads) & 1) == 0) continue;
    Thread& other = block.threads[rank];
    // Lanes with a mask may meet at different lines, or be on their way to another meeting first.
    const bool same = party == Party::Mask ? other.node->family == thread.node->family && other.mask == mask
                                           : other.node == thread.node;
    if (!same) return;
    members[i] = &other;
  }

  const Group group{members.data(), static_cast<std::size_t>(width)};
  for (int warp = first / warp_threads; warp < end_warp; ++warp) block.gathering[warp] &= ~mask;
  execute_together(group, thread);
  for (Thread* member : group) {
    if (member != nullptr && member->status == Thread::Status::Gathering) wake(*member);
  }
}

void Cluster::exit(Thread& thread) {
  Block& block = *thread.block;
  const int warp = thread.rank / warp_threads;
  thread.status = Thread::Status::Exited;
  thread.release(block.exits);
  --live_threads;
  note_progress();
  block.live[warp] &= ~(1U << thread.lane());
  if (block.live[warp] == 0) --block.live_warps;

  // Whoever waited for this thread waits no more.
  const int first = thread.rank / warpgroup_threads * warpgroup_threads;
  for (int other = first / warp_threads;
       other < std::min<std::ptrdiff_t>((first + warpgroup_threads) / warp_threads, std::ssize(block.live)); ++other) {
    for (std::uint32_t lanes = block.gathering[other]; lanes != 0; lanes &= (lanes - 1) & block.gathering[other]) {
      try_gather(block.threads[other * warp_threads + std::countr_zero(lanes)]);
    }
  }
  leave_barriers(thread);
  if (block.live_warps == 0) finish_block(block);
}

bool Cluster::on_execute(ThreadState* state, NodeId id) noexcept {
  auto& thread = *static_cast<Thread*>(state);
  Cluster& cluster = *thread.block->cluster;
  return guarded<bool>(cluster.failure_, [&] { return cluster.execute(thread, cluster.launch.kernel.graph[id]); });
}

[[gnu::noinline]] void* Cluster::load_in_full(Thread& thread, NodeId id, std::uint64_t address) noexcept {
  return guarded<void*>(thread.block->cluster->failure_, [&] { return checked_load(thread, id, address); });
}

[[gnu::noinline]] bool Cluster::store_in_full(Thread& thread, NodeId id, std::uint64_t address,
                                              const std::byte* value) noexcept {
  return guarded<bool>(thread.block->cluster->failure_, [&] {
    checked_store(thread, id, address, value);
    return true;
  });
}

void* Cluster::on_load(ThreadState* state, NodeId id, std::uint64_t address) noexcept {
  auto& thread = *static_cast<Thread*>(state);
  const Cluster& cluster = *thread.block->cluster;
  thread.node = &cluster.launch.kernel.graph[id];
  if (cluster.shortcuts.load(thread, cluster.first_thread, id, address)) return std::bit_cast<void*>(address);
  return load_in_full(thread, id, address);
}

bool Cluster::on_store(ThreadState* state, NodeId id, std::uint64_t address, std::uint64_t low,
                       std::uint64_t high) noexcept {
  auto& thread = *static_cast<Thread*>(state);
  const Cluster& cluster = *thread.block->cluster;
  thread.node = &cluster.launch.kernel.graph[id];
  const std::array words{low, high};
  const std::byte* value = std::as_bytes(std::span{words}).data();
  return cluster.shortcuts.store(thread, id, address, value) || store_in_full(thread, id, address, value);
}

bool Cluster::on_branch(ThreadState* state, NodeId id) noexcept {
  auto& thread = *static_cast<Thread*>(state);
  Cluster& cluster = *thread.block->cluster;
  return guarded<bool>(cluster.failure_, [&] {
    const Node* before = std::exchange(thread.node, &cluster.launch.kernel.graph[id]);
    report_use_of_undefined(thread);
    thread.node = before;
    return true;
  });
}

bool Cluster::on_pass(ThreadState* state, NodeId id, std::uint64_t passes) noexcept {
  auto& thread = *static_cast<Thread*>(state);
  Cluster& cluster = *thread.block->cluster;
  const Site& site = cluster.launch.kernel.sites[id];
  if (passes == 0 && !site.is_in_loop) cluster.note_progress();
  if (std::exchange(thread.has_paused, false) || passes == 0) return true;
  thread.node = &cluster.launch.kernel.graph[id];
  return guarded<bool>(cluster.failure_, [&] {
    cluster.pause(thread, site.is_in_counting_loop);
    return false;
  });
}

void Cluster::on_count(ThreadState* state, NodeId id, std::uint32_t operand, std::uint64_t steps,
                       std::uint64_t address) noexcept {
  const auto& thread = *static_cast<Thread*>(state);
  Cluster& cluster = *thread.block->cluster;
  guarded<bool>(cluster.failure_, [&] {
    cluster.counter_.note(thread, id, operand, steps, address);
    return true;
  });
}

void* Cluster::on_frame(ThreadState* state, std::uint64_t bytes) noexcept {
  std::vector<std::max_align_t>& frame = static_cast<Thread*>(state)->frame;
  frame.resize(bytes / sizeof(std::max_align_t) + 1);
  return frame.data();
}

}  // namespace cutejit::detail

// A warp: its registers, and where each of its lanes is in the code.
#pragma once

#include "error.hpp"
#include "kernel.hpp"

#include <bit>

namespace ptx_runner {

struct Block;
struct Cluster;

inline constexpr int warp_size = 32;
inline constexpr Mask all_lanes = ~Mask{0};

constexpr Mask lane_mask(int lane) { return Mask{1} << lane; }

/// The numbers of the bits that are set in a mask, for a range-based loop.
struct BitsOf {
  Mask rest;

  [[nodiscard]] BitsOf begin() const { return *this; }
  [[nodiscard]] static BitsOf end() { return {0}; }
  int operator*() const { return std::countr_zero(rest); }
  void operator++() { rest &= rest - 1; }
  bool operator==(const BitsOf&) const = default;
};

/// The effect of an asynchronous instruction. It remembers that instruction, for the sake of errors.
struct Deferred {
  const Warp* warp;
  const Statement* source;
  std::function<void()> effect;

  void operator()() const;
};

/// One thread's asynchronous copies of one kind. Each is made only when the thread waits for it, or exits.
class CopyGroups {
 public:
  void add(Deferred copy) { open_.push_back(std::move(copy)); }
  void commit();

  /// Makes the copies of all but the newest `pending` groups that have been committed.
  void wait(std::size_t pending);
  void finish_all();

 private:
  std::vector<Deferred> open_;
  std::vector<std::vector<Deferred>> committed_;
};

/// Lanes that are at the same instruction execute it together. Of several such paths, the one that is earliest in the
/// code goes first, which tends to bring them together again. Nothing relies on that: an instruction that needs other
/// lanes waits for them.
class Warp {
 public:
  Warp(Block& owner, int number, Mask lanes);

  /// Runs until each path waits for something, or for a limited time.
  void take_turn();

  /// Makes `lanes` try the current instruction again in the next turn.
  void stall(Mask lanes);

  /// Ends the turn of the current path after this instruction, which has looked at something that others may change.
  void yield() { yielded_ = true; }

  void jump(Mask lanes, int target);
  void exit(Mask lanes);

  /// Whether `lanes` are all of the warp that has not exited. If not, they stall.
  bool gather(Mask lanes);

  /// Likewise for an instruction that needs all 32 lanes.
  bool gather_whole(Mask lanes);

  /// Those of `lanes` that have with them all the living lanes which their register `members` names. The others stall.
  Mask gather_members(Mask lanes, Slot members);

  /// The low word of a register that must be the same in all of `lanes`.
  std::uint32_t uniform(Mask lanes, Slot slot, std::string_view what);

  Bits& at(Slot slot, int lane) { return registers_[slot * warp_size + lane]; }

  [[nodiscard]] Mask living() const { return living_; }
  [[nodiscard]] Deferred deferred(std::function<void()> effect) const;

  /// "block (0, 1, 0), warp 3"
  [[nodiscard]] std::string name() const;

  /// The instruction at which each path last had to wait.
  [[nodiscard]] std::vector<const Statement*> waits() const;

  Block& block;
  int index;
  std::vector<Byte> local_memory;  ///< Of one lane after another.
  std::array<CopyGroups, warp_size> small_copies;
  std::array<CopyGroups, warp_size> bulk_copies;

  /// Set while the whole warp is stalled in an instruction whose arrival it has already made. It says what for.
  std::optional<std::uint64_t> ticket;

  Mask at_cluster_barrier = 0;    ///< They have arrived, and the barrier is not complete.
  Mask past_cluster_barrier = 0;  ///< The barrier is complete, and they have not yet waited for it.

 private:
  struct Path {
    int next;
    Mask lanes;
    bool is_resting = false;  ///< Its part in this turn is over.
    int previous = 0;
  };

  void execute(const Path& path);
  void add_path(int next, Mask lanes, bool is_resting);

  const std::vector<Instruction>& code_;
  std::vector<Bits> registers_;
  std::vector<Path> paths_;  ///< In the order of the code.
  Mask living_;
  int current_ = 0;
  Mask advancing_ = 0;  ///< The lanes of the current path that will go on to the next instruction.
  bool yielded_ = false;
};

/// One lane of a warp.
struct Thread {
  Warp& warp;
  int lane;

  Bits& operator[](Slot slot) const { return warp.at(slot, lane); }
  [[nodiscard]] std::uint32_t word(Slot slot) const { return static_cast<std::uint32_t>((*this)[slot]); }
  [[nodiscard]] bool holds(Condition condition) const {
    return ((*this)[condition.slot] & 1) != Bits{condition.negated};
  }
  [[nodiscard]] Block& block() const { return warp.block; }
  [[nodiscard]] Cluster& cluster() const;
};

/// The action of an instruction that each thread executes on its own.
template <class Step>
Action per_thread(Step step) {
  return [step = std::move(step)](Warp& warp, Mask lanes) {
    for (const int lane : BitsOf{lanes}) step(Thread{warp, lane});
  };
}

}  // namespace ptx_runner

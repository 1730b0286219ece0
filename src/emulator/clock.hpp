// Vector clocks: what a thread knows to have happened.
#pragma once

#include "emulator/grid_clock.hpp"

#include <algorithm>
#include <array>
#include <vector>

namespace cutejit::detail {

/// The actors from `first` to just before `end` of one cluster, each at `time`.
struct Moment {
  ClusterNumber cluster;
  Actor first;
  Actor end;
  Time time;
};

/// The latest known time of each actor, as a thread of some cluster, its home, holds it. Copies share their memory.
class Times {
 public:
  [[nodiscard]] bool empty() const { return local_ == nullptr && single_time_ == 0 && remote_.empty(); }

  /// The first actor of `moment` that is not known to have reached its time, or else its `end`.
  [[nodiscard]] Actor first_unknown(ClusterNumber home, const Moment& moment) const {
    for (Actor actor = moment.first;;) {
      while (moment.cluster == home && actor < moment.end && local(actor) >= moment.time) ++actor;
      if (actor == moment.end || remote_.empty()) return actor;
      const Actor next = remote_.first_unknown(moment.cluster, actor, moment.end, moment.time);
      if (next == actor || next == moment.end) return next;
      actor = next;
    }
  }

  /// For an actor of the home cluster.
  void raise(Actor actor, Time time);

  /// Learns all that `other` knows.
  void join(const Times& other) { join(other, {}); }
  /// As `join`. The parts that `other` shares with `joined_before` are known already, and are skipped.
  void join(const Times& other, const Times& joined_before);

  /// The same knowledge, in a form that any cluster can join.
  [[nodiscard]] Times exported(ClusterNumber home) const;

 private:
  [[nodiscard]] Time local(Actor actor) const {
    const Time listed = local_ && actor < local_->size() ? (*local_)[actor] : 0;
    return actor == single_actor_ ? std::max(listed, single_time_) : listed;
  }
  std::vector<Time>& own_local(std::size_t size);

  std::shared_ptr<std::vector<Time>> local_;  ///< By actor of the home cluster.
  // One more actor of the home cluster, so that a thread can add itself without a copy of `local_`.
  Actor single_actor_ = 0;
  Time single_time_ = 0;
  GridClock remote_;  ///< What has come through global memory, which may concern the home cluster too.
};

/// The ways in which a thread can know of what others have done.
enum class Knowledge : std::uint8_t {
  Ordered,      ///< It comes before all that the thread does, in PTX's causality order.
  Ended,        ///< It is over, but the thread need not see what it wrote. Another block's `arrive_at` gives this.
  SharedProxy,  ///< A proxy fence has made its writes to shared memory visible to TMA and wgmma.
  GlobalProxy,  ///< A proxy fence has done so for global memory.
  // A releasing fence of at least this scope has followed it, so even a relaxed atomic write publishes it.
  FencedForBlock,
  FencedForCluster,
  FencedForDevice,
  // A relaxed read has seen it published, so an acquiring fence of at least this scope makes it `Ordered`.
  SeenInBlock,
  SeenInCluster,
  SeenInDevice,
};
inline constexpr std::size_t kinds_of_knowledge = 10;

/// All that a thread knows. Threads that synchronise share one, so most joins cost nothing.
class Clock {
 public:
  [[nodiscard]] const Times& operator[](Knowledge kind) const { return state().times[static_cast<std::size_t>(kind)]; }
  /// The knowledge of one kind, to be changed. Clocks that share it keep the old one.
  Times& edit(Knowledge kind) { return own_state().times[static_cast<std::size_t>(kind)]; }

  /// Whether the kernel ahead in the stream has ended.
  [[nodiscard]] bool prior_grid_has_ended() const { return state().prior_grid_has_ended; }
  void end_prior_grid() { own_state().prior_grid_has_ended = true; }

  /// As `Times::join`, for each kind of knowledge.
  void join(const Clock& other, const Clock& joined_before = {});

  /// What a flag passes on whose writer has this clock, and publishes `times` as knowledge of this `kind`.
  [[nodiscard]] Clock publishing(Knowledge kind, const Times& times) const;

  /// What is `Ordered` or `Ended`, with the proxy fences for global memory, in a form that any cluster can join.
  [[nodiscard]] Clock exported(ClusterNumber home) const;

  /// Whether both are the same object, which is quick to tell.
  [[nodiscard]] bool shares(const Clock& other) const { return state_ == other.state_; }

 private:
  struct State {
    std::array<Times, kinds_of_knowledge> times;
    bool prior_grid_has_ended = false;
  };

  [[nodiscard]] const State& state() const { return state_ ? *state_ : nothing; }
  State& own_state();

  static const State nothing;
  std::shared_ptr<State> state_;
};

/// Gathers what arriving threads know, skipping what it has just seen.
class Release {
 public:
  void add(const Clock& known, Actor actor, Time time) {
    if (!known.shares(last_)) {
      clock.join(known, last_);
      last_ = known;
    }
    clock.edit(Knowledge::Ordered).raise(actor, time);
  }

  Clock clock;

 private:
  Clock last_;
};

/// Joins one clock into many, once for each run of clocks that are shared.
class Acquire {
 public:
  void into(Clock& known, const Clock& released) {
    if (!known.shares(before_) || !released.shares(released_)) {
      before_ = known;
      released_ = released;
      after_ = known;
      after_.join(released);
    }
    known = after_;
  }

 private:
  Clock before_;
  Clock released_;
  Clock after_;
};

}  // namespace cutejit::detail

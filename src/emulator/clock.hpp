// Vector clocks: what a thread knows to have happened.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

namespace cutejit::detail {

/// A thread of the cluster, or a stream of asynchronous work. Each counts its own time, from 1.
using Actor = std::uint32_t;

/// The latest time of each actor that is known. Threads that synchronise share one, so most joins cost nothing.
class Clock {
 public:
  [[nodiscard]] std::uint32_t operator[](Actor actor) const {
    return times_ && actor < times_->size() ? (*times_)[actor] : 0;
  }

  void raise(Actor actor, std::uint32_t time) {
    if ((*this)[actor] >= time) return;
    own(actor + 1)[actor] = time;
  }

  void join(const Clock& other) {
    if (!other.times_ || times_ == other.times_) return;
    if (!times_) {
      times_ = other.times_;
      return;
    }
    std::vector<std::uint32_t>& times = own(other.times_->size());
    std::ranges::transform(*other.times_, times, times.begin(),
                           [](std::uint32_t a, std::uint32_t b) { return std::max(a, b); });
  }

  /// Whether both are the same object, which is quick to tell.
  [[nodiscard]] bool shares(const Clock& other) const { return times_ == other.times_; }

 private:
  std::vector<std::uint32_t>& own(std::size_t size) {
    if (!times_) {
      times_ = std::make_shared<std::vector<std::uint32_t>>();
    } else if (times_.use_count() > 1) {
      times_ = std::make_shared<std::vector<std::uint32_t>>(*times_);
    }
    if (times_->size() < size) times_->resize(size);
    return *times_;
  }

  std::shared_ptr<std::vector<std::uint32_t>> times_;
};

/// Gathers what arriving threads know, skipping a clock that it has just seen.
class Release {
 public:
  void add(const Clock& known, Actor actor, std::uint32_t time) {
    if (!known.shares(last_)) clock.join(known);
    last_ = known;
    clock.raise(actor, time);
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

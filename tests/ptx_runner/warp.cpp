#include "machine.hpp"

#include <algorithm>
#include <utility>

namespace ptx_runner {
namespace {

/// The most instructions that a warp executes before the next has its turn.
constexpr int turn_length = 4096;

[[noreturn]] void blame(const Warp& warp, const Statement& source, const Fault& fault) {
  throw Error{join(describe(source), " of ", warp.block.cluster.grid.kernel.source->name, ", ", warp.name(), ": ",
                   fault.what())};
}

}  // namespace

void Deferred::operator()() const {
  try {
    effect();
    warp->block.cluster.has_progressed = true;
  } catch (const Fault& fault) {
    blame(*warp, *source, fault);
  }
}

void CopyGroups::commit() { committed_.push_back(std::exchange(open_, {})); }

void CopyGroups::wait(std::size_t pending) {
  for (; committed_.size() > pending; committed_.erase(committed_.begin())) {
    for (const Deferred& copy : committed_.front()) copy();
  }
}

void CopyGroups::finish_all() {
  if (!open_.empty()) commit();
  wait(0);
}

Cluster& Thread::cluster() const { return warp.block.cluster; }

Warp::Warp(Block& owner, int number, Mask lanes)
    : block(owner),
      index(number),
      local_memory(owner.cluster.grid.kernel.local_bytes * warp_size, poison_byte),
      code_(owner.cluster.grid.kernel.code),
      registers_(std::size_t{owner.cluster.grid.kernel.slots} * warp_size, poison),
      paths_{{0, lanes}},
      living_(lanes) {
  for (const Preset& preset : block.cluster.grid.kernel.presets) {
    for (const int lane : BitsOf{lanes}) at(preset.slot, lane) = preset.value({*this, lane});
  }
}

void Warp::take_turn() {
  for (Path& path : paths_) path.is_resting = false;
  try {
    for (int step = 0; step < turn_length; ++step) {
      const auto chosen = std::ranges::find(paths_, false, &Path::is_resting);
      if (chosen == paths_.end()) return;
      const Path path = *chosen;
      paths_.erase(chosen);
      execute(path);
    }
  } catch (const Fault& fault) {
    blame(*this, *code_[current_].source, fault);
  }
  block.cluster.has_progressed = true;  // It is computing, and not waiting.
}

void Warp::execute(const Path& path) {
  current_ = path.next;
  advancing_ = path.lanes;
  yielded_ = false;
  const Instruction& instruction = code_[current_];
  Mask active = path.lanes;
  if (instruction.guard) {
    for (const int lane : BitsOf{path.lanes}) {
      if (!Thread{*this, lane}.holds(*instruction.guard)) active &= ~lane_mask(lane);
    }
  }
  if (active != 0) instruction.action(*this, active);
  block.cluster.grid.statistics.thread_instructions += std::popcount(advancing_);
  add_path(current_ + 1, advancing_, yielded_);
}

void Warp::add_path(int next, Mask lanes, bool is_resting) {
  if (lanes == 0) return;
  advancing_ &= ~lanes;
  const auto place = std::ranges::lower_bound(paths_, next, {}, &Path::next);
  if (place != paths_.end() && place->next == next) {
    *place = {next, place->lanes | lanes, place->is_resting && is_resting, current_};
  } else {
    paths_.insert(place, {next, lanes, is_resting, current_});
  }
}

void Warp::stall(Mask lanes) { add_path(current_, lanes, true); }

void Warp::jump(Mask lanes, int target) { add_path(target, lanes, false); }

void Warp::exit(Mask lanes) {
  for (const int lane : BitsOf{lanes}) {
    small_copies[lane].finish_all();
    bulk_copies[lane].finish_all();
  }
  advancing_ &= ~lanes;
  living_ &= ~lanes;
  block.cluster.has_progressed = true;
  if (living_ == 0) block.retire_warp();
}

bool Warp::gather(Mask lanes) {
  if (lanes != living_) stall(lanes);
  return lanes == living_;
}

bool Warp::gather_whole(Mask lanes) {
  require(living_ == all_lanes, "it needs a whole warp, but only the lanes ", Hex{living_}, " are alive");
  return gather(lanes);
}

Mask Warp::gather_members(Mask lanes, Slot members) {
  Mask ready = 0;
  for (const int lane : BitsOf{lanes}) {
    const auto named = static_cast<Mask>(at(members, lane));
    require((named & lane_mask(lane)) != 0, "lane ", lane, " is not in its own mask ", Hex{named});
    if ((named & living_ & ~lanes) == 0) ready |= lane_mask(lane);
  }
  stall(lanes & ~ready);
  return ready;
}

std::uint32_t Warp::uniform(Mask lanes, Slot slot, std::string_view what) {
  const auto first = static_cast<std::uint32_t>(at(slot, *BitsOf{lanes}));
  for (const int lane : BitsOf{lanes})
    require(static_cast<std::uint32_t>(at(slot, lane)) == first, what, " differs between the lanes of the warp");
  return first;
}

Deferred Warp::deferred(std::function<void()> effect) const {
  return {this, code_[current_].source, std::move(effect)};
}

std::string Warp::name() const {
  return join("block (", block.index[0], ", ", block.index[1], ", ", block.index[2], "), warp ", index);
}

std::vector<const Statement*> Warp::waits() const {
  std::vector<const Statement*> statements;
  for (const Path& path : paths_) statements.push_back(code_[path.previous].source);
  return statements;
}

}  // namespace ptx_runner

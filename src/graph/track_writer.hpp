// Adding the instructions that fill a track of a timeline to a kernel.
#pragma once

#include <cutejit/core/function_ref.hpp>

#include "graph/timeline.hpp"

#include <map>

namespace cutejit::detail {

/// Writes the instructions for one kernel. It appends them to `region`, and gives them the source line `where`.
class TrackWriter {
 public:
  struct Mark {
    inst::TimelineEvent event;
    std::string name;
    Where where;
  };

  /// Adds the buffer of the tracks in front of `launch`.
  TrackWriter(Graph& graph, NodeId launch, const ProfileSettings& profile);

  /// Starts a thread's track.
  void open();
  /// Ends a thread's track.
  void close();
  /// Adds a record. For a wait it also adds the node `wait` itself, between two readings of the clock.
  void mark(const Mark& mark, std::optional<NodeId> wait = {});
  /// The marks that `add_marks` adds share their stores. All lanes of a warp must reach each of them, in `region`.
  void in_batches(FunctionRef<void()> add_marks);
  /// What `add_marks` adds has no effect in the threads where `condition` holds. It needs no branch.
  void unless(Input condition, FunctionRef<void()> add_marks);

  RegionId region;
  Where where;

 private:
  /// A node that is in no region's body yet.
  Input make(Instruction auto instruction);
  Input add(Instruction auto instruction);
  Input constant(Type type, std::uint32_t value);
  Input read_cursor();
  void write_cursor(Input value);

  Input read_clock(int word_of_record, bool after_barrier);
  /// Whether next to nothing has happened since the last reading of a batch, which can then stand for the next too.
  [[nodiscard]] bool has_just_read_clock() const;
  /// The first of the consecutive sites that stand for `marks`.
  int sites_for(std::span<const Mark> marks);
  void store_batch();

  Graph& graph_;
  const ProfileSettings& profile_;
  inst::Tracks tracks_;
  Input cursor_;  ///< The variable that holds the thread's cursor, in `slot_`.
  Input slot_;
  std::map<std::vector<std::tuple<bool, inst::TimelineEvent, std::string, std::string>>, int> first_sites_;
  int sites_ = 0;

  bool is_batching_ = false;
  std::vector<Mark> batch_;
  std::optional<Input> readings_;  ///< Of `batch_`, one in each lane.
};

}  // namespace cutejit::detail

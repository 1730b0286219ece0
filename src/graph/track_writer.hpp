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
  /// The marks that `add_marks` adds share their stores. A thread that reaches one must reach them all, in `region`.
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

  /// A reading of the clock in a batch, and the mark that it is for. That in front of a wait has none.
  struct Reading {
    Input clock;
    std::optional<Mark> mark;
  };

  void read_for_batch(std::optional<Mark> mark, bool after_barrier);
  /// Whether next to nothing has happened since the last reading of a batch, which can then stand for the next too.
  [[nodiscard]] bool has_just_read_clock() const;
  void store_batch();
  /// The number of the records that hold `readings`.
  int site_for(std::span<const Reading> readings);

  Graph& graph_;
  const ProfileSettings& profile_;
  inst::Tracks tracks_;
  Input cursor_;  ///< The variable that holds the thread's cursor, in `slot_`.
  Input slot_;
  std::map<std::vector<std::tuple<std::optional<int>, inst::TimelineEvent, std::string, std::string>>, int> sites_;

  bool is_batching_ = false;
  std::vector<Reading> in_hand_;  ///< Those of the present batch.
};

}  // namespace cutejit::detail

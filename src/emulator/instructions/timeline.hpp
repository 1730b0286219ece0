// Recording a timeline, on the emulator. It has no model of time, so its clock only gives the order of events. The
// records are no part of the program, so no check sees them.
#pragma once

#include "core/number_set.hpp"
#include "emulator/cluster.hpp"

namespace cutejit::detail::emulated {

/// The threads of a block all run on one worker, so for them this never goes back.
inline std::uint64_t next_tick() {
  constinit static thread_local std::uint64_t ticks = 0;
  return ++ticks;
}

template <class Record>
Record& record_at(const Thread& thread, const inst::Tracks& tracks, std::uint32_t number) {
  return *std::bit_cast<Record*>(thread.operand(tracks.buffer) + number * sizeof(inst::TimelineRecord));
}

inline void emulate(Thread& thread, const inst::TimelineOpen& open) {
  const LaunchShape& shape = thread.block->cluster->launch.request.shape;
  const auto [x, y, z] = thread.block->index;
  const std::int64_t block = x + shape.grid[0] * (y + shape.grid[1] * z);
  const std::int64_t chosen_before = NumberSet::count_below(open.blocks.numbers, block);
  const bool is_chosen = NumberSet::count_below(open.blocks.numbers, block + 1) != chosen_before;
  if (!is_chosen || thread.operand(open.tracks.buffer) == 0 || thread.lane() != open.lane)
    return thread.set_result(inst::Tracks::nowhere);
  const std::int64_t warps = (volume(shape.block) + warp_threads - 1) / warp_threads;
  const auto header =
      static_cast<std::uint32_t>((chosen_before * warps + thread.rank / warp_threads) * open.tracks.capacity);
  record_at<inst::TrackHeader>(thread, open.tracks, header).opened = {.timer = 0, .clock = next_tick()};
  thread.set_result(header + inst::TrackHeader::records);
}

inline void emulate(Thread& thread, const inst::TimelineClock& clock) {
  thread.set_result(clock.is_batched ? static_cast<std::uint32_t>(next_tick()) : next_tick());
}

inline bool has_room(const inst::Tracks& tracks, std::uint32_t cursor) { return (~cursor & tracks.end_bits()) != 0; }

inline void emulate(Thread& thread, const inst::TimelineBatch& batch) {
  const std::uint32_t cursor = thread.word(batch.cursor);
  if (!has_room(batch.tracks, cursor)) return thread.set_result(cursor);
  for (std::size_t i = 0, next = 0; i < batch.sites.size(); ++i) {
    auto& record = record_at<inst::BatchedRecord>(thread, batch.tracks, cursor + i);
    for (std::uint32_t& reading : record.readings) reading = thread.word(batch.readings[next++]);
    record.site = static_cast<std::uint16_t>(batch.sites[i]);
  }
  thread.set_result(cursor + batch.sites.size());
}

inline void emulate(Thread& thread, const inst::TimelineMark& mark) {
  using Record = inst::TimelineRecord;
  const std::uint32_t cursor = thread.word(mark.cursor);
  if (!has_room(mark.tracks, cursor)) return thread.set_result(cursor);
  record_at<Record>(thread, mark.tracks, cursor) = {
      .began = mark.began ? thread.operand(*mark.began) : 0,
      .stamp = (thread.operand(mark.now) & Record::clock_mask) |
               (static_cast<std::uint64_t>(mark.site) << Record::clock_bits)};
  thread.set_result(cursor + 1);
}

inline void emulate(Thread& thread, const inst::TimelineClose& close) {
  const std::uint32_t cursor = thread.word(close.cursor);
  if (cursor == inst::Tracks::nowhere) return;
  const std::uint32_t first = cursor / close.tracks.capacity * close.tracks.capacity;
  auto& header = record_at<inst::TrackHeader>(thread, close.tracks, first);
  header.closed = {.timer = 0, .clock = next_tick()};
  header.used = cursor - first;
}

// These say something of the code, and run nothing.
inline void emulate(Thread& /*thread*/, const inst::TimelineNote& /*note*/) {}
inline void emulate(Thread& /*thread*/, const inst::TimelineSite& /*site*/) {}

}  // namespace cutejit::detail::emulated

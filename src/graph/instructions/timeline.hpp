// Recording when a kernel's warps wait, and what they do meanwhile.
//
// One lane of each warp of the chosen blocks fills a track of records in global memory. Its only state is a cursor of
// 32 bits: the number of its next record in the buffer. Tracks are aligned to their size, a power of two, so a cursor
// whose low bits are 0 has filled its track. Threads that record nothing have the cursor 0, and so pass the same test.
//
// A store is what a record costs. So where a whole warp is known to go from one wait to the next, each lane keeps one
// reading of the clock's lower half, and a single store writes them all.
#pragma once

#include "graph/description.hpp"

namespace cutejit::detail::inst {

/// One event of a track.
struct TimelineRecord {
  /// The bits that hold the cycles since a thread started. They are enough for more than a day.
  static constexpr int clock_bits = 48;
  static constexpr std::uint64_t clock_mask = (std::uint64_t{1} << clock_bits) - 1;
  static constexpr int most_sites = 1 << (64 - clock_bits);

  std::uint64_t began;  ///< The clock before a wait. The two ends of a range leave it out.
  std::uint64_t stamp;  ///< The clock now, plus the number of the event's site times 2^clock_bits.
};

/// What takes the place of the first records of each track.
struct TrackHeader {
  /// The GPU's timer, in nanoseconds, beside the SM's clock.
  struct Moment {
    std::uint64_t timer;
    std::uint64_t clock;
  };
  static constexpr std::uint32_t records = 3;

  Moment opened;
  Moment closed;
  std::uint64_t used;  ///< The records in use, with these. It is 0 until the thread has ended.
  std::uint64_t unused;
};
static_assert(sizeof(TrackHeader) == TrackHeader::records * sizeof(TimelineRecord));

enum class TimelineEvent : std::uint8_t { Wait, RangeBegins, RangeEnds };

constexpr std::string_view name_of(TimelineEvent event) {
  switch (event) {
    case TimelineEvent::Wait: return "wait";
    case TimelineEvent::RangeBegins: return "range_begins";
    case TimelineEvent::RangeEnds: return "range_ends";
  }
  return {};
}

// The names of a TmaLoadPipeline's waits start with these, which tell the role of a warp.
inline constexpr std::string_view producer_wait = "producer_acquire";
inline constexpr std::string_view consumer_wait = "consumer_wait";

/// What a trace says of its timeline: that a range begins or ends here, or what the next wait is called. `add_timeline`
/// replaces it by the instructions below.
struct TimelineNote {
  static constexpr Traits traits{.name = "profile_range"};
  TimelineEvent event{};
  std::string_view name{};

  void describe(auto& d) {
    d.text("name", name);
    d.attribute("event", event);
  }
};

/// The address of the records of one launch, or 0 if it is not recorded. The runtime sets it among the parameters.
struct TimelineBuffer {
  static constexpr Traits traits{.name = "timeline_buffer", .effect = Effect::Reads, .place = Place::Host};

  static void describe(auto& d) { d.result(Type::U64); }
};

/// What the instructions that write to a track share.
struct Tracks {
  Input buffer;
  std::uint32_t capacity = 0;  ///< The records of each track.

  void describe_tracks(auto& d) {
    d.attribute("capacity", capacity);
    d.operand("buffer", buffer, Type::U64);
    d.expect(std::has_single_bit(capacity) && capacity > TrackHeader::records,
             "a track holds a power of two of records, and more than its header");
  }
};

/// Notes the thread's start in its track, if it has one, and gives its cursor. The tracks lie in the order of the
/// chosen blocks, and then of their warps.
struct TimelineOpen {
  static constexpr Traits traits{.name = "timeline_open"};
  Tracks tracks;
  List<std::int64_t> blocks;  ///< The bounds of a NumberSet.
  int lane = 0;

  void describe(auto& d) {
    d.attribute("blocks", blocks);
    d.attribute("lane", lane);
    tracks.describe_tracks(d);
    d.result(Type::U32);
  }
};

/// The SM's cycles. On the emulator it only counts how often it has been read.
struct TimelineClock {
  static constexpr Traits traits{.name = "timeline_clock"};
  bool after_barrier = false;  ///< It must not be read before the Barrier in front of it has opened.
  /// For a batch: only this lane and those above it read the clock, and only its lower 32 bits.
  std::optional<int> first_lane{};
  std::optional<Input> kept{};  ///< What the lanes below give. Without it they read the clock too.

  void describe(auto& d) {
    d.attribute("after_barrier", after_barrier);
    d.attribute("first_lane", first_lane);
    d.operand("kept", kept, Type::U32);
    d.result(first_lane ? Type::U32 : Type::U64);
  }
};

/// Says what the records with the number `site` stand for. It never reaches the code.
struct TimelineSite {
  static constexpr Traits traits{.name = "timeline_site"};
  TimelineEvent event{};
  int site = 0;
  std::string_view name;
  bool is_batched = false;  ///< Their clocks have 32 bits.

  void describe(auto& d) {
    d.text("name", name);
    d.attribute("event", event);
    d.attribute("site", site);
    d.attribute("is_batched", is_batched);
  }
};

/// Adds a record, if the thread has a track with room for one, and gives the next cursor.
struct TimelineMark {
  static constexpr Traits traits{.name = "timeline_mark"};
  Tracks tracks;
  Input cursor;
  std::optional<Input> began;  ///< For a wait.
  Input now;
  int site = 0;

  void describe(auto& d) {
    d.attribute("site", site);
    tracks.describe_tracks(d);
    d.operand("cursor", cursor, Type::U32);
    d.operand("began", began, Type::U64);
    d.operand("now", now, Type::U64);
    d.result(Type::U32);
  }
};

/// As `count` TimelineMarks with consecutive sites, by all lanes of a warp. Each pair of lanes has the two readings of
/// one record.
struct TimelineBatch {
  static constexpr Traits traits{.name = "timeline_batch"};
  static constexpr int lanes_per_record = 2;
  Tracks tracks;
  Input cursor;
  Input shared_cursor;  ///< That of the lane that has the track.
  Input reading;
  int first_site = 0;
  int count = 0;

  void describe(auto& d) {
    d.attribute("first_site", first_site);
    d.attribute("count", count);
    tracks.describe_tracks(d);
    d.operand("cursor", cursor, Type::U32);
    d.operand("shared_cursor", shared_cursor, Type::U32);
    d.operand("reading", reading, Type::U32);
    d.result(Type::U32);
    d.expect(count > 0 && count * lanes_per_record <= warp_threads, "a warp has lanes for its records");
  }
};

/// Notes the thread's end in its track, if it has one.
struct TimelineClose {
  static constexpr Traits traits{.name = "timeline_close"};
  Tracks tracks;
  Input cursor;

  void describe(auto& d) {
    tracks.describe_tracks(d);
    d.operand("cursor", cursor, Type::U32);
  }
};

using TimelineFamilies = FamilyList<TimelineNote, TimelineBuffer, TimelineOpen, TimelineClock, TimelineSite,
                                    TimelineMark, TimelineBatch, TimelineClose>;

}  // namespace cutejit::detail::inst

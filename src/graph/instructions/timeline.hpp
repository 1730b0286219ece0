// Recording when a kernel's warps wait, and what they do meanwhile.
//
// One lane of each warp of the chosen blocks fills a track of records in global memory. Its only state is a cursor of
// 32 bits: the number of its next record in the buffer. Tracks are aligned to their size, a power of two, so the bits
// of a cursor tell whether it has come to the end of its track. Threads that record nothing have a cursor that has.
//
// In a main loop each instruction counts, and a store holds up the next release of a stage. So there the marks go in
// batches: a record holds three readings of the clock's lower half, and the records of a batch are stored together at
// its end, with one test for room.
#pragma once

#include "graph/description.hpp"

namespace cutejit::detail::inst {

/// One mark of a track, or a BatchedRecord.
struct TimelineRecord {
  /// The bits that hold the cycles since a thread started. They are enough for more than a day.
  static constexpr int clock_bits = 48;
  static constexpr std::uint64_t clock_mask = (std::uint64_t{1} << clock_bits) - 1;
  static constexpr int most_sites = 1 << (64 - clock_bits);

  std::uint64_t began;  ///< The clock before a wait. The two ends of a range leave it out.
  std::uint64_t stamp;  ///< The clock now, plus the number of the event's site times 2^clock_bits.
};

/// What takes the place of a TimelineRecord in a batch. The number of its site lies in the same bits.
struct BatchedRecord {
  static constexpr std::size_t size = 3;

  std::array<std::uint32_t, size> readings;  ///< The last is repeated if there are too few.
  std::uint16_t unused;
  std::uint16_t site;
};
static_assert(sizeof(BatchedRecord) == sizeof(TimelineRecord) &&
              offsetof(BatchedRecord, site) * 8 == offsetof(TimelineRecord, stamp) * 8 + TimelineRecord::clock_bits);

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
  /// The most records of a batch. Nothing begins in the last so many of a track, so a batch that begins also fits.
  static constexpr std::uint32_t longest_batch = 4;
  /// The cursor of a thread that has no track.
  static constexpr std::uint32_t nowhere = ~std::uint32_t{0};

  /// A cursor in which all these bits are set has no room.
  [[nodiscard]] std::uint32_t end_bits() const { return capacity - longest_batch; }

  Input buffer;
  std::uint32_t capacity = 0;  ///< The records of each track.

  void describe_tracks(auto& d) {
    d.attribute("capacity", capacity);
    d.operand("buffer", buffer, Type::U64);
    d.expect(std::has_single_bit(capacity) && capacity > TrackHeader::records + longest_batch,
             "a track holds a power of two of records, and more than its header and a batch");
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
  bool is_batched = false;     ///< It gives only the lower 32 bits.

  void describe(auto& d) {
    d.attribute("after_barrier", after_barrier);
    d.attribute("is_batched", is_batched);
    d.result(is_batched ? Type::U32 : Type::U64);
  }
};

/// Names a mark that the records with the number `site` hold. It never reaches the code.
struct TimelineSite {
  static constexpr Traits traits{.name = "timeline_site"};
  TimelineEvent event{};
  int site = 0;
  std::string_view name;
  /// In a BatchedRecord, the reading that is the mark's. A wait began at the reading before that, in this record or the
  /// last.
  std::optional<int> reading{};

  void describe(auto& d) {
    d.text("name", name);
    d.attribute("event", event);
    d.attribute("site", site);
    d.attribute("reading", reading);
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

/// Adds a BatchedRecord for each of `sites`, if the thread has a track with room, and gives the next cursor.
struct TimelineBatch {
  static constexpr Traits traits{.name = "timeline_batch"};
  Tracks tracks;
  Input cursor;
  Inputs readings;
  List<std::int64_t> sites;

  void describe(auto& d) {
    d.attribute("sites", sites);
    tracks.describe_tracks(d);
    d.operand("cursor", cursor, Type::U32);
    d.operand("readings", readings, Type::U32);
    d.result(Type::U32);
    d.expect(readings.size() == sites.size() * BatchedRecord::size && sites.size() <= Tracks::longest_batch,
             "a batch has a few records, and three readings for each");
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

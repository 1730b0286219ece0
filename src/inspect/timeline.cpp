#include "inspect/timeline.hpp"

#include "core/format.hpp"

#include <cmath>
#include <cstring>
#include <map>
#include <ranges>
#include <set>
#include <utility>

namespace cutejit::detail {
namespace {

using inst::TimelineEvent;
using inst::TimelineRecord;
using inst::TrackHeader;

constexpr std::int64_t warps_per_warpgroup = warpgroup_threads / warp_threads;
constexpr double nanoseconds_per_microsecond = 1000;

/// The cycles from one reading of a clock to a later one.
std::int64_t cycles_between(std::uint64_t earlier, std::uint64_t later) {
  return static_cast<std::int64_t>((later - earlier) & TimelineRecord::clock_mask);
}

/// Turns the readings of one track, in their order, into times.
class TrackTime {
 public:
  /// The SM's clock showed `origin` at the time `start`.
  TrackTime(std::int64_t start, std::uint64_t origin) : now_(start), clock_(origin) {}

  /// A reading of a batch has only 32 bits, so it is taken for the first moment that fits them. One that is a little
  /// earlier than the last counts as the same moment.
  std::int64_t operator()(std::uint64_t reading, bool is_batched = false) {
    constexpr std::uint64_t most_out_of_step = 1 << 20;
    const std::uint64_t mask = is_batched ? std::numeric_limits<std::uint32_t>::max() : TimelineRecord::clock_mask;
    const std::uint64_t cycles = (reading - clock_) & mask;
    if (cycles > mask - most_out_of_step) return now_;
    clock_ += cycles;
    return now_ += static_cast<std::int64_t>(cycles);
  }

  [[nodiscard]] std::int64_t now() const { return now_; }

 private:
  std::int64_t now_;
  std::uint64_t clock_;
};

/// The records of one warp that ran to its end.
struct Warp {
  std::int64_t number;
  TrackHeader header;
  std::span<const TimelineRecord> events;
};

std::vector<Warp> warps_of(std::span<const TimelineRecord> block, const TrackLayout& layout) {
  std::vector<Warp> warps;
  for (std::int64_t number = 0; number < layout.warps; ++number) {
    const auto track = block.subspan(number * layout.capacity, layout.capacity);
    TrackHeader header{};
    std::memcpy(&header, track.data(), sizeof header);
    if (header.used >= TrackHeader::records && header.used <= track.size())
      warps.push_back({number, header, track.first(header.used).subspan(TrackHeader::records)});
  }
  return warps;
}

/// Turns the records of a launch into its tracks.
class Reader {
 public:
  Reader(Timeline& timeline, const Graph& graph, const OutlinedKernel& kernel) : timeline_(timeline) {
    // The sites of records that agree in event, name and line are one site of the timeline.
    std::map<std::tuple<TimelineEvent, std::string_view, std::string>, int> numbers;
    graph.walk(graph[kernel.launch].body(), [&](NodeId id) {
      const auto site = try_as<inst::TimelineSite>(graph[id]);
      if (!site) return;
      const auto [found, is_new] =
          numbers.try_emplace({site->event, site->name, file_and_line(graph[id].where)}, numbers.size());
      if (is_new)
        timeline.sites.push_back({std::string{site->name}, graph[id].where, site->event == TimelineEvent::Wait});
      marks_[site->site].push_back({site->event, found->second, site->reading});
    });
  }

  /// Adds a track for each role of `warps`, whose block started at `start`.
  void add_block(std::int64_t block, std::int64_t start, std::span<const Warp> warps, const TrackLayout& layout,
                 bool all_warps) {
    const std::uint64_t origin =
        std::ranges::min(warps, {}, [](const Warp& warp) { return warp.header.opened.clock; }).header.opened.clock;
    while (!warps.empty()) {
      const Warp& first = warps.front();
      const std::set<int> sites = sites_of(first);
      std::int64_t count = 1;
      while (!all_warps && count < std::ssize(warps) && warps[count].number == first.number + count &&
             warps[count].number % warps_per_warpgroup != 0 && sites_of(warps[count]) == sites)
        ++count;
      // A warpgroup's first warp is held up while it issues a wgmma, which no mark sees. The others wait at the mark.
      Timeline::Track& track = timeline_.tracks.emplace_back(track_of(warps[count - 1], start, origin, layout));
      track.block = block;
      track.role = count == 1 ? fmt::format("warp {}", first.number)
                              : fmt::format("warps {}-{}", first.number, first.number + count - 1);
      if (waits_as(track, inst::producer_wait)) track.role += ", producer";
      if (waits_as(track, inst::consumer_wait)) track.role += ", consumer";
      warps = warps.subspan(count);
    }
  }

 private:
  struct Mark {
    TimelineEvent event;
    int site;                    ///< Of the timeline.
    std::optional<int> reading;  ///< Of a BatchedRecord.
  };

  [[noreturn]] void fail_as_overwritten() const {
    throw DriverError(
        fmt::format("the timeline of {} was overwritten. Look for a stray store on the emulator.", timeline_.symbol));
  }

  [[nodiscard]] std::span<const Mark> marks_of(const TimelineRecord& record) const {
    const auto found = marks_.find(static_cast<int>(record.stamp >> TimelineRecord::clock_bits));
    if (found == marks_.end()) fail_as_overwritten();
    return found->second;
  }

  [[nodiscard]] std::set<int> sites_of(const Warp& warp) const {
    std::set<int> met;
    for (const TimelineRecord& record : warp.events) {
      for (const Mark& mark : marks_of(record)) met.insert(mark.site);
    }
    return met;
  }

  /// The SM's clock showed `origin` at the time `start`.
  [[nodiscard]] Timeline::Track track_of(const Warp& warp, std::int64_t start, std::uint64_t origin,
                                         const TrackLayout& layout) const {
    TrackTime time{start, origin};
    Timeline::Track track;
    track.begin = time(warp.header.opened.clock);
    std::vector<std::size_t> open;
    const auto add = [&](const Mark& mark, std::int64_t before, std::int64_t now) {
      const auto depth = static_cast<int>(open.size());
      if (mark.event == TimelineEvent::Wait) {
        track.spans.push_back({mark.site, depth, before, now});
      } else if (mark.event == TimelineEvent::RangeBegins) {
        open.push_back(track.spans.size());
        track.spans.push_back({mark.site, depth, now, 0});
      } else {
        if (open.empty()) fail_as_overwritten();
        track.spans[open.back()].end = now;
        open.pop_back();
      }
    };
    for (const TimelineRecord& record : warp.events) {
      const std::span marks = marks_of(record);
      if (!marks.front().reading) {
        const std::int64_t before = marks.front().event == TimelineEvent::Wait ? time(record.began) : time.now();
        add(marks.front(), before, time(record.stamp));
        continue;
      }
      const auto readings = std::bit_cast<inst::BatchedRecord>(record).readings;
      for (int i = 0; i < std::ssize(readings); ++i) {
        const std::int64_t before = time.now();
        const std::int64_t now = time(readings[i], true);
        if (const auto mark = std::ranges::find(marks, std::optional{i}, &Mark::reading); mark != marks.end())
          add(*mark, before, now);
      }
    }
    const std::int64_t last_event = time.now();
    track.end = time(warp.header.closed.clock);
    track.is_full = std::cmp_greater_equal(warp.header.used + inst::Tracks::longest_batch, layout.capacity);
    track.recorded_until = track.is_full ? last_event : track.end;
    for (const std::size_t range : open) track.spans[range].end = track.recorded_until;
    return track;
  }

  [[nodiscard]] bool waits_as(const Timeline::Track& track, std::string_view name) const {
    return std::ranges::any_of(track.spans, [&](const Timeline::Span& span) {
      return timeline_.sites[span.site].is_wait && timeline_.sites[span.site].name.starts_with(name);
    });
  }

  Timeline& timeline_;
  std::map<int, std::vector<Mark>> marks_;  ///< By the site that a record has.
};

}  // namespace

TrackLayout::TrackLayout(const Graph& graph, const OutlinedKernel& kernel, const NumberSet& chosen,
                         const LaunchShape& shape)
    : blocks(chosen.count_below(volume(shape.grid))), warps((volume(shape.block) + warp_threads - 1) / warp_threads) {
  const std::vector<NodeId>& body = graph.regions[graph[kernel.launch].body()].body;
  const NodeId open = *std::ranges::find_if(body, [&](NodeId id) { return isa<inst::TimelineOpen>(graph[id]); });
  capacity = as<inst::TimelineOpen>(graph[open]).tracks.capacity;
}

Timeline::Timeline(const Graph& graph, const OutlinedKernel& kernel, const ProfileSettings& profile,
                   const TrackLayout& layout, std::span<const TimelineRecord> records, bool emulated)
    : symbol(kernel.symbol), is_emulated(emulated) {
  // Each SM has a clock of its own, whose rate changes with the load. The GPU's one timer is coarse, so it only gives
  // that rate, and the start of each block.
  std::map<std::int64_t, std::vector<Warp>> blocks;
  std::map<std::int64_t, std::uint64_t> starts;
  double cycles = 0;
  double nanoseconds = 0;
  for (std::int64_t position = 0; position < layout.blocks; ++position) {
    const std::int64_t block = profile.blocks.at(position);
    for (const Warp& warp : warps_of(records.subspan(position * layout.warps * layout.capacity), layout)) {
      const auto [opened, closed, used, unused] = warp.header;
      cycles += static_cast<double>(cycles_between(opened.clock, closed.clock));
      nanoseconds += static_cast<double>(closed.timer - opened.timer);
      std::uint64_t& start = starts.try_emplace(block, opened.timer).first->second;
      start = std::min(start, opened.timer);
      blocks[block].push_back(warp);
    }
  }
  if (blocks.empty()) return;
  const std::uint64_t first_start = std::ranges::min(starts | std::views::values);
  // A kernel that ends before the timer ticks is drawn with a cycle for each nanosecond.
  const double cycles_per_nanosecond = nanoseconds == 0 ? 1 : cycles / nanoseconds;
  if (!is_emulated) cycles_per_microsecond = cycles_per_nanosecond * nanoseconds_per_microsecond;

  Reader reader{*this, graph, kernel};
  for (const auto& [block, warps] : blocks) {
    const std::int64_t start = std::llround(static_cast<double>(starts[block] - first_start) * cycles_per_nanosecond);
    reader.add_block(block, start, warps, layout, profile.all_warps);
  }
}

std::vector<Timeline::Total> Timeline::Track::totals() const {
  std::map<int, Total> by_site;
  for (const Span& span : spans) {
    Total& total = by_site.try_emplace(span.site, Total{span.site}).first->second;
    ++total.count;
    total.cycles += span.end - span.begin;
  }
  std::vector<Total> all;
  all.reserve(by_site.size());
  for (const auto& [site, total] : by_site) all.push_back(total);
  std::ranges::stable_sort(all, std::greater{}, &Total::cycles);
  return all;
}

}  // namespace cutejit::detail

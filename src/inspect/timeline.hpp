// What one launch recorded: when the warps of its chosen blocks waited, and for what.
#pragma once

#include "core/settings.hpp"
#include "graph/passes.hpp"

namespace cutejit::detail {

/// The tracks that one launch of a kernel writes.
struct TrackLayout {
  TrackLayout(const Graph& graph, const OutlinedKernel& kernel, const NumberSet& chosen, const LaunchShape& shape);

  [[nodiscard]] std::int64_t records() const { return blocks * warps * capacity; }

  std::int64_t blocks;
  std::int64_t warps;     ///< In each block.
  std::int64_t capacity;  ///< The records of each warp.
};

/// Times count the cycles of the SM's clock from when the first recorded warp started. On the emulator they count
/// events, and so give only an order.
struct Timeline {
  /// A wait or a range in the source.
  struct Site {
    std::string name;
    Where where;
    bool is_wait = false;
  };

  struct Span {
    int site;
    int depth;  ///< The ranges around it.
    std::int64_t begin;
    std::int64_t end;
  };

  /// All the spans of one site in one track.
  struct Total {
    int site;
    std::int64_t count = 0;
    std::int64_t cycles = 0;
  };

  /// What one warp did. It stands for a role: the neighbours in its warpgroup that met the same sites.
  struct Track {
    /// Longest first.
    [[nodiscard]] std::vector<Total> totals() const;

    std::int64_t block = 0;
    std::string role;  ///< Such as "warps 4-7, consumer".
    std::int64_t begin = 0;
    std::int64_t end = 0;
    bool is_full = false;
    std::int64_t recorded_until = 0;  ///< Its end, or if it is full, its last event.
    std::vector<Span> spans;          ///< By their begin, and a range before what it holds.
  };

  /// Reads what `kernel` of `graph` has written. Warps that never ran have no track.
  Timeline(const Graph& graph, const OutlinedKernel& kernel, const ProfileSettings& profile, const TrackLayout& layout,
           std::span<const inst::TimelineRecord> records, bool emulated);

  std::string symbol;
  std::int64_t launch = 0;  ///< Among those of its kernel, from 0.
  bool is_emulated;
  double cycles_per_microsecond = 1;
  std::vector<Site> sites;
  std::vector<Track> tracks;
};

}  // namespace cutejit::detail

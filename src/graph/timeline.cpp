#include "graph/timeline.hpp"

#include "core/format.hpp"
#include "graph/builder.hpp"
#include "graph/track_writer.hpp"

#include <ranges>
#include <unordered_set>

namespace cutejit::detail {
namespace {

using inst::TimelineEvent;

/// What a timeline calls `node`, if it is a wait.
std::optional<std::string> wait_name(const Node& node) {
  if (const auto barrier = try_as<inst::Barrier>(node)) return barrier->threads ? "NamedBarrier::sync" : "sync_threads";
  if (const auto wait = try_as<inst::WgmmaWait>(node)) return fmt::format("wgmma_wait({})", wait->pending);
  if (const auto wait = try_as<inst::AsyncWait>(node)) return fmt::format("cp_async_wait({})", wait->pending);
  if (const auto wait = try_as<inst::BulkWait>(node))
    return fmt::format("tma_store_wait{}({})", wait->until_read ? "_read" : "", wait->pending);
  if (const auto wait = try_as<inst::TmemWait>(node)) return wait->for_stores ? "tmem_wait_stores" : "tmem_wait_loads";
  if (isa<inst::MbarrierWait>(node)) return "Mbarrier::wait";
  if (isa<inst::BarrierCount, inst::ClusterWait, inst::GridBarrier, inst::WaitForPriorGrid, inst::TmemAllocate>(node))
    return std::string{traits_of(node).name};
  return std::nullopt;
}

/// Adds the instructions of a timeline to one kernel.
class Marker {
 public:
  Marker(Graph& graph, NodeId launch, const ProfileSettings& profile)
      : graph_(graph), launch_(launch), writer_(graph, launch, profile) {}

  void run() {
    writer_.region = graph_[launch_].body();
    find_forks(writer_.region);
    const std::vector<NodeId> body = std::exchange(graph_.regions[writer_.region].body, {});
    writer_.open();
    add_as_ending(body);
  }

 private:
  struct OpenRange {
    std::string name;
    Where where;
  };

  [[nodiscard]] bool is_marked(NodeId id) const {
    const auto note = try_as<inst::TimelineNote>(graph_[id]);
    return note ? note->event != TimelineEvent::Wait : wait_name(graph_[id]).has_value();
  }

  /// Notes the nodes after which lanes may have met different marks: jumps, and what holds a jump or a mark. Returns
  /// whether `region` has one of those, or a mark.
  bool find_forks(RegionId region) {
    bool found = false;
    for (const NodeId id : graph_.regions[region].body) {
      bool is_fork = isa<inst::Break, inst::Continue, inst::Return>(graph_[id]);
      for (const RegionId inner : graph_[id].regions) is_fork = find_forks(inner) || is_fork;
      if (is_fork) forks_.insert(id);
      found = found || is_fork || is_marked(id);
    }
    return found;
  }

  /// Whether `stretch`, which has no fork, has several marks and an instruction that needs all lanes of a warp.
  [[nodiscard]] bool suits_batches(std::span<const NodeId> stretch) const {
    const auto needs_all_lanes = [&](NodeId id) { return traits_of(graph_[id]).party >= Party::WholeWarp; };
    return std::ranges::any_of(stretch, needs_all_lanes) &&
           std::ranges::count_if(stretch, [&](NodeId id) { return is_marked(id); }) > 1;
  }

  void mark(TimelineEvent event, const std::string& name) { writer_.mark({event, name, writer_.where}); }

  /// Marks the end of each open range but the outermost `kept`.
  void mark_ends(std::size_t kept) {
    for (const OpenRange& range : ranges_ | std::views::drop(kept) | std::views::reverse) {
      writer_.where = range.where;
      mark(TimelineEvent::RangeEnds, range.name);
    }
  }

  void end_thread() {
    mark_ends(0);
    writer_.where = graph_[launch_].where;
    writer_.close();
  }

  void follow(TimelineEvent event, const std::string& name, std::size_t outer_ranges) {
    if (event == TimelineEvent::Wait) {
      next_wait_ = name;
    } else if (event == TimelineEvent::RangeBegins) {
      ranges_.push_back({name, writer_.where});
      mark(event, name);
    } else if (ranges_.size() > outer_ranges) {
      mark_ends(ranges_.size() - 1);
      ranges_.pop_back();
    }
  }

  /// Adds `nodes` to the present region, with the marks that they need.
  void add_with_marks(std::span<const NodeId> nodes) {
    const std::size_t outer_ranges = ranges_.size();
    for (auto next = nodes.begin(); next != nodes.end();) {
      const std::span stretch{next, std::find_if(next, nodes.end(), [&](NodeId id) { return forks_.contains(id); })};
      const auto add_stretch = [&] {
        for (const NodeId id : stretch) add_with_marks(id, outer_ranges);
      };
      suits_batches(stretch) ? writer_.in_batches(add_stretch) : add_stretch();
      next += std::ssize(stretch);
      if (next != nodes.end()) add_with_marks(*next++, outer_ranges);
    }
  }

  void add_with_marks(NodeId id, std::size_t outer_ranges) {
    writer_.where = graph_[id].where;
    if (const auto note = try_as<inst::TimelineNote>(graph_[id])) {
      follow(note->event, std::string{note->name}, outer_ranges);
    } else if (const std::optional<std::string> name = wait_name(graph_[id])) {
      writer_.mark({TimelineEvent::Wait, std::exchange(next_wait_, std::nullopt).value_or(*name), writer_.where}, id);
    } else if (forks_.contains(id)) {
      if (isa<inst::Break, inst::Continue>(graph_[id])) mark_ends(ranges_outside_loop_);
      if (isa<inst::Return>(graph_[id])) end_thread();
      add_with_regions(id, false);
    } else {
      graph_.regions[writer_.region].body.push_back(id);
    }
  }

  /// As `add_with_marks`, for nodes after which a thread ends.
  ///
  /// If they end in a branch, nothing may follow it. The assembler uses uniform registers in a branch that one lane
  /// takes only if the other lanes exit at once, and without those a producer with 24 registers spills.
  void add_as_ending(std::span<const NodeId> nodes) {
    const auto last = std::find_if(nodes.rbegin(), nodes.rend(), [&](NodeId id) {
      const auto note = try_as<inst::TimelineNote>(graph_[id]);
      return note ? note->event != TimelineEvent::RangeEnds : traits_of(graph_[id]).is_always_kept();
    });
    if (last == nodes.rend() || !isa<inst::If>(graph_[*last])) {
      add_with_marks(nodes);
      return end_thread();
    }
    add_with_marks({nodes.begin(), std::prev(last.base())});
    if (graph_[*last].regions.size() == 1) writer_.unless(as<inst::If>(graph_[*last]).condition, [&] { end_thread(); });
    add_with_regions(*last, true);
  }

  void add_with_regions(NodeId owner, bool is_ending) {
    graph_.regions[writer_.region].body.push_back(owner);
    const auto outside = std::pair{writer_.region, ranges_outside_loop_};
    const std::size_t outer_ranges = ranges_.size();
    if (isa<inst::For, inst::Loop>(graph_[owner])) ranges_outside_loop_ = outer_ranges;
    for (const RegionId inner : std::vector{graph_[owner].regions}) {
      writer_.region = inner;
      const std::vector<NodeId> nodes = std::exchange(graph_.regions[inner].body, {});
      if (is_ending) {
        add_as_ending(nodes);
      } else {
        add_with_marks(nodes);
        mark_ends(outer_ranges);  // An exception that the user's code caught may have left a range open.
      }
      ranges_.resize(outer_ranges);
    }
    std::tie(writer_.region, ranges_outside_loop_) = outside;
  }

  Graph& graph_;
  NodeId launch_;
  TrackWriter writer_;
  std::unordered_set<NodeId> forks_;

  // What surrounds the next node.
  std::vector<OpenRange> ranges_;
  std::size_t ranges_outside_loop_ = 0;
  std::optional<std::string> next_wait_;
};

}  // namespace

void name_next_wait(std::string_view name, const Where& where) {
  if (!Builder::current().settings().profile.is_on()) return;
  std::string text{name};
  if (where.line() != 0 && user_location(where, {}).line() == 0) text += " in " + short_source(where);
  emit(inst::TimelineNote{TimelineEvent::Wait, text});
}

void add_timeline(Graph& traced, const ProfileSettings& profile) {
  std::vector<NodeId> chosen;
  traced.walk(root_region, [&](NodeId id) {
    if (isa<inst::Launch>(traced[id]) &&
        (profile.kernel.empty() || profile.kernel == traced.name || profile.kernel == kernel_name(traced, traced[id])))
      chosen.push_back(id);
  });
  for (const NodeId launch : chosen) Marker{traced, launch, profile}.run();
  for (Region& region : traced.regions)
    std::erase_if(region.body, [&](NodeId id) { return isa<inst::TimelineNote>(traced[id]); });
}

bool records_timeline(const Graph& graph) { return has_any<inst::TimelineBuffer>(graph, root_region); }

}  // namespace cutejit::detail

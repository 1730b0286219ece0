#include "graph/track_writer.hpp"

#include "core/format.hpp"
#include "graph/builder.hpp"
#include "graph/facts.hpp"

#include <ranges>

namespace cutejit::detail {

using inst::BatchedRecord;
using inst::Tracks;

Input TrackWriter::make(Instruction auto instruction) {
  Node node = encode(std::move(instruction), graph_);
  node.facts = facts_of_type(node.type);
  node.parent = region;
  node.where = where;
  graph_.nodes.push_back(std::move(node));
  return {static_cast<NodeId>(graph_.nodes.size() - 1), 0};
}

Input TrackWriter::add(Instruction auto instruction) {
  const Input node = make(std::move(instruction));
  graph_.regions[region].body.push_back(node);
  return node;
}

TrackWriter::TrackWriter(Graph& graph, NodeId launch, const ProfileSettings& profile)
    : region(graph[launch].parent), where(graph[launch].where), graph_(graph), profile_(profile) {
  tracks_ = {make(inst::TimelineBuffer{}),
             std::bit_ceil(std::max(profile.events, 1) + inst::TrackHeader::records + Tracks::longest_batch)};
  std::vector<NodeId>& host = graph.regions[region].body;
  host.insert(std::ranges::find(host, launch), tracks_.buffer);
  slot_ = constant(Type::Index, 0);
}

Input TrackWriter::constant(Type type, std::uint32_t value) {
  const Input node = make(inst::Constant{type, value});
  graph_.nodes[node].facts = facts_of_constant(value);
  return node;
}

Input TrackWriter::read_cursor() { return add(inst::Read{cursor_, slot_}); }

void TrackWriter::write_cursor(Input value) { add(inst::Write{cursor_, slot_, value}); }

void TrackWriter::open() {
  cursor_ = add(inst::Variable{Type::U32, 1});
  write_cursor(add(inst::TimelineOpen{tracks_, {profile_.blocks.bounds()}, profile_.lane}));
}

void TrackWriter::close() { add(inst::TimelineClose{tracks_, read_cursor()}); }

void TrackWriter::unless(Input condition, FunctionRef<void()> add_marks) {
  const Input cursor = read_cursor();
  write_cursor(add(inst::Select{condition, constant(Type::U32, Tracks::nowhere), cursor}));
  add_marks();
  write_cursor(cursor);
}

int TrackWriter::site_for(std::span<const Reading> readings) {
  const auto position_of = [&](const Reading& reading) {
    return is_batching_ ? std::optional{static_cast<int>(&reading - readings.data())} : std::nullopt;
  };
  decltype(sites_)::key_type key;
  for (const Reading& reading : readings) {
    if (const auto& mark = reading.mark)
      key.emplace_back(position_of(reading), mark->event, mark->name, file_and_line(mark->where));
  }
  const auto [found, is_new] = sites_.try_emplace(std::move(key), sites_.size());
  if (!is_new) return found->second;
  if (sites_.size() > inst::TimelineRecord::most_sites) {
    throw TraceError(fmt::format("a timeline tells {} kinds of record apart, and the waits and ranges of this kernel "
                                 "need more. Give its ranges fewer names.",
                                 inst::TimelineRecord::most_sites),
                     where);
  }
  for (const Reading& reading : readings) {
    if (const auto& mark = reading.mark) {
      const NodeId site = add(inst::TimelineSite{mark->event, found->second, mark->name, position_of(reading)});
      graph_.nodes[site].where = mark->where;
    }
  }
  return found->second;
}

void TrackWriter::mark(const Mark& mark, std::optional<NodeId> wait) {
  const bool after_barrier = wait && isa<inst::Barrier>(graph_[*wait]);
  if (is_batching_) {
    if (in_hand_.size() + (wait ? 2 : 1) > Tracks::longest_batch * BatchedRecord::size) store_batch();
    if (wait && !has_just_read_clock()) read_for_batch(std::nullopt, false);
    if (wait) graph_.regions[region].body.push_back(*wait);
    return read_for_batch(mark, after_barrier);
  }
  std::optional<Input> began;
  if (wait) {
    began = add(inst::TimelineClock{});
    graph_.regions[region].body.push_back(*wait);
  }
  const Reading now{add(inst::TimelineClock{after_barrier}), mark};
  const int site = site_for({&now, 1});
  write_cursor(add(inst::TimelineMark{tracks_, read_cursor(), began, now.clock, site}));
}

void TrackWriter::in_batches(FunctionRef<void()> add_marks) {
  is_batching_ = true;
  add_marks();
  store_batch();
  is_batching_ = false;
}

void TrackWriter::read_for_batch(std::optional<Mark> mark, bool after_barrier) {
  in_hand_.push_back({add(inst::TimelineClock{.after_barrier = after_barrier, .is_batched = true}), std::move(mark)});
}

bool TrackWriter::has_just_read_clock() const {
  constexpr int most_between = 12;  // As many as it takes to go round a ring of stages.
  int between = 0;
  for (const NodeId id : graph_.regions[region].body | std::views::reverse) {
    if (!in_hand_.empty() && id == in_hand_.back().clock) return true;
    const Node& node = graph_[id];
    if (++between > most_between || (traits_of(node).effect != Effect::Pure && !variable_access(node))) break;
  }
  return false;
}

void TrackWriter::store_batch() {
  if (in_hand_.empty()) return;
  while (in_hand_.size() % BatchedRecord::size != 0) in_hand_.push_back({in_hand_.back().clock, std::nullopt});
  std::vector<std::int64_t> sites;
  for (std::size_t first = 0; first < in_hand_.size(); first += BatchedRecord::size)
    sites.push_back(site_for(std::span{in_hand_}.subspan(first, BatchedRecord::size)));
  std::vector<NodeId> clocks(in_hand_.size());
  std::ranges::transform(in_hand_, clocks.begin(), &Reading::clock);
  write_cursor(add(inst::TimelineBatch{tracks_, read_cursor(), {clocks, 0}, {sites}}));
  in_hand_.clear();
}

}  // namespace cutejit::detail

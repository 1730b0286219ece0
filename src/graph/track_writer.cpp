#include "graph/track_writer.hpp"

#include "core/format.hpp"
#include "graph/builder.hpp"
#include "graph/facts.hpp"

#include <ranges>

namespace cutejit::detail {

using inst::TimelineBatch;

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
  tracks_ = {make(inst::TimelineBuffer{}), std::bit_ceil(std::max(profile.events, 1) + inst::TrackHeader::records)};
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
  write_cursor(add(inst::Select{condition, constant(Type::U32, 0), cursor}));
  add_marks();
  write_cursor(cursor);
}

Input TrackWriter::read_clock(int word_of_record, bool after_barrier) {
  if (!is_batching_) return add(inst::TimelineClock{after_barrier});
  const int lane = static_cast<int>(batch_.size()) * TimelineBatch::lanes_per_record + word_of_record;
  return readings_.emplace(add(inst::TimelineClock{after_barrier, lane, readings_}));
}

bool TrackWriter::has_just_read_clock() const {
  constexpr int most_between = 12;  // As many as it takes to go round a ring of stages.
  int between = 0;
  for (const NodeId id : graph_.regions[region].body | std::views::reverse) {
    if (readings_ && id == *readings_) return true;
    const Node& node = graph_[id];
    if (++between > most_between || (traits_of(node).effect != Effect::Pure && !variable_access(node))) break;
  }
  return false;
}

int TrackWriter::sites_for(std::span<const Mark> marks) {
  decltype(first_sites_)::key_type key;
  for (const Mark& mark : marks) key.emplace_back(is_batching_, mark.event, mark.name, file_and_line(mark.where));
  const auto [found, is_new] = first_sites_.try_emplace(std::move(key), sites_);
  if (!is_new) return found->second;
  for (const Mark& mark : marks) {
    if (sites_ == inst::TimelineRecord::most_sites) {
      throw TraceError(fmt::format("a timeline tells {} waits and ends of ranges apart, and this kernel has more. Give "
                                   "its ranges fewer names.",
                                   inst::TimelineRecord::most_sites),
                       mark.where);
    }
    const NodeId site = add(inst::TimelineSite{mark.event, sites_++, mark.name, is_batching_});
    graph_.nodes[site].where = mark.where;
  }
  return found->second;
}

void TrackWriter::mark(const Mark& mark, std::optional<NodeId> wait) {
  std::optional<Input> began;
  if (wait) {
    if (!has_just_read_clock()) began = read_clock(0, false);
    graph_.regions[region].body.push_back(*wait);
  }
  const Input now = read_clock(1, wait && isa<inst::Barrier>(graph_[*wait]));
  if (is_batching_) {
    batch_.push_back(mark);
    if (batch_.size() * TimelineBatch::lanes_per_record == warp_threads) store_batch();
  } else {
    const int site = sites_for({&mark, 1});
    write_cursor(add(inst::TimelineMark{tracks_, read_cursor(), began, now, site}));
  }
}

void TrackWriter::in_batches(FunctionRef<void()> add_marks) {
  is_batching_ = true;
  add_marks();
  store_batch();
  is_batching_ = false;
}

void TrackWriter::store_batch() {
  if (!readings_) return;
  const Input readings = *readings_;
  const Input cursor = read_cursor();
  const Input shared = add(inst::Shuffle{.mask = constant(Type::U32, all_lanes),
                                         .value = cursor,
                                         .lane = constant(Type::U32, profile_.lane),
                                         .clamp = constant(Type::U32, warp_threads - 1),
                                         .mode = ShuffleMode::Index});
  const int first_site = sites_for(batch_);
  write_cursor(add(TimelineBatch{tracks_, cursor, shared, readings, first_site, static_cast<int>(batch_.size())}));
  batch_.clear();
  readings_.reset();
}

}  // namespace cutejit::detail

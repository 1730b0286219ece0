// Adding nodes to the graph of a trace.
#include "graph/builder.hpp"

#include "core/format.hpp"
#include "graph/facts.hpp"

#include <algorithm>
#include <atomic>
#include <ranges>
#include <utility>

namespace cutejit::detail {
namespace {

constinit thread_local Builder* active = nullptr;

std::uint32_t next_trace_number() {
  static std::atomic<std::uint32_t> last;
  const std::uint32_t number = ++last;
  return number != 0 ? number : ++last;
}

std::uint64_t hash_of(const Node& node) {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  auto hash = static_cast<std::uint64_t>(node.family) << 16 | node.variant << 8 | static_cast<std::uint64_t>(node.type);
  const auto mix = [&](std::uint64_t word) { hash = std::rotl((hash ^ word) * golden_ratio, 29); };
  for (const NodeId operand : node.operands) mix(operand);
  for (const std::int64_t attribute : node.attributes) mix(static_cast<std::uint64_t>(attribute));
  return hash;
}

bool computes_the_same(const Node& a, const Node& b) {
  return a.family == b.family && a.variant == b.variant && a.type == b.type && a.operands == b.operands &&
         a.attributes == b.attributes;
}

}  // namespace

Builder::Builder(std::string name, const Settings& settings, std::size_t argument_words)
    : settings_(settings),
      outer_(std::exchange(active, this)),
      trace_(next_trace_number()),
      argument_words_(argument_words) {
  graph_.name = std::move(name);
  // Growing by steps would touch fresh memory at each, which takes most of a first trace's time.
  constexpr std::size_t usual_nodes = 4096;
  graph_.nodes.reserve(usual_nodes);
  place_cursor();
}

Builder::~Builder() {
  active = outer_;
  place_cursor();
}

void Builder::place_cursor() noexcept {
  cursor.trace = active != nullptr ? active->trace_ : 0;
  cursor.region = active != nullptr ? active->stack_.back() : root_region;
}

Builder* Builder::current_or_null() noexcept { return active; }

Builder& Builder::current() {
  if (active == nullptr) {
    fail<TraceError>("this needs a running trace: use it inside a jit function, and keep no traced value after it.");
  }
  return *active;
}

NodeId Builder::use(Ref value) {
  if (value.is_constant()) {
    Node constant = encode(inst::Constant{value.type, value.bits});
    constant.facts = facts_of(value);
    return place(std::move(constant), root_region);
  }
  if (value.trace != trace_) {
    fail<TraceError>(
        "this value comes from another trace. A value lives only while its jit function is traced: pass it as an "
        "argument instead of keeping it in a static or a capture.");
  }
  const auto id = static_cast<NodeId>(value.bits);
  if (const Node& node = graph_[id]; !is_open(node.parent)) {
    fail<TraceError>(
        "the value made at {} is used outside {}, which computes it. Carry it out in a Var declared before that.",
        file_and_line(node.where), describe(node.parent));
  }
  return id;
}

Ref Builder::ref(NodeId id) const {
  const Node& node = graph_[id];
  if (const auto constant = try_as<inst::Constant>(node)) return {constant->bits, 0, constant->type};
  return {id, trace_, node.type};
}

void Builder::count_steps(std::int64_t steps) {
  steps_ += steps;
  if (steps_ <= settings_.max_nodes) return;
  fail<TraceError>(
      "the trace has recorded {} operations, which is its limit. A native loop is unrolled, and so is a range with "
      "unroll(): use a plain range for a long one, or raise MaxNodes or CUTE_MAX_NODES.",
      settings_.max_nodes);
}

Ref Builder::add(Node node) {
  count_steps(1);
  check_allowed(node);
  if (const auto wgmma = try_as<inst::Wgmma>(node)) written_.erase(wgmma->accumulator);
  return ref(place(std::move(node), stack_.back()));
}

Ref Builder::add_on_host(Node node) { return ref(place(std::move(node), host_region())); }

Builder::Derived Builder::derive(const Node& node, RegionId region) const {
  const auto is_election = [&](NodeId id) { return derived_[id].election; };
  const bool is_on_host = kernel_depth_ == 0 || region < stack_[kernel_depth_];
  return {.uniform = is_on_host || (host_computes_alike(graph_, node) &&
                                    std::ranges::all_of(node.operands, [&](NodeId id) { return is_uniform(id); })),
          .election =
              isa<inst::Elect>(node) || (as_binary(node, Op::And) && std::ranges::any_of(node.operands, is_election))};
}

NodeId Builder::place(Node node, RegionId region) {
  const auto id = static_cast<NodeId>(graph_.nodes.size());
  if (traits_of(node).effect == Effect::Pure) {
    const std::uint64_t hash = hash_of(node);
    // The oldest twin wins, so that a copy made for the host does not change what an expression gives.
    NodeId oldest = id;
    auto [candidate, end] = pure_nodes_.equal_range(hash);
    while (candidate != end) {
      const Node& twin = graph_[candidate->second];
      if (!is_open(twin.parent)) {
        candidate = pure_nodes_.erase(candidate);
        continue;
      }
      // A node hoisted out of a kernel cannot reuse one that stays in it.
      const bool visible = region == stack_.back() || on_host(candidate->second);
      if (visible && computes_the_same(twin, node)) oldest = std::min(oldest, candidate->second);
      ++candidate;
    }
    if (oldest != id) return oldest;
    pure_nodes_.emplace(hash, id);
  }
  derived_.push_back(derive(node, region));
  node.parent = region;
  if (node.where.line() == 0) node.where = here();
  node.facts = both(node.facts, facts_of_type(node.type));
  if (!isa<inst::Constant>(node)) graph_.regions[region].body.push_back(id);
  graph_.nodes.push_back(std::move(node));
  return id;
}

Ref Builder::move_to_host(NodeId id) {
  const auto copy_of = [&](NodeId original) {
    if (is_open(graph_[original].parent) && on_host(original)) return original;
    const auto known = hoisted_.find(original);
    return known != hoisted_.end() ? known->second : no_node;
  };
  // A chain of operands may be as long as the trace, so this keeps a stack of its own.
  for (std::vector<NodeId> pending{id}; !pending.empty();) {
    const NodeId next = pending.back();
    const std::vector<NodeId>& operands = graph_[next].operands;
    if (copy_of(next) != no_node) {
      pending.pop_back();
    } else if (const auto missing = std::ranges::find(operands, no_node, copy_of); missing != operands.end()) {
      pending.push_back(*missing);
    } else {
      Node copy = graph_[next];
      std::ranges::transform(copy.operands, copy.operands.begin(), copy_of);
      const NodeId placed = place(std::move(copy), host_region());
      hoisted_.emplace(next, placed);
    }
  }
  return ref(copy_of(id));
}

void Builder::refine(Ref value, const Facts& known) {
  if (value.is_constant()) return;
  Facts& facts = graph_.nodes[use(value)].facts;
  facts = both(facts, known);
}

Ref Builder::bind_word(std::uint64_t word) {
  const auto position = static_cast<std::int64_t>(argument_words_ + bound_words_.size());
  bound_words_.push_back(word);
  return add_on_host(encode(inst::Parameter{.type = Type::U64, .word = position, .argument = -1}));
}

bool Builder::on_host(NodeId id) const {
  // Open regions are numbered outermost first.
  return kernel_depth_ == 0 || graph_[id].parent < stack_[kernel_depth_];
}

const Node& Builder::kernel() const {
  if (kernel_depth_ == 0) fail<TraceError>("this exists only in a kernel. Move it into the body of a launch.");
  return graph_[owner_at(kernel_depth_)];
}

}  // namespace cutejit::detail

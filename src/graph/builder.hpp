// The state of one trace.
#pragma once

#include "graph/graph.hpp"

#include <optional>
#include <unordered_map>
#include "core/settings.hpp"

namespace cutejit::detail {

/// Records a graph. While it lives, it is the trace of its thread.
class Builder {
 public:
  /// `argument_words` is the number of words that the function's own arguments take.
  Builder(std::string name, const Settings& settings, std::size_t argument_words);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder();

  /// Throws TraceError outside a trace.
  static Builder& current();
  static Builder* current_or_null() noexcept;

  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Target& target() const { return *settings_.target; }
  [[nodiscard]] const std::vector<std::uint64_t>& bound_words() const { return bound_words_; }

  /// The node behind `value`. Throws TraceError if it belongs to another trace or to a region that has ended.
  NodeId use(Ref value);
  [[nodiscard]] Ref ref(NodeId id) const;

  /// Appends `node` to the current region, or finds a pure node that equals it.
  Ref add(Node node);

  /// Adds `known` to the facts of a value itself. They must hold wherever the value is computed.
  void refine(Ref value, const Facts& known);

  Ref read(Ref variable, Ref slot);
  void write(Ref variable, Ref slot, Ref value);
  Ref reserve_shared(std::int64_t alignment, Node allocation);
  Ref bind_word(std::uint64_t word);
  void require(Node check);

  /// The Launch being traced. Throws TraceError if there is none.
  [[nodiscard]] const Node& kernel() const;

  // Regions, for RegionScope.
  Ref open(Node owner);
  void open_else(Ref branch);
  void close(std::size_t depth);
  void abandon(std::size_t depth) noexcept;
  [[nodiscard]] std::size_t depth() const { return stack_.size(); }
  [[nodiscard]] const Node& region_owner() const;

  [[nodiscard]] Home home(const Where& where) const noexcept { return {trace_, stack_.back(), where}; }
  void check_rebinding(const Home& name, const Where& where) const;

  /// Throws TraceError if a region is still open.
  void finish() const;

 private:
  /// The last value written to a slot of a variable, and where.
  struct Written {
    Ref value;
    RegionId region;
  };

  void check_allowed(const Node& node) const;
  void check_inside_loop(const Node& jump) const;
  NodeId place(Node node, RegionId region);
  void push_region(NodeId owner);
  [[nodiscard]] bool is_open(RegionId region) const { return open_[region]; }
  [[nodiscard]] bool on_host(NodeId id) const;
  [[nodiscard]] RegionId host_region() const { return stack_[kernel_depth_ - 1]; }
  [[nodiscard]] std::string describe(RegionId region) const;
  [[nodiscard]] std::optional<Ref> last_written(NodeId variable, Ref slot) const;
  void check_slot(NodeId variable, Ref slot);
  std::optional<NodeId> hoist(NodeId id, std::unordered_map<NodeId, std::optional<NodeId>>& done);
  NodeId excuse(NodeId condition, NodeId guard, bool holds);

  Settings settings_;
  Builder* outer_;
  std::uint32_t trace_;
  Graph graph_;
  std::vector<RegionId> stack_{root_region};
  std::vector<bool> open_{true};
  std::size_t kernel_depth_ = 0;  ///< The position in `stack_` of the kernel's region; 0 on the host.
  std::unordered_multimap<std::uint64_t, NodeId> pure_nodes_;
  std::unordered_map<NodeId, std::unordered_map<std::int64_t, Written>> written_;
  std::size_t argument_words_;
  std::vector<std::uint64_t> bound_words_;
};

}  // namespace cutejit::detail

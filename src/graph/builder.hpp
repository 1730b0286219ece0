// The state of one trace.
#pragma once

#include <cutejit/core/function_ref.hpp>

#include "core/float_mode.hpp"
#include "core/settings.hpp"
#include "graph/emit.hpp"

#include <optional>
#include <set>
#include <unordered_map>

namespace cutejit::detail {

/// Records a graph. While it lives, it is the trace of its thread.
class Builder {
 public:
  /// How deeply regions may nest. It stops a function that calls itself inside `if_` before the stack overflows.
  static constexpr std::size_t max_depth = 1024;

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

  /// As `add`, for a node without operands, which goes before the kernel that is being traced, if any.
  Ref add_on_host(Node node);
  /// What `make` records, placed at the very start of the present kernel, where all its threads are together. `make`
  /// runs once for each `key` in a kernel, and may use only host values and special registers.
  Ref at_kernel_start(std::int64_t key, FunctionRef<Ref()> make);
  /// Whether a value is the same in all threads because the host could compute it.
  [[nodiscard]] bool is_uniform(Ref value) { return value.is_constant() || is_uniform(use(value)); }
  [[nodiscard]] bool is_uniform(NodeId id) const { return derived_[id].uniform; }

  /// The host's copy of the uniform node `id`. It is recorded in front of the kernel, with all that it depends on.
  Ref move_to_host(NodeId id);
  /// Adds `known` to the facts of a value itself. They must hold wherever the value is computed.
  void refine(Ref value, const Facts& known);

  Ref read(Ref variable, Ref slot);
  void write(Ref variable, Ref slot, Ref value);
  Ref reserve_shared(inst::SharedAlloc allocation, std::int64_t alignment);
  /// Allocates shared memory of a size that the host computes, which is from 0 to 2^40 bytes.
  Ref reserve_shared(Ref bytes, std::int64_t alignment);
  /// Places the allocations of run-time size, at the end of a kernel. Returns the bytes of all, as a host value.
  Ref finish_shared();
  Ref bind_word(std::uint64_t word);
  void require(inst::Require requirement);
  void count_argument_checks(int change) { argument_checks_ += change; }
  bool is_new_warning(std::string text) { return warnings_.insert(std::move(text)).second; }

  /// The Launch being traced. Throws TraceError if there is none.
  [[nodiscard]] const Node& kernel() const;
  [[nodiscard]] bool in_kernel() const { return kernel_depth_ != 0; }
  /// Whether a run-time loop of the present kernel, or of the host part, is open.
  [[nodiscard]] bool in_loop() const;

  // Regions, for RegionScope.
  Ref open(Node owner);
  void open_else(Ref branch);
  void expect_no_effect_since(Ref branch);
  void close(std::size_t depth);
  void abandon(std::size_t depth) noexcept;
  [[nodiscard]] std::size_t depth() const { return stack_.size(); }
  [[nodiscard]] const Node& region_owner() const;

  /// Records again, at the start of a kernel, each name that the host part has in scope.
  void repeat_host_names();

  void check_rebinding(const Home& name, const Where& where) const;

  /// Gives up the graph. Throws TraceError if a region is still open.
  Graph finish();

 private:
  /// The last value written to a slot of a variable or read from it, and where.
  struct Written {
    Ref value;
    RegionId region;
  };

  /// What follows from a node's operands. It is kept for each node, since walking the operands may take very long.
  struct Derived {
    bool uniform;
    bool election;  ///< It holds in at most one lane of a warp.
  };

  /// The present kernel's shared memory of run-time size.
  struct FlexibleShared {
    Ref bytes = index_constant(0);
    std::int64_t alignment = 1;
    std::vector<NodeId> starts{};  ///< Its SharedAlloc nodes, whose offset is not known until the kernel ends.
  };

  void check_allowed(const Node& node) const;
  void count_steps(std::int64_t steps);

  NodeId place(Node node, RegionId region);
  /// Gives the node `id` the attributes of `changed`, which has its family and operands.
  void rewrite(NodeId id, Node changed) { graph_.nodes[id].attributes = std::move(changed.attributes); }
  /// The node that owns the open region at this depth.
  [[nodiscard]] NodeId owner_at(std::size_t depth) const { return graph_.regions[stack_[depth]].owner; }
  [[nodiscard]] Derived derive(const Node& node, RegionId region) const;
  void push_region(NodeId owner);
  [[nodiscard]] std::vector<NodeId> recorded_since(NodeId branch) const;
  void move_into_else(NodeId id);
  static void place_cursor() noexcept;
  [[nodiscard]] bool is_open(RegionId region) const { return open_[region]; }
  [[nodiscard]] bool on_host(NodeId id) const;
  /// The innermost open region of the host part.
  [[nodiscard]] RegionId host_region() const { return kernel_depth_ == 0 ? stack_.back() : stack_[kernel_depth_ - 1]; }
  [[nodiscard]] std::string describe(RegionId region) const;
  [[nodiscard]] std::optional<Ref> last_written(NodeId variable, Ref slot) const;
  void check_slot(NodeId variable, Ref slot);
  void check_not_elected(const Node& collective) const;
  void check_stays_in_call(const Node& node) const;
  void check_progress(const Node& loop) const;

  [[nodiscard]] bool has_host_values(const inst::Check& check) const;
  void move_checks_to_host(NodeId launch);

  DefaultFloatMode float_mode_;  ///< Constants must not depend on the caller's mode.
  Settings settings_;
  Builder* outer_;
  std::uint32_t trace_;
  Graph graph_;
  std::vector<RegionId> stack_{root_region};
  std::vector<bool> open_{true};
  std::size_t kernel_depth_ = 0;  ///< The position in `stack_` of the kernel's region; 0 on the host.
  std::unordered_multimap<std::uint64_t, NodeId> pure_nodes_;
  std::unordered_map<NodeId, std::unordered_map<std::int64_t, Written>> written_;
  std::vector<Derived> derived_;                ///< For each node.
  std::unordered_map<NodeId, NodeId> hoisted_;  ///< The host's copies of nodes.
  std::set<std::pair<NodeId, RegionId>> required_;
  std::set<NodeId> in_local_memory_;  ///< The present kernel's fragments that have a run-time index.
  std::int64_t local_bytes_ = 0;      ///< Their total size.
  std::unordered_map<std::int64_t, Ref> at_kernel_start_;
  FlexibleShared flexible_;
  int argument_checks_ = 0;  ///< The ArgumentChecks that are alive.
  std::set<std::string> warnings_;
  std::size_t argument_words_;
  std::int64_t steps_ = 0;
  std::vector<std::int64_t> steps_before_{0};  ///< For each region, the steps that were counted when it opened.
  std::vector<std::uint64_t> bound_words_;
};

}  // namespace cutejit::detail

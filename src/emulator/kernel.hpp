// A loaded kernel, and what its graph says of it.
#pragma once

#include "driver/backend.hpp"
#include "emulator/access.hpp"
#include "emulator/known_memory.hpp"

#include <mutex>
#include <set>

namespace cutejit::detail {

/// What the emulator needs of a node each time that it runs. Decoding that anew would double a check's cost.
struct Site {
  static constexpr std::uint32_t no_array = ~std::uint32_t{0};

  std::uint32_t array = no_array;  ///< The global memory that it uses, among the kernel's `arrays`.
  // These three are for a Load, a Store or an Atomic.
  NodeId pointer = no_node;
  std::uint8_t bytes = 0;
  std::uint8_t element_bytes = 0;

  ThreadScope scope = ThreadScope::Device;
  bool allows_races = false;
  bool promises_read_only = false;
  bool stores_known_value = false;  ///< The checks see what it writes, so they can tell if another writes the same.
  bool uses_result = false;         ///< It is an atomic operation, and the thread looks at what it found.
  /// It is an atomic operation on memory whose atomic operations the kernel looks at. Only such a one can acquire: a
  /// thread that ignores a flag's value would be ordered after its writer by luck alone.
  bool observes = false;
  bool is_in_loop = false;           ///< It lies in a `while_`.
  bool is_in_counting_loop = false;  ///< One of those may end though memory stays as it is.
};

/// Global memory that a kernel uses.
struct KernelArray {
  const Node* origin;  ///< As `origin_of` gives it. Null behind a tensor map that a kernel has made.
  bool is_written = false;
  bool is_loaded = false;  ///< By a Load.
};

/// What a report needs of a kernel, which may have been dropped by then.
struct KernelSource {
  std::string name;
  std::vector<Where> lines;  ///< By node.
};

class EmulatedKernel {
 public:
  EmulatedKernel(const DeviceCode& code, const OutlinedKernel& kernel, KernelStart start_thread);

  /// True the first time that it is asked about this node. It may be called from any thread.
  [[nodiscard]] bool is_first_warning_at(NodeId node) const;

  const Graph& graph;
  const Node& launch;
  KernelStart start;
  bool checked;
  bool debug;
  AccessTotals* access_totals;  ///< Null unless its accesses are counted.
  bool cooperative;
  bool waits_across_blocks;  ///< One of its clusters may wait for another or cancel it, so they take turns on one
                             ///< worker.
  bool communicates;         ///< One of its clusters may be ordered after another.
  bool acquires = false;     ///< It has an atomic operation or a fence that does.
  bool releases = false;
  bool has_narrow_scopes = false;    ///< It has an atomic operation or a fence for less than the device.
  bool lends_global_memory = false;  ///< It gives foreign code a pointer to it.
  bool reads_active_mask = false;
  bool independent = true;  ///< Its threads use nothing but global memory, so they need no state of their own.
  bool has_loose_pointers;  ///< Some lead into global memory, and the graph does not say into which array.
  std::vector<const Node*> allocations;
  std::vector<KnownMemory::Stretch> constants;
  std::vector<KernelArray> arrays;
  std::set<const Node*> racy_origins;  ///< The memory that `allow_races` has been given.
  std::vector<Site> sites;             ///< By node.
  std::shared_ptr<const KernelSource> source;
  std::size_t most_operands = 0;  ///< Of any of its instructions.
  std::size_t most_results = 1;

 private:
  void note_instruction(const Node& node);
  void describe_sites();
  void describe_access(const Node& node, Site& site);
  void describe_loops(RegionId region, bool in_loop, bool in_counting_loop);
  void find_observers();

  mutable std::mutex warnings_mutex_;
  mutable std::set<NodeId> warned_;
};

constexpr bool is_acquire(MemoryOrder order) { return order != MemoryOrder::Relaxed && order != MemoryOrder::Release; }
constexpr bool is_release(MemoryOrder order) { return order != MemoryOrder::Relaxed && order != MemoryOrder::Acquire; }

}  // namespace cutejit::detail

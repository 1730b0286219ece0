#include "emulator/kernel.hpp"

#include "graph/waiting_loops.hpp"

namespace cutejit::detail {
namespace {

/// Whether a thread can execute `node` with no state of its own but its position.
bool needs_no_state(const Node& node) {
  using namespace inst;
  return is_among(CommonFamilies{} + MessageFamilies{} + ForeignFamilies{}, node) ||
         traits_of(node).effect == Effect::Pure || isa<Load, Store, Prefetch, RacyMemory, RacyAccesses>(node);
}

/// The operand through which an instruction reaches global memory, if it does: a pointer or a tensor map.
struct GlobalOperand {
  NodeId operand;
  bool is_written;
  CacheHint hint = CacheHint::Normal;
};

std::optional<GlobalOperand> memory_operand(const Node& node) {
  using namespace inst;
  if (const auto load = try_as<Load>(node)) return {{load->pointer, false, load->hint}};
  if (const auto store = try_as<Store>(node)) return {{store->pointer, true}};
  if (const auto atomic = try_as<Atomic>(node)) return {{atomic->pointer, atomic->kind != AtomicKind::Load}};
  if (const auto copy = try_as<AsyncCopy>(node)) return {{copy->source, false, copy->hint}};
  if (const auto load = try_as<BulkLoad>(node)) return {{load->source, false, load->hint}};
  if (const auto store = try_as<BulkStore>(node)) return {{store->destination, true}};
  if (const auto load = try_as<TmaLoad>(node)) return {{load->source.map, false, load->source.hint}};
  if (const auto store = try_as<TmaStore>(node)) return {{store->destination.map, true}};
  if (const auto write = try_as<TensorMapWrite>(node)) return {{write->slot, true}};
  if (const auto acquire = try_as<TensorMapAcquire>(node)) return {{acquire->slot, false}};
  return std::nullopt;
}

/// As `origin_of`, for a pointer or a tensor map. Null for a map that a kernel has made.
const Node* origin_behind(const Graph& graph, NodeId operand) {
  if (const auto map = try_as<inst::TensorMap>(graph[operand])) return &origin_of(graph, map->address);
  return graph[operand].type == Type::TensorMap ? nullptr : &origin_of(graph, operand);
}

}  // namespace

EmulatedKernel::EmulatedKernel(const DeviceCode& code, const OutlinedKernel& kernel, KernelStart start_thread)
    : graph(code.graph),
      launch(code.graph[kernel.launch]),
      start(start_thread),
      checked(code.checked),
      debug(code.debug),
      access_totals(code.accesses),
      cooperative(as<inst::Launch>(launch).cooperative),
      waits_across_blocks(cooperative),
      communicates(cooperative),
      has_loose_pointers(std::ranges::any_of(
          graph.nodes, [](const Node& node) { return node.type == Type::GlobalPtr && !has_known_bounds(node); })) {
  for (const Node& node : graph.nodes) {
    const auto mark = try_as<inst::RacyMemory>(node);
    if (mark && !is_inside<inst::Launch>(graph, node)) racy_origins.insert(&origin_of(graph, mark->pointer));
  }
  KernelSource kept{std::string{kernel_name(graph, launch)}, {}};
  graph.walk(launch.body(), [&](NodeId id) {
    note_instruction(graph[id]);
    kept.lines.resize(std::max<std::size_t>(kept.lines.size(), id + 1));
    kept.lines[id] = graph[id].where;
  });
  sites.resize(kept.lines.size());
  source = std::make_shared<const KernelSource>(std::move(kept));
  describe_sites();
  describe_loops(launch.body(), false, false);
  find_observers();
}

void EmulatedKernel::note_instruction(const Node& node) {
  most_operands = std::max(most_operands, node.operands.size());
  most_results = std::max(most_results, listed_results(graph, node).size());
  independent = independent && needs_no_state(node);
  reads_active_mask = reads_active_mask || isa<inst::ActiveMask>(node);
  waits_across_blocks = waits_across_blocks || isa<inst::TryCancel>(node);
  if (is_among(inst::ForeignFamilies{}, node)) {
    const auto is_global = [&](NodeId operand) { return graph[operand].type == Type::GlobalPtr; };
    lends_global_memory = lends_global_memory || std::ranges::any_of(node.operands, is_global);
  }
  if (isa<inst::SharedAlloc>(node)) allocations.push_back(&node);
  if (const auto mark = try_as<inst::RacyMemory>(node)) racy_origins.insert(&origin_of(graph, mark->pointer));
  if (const auto table = try_as<inst::ConstantTable>(node)) {
    const auto first = std::bit_cast<std::uint64_t>(table->words.numbers.data());
    constants.push_back({first, first + table->words.numbers.size_bytes()});
  }
  const auto note_ordering = [&](const auto& instruction) {
    acquires = acquires || is_acquire(instruction.order);
    releases = releases || is_release(instruction.order);
    has_narrow_scopes = has_narrow_scopes || instruction.scope < ThreadScope::Device;
  };
  if (const auto atomic = try_as<inst::Atomic>(node)) note_ordering(*atomic);
  if (const auto fence = try_as<inst::Fence>(node)) note_ordering(*fence);
}

void EmulatedKernel::describe_sites() {
  int open_stretches = 0;
  graph.walk(launch.body(), [&](NodeId id) {
    if (const auto stretch = try_as<inst::RacyAccesses>(graph[id])) open_stretches += stretch->begins ? 1 : -1;
    sites[id].allows_races = open_stretches > 0;
    describe_access(graph[id], sites[id]);
    for (const NodeId operand : graph[id].operands) {
      if (isa<inst::Atomic>(graph[operand])) sites[operand].uses_result = true;
    }
  });
}

void EmulatedKernel::describe_access(const Node& node, Site& site) {
  const auto used = memory_operand(node);
  if (!used) return;
  const Node* origin = origin_behind(graph, used->operand);
  if (const auto accessed = memory_access(node)) {
    site.pointer = accessed->pointer;
    site.element_bytes = site.bytes = static_cast<std::uint8_t>(accessed->bytes);
    site.allows_races = site.allows_races || racy_origins.contains(origin);
  }
  if (const auto load = try_as<inst::Load>(node))
    site.element_bytes = static_cast<std::uint8_t>(bytes_of(load->element));
  if (const auto atomic = try_as<inst::Atomic>(node)) site.scope = std::min(atomic->scope, ThreadScope::Device);
  site.stores_known_value = isa<inst::Store, inst::TensorMapWrite>(node);
  if (types::any_shared.contains(graph[used->operand].type)) return;

  site.promises_read_only = used->hint == CacheHint::ReadOnly;
  auto array = std::ranges::find(arrays, origin, &KernelArray::origin);
  if (array == arrays.end()) array = arrays.insert(array, {origin});
  array->is_written = array->is_written || used->is_written;
  array->is_loaded = array->is_loaded || isa<inst::Load>(node);
  site.array = static_cast<std::uint32_t>(array - arrays.begin());
}

void EmulatedKernel::describe_loops(RegionId region, bool in_loop, bool in_counting_loop) {
  for (const NodeId id : graph.regions[region].body) {
    const Node& node = graph[id];
    const bool is_loop = isa<inst::Loop>(node);
    const bool waits = is_loop && only_waits(graph, node);
    sites[id].is_in_loop = in_loop;
    sites[id].is_in_counting_loop = in_counting_loop;
    if (in_loop && isa<inst::Atomic>(node) && sites[id].array != Site::no_array) waits_across_blocks = true;
    if (waits) {
      independent = false;
      graph.walk(node.body(), [&](NodeId inner) {
        if (isa<inst::Load>(graph[inner]) && sites[inner].array != Site::no_array)
          waits_across_blocks = waits_across_blocks || std::ranges::any_of(arrays, &KernelArray::is_written);
      });
    }
    for (const RegionId inner : node.regions)
      describe_loops(inner, in_loop || is_loop, in_counting_loop || (is_loop && !waits));
  }
}

void EmulatedKernel::find_observers() {
  std::vector<NodeId> atomics;
  std::set<const Node*> watched;
  graph.walk(launch.body(), [&](NodeId id) {
    if (!isa<inst::Atomic>(graph[id])) return;
    atomics.push_back(id);
    if (sites[id].uses_result) watched.insert(&origin_of(graph, sites[id].pointer));
  });
  for (const NodeId id : atomics) {
    Site& site = sites[id];
    site.observes = site.uses_result || (is_acquire(as<inst::Atomic>(graph[id]).order) &&
                                         watched.contains(&origin_of(graph, site.pointer)));
    communicates = communicates || (site.observes && site.array != Site::no_array);
  }
}

bool EmulatedKernel::is_first_warning_at(NodeId node) const {
  const std::scoped_lock lock{warnings_mutex_};
  return warned_.insert(node).second;
}

}  // namespace cutejit::detail

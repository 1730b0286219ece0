// Reading and writing whole tensors, with vector instructions where the facts allow.
#include "tensor/access.hpp"

#include "core/format.hpp"
#include "graph/instructions/memory.hpp"
#include "layout/modes.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace cutejit::detail {
namespace {

constexpr std::int64_t most_elements = 1 << 14;

/// One instruction: where it starts, and which elements of the tensor it moves.
struct Access {
  Address address;
  std::vector<std::size_t> elements;
};

std::vector<Access> plan_accesses(const Address& start, const Refs& offsets, bool stores) {
  // Elements with the same run-time part lie at known distances from each other.
  struct Place {
    std::size_t family;
    std::int64_t constant;
    std::size_t element;
    Ref offset;
  };
  std::map<std::pair<std::uint32_t, std::uint64_t>, std::size_t> families;
  std::vector<Place> places;
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    const Sum sum = split_sum(offsets[i]);
    const auto family = families.try_emplace({sum.variable.trace, sum.variable.bits}, families.size()).first;
    places.push_back({family->second, sum.constant, i, offsets[i]});
  }
  const bool in_memory = start.space() != Space::Register;
  if (in_memory) std::ranges::stable_sort(places, {}, [](const Place& p) { return std::pair{p.family, p.constant}; });

  std::vector<Access> accesses;
  const int bytes = bytes_of(start.element);
  for (std::span<const Place> rest = places; !rest.empty();) {
    Access access{start.advanced(Index{rest[0].offset}), {}};
    const auto is_vector = [&](int width) {
      if (width > std::ssize(rest) || !access.address.is_aligned(width * bytes)) return false;
      for (int i = 1; i < width; ++i) {
        if (rest[i].family != rest[0].family || rest[i].constant != rest[0].constant + i) return false;
      }
      return true;
    };
    // Narrow elements of a fragment of words are stored a whole word at a time, or else singly.
    const bool packs =
        stores && !in_memory && bytes < 4 && start.element != Type::Bool && element_of(start.base) == Type::U32;
    int width = in_memory ? inst::widest_access / bytes : packs ? 4 / bytes : 1;
    while (width > 1 && !is_vector(width)) width = in_memory ? width / 2 : 1;
    for (const Place& place : rest.first(width)) access.elements.push_back(place.element);
    accesses.push_back(std::move(access));
    rest = rest.subspan(width);
  }
  return accesses;
}

}  // namespace

Refs all_offsets(const Layout& layout) {
  const Index count = size(layout);
  if (!count.is_constant() || count > most_elements) {
    fail<TraceError>(
        "a thread can hold a whole tensor only if it has a constant shape of at most {} elements, and this one is {}. "
        "Tile or partition it first.",
        most_elements, layout.shape());
  }
  if (count.is(0)) return {};
  Refs offsets{index_constant(0)};
  offsets.reserve(count.value());
  // Each step of a mode repeats the offsets of the modes before it.
  for (const Mode& mode : flat_modes(layout)) {
    const std::size_t before = offsets.size();
    for (std::int64_t step = 1; step < mode.extent.value(); ++step) {
      if (mode.axis >= 0) fail<LayoutError>("a layout with basis strides cannot address memory.");
      const Ref start = ref_of(times(step, mode.stride));
      for (std::size_t i = 0; i < before; ++i) offsets.push_back(binary(Op::Add, offsets[i], start));
    }
  }
  return offsets;
}

Refs gather(const Address& start, const Refs& offsets) {
  Refs values(offsets.size());
  for (const auto& [address, elements] : plan_accesses(start, offsets, false)) {
    const Refs loaded = elements.size() == 1 ? Refs{address.load()} : address.load(static_cast<int>(elements.size()));
    for (std::size_t i = 0; i < elements.size(); ++i) values[elements[i]] = loaded[i];
  }
  return values;
}

void scatter(const Address& start, const Refs& offsets, const Refs& values) {
  for (const auto& [address, elements] : plan_accesses(start, offsets, true)) {
    Refs stored;
    for (const std::size_t element : elements) stored.push_back(values[element]);
    stored.size() == 1 ? address.store(stored.front()) : address.store(stored);
  }
}

Refs load_all(const View& view) { return gather(view.address, all_offsets(view.layout)); }

void store_all(const View& view, const Refs& values) { scatter(view.address, all_offsets(view.layout), values); }

}  // namespace cutejit::detail

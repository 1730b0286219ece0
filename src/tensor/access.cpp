// Reading and writing whole tensors, with vector instructions where the facts allow.
#include <cutejit/tensor/tensor.hpp>

#include "layout/modes.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace cutejit {
namespace detail {
namespace {

constexpr int widest_access = 16;
constexpr std::int64_t most_elements = 1 << 14;

/// One instruction: where it starts, and which elements of the tensor it moves.
struct Access {
  Address address;
  std::vector<std::size_t> elements;
};

std::vector<Access> plan_accesses(const View& view) {
  const Index count = size(view.layout);
  if (!count.is_constant() || count > most_elements) {
    fail<TraceError>("a thread can hold a whole tensor only if it has a constant shape of at most ", most_elements,
                     " elements, and this one is ", view.layout.shape(), ". Tile or partition it first.");
  }

  // Elements with the same run-time part lie at known distances from each other.
  struct Place {
    std::size_t family;
    std::int64_t constant;
    std::size_t element;
    Ref offset;
  };
  std::map<std::pair<std::uint32_t, std::uint64_t>, std::size_t> families;
  std::vector<Place> places;
  for (std::size_t i = 0; i < count; ++i) {
    const Offset offset = offset_of(view.layout, i);
    if (!offset.axes.empty()) fail<LayoutError>("a layout with basis strides cannot address memory.");
    const Sum sum = split_sum(offset.linear);
    const auto family = families.try_emplace({sum.variable.trace, sum.variable.bits}, families.size()).first;
    places.push_back({family->second, sum.constant, i, offset.linear});
  }
  const bool in_memory = view.address.space() != Space::Register;
  if (in_memory) std::ranges::stable_sort(places, {}, [](const Place& p) { return std::pair{p.family, p.constant}; });

  std::vector<Access> accesses;
  const int bytes = bytes_of(view.address.element);
  for (std::span<const Place> rest = places; !rest.empty();) {
    Access access{view.address.advanced(Index{rest[0].offset}), {}};
    const auto is_vector = [&](int width) {
      if (width > std::ssize(rest) || !access.address.is_aligned(width * bytes)) return false;
      for (int i = 1; i < width; ++i) {
        if (rest[i].family != rest[0].family || rest[i].constant != rest[0].constant + i) return false;
      }
      return true;
    };
    int width = in_memory ? widest_access / bytes : 1;
    while (width > 1 && !is_vector(width)) width /= 2;
    for (const Place& place : rest.first(width)) access.elements.push_back(place.element);
    accesses.push_back(std::move(access));
    rest = rest.subspan(width);
  }
  return accesses;
}

}  // namespace

Refs load_all(const View& view) {
  const std::vector<Access> accesses = plan_accesses(view);
  Refs values(static_cast<std::size_t>(size(view.layout).value()));
  for (const auto& [address, elements] : accesses) {
    const int width = static_cast<int>(elements.size());
    const Refs loaded = width == 1 ? Refs{address.load()}
                                   : emit_results(Op::Load, address.element, width, {address.pointer()}, {width});
    for (int i = 0; i < width; ++i) values[elements[i]] = loaded[i];
  }
  return values;
}

void store_all(const View& view, const Refs& values) {
  for (const auto& [address, elements] : plan_accesses(view)) {
    if (elements.size() == 1) {
      address.store(values[elements[0]]);
      continue;
    }
    Refs operands{address.pointer()};
    for (const std::size_t element : elements) operands.push_back(values[element]);
    emit(Op::Store, Type::Void, operands);
  }
}

}  // namespace detail

void check_same_extents(const Shape& a, const Shape& b) {
  const auto extents = [](const Shape& shape) {
    std::vector<Tuple> sizes = detail::leaves(product_each(shape));
    std::erase(sizes, Tuple(1));
    return sizes;
  };
  if (extents(a) != extents(b))
    detail::fail<TraceError>("the shapes ", a, " and ", b, " differ, so their elements do not pair up.");
}

Tensor<Coord> make_identity_tensor(const Shape& shape) {
  const std::vector<Tuple> zeros(detail::leaves(shape).size(), Tuple(0));
  std::span<const Tuple> rest = zeros;
  return {Pointer<Coord>{detail::nest_like(shape, rest)}, make_identity_layout(shape)};
}

}  // namespace cutejit

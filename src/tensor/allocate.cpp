#include <cutejit/lang/math.hpp>
#include <cutejit/tensor/allocate.hpp>
#include <cutejit/tensor/print.hpp>

#include "core/format.hpp"
#include "graph/emit.hpp"
#include "lang/source_names.hpp"
#include "layout/modes.hpp"

#include <algorithm>

namespace cutejit::detail {
namespace {

std::int64_t elements_for(const ComposedLayout& composed, std::string_view what) {
  const Layout& layout = composed.layout;
  if (!is_static(layout)) fail<TraceError>("the layout of {} must be constant, and this one is {}.", what, layout);
  if (std::ranges::any_of(flat_modes(layout), [](const Mode& mode) { return mode.stride.value() < 0; })) {
    fail<TraceError>("the layout of {} cannot have negative strides, and this one is {}.", what, layout);
  }
  return cosize(composed).value();
}

/// The bytes that a layout with run-time values needs. Each number is capped far above any GPU's shared memory, so that
/// the size cannot wrap round to one that fits.
Index bytes_at_run_time(const ComposedLayout& composed, Type element) {
  constexpr std::int64_t cap = std::int64_t{1} << 24;
  Condition is_huge = false;
  for (const Mode& mode : flat_modes(composed.layout)) {
    require(ref_of(mode.extent >= 0 && mode.stride >= 0),
            "the layout of shared memory cannot have negative numbers, and this one has the mode {}:{}.",
            {ref_of(mode.extent), ref_of(mode.stride)}, Requirement::OnArguments);
    is_huge = is_huge || (min(mode.extent - 1, cap) * min(mode.stride, cap) >= cap);
  }
  return min(max(select(is_huge, Index{cap}, cosize(composed)), 0), cap) * bytes_of(element);
}

/// `address`, which a debugger now knows by the name that the user's line declares for it, if there is one.
Address declared(const Address& address, const Layout& layout) {
  if (const std::string name = allocation_name(here()); !name.empty()) name_tensor(name, {address, layout});
  return address;
}

}  // namespace

ComposedLayout stored_layout(const ComposedLayout& layout, int element_bits) {
  if (element_bits >= 8) return layout;
  const Swizzle& s = layout.swizzle;
  return {s.bits() == 0 ? s : Swizzle{s.bits(), s.base() - 1, s.shift()}, upcast(layout.layout, 2)};
}

Address allocate_registers(Type element, const Layout& layout) {
  constexpr std::int64_t most_bytes = 16 << 10;
  const std::int64_t slots = elements_for(layout, "a fragment");
  if (slots > most_bytes / bytes_of(element)) {
    fail<TraceError>("a fragment of {} elements is beyond the limit of {} bytes for each thread.", slots, most_bytes);
  }
  return declared({.base = declare_variable(element, slots), .element = element, .alignment = 16, .narrow = true},
                  layout);
}

Address allocate_shared(Type element, const ComposedLayout& layout, int alignment) {
  constexpr std::int64_t base_alignment = 1024;
  constexpr std::int64_t tma_alignment = 128;
  if (alignment < 1 || alignment > base_alignment || !std::has_single_bit(static_cast<unsigned>(alignment))) {
    fail<TraceError>("shared memory aligns to a power of two up to {} bytes, not to {}.", base_alignment, alignment);
  }
  const Index bytes = is_static(layout.layout) ? times(elements_for(layout, "shared memory"), bytes_of(element))
                                               : bytes_at_run_time(layout, element);
  // The hardware's swizzles act on addresses. They agree with ours, which act on offsets, where a period starts.
  const std::int64_t period = std::min(layout.swizzle.period(), base_alignment) * bytes_of(element);
  const auto aligned = std::max<std::int64_t>(
      {alignment, (bytes < tma_alignment).is_certain() ? 16 : tma_alignment, std::min(period, base_alignment)});
  const Swizzle& swizzle = layout.swizzle;
  const auto address = [&](Ref base) {
    return declared({base, element, static_cast<int>(aligned), true, swizzle, 0, ref_of(bytes)}, layout.layout);
  };
  if (!is_static(layout.layout)) return address(reserve_shared(ref_of(bytes), aligned));
  const std::string notation = to_string(layout.layout);
  const inst::SharedAlloc allocation{.bytes = bytes.value(),
                                     .element = element,
                                     .layout = notation,
                                     .swizzle_bits = swizzle.bits(),
                                     .swizzle_base = swizzle.base(),
                                     .swizzle_shift = swizzle.shift()};
  return address(reserve_shared(allocation, aligned));
}

}  // namespace cutejit::detail

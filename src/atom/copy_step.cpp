// Dividing a thread's partitions into the instructions of a copy atom.
#include "atom/copy_step.hpp"

#include <cutejit/lang/control.hpp>
#include <cutejit/lang/math.hpp>

#include "atom/support.hpp"

namespace cutejit::detail {
namespace {

/// The values of one instruction, which in memory must be one aligned vector.
View as_vector(const View& view, std::string_view side) {
  if (view.address.space() == Space::Register) return view;
  const int bytes = constant_bytes(view);
  if (!same_function(view.layout, make_layout(size(view.layout)))) {
    fail<TraceError>(
        "cannot copy {} bytes at a time: in the {}, the values of one instruction lie as {}, not side by side. Run the "
        "values along the mode of stride 1, or use a narrower atom.",
        bytes, side, view.layout);
  }
  return {vector_address(view.address, bytes, side), view.layout};
}

/// (values of one instruction, everything else).
View by_instruction(const View& view, const Layout& side) {
  if (!(size(view.layout[0]) % size<1>(side) == 0).is_certain()) {
    fail<TraceError>(
        "a tensor of shape {} is not a partition for an atom that moves {} values. Use partition_S, partition_D or "
        "retile.",
        view.layout.shape(), size<1>(side));
  }
  return {view.address, logical_divide(view.layout, size<1>(side))};
}

}  // namespace

void issue_or_copy_singly(const CopyInstruction& instruction, std::span<const Ref> predicates, const View& from,
                          const View& to, bool zero_fill) {
  if_(all_of(predicates), [&] { instruction.issue(from, to); }).else_([&] {
    for (std::size_t i = 0; predicates.size() > 1 && i < predicates.size(); ++i) {
      const Address place = to.address.advanced(to.layout(i));
      if_(Boolean{predicates[i]}, [&] { place.store(from.address.advanced(from.layout(i)).load()); }).else_([&] {
        if (zero_fill) place.store(Ref{0, 0, instruction.element});
      });
    }
  });
}

void CopyInstruction::issue_if(std::span<const Ref> predicates, const View& from, const View& to) const {
  issue_or_copy_singly(*this, predicates, from, to, false);
}

void copy_with_atom(const CopyAtom& atom, const View& from, const View& to, const Refs& predicates) {
  if (from.address.element != atom.detail->element) {
    fail<TraceError>("the atom copies {}, and the tensors hold {}.", atom.detail->element, from.address.element);
  }
  const View source = by_instruction(from, atom.source_layout);
  const View destination = by_instruction(to, atom.destination_layout);
  if (!(size<1>(source.layout) == size<1>(destination.layout)).is_certain()) {
    fail<TraceError>(
        "the two sides of this copy have the shapes {} and {}. Partition both with the same tiled copy, or retile the "
        "fragment.",
        from.layout.shape(), to.layout.shape());
  }
  const std::int64_t instructions = size<1>(source.layout).value();
  const auto guards = std::ssize(predicates);
  if (guards != 0 && guards != instructions && guards != size(from.layout)) {
    fail<TraceError>("this copy has {} instructions and {} values, so it cannot take {} predicates.", instructions,
                     size(from.layout), guards);
  }
  for (int i = 0; i < instructions; ++i) {
    const auto values_of = [&](const View& all, std::string_view side) {
      return atom.detail->moves_vectors ? as_vector(slice_view(all, {_, i}), side) : slice_view(all, {_, i});
    };
    const View first = values_of(source, "source");
    const View second = values_of(destination, "destination");
    const std::size_t each = guards / instructions;
    each == 0 ? atom.detail->issue(first, second)
              : atom.detail->issue_if(std::span{predicates}.subspan(i * each, each), first, second);
  }
}

}  // namespace cutejit::detail

// The copy atoms for tensor memory. The elements of an instruction are numbered along each lane, and then lane by lane.
#include <cutejit/atom/tmem_copy.hpp>

#include "arch/tensor_memory.hpp"
#include "atom/matrix_descriptor.hpp"
#include "atom/support.hpp"
#include "core/format.hpp"
#include "graph/emit.hpp"

namespace cutejit {
namespace detail {
namespace {

using inst::TensorMemory;

constexpr int quarter = TensorMemory::lanes / 4;

int per_cell(Type element) {
  if (element == Type::Bool || bytes_of(element) > TensorMemory::cell_bytes)
    fail<TraceError>("tensor memory cannot hold {}.", element);
  return TensorMemory::cell_bytes / bytes_of(element);
}

class TmemInstruction : public CopyInstruction {
 public:
  /// `its_cells` maps (element of a lane, lane) to tensor memory.
  TmemInstruction(Type element_type, CopySide reference_side, Layout its_cells)
      : CopyInstruction(element_type, reference_side), cells(std::move(its_cells)) {
    moves_vectors = false;
  }

  void issue_if(std::span<const Ref> /*predicates*/, const View& /*from*/, const View& /*to*/) const override {
    fail<TraceError>("a copy to or from tensor memory takes no predicate.");
  }

  Layout cells;

 protected:
  [[nodiscard]] Ref checked_start(const View& view, std::string_view side) const {
    const Ref start = tmem_cell(view.address, fmt::format("the {} of this copy", side));
    if (same_function(view.layout, cells)) return start;
    fail<TraceError>(
        "one instruction of this copy uses tensor memory as {}, and its {} lies as {}. Partition a tensor of "
        "(lanes, columns) with make_tmem_copy.",
        cells, side, view.layout);
  }
};

/// A load if the registers are its destination, and otherwise a store.
class WarpAccess final : public TmemInstruction {
 public:
  WarpAccess(Type element_type, CopySide registers, const Layout& its_cells, const inst::TmemAccess& form)
      : TmemInstruction(element_type, registers, its_cells), form_(form) {}

  void issue(const View& from, const View& to) const override {
    inst::TmemAccess access = form_;
    if (reference == CopySide::Destination) {
      access.start = checked_start(from, "source");
      store_all(to, unpack_registers(results_of(emit(inst::TmemLoad{access})), element));
    } else {
      access.start = checked_start(to, "destination");
      const Refs words = pack_registers(load_all(from));
      emit(inst::TmemStore{access, words});
    }
  }

 private:
  inst::TmemAccess form_;
};

class FromShared final : public TmemInstruction {
 public:
  FromShared(Type element_type, const Layout& its_cells, inst::TmemCopyShape shape)
      : TmemInstruction(element_type, CopySide::Source, its_cells), shape_(shape) {}

  void issue(const View& from, const View& to) const override {
    const Layout tile = composition(from.layout, make_layout({size<1>(cells), size<0>(cells)}, LayoutRight{}));
    const TileDescriptor source = describe_tile({from.address, tile}, TileReader::Tcgen05, "the source");
    if (source.major != Major::K) fail<TraceError>("the source of a copy to tensor memory must be K-major.");
    emit(inst::TmemCopy{checked_start(to, "destination"), source.bits, shape_,
                        works_in_pairs("a copy to tensor memory")});
  }

 private:
  inst::TmemCopyShape shape_;
};

/// From (thread, register) to a cell, where each lane has `width` of them.
Layout register_layout(TmemShape shape, int repeats, int width) {
  switch (shape) {
    case TmemShape::Rows: return layout_from("(32,{0}):({0},1)", repeats);
    case TmemShape::HalfRows: return layout_from("((16,2),{0}):(({1},{0}),1)", repeats, width);
    case TmemShape::Alternating: return layout_from("((2,2,8),{}):(({},1,{}),2)", repeats, 8 * width, width);
    case TmemShape::Operand: return layout_from("((4,8),(2,{})):((1,{}),({},4))", repeats, width, 8 * width);
    case TmemShape::Accumulator: break;
  }
  return layout_from("((4,8),(2,2,{})):((2,{}),(1,{},8))", repeats, width, 8 * width);
}

CopyAtom warp_atom(Type element, const TmemLoad& operation, CopySide registers) {
  const auto [shape, repeats, one_to_a_cell] = operation;
  const inst::TmemAccess form{.start = {},
                              .shape = static_cast<inst::TmemAccessShape>(shape),
                              .repeats = repeats,
                              .halves = one_to_a_cell,
                              .split = shape == TmemShape::HalfRows ? repeats * (one_to_a_cell ? 2 : 1) : 0};
  if (shape > TmemShape::Accumulator || !form.is_possible())
    fail<TraceError>(
        "an access to tensor memory repeats its shape a power of two of times, for at most 128 registers, so not {} "
        "times.",
        repeats);
  const int packed = per_cell(element);
  if (one_to_a_cell && packed != 2)
    fail<TraceError>("only elements of 16 bits can have a cell each, and these are {}.", element);
  const int lanes = shape == TmemShape::Rows ? quarter : quarter / 2;
  const int width = form.registers() * warp_threads / lanes;
  const Layout cells{{width * packed, lanes}, {one_to_a_cell ? 2 : 1, TensorMemory::lane_stride * packed}};
  const Layout words = register_layout(shape, repeats, width);
  const auto in_elements = [&](const Layout& layout) { return composition(Layout{width * lanes, packed}, layout); };
  const Layout held =
      make_layout(in_elements(words[0]), coalesce(make_layout(make_layout(packed), in_elements(words[1]))));
  const Layout all{{warp_threads, size(cells)}, {0, 1}};
  const bool loads = registers == CopySide::Destination;
  return {std::make_shared<WarpAccess>(element, registers, cells, form), loads ? all : held, loads ? held : all};
}

}  // namespace

CopyAtom copy_atom(Type element, TmemLoad operation) { return warp_atom(element, operation, CopySide::Destination); }

CopyAtom copy_atom(Type element, TmemStore operation) {
  return warp_atom(element, {operation.shape, operation.repeats, operation.one_to_a_cell}, CopySide::Source);
}

CopyAtom copy_atom(Type element, TmemCopy operation) {
  const int packed = per_cell(element);
  const int lane = TensorMemory::lane_stride * packed;
  const Layout lanes = operation.shape == TmemCopyShape::ToQuarters ? Layout{quarter, lane}
                       : operation.shape == TmemCopyShape::ToHalves ? Layout{2 * quarter, lane}
                       : operation.shape == TmemCopyShape::ToNeighbours
                           ? Layout{{quarter, 2}, {lane, 2 * quarter * lane}}
                           : Layout{TensorMemory::lanes, lane};
  const Layout cells = make_layout(make_layout((operation.shape == TmemCopyShape::Wide ? 8 : 4) * packed), lanes);
  const Layout all = make_layout({1, size(cells)});
  return {std::make_shared<FromShared>(element, cells, static_cast<inst::TmemCopyShape>(operation.shape)), all, all};
}

void copy_scales(const View& from, const View& to) {
  if (rank(from.layout) != 2 || product_each(from.layout.shape()) != product_each(to.layout.shape()) ||
      !(size<0>(from.layout) % scale_block_rows == 0 && size<1>(from.layout) % scale_block_columns == 0).is_certain()) {
    fail<TraceError>("copy_scales takes two tensors of the same whole blocks of 128 rows by 4 scales, not {} and {}.",
                     from.layout.shape(), to.layout.shape());
  }
  // A lane holds the scales of four rows that are 32 apart.
  const Layout by_lanes{{{scale_block_columns, 4}, quarter}, {{scale_block_rows, quarter}, 1}};
  const auto blocks = [&](const View& view) {
    const Layout divided = zipped_divide(view.layout, {scale_block_rows, scale_block_columns});
    return View{view.address, make_layout(composition(divided[0], by_lanes), divided[1])};
  };
  copy_with_atom(copy_atom(from.address.element, TmemCopy{TmemCopyShape::ToQuarters}), blocks(from), blocks(to));
}

}  // namespace detail

TiledCopy make_tmem_copy(const CopyAtom& atom, const Where& where) {
  detail::at(where);
  const auto* instruction = dynamic_cast<const detail::TmemInstruction*>(atom.detail.get());
  if (instruction == nullptr)
    detail::fail<TraceError>("make_tmem_copy takes the atom of a TmemLoad, a TmemStore or a TmemCopy.");
  const Index lanes = size<1>(instruction->cells);
  const Index width = size<0>(instruction->cells);
  return {atom, {{lanes, width}, composition(Layout{{width, lanes}, {lanes, 1}}, atom.reference_layout())}, where};
}

}  // namespace cutejit

// The copy instructions: their thread-value layouts, and issuing them.
#include <cutejit/arch/barrier.hpp>
#include <cutejit/atom/copy.hpp>

#include "atom/support.hpp"

namespace cutejit::detail {
namespace {

struct MatrixLayouts {
  Layout rows;
  Layout registers;
};

MatrixLayouts matrix_layouts(Type element, int matrices, bool transpose) {
  if (matrices != 1 && matrices != 2 && matrices != 4)
    fail<TraceError>("ldmatrix and stmatrix move 1, 2 or 4 matrices, not ", matrices, ".");
  if (element == Type::Bool || bytes_of(element) > 4 || (transpose && bytes_of(element) != 2)) {
    fail<TraceError>("ldmatrix and stmatrix cannot ", transpose ? "transpose " : "move ", element, ".");
  }
  // In bits. Eight lanes for each matrix name its rows.
  const Layout rows = matrices == 4 ? layout_from("(32,128):(128,1)")
                                    : layout_from("((", 8 * matrices, ',', 4 / matrices, "),128):((128,0),1)");
  const Layout threads = layout_from(transpose ? "(4,8):(256,16)" : "32:32");
  const Layout word = layout_from(transpose ? "(16,2):(1,128)" : "32:1");
  const Layout registers = make_layout(threads, matrices == 1 ? word : append(word, {matrices, 1024}));
  return {upcast(rows, bits_of(element)), upcast(registers, bits_of(element))};
}

int bytes_in(const View& view) { return static_cast<int>(size(view.layout).value()) * bytes_of(view.address.element); }

/// Checks that the values of one instruction are one aligned vector in memory.
void expect_vector(const View& view, std::string_view side) {
  if (view.address.space() == Space::Register) return;
  const int bytes = bytes_in(view);
  if (!same_function(view.layout, make_layout(size(view.layout)))) {
    fail<TraceError>("cannot copy ", bytes, " bytes at a time: in the ", side,
                     ", the values of one instruction lie as ", view.layout,
                     ", not side by side. Run the values along the mode of stride 1, or use a narrower atom.");
  }
  if (!view.address.is_aligned(bytes)) {
    fail<TraceError>("cannot copy ", bytes, " bytes at a time: the ", side, " is not known to be aligned to that. ",
                     "Align its pointer and pad its strides, state them with assume(), or use a narrower atom.");
  }
}

void copy_once(const CopyAtom& atom, const View& from, const View& to) {
  switch (atom.kind) {
    case CopyAtom::Kind::Universal:
      expect_vector(from, "source");
      expect_vector(to, "destination");
      store_all(to, load_all(from));
      break;
    case CopyAtom::Kind::LoadMatrix: {
      expect_shared(from.address, "the source of ldmatrix");
      expect_vector(from, "source");
      const int count = bytes_in(to) / 4;
      const Refs words =
          emit_results(Op::LoadMatrix, Type::U32, count, {from.address.pointer()}, {count, atom.transpose});
      store_all(to, unpack_registers(words, atom.element));
      break;
    }
    case CopyAtom::Kind::StoreMatrix: {
      expect_shared(to.address, "the destination of stmatrix");
      expect_vector(to, "destination");
      Refs operands = pack_registers(load_all(from));
      operands.insert(operands.begin(), to.address.pointer());
      emit(Op::StoreMatrix, Type::Void, operands, {atom.transpose});
      break;
    }
  }
}

/// (values of one instruction, everything else).
View by_instruction(const View& view, const Layout& side) {
  if (!(size(view.layout[0]) % size<1>(side) == 0).is_certain()) {
    fail<TraceError>("a tensor of shape ", view.layout.shape(), " is not a partition for an atom that moves ",
                     size<1>(side), " values. Use partition_S, partition_D or retile.");
  }
  return {view.address, logical_divide(view.layout, size<1>(side))};
}

}  // namespace

CopyAtom copy_atom(Type element, UniversalCopy operation) {
  const int element_bits = 8 * bytes_of(element);
  const int bits = operation.bits == 0 ? element_bits : operation.bits;
  if (bits < element_bits || bits > 128 || !std::has_single_bit(static_cast<unsigned>(bits))) {
    fail<TraceError>("a copy of ", element, " moves a power of two from ", element_bits, " to 128 bits, not ", bits,
                     ".");
  }
  const Layout values = make_layout(make_shape(1, bits / element_bits));
  return {CopyAtom::Kind::Universal, element, false, values, values};
}

CopyAtom copy_atom(Type element, LdMatrix operation) {
  const auto [rows, registers] = matrix_layouts(element, operation.matrices, operation.transpose);
  return {CopyAtom::Kind::LoadMatrix, element, operation.transpose, rows, registers};
}

CopyAtom copy_atom(Type element, StMatrix operation) {
  const auto [rows, registers] = matrix_layouts(element, operation.matrices, operation.transpose);
  return {CopyAtom::Kind::StoreMatrix, element, operation.transpose, registers, rows};
}

void copy_with_atom(const CopyAtom& atom, const View& from, const View& to) {
  if (from.address.element != atom.element) {
    fail<TraceError>("the atom copies ", atom.element, ", and the tensors hold ", from.address.element, ".");
  }
  const View source = by_instruction(from, atom.source_layout);
  const View destination = by_instruction(to, atom.destination_layout);
  if (!(size<1>(source.layout) == size<1>(destination.layout)).is_certain()) {
    fail<TraceError>("the two sides of this copy have the shapes ", from.layout.shape(), " and ", to.layout.shape(),
                     ". Partition both with the same tiled copy, or retile the fragment.");
  }
  for (int i = 0; i < size<1>(source.layout); ++i) {
    const View first = slice_view(source, {_, i});
    copy_once(atom, first, slice_view(destination, {_, i}));
  }
}

}  // namespace cutejit::detail

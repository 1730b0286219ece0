// Sharing the operands of a tiled MMA out among threads, and looping over its instructions.
#include <cutejit/atom/mma.hpp>

#include "arch/instruction.hpp"
#include "atom/mma_step.hpp"
#include "atom/sparse_step.hpp"
#include "atom/support.hpp"
#include "core/format.hpp"
#include "layout/modes.hpp"

namespace cutejit {
namespace {

/// Which of M, N and K the operand's two modes are.
std::array<int, 2> axes_of(MmaOperand operand) {
  return {operand == MmaOperand::B ? 1 : 0, operand == MmaOperand::C ? 1 : 2};
}

const Layout& values_of(const MmaAtom& atom, MmaOperand operand) {
  return operand == MmaOperand::A ? atom.a_layout : operand == MmaOperand::B ? atom.b_layout : atom.c_layout;
}

/// The partition with three modes.
detail::View checked_operand(char name, const detail::View& view, detail::Type type, const Layout& values) {
  if (view.address.element != type) {
    detail::fail<TraceError>("the atom takes {} for {}, and the tensor holds {}.", type, name, view.address.element);
  }
  if (rank(view.layout) < 2 || rank(view.layout) > 3 || !(size<0>(view.layout) == size<1>(values)).is_certain()) {
    detail::fail<TraceError>(
        "gemm takes partitions of 2 or 3 modes, the first with {} values for {}, and this one is {}. Use partition_{}, "
        "and slice off any further mode.",
        size<1>(values), name, view.layout.shape(), name);
  }
  return {view.address, rank(view.layout) == 3 ? view.layout : append(view.layout, Layout{})};
}

}  // namespace

TiledMma::TiledMma(MmaAtom atom, const Layout& atoms_mnk, const Tiler& permutation_mnk) : atom_(std::move(atom)) {
  Layout atoms = atoms_mnk;
  while (rank(atoms) < 3) atoms = append(atoms, Layout{});
  detail::expect(rank(atoms) == 3 && size(right_inverse(atoms)) == size(atoms), [&] {
    return fmt::format("the atoms {} must have the modes (M,N,K), and take every number from 0 up once.", atoms_mnk);
  });
  threads_ = tiled_product(make_layout(size<0>(atom_.c_layout)), atoms);

  const std::vector<Tiler> given =
      permutation_mnk.is_by_mode() ? permutation_mnk.modes() : std::vector<Tiler>(1, permutation_mnk);
  detail::expect(given.size() <= 3,
                 [&] { return fmt::format("the permutation {} has more modes than (M,N,K).", permutation_mnk); });
  for (int axis = 0; axis < 3; ++axis) {
    const Index covered = size(atom_.shape_mnk[axis]) * size(atoms[axis]);
    const bool is_given = axis < std::ssize(given) && !given[axis].is_underscore();
    permutation_.push_back(is_given ? given[axis].layout() : make_layout(covered));
    detail::expect(size(permutation_.back()) % covered == 0, [&] {
      return fmt::format("mode {} of the permutation {} is not a multiple of the atoms' {}.", axis, permutation_mnk,
                         covered);
    });
  }
  const bool keeps_k = detail::same_function(permutation_.back(), make_layout(size(permutation_.back())));
  detail::expect((!atom_.detail->metadata_layout && !atom_.detail->scales) || keeps_k, [&] {
    return fmt::format(
        "the permutation {} reorders K, which would part the columns of a sparse A from their metadata, or elements "
        "from their scales.",
        permutation_mnk);
  });
}

Shape TiledMma::tile_shape() const { return {size(permutation_[0]), size(permutation_[1]), size(permutation_[2])}; }

ThrMma TiledMma::get_slice(const Index& thread) const { return {*this, thread}; }

struct TiledMma::Share {
  std::array<int, 2> axes;  ///< Which of M, N and K its two modes are.
  Layout values;            ///< From (thread, value) to an index into one instruction's tile of it.
  int columns = 1;          ///< How many of the product's columns each of its own stands for.
};

TiledMma::Share TiledMma::share_of(MmaOperand operand) const {
  const bool is_compressed = operand == MmaOperand::A && atom_.detail->metadata_layout;
  return {axes_of(operand), values_of(atom_, operand), is_compressed ? detail::inst::sparsity : 1};
}

TiledMma::Share TiledMma::share_of_metadata() const {
  const detail::MmaInstruction& instruction = *atom_.detail;
  if (!instruction.metadata_layout) detail::fail<TraceError>("this atom is not sparse, so it has no metadata.");
  return {axes_of(MmaOperand::A), *instruction.metadata_layout, detail::columns_per_metadata_word(instruction.a_type)};
}

TiledMma::Share TiledMma::share_of_scales(MmaOperand operand) const {
  const auto& scales = atom_.detail->scales;
  if (!scales || operand == MmaOperand::C)
    detail::fail<TraceError>("only the A and the B of a scaled atom have scales.");
  return {axes_of(operand), operand == MmaOperand::A ? scales->a : scales->b, scales->columns};
}

Layout TiledMma::distribute(const Share& share, const Layout& layout) const {
  const auto [first, second] = share.axes;
  const bool is_compressed = share.columns > 1;
  const Layout columns = is_compressed ? make_layout(size(permutation_[second]) / share.columns) : permutation_[second];
  detail::expect(size(layout[0]) % size(permutation_[first]) == 0 && size(layout[1]) % size(columns) == 0, [&] {
    return fmt::format("a tensor of shape {} is not made of whole tiles of this {} MMA.", layout.shape(), tile_shape());
  });
  const Layout permuted = logical_divide(layout, {permutation_[first], columns});
  const Shape atom_columns = is_compressed ? size(atom_.shape_mnk[second]) / share.columns : atom_.shape_mnk[second];
  const Layout by_atom = zipped_divide(permuted, {atom_.shape_mnk[first], atom_columns});
  const Layout in_atom = composition(by_atom[0], share.values);
  const Layout by_group = zipped_divide(by_atom[1], {size(threads_[first + 1]), size(threads_[second + 1])});

  // Threads along the mode that the operand lacks hold the same elements.
  std::vector<Layout> by_thread{in_atom[0]};
  for (int axis = 0; axis < 3; ++axis) by_thread.emplace_back(size(threads_[axis + 1]), 0);
  by_thread[first + 1] = by_group[0][0];
  by_thread[second + 1] = by_group[0][1];
  return make_layout(composition(make_layout(by_thread), right_inverse(threads_)), prepend(by_group[1], in_atom[1]));
}

ThreadValueLayout TiledMma::layout_tv(MmaOperand operand) const {
  const Share share = share_of(operand);
  const Shape tile{size(permutation_[share.axes[0]]), size(permutation_[share.axes[1]]) / share.columns};
  return {tile, distribute(share, make_layout(tile))};
}

detail::Slice ThrMma::partition(MmaOperand operand, const Layout& layout, const Where& where) const {
  detail::at(where);
  return own_slice(mma_.distribute(mma_.share_of(operand), layout));
}

detail::Slice ThrMma::metadata_slice(const Layout& layout) const {
  return own_slice(mma_.distribute(mma_.share_of_metadata(), layout));
}

detail::Slice ThrMma::scales_slice(MmaOperand operand, const Layout& layout) const {
  return own_slice(mma_.distribute(mma_.share_of_scales(operand), layout));
}

detail::Slice ThrMma::own_slice(const Layout& by_thread) const {
  detail::expect_within(thread_, 0, size(mma_).value() - 1, "a thread's number in this MMA");
  return {by_thread[1], detail::offset_of(by_thread[0], thread_)};
}

Shape detail::accumulator_shape(const TiledMma& mma, const Shape& tile) {
  return mma.distribute(mma.share_of(MmaOperand::C), make_layout(tile))[1].shape();
}

TiledMma make_tiled_mma(const MmaAtom& atom, const Layout& atoms_mnk, const Tiler& permutation_mnk,
                        const Where& where) {
  detail::at(where);
  return {atom, atoms_mnk, permutation_mnk};
}

void detail::gemm(const TiledMma& mma, const View& c, const View& a, const View& b, const Boolean& accumulate) {
  gemm(mma.atom_, c, a, b, accumulate, mma.extras_);
}

void detail::gemm(const MmaAtom& atom, const View& c, const View& a, const View& b, const Boolean& accumulate,
                  std::span<const View> extras) {
  if (atom.detail->metadata_layout && extras.empty()) {
    fail<TraceError>(
        "a sparse atom needs the metadata of A: gemm(mma.with(mine.partition_metadata(metadata)), c, a, b).");
  }
  std::vector<Type> given;
  for (const View& extra : extras) given.push_back(extra.address.element);
  if (given != atom.detail->extra_types) {
    fail<TraceError>("the atom takes further operands of the types ({}), and TiledMma::with has given it ({}).",
                     join(atom.detail->extra_types, ", "), join(given, ", "));
  }
  const View vmk = checked_operand('A', a, atom.detail->a_type, atom.a_layout);
  const View vnk = checked_operand('B', b, atom.detail->b_type, atom.b_layout);
  const View vmn = checked_operand('C', c, atom.detail->c_type, atom.c_layout);
  const Index m_steps = size<1>(vmn.layout);
  const Index n_steps = size<2>(vmn.layout);
  const Index k_steps = size<2>(vmk.layout);
  if (!(size<1>(vmk.layout) == m_steps && size<1>(vnk.layout) == n_steps && size<2>(vnk.layout) == k_steps)
           .is_certain()) {
    fail<TraceError>("the partitions do not multiply: A is {}, B is {} and C is {}, as (V,M,K), (V,N,K) and (V,M,N).",
                     a.layout.shape(), b.layout.shape(), c.layout.shape());
  }
  if (size(vmn.layout).is(0)) return;
  atom.detail->issue({vmn, vmk, vnk, accumulate, extras});
}

}  // namespace cutejit

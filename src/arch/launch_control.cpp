#include <cutejit/arch/launch_control.hpp>

#include "arch/instruction.hpp"

namespace cutejit {

using namespace detail;

namespace {

Address checked(const Pointer<std::uint64_t>& answer) {
  const Address address = address_of(answer);
  expect_shared(address, "the answer of try_cancel_cluster");
  if (!address.is_aligned(inst::TryCancel::answer_bytes))
    fail<TraceError>("the answer of try_cancel_cluster must lie at a multiple of 16 bytes.");
  return address;
}

}  // namespace

void try_cancel_cluster(const Pointer<std::uint64_t>& answer, const Mbarrier& barrier, const Where& where) {
  at(where);
  emit(inst::TryCancel{.answer = checked(answer).pointer(inst::TryCancel::answer_bytes),
                       .barrier = address_of(barrier.storage()).pointer(),
                       .to_all_blocks = volume(traced_launch().cluster) > 1});
}

CancelAnswer::CancelAnswer(const Pointer<std::uint64_t>& answer, const Where& where)
    : words_((at(where), checked(answer).load(cancel_answer_words))) {}

Boolean CancelAnswer::was_cancelled(const Where& where) const {
  at(where);
  return Boolean{emit(inst::WasCancelled{{words_[0], words_[1]}})};
}

Dim3 CancelAnswer::first_block(const Where& where) const {
  at(where);
  const Refs sides = results_of(emit(inst::CancelledBlock{{words_[0], words_[1]}}));
  const auto side = [&](int axis) {
    return Index{assume_facts(convert(sides[axis], Type::Index), {0, LaunchShape::max_grid[axis] - 1})};
  };
  return {side(0), side(1), side(2)};
}

}  // namespace cutejit

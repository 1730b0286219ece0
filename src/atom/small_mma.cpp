// sm_120's mma.sync on floats of 8 bits or fewer, with or without scales.
#include <cutejit/atom/scales.hpp>
#include <cutejit/lang/math.hpp>

#include "atom/mma_step.hpp"
#include "atom/support.hpp"
#include "core/format.hpp"
#include "graph/emit.hpp"

namespace cutejit::detail {
namespace {

/// Packed operands go through the layouts as their bytes.
Type stored(Type operand) { return bits_of(operand) < bits_of(Type::U8) ? Type::U8 : operand; }

class SmallMmaSync final : public MmaInstruction {
 public:
  explicit SmallMmaSync(inst::SmallMma form)
      : MmaInstruction(stored(form.types.a), stored(form.types.b), form.types.c), form_(std::move(form)) {
    if (form_.scale_run == 0) return;
    extra_types = {form_.scale, form_.scale};
    scales = {.a = layout_from("((2,2,8),{}):((8,0,1),16)", per_step()),
              .b = layout_from("((4,8),{}):((0,1),8)", per_step()),
              .columns = inst::SmallMma::k_bytes / per_step()};
  }

  void issue(const MmaOperands& operands) const override {
    Refs a = pack_registers(load_all(operands.a));
    Refs b = pack_registers(load_all(operands.b));
    Refs c = starting_sums(operands);
    const int steps_in_word = scales ? bytes_of(Type::U32) / per_step() : 0;
    const std::vector<Refs> a_scales = scales ? scale_words(operands.extras.front(), operands.a) : std::vector<Refs>{};
    const std::vector<Refs> b_scales = scales ? scale_words(operands.extras.back(), operands.b) : std::vector<Refs>{};
    emit_warp_steps(operands, form_, a, b, c, [&](inst::SmallMma& step, int m, int n, int k) {
      if (!scales) return;
      step.a_scales = a_scales[m][k / steps_in_word];
      step.b_scales = b_scales[n][k / steps_in_word];
      step.first_byte = k % steps_in_word * per_step();
    });
    store_all(operands.c, c);
  }

 private:
  [[nodiscard]] int per_step() const { return form_.k() / form_.scale_run; }

  /// For each step along M or N, the registers that hold its scales along all of K.
  [[nodiscard]] std::vector<Refs> scale_words(const View& given, const View& operand) const {
    const View all{given.address, rank(given.layout) == 2 ? append(given.layout, Layout{}) : given.layout};
    const Shape wanted{per_step(), size<1>(operand.layout), size<2>(operand.layout)};
    if (rank(all.layout) != 3 || product_each(all.layout.shape()) != wanted) {
      fail<TraceError>(
          "the scales for this operand must be a partition of shape {}, and this one is {}. Use "
          "partition_scales, and slice it as the operand is sliced.",
          wanted, given.layout.shape());
    }
    std::vector<Refs> words;
    for (int i = 0; i < size<1>(all.layout); ++i) {
      Refs bytes = load_all(slice_view(all, {_, i, _}));
      bytes.resize(round_up(bytes.size(), sizeof(std::uint32_t)), Ref{0, 0, form_.scale});
      words.push_back(pack_registers(bytes));
    }
    return words;
  }

  inst::SmallMma form_;
};

}  // namespace

MmaAtom small_mma_atom(Type a, Type b, Type scale, int run) {
  const inst::SmallMma form{.types = {a, b, Type::F32}, .scale = scale, .scale_run = run};
  if (!form.is_possible())
    fail<TraceError>("no mma.sync multiplies {} by {}{}.", a, b,
                     run != 0 ? fmt::format(" with scales of {}", scale) : "");
  MmaAtom atom = mma_atom(Type::E4M3, Type::E4M3, Type::F32, 0);  // It has the same fragments.
  atom.detail = std::make_shared<SmallMmaSync>(form);
  return atom;
}

}  // namespace cutejit::detail

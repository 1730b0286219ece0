// Hopper's warpgroup MMA.
#pragma once

#include "graph/instructions/matrix.hpp"
#include "graph/instructions/variable.hpp"

namespace cutejit::detail::inst {

constexpr Traits by_warpgroup(std::string_view name) {
  return {.name = name, .effect = Effect::Blocking, .party = Party::Warpgroup, .needs = Feature::Wgmma};
}

/// The 64 bits that tell a wgmma where an operand lies in shared memory. Its distances count core rows of 16 bytes.
struct MatrixDescriptor {
  static constexpr int unit_bytes = 16;
  static constexpr std::uint32_t field_mask = 0x3fff;
  static constexpr int start_shift = 0;
  static constexpr int leading_shift = 16;
  static constexpr int stride_shift = 32;
  /// The top two bits are 0 for no swizzle, and otherwise 1, 2 or 3 for one of 128, 64 or 32 bytes.
  static constexpr int swizzle_shift = 62;
};

/// Starts `C += A * B`, where C is a part of a variable.
struct Wgmma {
  static constexpr Traits traits = by_warpgroup("wgmma");
  static constexpr int m = 64;
  static constexpr int most_n = 256;
  static constexpr int k_bytes = 32;
  static constexpr std::size_t a_register_count = 4;
  Input accumulator;
  Input accumulate;                     ///< Where it is false, the product replaces C.
  std::optional<Input> a_descriptor{};  ///< For an A in shared memory.
  Inputs a_registers{};                 ///< For an A in registers, which has no descriptor.
  Input b_descriptor;
  ProductTypes types;
  int n = 0;
  bool transpose_a = false;  ///< A is contiguous along M, not along K.
  bool transpose_b = false;
  /// The slots of `accumulator` that hold this thread's part of C, in the instruction's order.
  List<std::int64_t> slots{};
  /// If A is sparse, as for `Mma`. A then still has `k_bytes` in each row, and B has twice as many.
  std::optional<Input> metadata{};

  /// What an N of about `n` must be a multiple of, for sums of type `c`.
  static constexpr int n_step(Type c, int n) { return c == Type::I32 && n > 32 ? 16 : 8; }
  static constexpr bool is_possible_n(Type c, int n) { return n > 0 && n <= most_n && n % n_step(c, n) == 0; }

  void describe(auto& d) {
    d.attribute("n", n);
    types.describe_types(d);
    d.attribute("transpose_a", transpose_a);
    d.attribute("transpose_b", transpose_b);
    d.attribute("slots", slots);
    d.operand("accumulator", accumulator, Type::RegisterPtr);
    d.operand("accumulate", accumulate, Type::Bool);
    d.operand("b_descriptor", b_descriptor, Type::U64, Use::Reads);
    d.operand("a_descriptor", a_descriptor, Type::U64, Use::Reads);
    d.operand("a_registers", a_registers, Type::U32);
    d.operand("metadata", metadata, Type::U32);
    d.expect(types.suit_tensor_cores(), "the tensor cores multiply its types");
    d.expect(is_possible_n(types.c, n), "the hardware has its N");
    d.expect(a_registers.size() == (a_descriptor ? 0 : a_register_count), "A is one descriptor or four registers");
    d.expect(bytes_of(types.a) == 2 || (!transpose_a && !transpose_b), "only 16-bit types are transposed");
    const Variable variable = d.producer(made_by<Variable>, accumulator);
    const auto is_slot = [&](std::int64_t slot) { return slot >= 0 && slot < variable.slots; };
    d.expect(variable.element == types.c, "its accumulator holds the type of C");
    d.expect(static_cast<int>(slots.size()) * warpgroup_threads == m * n && std::ranges::all_of(slots.numbers, is_slot),
             "its accumulator has a slot for each of the thread's sums");
  }

  /// The columns of A that are stored, and those of B.
  [[nodiscard]] int stored_k() const { return k_bytes / bytes_of(types.a); }
  [[nodiscard]] int k() const { return metadata ? sparsity * stored_k() : stored_k(); }
};

struct WgmmaFence : NoFields {
  static constexpr Traits traits = by_warpgroup("wgmma_fence");
};

struct WgmmaCommit : NoFields {
  static constexpr Traits traits = by_warpgroup("wgmma_commit");
};

/// Waits until at most `pending` groups are incomplete.
struct WgmmaWait {
  static constexpr Traits traits = by_warpgroup("wgmma_wait");
  static constexpr int most_pending = 7;
  int pending = 0;

  void describe(auto& d) {
    d.attribute("pending", pending);
    d.expect(pending >= 0 && pending <= most_pending, "0 to 7 groups are left pending");
  }
};

using WgmmaFamilies = FamilyList<Wgmma, WgmmaFence, WgmmaCommit, WgmmaWait>;

}  // namespace cutejit::detail::inst

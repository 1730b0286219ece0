// Where CuTe is stricter than the PTX manual, these rules follow CuTe.
#include "graph/tcgen05_form.hpp"

#include "core/format.hpp"

namespace cutejit::detail {
namespace {

using inst::MmaKind;

constexpr int most_n = 256;

bool has_types(const Tcgen05Form& form) {
  using enum Type;
  constexpr TypeSet bytes{I8, U8};
  constexpr TypeSet small_floats{E4M3, E5M2, PaddedE2M1, PaddedE2M3, PaddedE3M2};
  const auto [a, b, d] = form.types;
  const bool are_small = small_floats.contains(a) && small_floats.contains(b);
  switch (form.kind) {
    case MmaKind::F16: return a == b && (a == F16 || a == BF16) && (d == F32 || (d == F16 && a == F16));
    case MmaKind::TF32: return a == TF32 && b == TF32 && d == F32;
    case MmaKind::I8: return bytes.contains(a) && bytes.contains(b) && d == I32;
    case MmaKind::F8F6F4: return are_small && (d == F32 || d == F16);
    case MmaKind::MxF8F6F4: return are_small && d == F32;
    case MmaKind::MxF4:
    case MmaKind::MxF4NvF4: return a == E2M1 && b == E2M1 && d == F32;
  }
  return false;
}

int n_step(const Tcgen05Form& form) {
  const bool is_coarse = form.kind == MmaKind::I8 || (form.b_is_mn_major && bytes_of(form.types.b) == 1) ||
                         (form.a_in_tensor_memory && (form.paired || form.m == inst::TensorMemory::lanes));
  const bool is_one_core_matrix =
      form.kind == MmaKind::I8 && form.n == 8 && !form.b_is_mn_major && !form.a_in_tensor_memory;
  return form.blocks() * (is_coarse && !is_one_core_matrix ? 16 : 8);
}

bool is_sub_byte(Type type) { return type == Type::E2M1 || is_padded(type); }

}  // namespace

std::optional<std::string> Tcgen05Form::problem() const {
  if (!has_types(*this)) return fmt::format("it does not multiply {} by {} into {}", types.a, types.b, types.c);
  if (inst::has_scales(kind) && !inst::are_scales_of(kind, scale, scale_run))
    return fmt::format("it has no scales of {} for each {} elements of {}", scale, scale_run, types.a);
  const int full = inst::TensorMemory::lanes * blocks();
  if (inst::has_scales(kind) && m != full) {
    return fmt::format("with scales its M is {}, not {}{}", full, m,
                       paired ? ". Where the scales of a pair with an M of 128 lie is not established" : "");
  }
  if (m != full && m != full / 2) return fmt::format("its M is {} or {}, not {}", full / 2, full, m);
  if (n <= 0 || n > most_n || n % n_step(*this) != 0)
    return fmt::format("its N is a multiple of {} up to {} here, not {}", n_step(*this), most_n, n);
  if ((a_is_mn_major && (a_in_tensor_memory || is_sub_byte(types.a))) || (b_is_mn_major && is_sub_byte(types.b)))
    return "operands of 4 or 6 bits, and an A in tensor memory, must be K-major";
  if (a_in_tensor_memory && is_sub_byte(types.a))
    return "how an A of 4 or 6 bits lies in tensor memory is not established, so it must be in shared memory";
  if (kind == MmaKind::I8 ? negate_a || negate_b : saturate)
    return "only floats are negated, and only integers saturate";
  return std::nullopt;
}

}  // namespace cutejit::detail

#include "descriptors.hpp"

#include "error.hpp"

#include <vector>

namespace ptx_runner {
namespace {

struct Field {
  int first;
  int count = 1;

  [[nodiscard]] int of(Bits descriptor) const { return small_field(descriptor, first, count); }
  [[nodiscard]] constexpr Bits mask() const { return low_bits(count) << first; }
};

namespace matrix {
constexpr Field start{0, 14};
constexpr Field leading_offset{16, 14};
constexpr Field stride_offset{32, 14};
constexpr Field base_offset{49, 3};
constexpr Field absolute_leading{52};
constexpr Field swizzle{61, 3};
constexpr Bits variable_bits = start.mask() | leading_offset.mask() | stride_offset.mask() | base_offset.mask() |
                               absolute_leading.mask() | swizzle.mask();
constexpr Bits fixed_bits = Bits{1} << 46;

/// A matrix is made of groups of this many rows.
constexpr int group_rows = 8;
}  // namespace matrix

namespace instruction {
constexpr Field sparse{2};
constexpr Field saturate{3};
constexpr Field d_type{4, 2};
constexpr Field n_eighths{17, 6};
constexpr Field scale_is_ue8m0{23};
constexpr Field m_sixteenths{24, 5};
constexpr Field k_is_96{31};

struct InputFields {
  Field type;
  Field negate;
  Field transpose;
  Field scale_id;

  [[nodiscard]] constexpr Bits plain_mask() const { return type.mask() | negate.mask() | transpose.mask(); }
};
constexpr InputFields a{{7, 3}, {13}, {15}, {29, 2}};
constexpr InputFields b{{10, 3}, {14}, {16}, {4, 2}};

constexpr Bits common_bits = a.plain_mask() | b.plain_mask() | n_eighths.mask() | m_sixteenths.mask();
constexpr Bits scale_bits = a.scale_id.mask() | b.scale_id.mask() | scale_is_ue8m0.mask();
}  // namespace instruction

Swizzle swizzle_of_mode(int mode) {
  switch (mode) {
    case 0: return {};
    case 1: return {128, 32};
    case 2: return {128};
    case 4: return {64};
    case 6: return {32};
    default: fail("a matrix descriptor cannot have the swizzle mode ", mode);
  }
}

/// The type whose index in `names` is `code`. A name is empty where the code means nothing.
Type type_of_code(int code, const std::vector<std::string_view>& names, std::string_view matrix) {
  const auto type = type_named(code < std::ssize(names) ? names[code] : "");
  if (!type) fail("the instruction descriptor gives ", matrix, " the type ", code, ", which this kind does not have");
  return *type;
}

std::vector<std::string_view> input_types(MmaKind kind) {
  if (kind == MmaKind::f16) return {"f16", "bf16"};
  if (kind == MmaKind::tf32) return {"", "", "tf32"};
  if (kind == MmaKind::i8) return {"u8", "s8"};
  if (is_packed(kind)) return {"", "e2m1"};
  return {"e4m3", "e5m2", "", "e2m3", "e3m2", "e2m1"};
}

std::vector<std::string_view> result_types(MmaKind kind) {
  if (kind == MmaKind::i8) return {"", "", "s32"};
  return {kind == MmaKind::tf32 ? "" : "f16", "f32"};
}

InstructionDescriptor::Input input(Bits descriptor, MmaKind kind, const instruction::InputFields& fields,
                                   std::string_view name) {
  const Type type = type_of_code(fields.type.of(descriptor), input_types(kind), name);
  const InstructionDescriptor::Input read{.type = type,
                                          .bits = type.format != nullptr ? type.format->bits() : type.bits(),
                                          .is_negated = fields.negate.of(descriptor) != 0,
                                          .is_mn_major = fields.transpose.of(descriptor) != 0,
                                          .scale_id = has_scales(kind) ? fields.scale_id.of(descriptor) : 0};
  require(!read.is_mn_major || read.bits >= 8, name, " has 4 or 6 bits, so it must be K-major");
  require(!read.is_negated || kind != MmaKind::i8, "integers cannot be negated");
  return read;
}

void check_shape(const InstructionDescriptor& mma, MmaKind kind, int blocks) {
  constexpr int largest_n = 256;
  constexpr int largest_free_n_of_i8 = 32;
  const bool m_fits = mma.m == 128 * blocks || (mma.m == 64 * blocks && !has_scales(kind));
  require(m_fits, "M = ", mma.m, " is not supported for this kind and cta_group");
  const bool has_coarse_n =
      (kind == MmaKind::i8 && (blocks == 2 || mma.n > largest_free_n_of_i8)) || (mma.b.is_mn_major && mma.b.bits == 8);
  const int step = (has_coarse_n ? 16 : 8) * blocks;
  require(mma.n > 0 && mma.n <= largest_n && mma.n % step == 0, "N = ", mma.n, " is not a multiple of ", step,
          " up to 256");
}

}  // namespace

MatrixDescriptor::MatrixDescriptor(Bits descriptor)
    : start_(matrix::start.of(descriptor) * chunk_bytes),
      leading_offset_(matrix::leading_offset.of(descriptor) * chunk_bytes),
      stride_offset_(matrix::stride_offset.of(descriptor) * chunk_bytes),
      swizzle_(swizzle_of_mode(matrix::swizzle.of(descriptor))) {
  require((descriptor & ~matrix::variable_bits) == matrix::fixed_bits, "the matrix descriptor ", Hex{descriptor},
          " must have bit 46 set, and its reserved bits clear");
  require(matrix::absolute_leading.of(descriptor) == 0, "an absolute leading address is not supported");
  require(matrix::base_offset.of(descriptor) == 0 || swizzle_.is_none(),
          "a base offset with a swizzle is not supported");
}

Bits MatrixDescriptor::k_major(int row, int byte) const {
  const Bits row_start = start_ + row % matrix::group_rows * swizzle_.span + row / matrix::group_rows * stride_offset_;
  if (swizzle_.is_none()) return row_start + byte % chunk_bytes + byte / chunk_bytes * leading_offset_;
  return swizzle_(row_start + byte);
}

Bits MatrixDescriptor::mn_major(int byte, int k) const {
  const int group = has_wide_atoms() ? matrix::group_rows / 2 : matrix::group_rows;
  const Bits between_spans = swizzle_.is_none() ? stride_offset_ : leading_offset_;
  const Bits between_groups = swizzle_.is_none() ? leading_offset_ : stride_offset_;
  return swizzle_(start_ + byte % swizzle_.span + byte / swizzle_.span * between_spans + k % group * swizzle_.span +
                  k / group * between_groups);
}

InstructionDescriptor::InstructionDescriptor(Bits descriptor, MmaKind kind, int blocks)
    : m(16 * instruction::m_sixteenths.of(descriptor)),
      n(8 * instruction::n_eighths.of(descriptor)),
      a(input(descriptor, kind, instruction::a, "A")),
      b(input(descriptor, kind, instruction::b, "B")),
      d(has_scales(kind) ? type_named("f32").value()
                         : type_of_code(instruction::d_type.of(descriptor), result_types(kind), "D")),
      saturates(instruction::saturate.of(descriptor) != 0) {
  k = row_bytes * 8 / (is_packed(kind) ? a.bits : std::max(a.bits, 8));
  require(instruction::sparse.of(descriptor) == 0, "sparse products are not supported");
  require(!is_packed(kind) || instruction::k_is_96.of(descriptor) == 0, "K = 96 is not supported");
  const Bits allowed = instruction::common_bits |
                       (has_scales(kind) ? instruction::scale_bits : instruction::d_type.mask()) |
                       (kind == MmaKind::i8 ? instruction::saturate.mask() : 0);
  require((descriptor & ~allowed) == 0, "the instruction descriptor has the reserved bits ",
          Hex{descriptor & ~allowed});
  check_shape(*this, kind, blocks);
  if (kind == MmaKind::f16) {
    require(a.type.format == b.type.format, "f16 and bf16 cannot be mixed");
    require(d.format == &f32 || a.type.format == &f16, "bf16 needs a D of f32");
  }
  if (has_scales(kind)) scale = instruction::scale_is_ue8m0.of(descriptor) != 0 ? &ue8m0 : &ue4m3;
}

}  // namespace ptx_runner

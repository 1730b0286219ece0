#include "emulator/tcgen05_operands.hpp"

#include "core/format.hpp"
#include "emulator/memory.hpp"
#include "emulator/recorder.hpp"
#include "emulator/report.hpp"
#include "emulator/undefined.hpp"

namespace cutejit::detail {
namespace {

using inst::MmaKind;

/// Bits `first` to `last` of a descriptor, as the tables of the PTX manual number them.
constexpr std::uint32_t field(std::uint64_t descriptor, int first, int last) {
  return static_cast<std::uint32_t>(descriptor >> first & ((std::uint64_t{2} << (last - first)) - 1));
}
constexpr bool flag(std::uint64_t descriptor, int bit) { return field(descriptor, bit, bit) != 0; }

Type operand_type(MmaKind kind, std::uint32_t code) {
  using enum Type;
  using ByCode = std::array<Type, 8>;
  switch (kind) {
    case MmaKind::F16: return ByCode{F16, BF16}[code];
    case MmaKind::TF32: return ByCode{Void, Void, TF32}[code];
    case MmaKind::I8: return ByCode{U8, I8}[code];
    case MmaKind::F8F6F4:
    case MmaKind::MxF8F6F4: return ByCode{E4M3, E5M2, Void, PaddedE2M3, PaddedE3M2, PaddedE2M1}[code];
    case MmaKind::MxF4:
    case MmaKind::MxF4NvF4: return ByCode{Void, E2M1}[code];
  }
  return Void;
}

}  // namespace

std::array<std::uint32_t, 2> scale_bytes_of(std::uint32_t descriptor) {
  return {field(descriptor, 29, 30), field(descriptor, 4, 5)};
}

Tcgen05Form form_of(const Thread& thread, const inst::Tcgen05Mma& mma) {
  const std::uint32_t bits = thread.word(mma.descriptor);
  const auto refuse = [&](std::string_view why) {
    fault(thread, fmt::format("tcgen05.mma cannot take the descriptor {:#010x}: {}.", bits, why));
  };
  const bool is_scaled = inst::has_scales(mma.kind);
  if (flag(bits, 2) || (is_scaled && flag(bits, 31)))
    refuse("where a sparse A has its metadata, or a K of 96 its scales, is not established");
  const std::uint32_t unused = is_scaled ? 0x0000'004b : 0xe080'0043;
  if ((bits & unused) != 0) refuse("it has bits that must be 0");

  constexpr std::array sum_types{Type::F16, Type::F32, Type::I32, Type::Void};
  const Tcgen05Form form{
      .kind = mma.kind,
      .types = {operand_type(mma.kind, field(bits, 7, 9)), operand_type(mma.kind, field(bits, 10, 12)),
                is_scaled ? Type::F32 : sum_types[field(bits, 4, 5)]},
      .scale = !is_scaled       ? Type::Void
               : flag(bits, 23) ? Type::UE8M0
                                : Type::E4M3,
      .scale_run = mma.scale_run,
      .m = static_cast<int>(field(bits, 24, 28)) * 16,
      .n = static_cast<int>(field(bits, 17, 22)) * 8,
      .paired = mma.paired,
      .a_in_tensor_memory = thread.block->cluster->launch.kernel.graph[mma.a].type == Type::TmemPtr,
      .a_is_mn_major = flag(bits, 15),
      .b_is_mn_major = flag(bits, 16),
      .negate_a = flag(bits, 13),
      .negate_b = flag(bits, 14),
      .saturate = flag(bits, 3)};
  if (const auto problem = form.problem()) refuse(*problem);
  for (const std::uint32_t byte : scale_bytes_of(bits)) {
    if (is_scaled && byte % (form.k() / form.scale_run) != 0)
      refuse("its scales do not start at a multiple of their size");
  }
  return form;
}

SharedTile::SharedTile(const Thread& thread, const Block& owner, std::uint64_t descriptor, std::uint32_t rows,
                       std::uint32_t depth, Type type, bool mn_major)
    : owner_(&owner),
      start_(field(descriptor, 0, 13) * chunk_bytes),
      leading_(field(descriptor, 16, 29) * chunk_bytes),
      stride_(field(descriptor, 32, 45) * chunk_bytes),
      swizzle_(std::array<std::uint32_t, 8>{0, 128, 128, 0, 64, 0, 32, 0}[field(descriptor, 61, 63)]),
      has_wide_chunks_(field(descriptor, 61, 63) == 1),
      rows_(rows),
      depth_(depth),
      type_(type),
      mn_major_(mn_major) {
  const auto expect = [&](bool holds, std::string_view why) {
    if (!holds)
      fault(thread, fmt::format("{} cannot take the tile descriptor {:#018x}: {}.", traits_of(*thread.node).name,
                                descriptor, why));
  };
  expect(field(descriptor, 46, 48) == 1, "unlike wgmma's, it has a 1 in bits 46 to 48");
  expect(swizzle_ != 0 || field(descriptor, 61, 63) == 0, "there is no such swizzle");
  expect(field(descriptor, 14, 15) + field(descriptor, 30, 31) + field(descriptor, 52, 60) == 0,
         "it has bits that must be 0");
  expect(swizzle_ == 0 || field(descriptor, 49, 51) == 0, "what a base offset does to a swizzle is not established");
  expect(has_wide_chunks_ == (mn_major && type == Type::TF32),
         "the swizzle of 32-byte chunks is for MN-major tf32, which has no other");
}

void SharedTile::for_each_chunk(FunctionRef<void(std::uint32_t, std::uint32_t, std::uint32_t)> visit) const {
  const std::uint32_t bits = bits_of(type_);
  const std::uint32_t width = std::max(swizzle_, chunk_bytes);
  const std::uint32_t group = has_wide_chunks_ ? 4 : 8;
  const bool swapped = mn_major_ && swizzle_ == 0;
  for (std::uint32_t line = 0; line < (mn_major_ ? depth_ : rows_); ++line) {
    for (std::uint32_t byte = 0; byte < (mn_major_ ? rows_ : depth_) * bits / CHAR_BIT; byte += chunk_bytes) {
      const std::uint32_t address = start_ + line % group * width + line / group * (swapped ? leading_ : stride_) +
                                    byte % width + byte / width * (swapped ? stride_ : leading_);
      const std::uint32_t moved = has_wide_chunks_ ? address ^ field(address, 7, 8) << 5 : swizzled(address, swizzle_);
      const std::uint32_t along = byte * CHAR_BIT / bits;
      visit(owner_->rank * ThreadState::shared_window + moved, mn_major_ ? along : line, mn_major_ ? line : along);
    }
  }
}

void SharedTile::check(const Thread& thread, const Access& access) const {
  const Launch& launch = owner_->cluster->launch;
  const std::int64_t end = std::int64_t{owner_->rank} * ThreadState::shared_window + launch.request.shape.shared_bytes;
  for_each_chunk([&](std::uint32_t address, std::uint32_t /*row*/, std::uint32_t /*k*/) {
    if (address + chunk_bytes > end)
      fault(thread, fmt::format("out-of-bounds read: an operand of this {} reaches past the end of shared memory.",
                                traits_of(*thread.node).name));
    if (!launch.kernel.checked) return;
    const Visit visit{thread, access, Deed::Read, Space::Shared, address, chunk_bytes};
    expect_written(visit);
    record(visit);
  });
}

void SharedTile::for_each_element(FunctionRef<void(std::uint32_t, std::uint32_t, std::uint32_t)> visit) const {
  // Padded elements lie side by side at the start of their chunk.
  const int bits = packed_bits(type_);
  const std::uint32_t count = chunk_bytes * CHAR_BIT / bits_of(type_);
  for_each_chunk([&](std::uint32_t address, std::uint32_t row, std::uint32_t k) {
    __uint128_t chunk = 0;
    std::memcpy(&chunk, owner_->cluster->shared(address), chunk_bytes);
    for (std::uint32_t i = 0; i < count; ++i, chunk >>= bits)
      visit(mn_major_ ? row + i : row, mn_major_ ? k : k + i, field(static_cast<std::uint64_t>(chunk), 0, bits - 1));
  });
}

}  // namespace cutejit::detail

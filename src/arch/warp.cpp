#include <cutejit/arch/warp.hpp>

#include "arch/instruction.hpp"
#include "core/target.hpp"

namespace cutejit {
namespace detail {

Ref shuffle(ShuffleMode mode, const Operand& value, const Index& lane, const Lanes& lanes) {
  if (lanes.width < 1 || lanes.width > warp_threads || !std::has_single_bit(static_cast<unsigned>(lanes.width))) {
    fail<TraceError>("a shuffle's width is a power of two up to 32, not ", lanes.width, ".");
  }
  const Index clamp = ((warp_threads - lanes.width) << 8) | (mode == ShuffleMode::Up ? 0 : warp_threads - 1);
  const auto exchange = [&](const UInt32& part) {
    const Refs operands{lanes.mask.ref(), part.ref(), word(lane), word(clamp)};
    return UInt64{UInt32{emit(Op::Shuffle, Type::U32, operands, {static_cast<int>(mode)})}};
  };

  const Type type = value.ref.type;
  const Type bits = type == Type::Bool ? type : integer_type(bytes_of(type), false);
  const UInt64 sent{convert(bitcast(value.ref, bits), Type::U64)};
  UInt64 received = exchange(sent);
  if (bytes_of(type) == 8) received = received | (exchange(sent >> 32) << 32);
  return bitcast(convert(received.ref(), bits), type);
}

}  // namespace detail

void sync_warp(const UInt32& mask, const Where& where) { detail::issue(where, detail::Op::SyncWarp, {mask.ref()}); }

Boolean elect_one(const Where& where) {
  detail::at(where);
  return Boolean{detail::emit(detail::Op::Elect, detail::Type::Bool)};
}

}  // namespace cutejit

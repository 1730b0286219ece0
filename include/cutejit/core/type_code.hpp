// Element types as other libraries number them.
#pragma once

#include <cutejit/core/types.hpp>

#pragma GCC visibility push(default)
namespace cutejit::detail {

/// DLPack's code of a type, times 256, plus its bits.
constexpr int type_code(Type type) {
  const int code = type == Type::Bool    ? 6
                   : type == Type::BF16  ? 4
                   : type == Type::E4M3  ? 10
                   : type == Type::E5M2  ? 12
                   : type == Type::UE8M0 ? 14
                   : type == Type::E2M3  ? 15
                   : type == Type::E3M2  ? 16
                   : is_float(type)      ? 2
                   : is_unsigned(type)   ? 1
                                         : 0;
  return code * 256 + 8 * bytes_of(type);
}

}  // namespace cutejit::detail
#pragma GCC visibility pop

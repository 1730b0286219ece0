// Checks the arguments of an exported function, and makes the host function's words, as `runtime/signature.cpp` does.
#pragma once

#include "driver/standalone/failure.hpp"

#include <cstring>

namespace cutejit::detail::exported {

inline bool is_empty(const Tensor& tensor) {
  return std::count(tensor.shape.begin(), tensor.shape.begin() + tensor.rank, 0) != 0;
}

/// `position` counts from 1.
inline Status marshal(const Parameter& wanted, const Tensor& tensor, std::size_t position, std::uint64_t*& words) {
  const bool has_layout = wanted.kind == Parameter::Kind::Tensor;
  if (tensor.type != type_code(wanted.type))
    return refuse(BadArgument, "argument %zu does not hold %s.", position, wanted.type_name.data());
  if (has_layout ? tensor.rank != wanted.rank : static_cast<std::size_t>(tensor.rank) > max_rank)
    return refuse(BadArgument, "argument %zu has rank %d, and not %d.", position, tensor.rank, wanted.rank);
  const auto address = std::bit_cast<std::uintptr_t>(tensor.data);
  const bool empty = is_empty(tensor);
  if (address == 0 && !empty) return refuse(BadArgument, "argument %zu has no data.", position);
  if (address % wanted.alignment != 0)
    return refuse(BadArgument, "argument %zu is not aligned to %d bytes.", position, wanted.alignment);

  const std::int64_t limit = wanted.narrow ? 0x7fffffff : std::int64_t{1} << 48;
  __extension__ __int128 size = empty ? 0 : 1;
  auto span = size;
  std::uint64_t* const head = words;
  words += 2;
  for (int mode = 0; mode < tensor.rank; ++mode) {
    const std::int64_t extent = tensor.shape[mode];
    const bool steps = !empty && extent != 1;
    const std::int64_t stride = steps ? tensor.strides[mode] : 0;
    if (extent < 0 || stride < 0) return refuse(BadArgument, "argument %zu is negative in mode %d.", position, mode);
    size *= extent;
    span += static_cast<decltype(span)>(extent - 1) * stride;
    if (extent > limit || size > limit || span > limit)
      return refuse(BadArgument, "argument %zu spans more than %ld elements.", position, limit);
    if (!has_layout) continue;
    if (mode == wanted.unit_mode && steps && stride != 1)
      return refuse(BadArgument, "argument %zu has stride %ld in mode %d, and not 1.", position, stride, mode);
    for (const int i : {2 * mode, 2 * mode + 1}) {
      const bool is_stride = i % 2 == 1;
      const std::int64_t number = is_stride ? stride : extent;
      const std::int64_t constant = wanted.constants[i];
      *words++ = number;
      if (constant >= 0 ? number == constant || (is_stride && empty) : number % wanted.divisors[i] == 0) continue;
      return refuse(BadArgument, "argument %zu has %s %ld in mode %d, and not %s%ld.", position,
                    is_stride ? "stride" : "extent", number, mode, constant >= 0 ? "" : "a multiple of ",
                    constant >= 0 ? constant : wanted.divisors[i]);
    }
  }
  head[0] = address;
  head[1] = static_cast<std::uint64_t>(span) * bytes_of(wanted.type);
  return Success;
}

/// Each argument points to a Tensor or to a number.
inline Status marshal(const void* const* arguments, std::uint64_t* words) {
  std::size_t position = 0;
  for (const Parameter& wanted : items(cutejit_function.parameters)) {
    const void* argument = arguments[position++];
    if (argument == nullptr) return refuse(BadArgument, "argument %zu is null.", position);
    if (wanted.kind == Parameter::Kind::Scalar) {
      *words = 0;
      std::memcpy(words++, argument, bytes_of(wanted.type));
    } else if (const Status status = marshal(wanted, *static_cast<const Tensor*>(argument), position, words)) {
      return status;
    }
  }
  return Success;
}

}  // namespace cutejit::detail::exported

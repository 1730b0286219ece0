// Checks the arguments of an exported function, and makes the host function's words.
#pragma once

#include "driver/standalone/failure.hpp"

#include <cstring>

namespace cutejit::detail::exported {

inline bool is_empty(const Tensor& tensor) {
  return std::count(tensor.shape.begin(), tensor.shape.begin() + tensor.rank, 0) != 0;
}

/// `position` counts from 1.
inline Status marshal(const Parameter& wanted, const Tensor& tensor, std::size_t position, std::uint64_t*& words) {
  const auto rank = static_cast<std::size_t>(tensor.rank);
  if (tensor.type != type_code(wanted.type))
    return refuse(BadArgument, "argument %zu does not hold %s.", position, wanted.type_name.data());
  if (rank > max_array_rank) return refuse(BadArgument, "argument %zu has rank %d.", position, tensor.rank);
  ArrayGeometry array{
      std::bit_cast<std::uint64_t>(tensor.data), {tensor.shape.data(), rank}, {tensor.strides.data(), rank}};
  if (const char* problem = array.measure()) return refuse(BadArgument, "argument %zu %s.", position, problem);
  if (array.address == 0 && array.size != 0) return refuse(BadArgument, "argument %zu has no data.", position);
  if (ArrayContract::Complaint complaint; !wanted.contract.admits(array, complaint))
    return refuse(BadArgument, "argument %zu %s.", position, complaint.data());
  words = array.marshal(bytes_of(wanted.type), wanted.contract.traits.rank, words);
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

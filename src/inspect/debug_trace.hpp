// The sections that CUTE_DEBUG prints and saves.
#pragma once

#include "inspect/observer.hpp"

namespace cutejit::detail {

/// One argument of the call that is being compiled for.
struct TracedArgument {
  std::string name;  ///< As messages have it.
  /// "Tensor", "Pointer", "Value" or "constant"; or "list", "optional" or "struct", whose parts follow.
  std::string kind;
  Type type = Type::Void;
  std::vector<std::int64_t> shape{};
  std::vector<std::int64_t> strides{};
  std::string device{};  ///< Empty unless it is an array.
  std::int64_t bytes = 0;
  int alignment = 0;
  Refs values{};
};

void write_debug_trace(Subject& subject, std::span<const TracedArgument> arguments);

}  // namespace cutejit::detail

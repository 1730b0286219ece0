// What a cubin says of its kernels, read with no tool.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>
#include "core/visibility.hpp"

namespace cutejit::detail {

struct CubinKernel {
  std::string symbol;
  std::optional<int> registers{};
  std::optional<int> local_bytes{};  ///< None if the assembler found no bound on its stack.
  bool has_calls = false;            ///< To functions of its author's. Recursion there adds to `local_bytes`.
  std::set<int> spill_offsets{};     ///< Of the instructions that spill a register, or load one back.
  int static_shared_bytes = 0;
  std::optional<int> dynamic_shared_bytes{};  ///< If this library compiled it, and it has a fixed amount.
  int barriers = 0;
  int threads = 0;  ///< The size that its blocks must have; 0 if it is free.
  int code_bytes = 0;
};

struct Cubin {
  int sm = 0;
  std::string arch;
  bool relocatable = false;          ///< It is not linked, so its figures leave out what its kernels call and share.
  std::vector<CubinKernel> kernels;  ///< In order of their symbols' names.
};

/// Throws ArgumentError if `bytes` are not a whole cubin.
CUTEJIT_EXPORT Cubin read_cubin(std::string_view bytes);

}  // namespace cutejit::detail

// What a cubin says of its kernels, read with no tool.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cutejit::detail {

struct CubinKernel {
  std::string symbol;
  int registers = 0;
  int local_bytes = 0;
  int spill_instructions = 0;
  int static_shared_bytes = 0;
  std::optional<int> dynamic_shared_bytes{};  ///< What it allocates, if this library compiled it and it has any.
  int barriers = 0;
  int threads = 0;      ///< The size that its blocks must have; 0 if it is free.
  int max_threads = 0;  ///< 0 if it states no bound.
  int code_bytes = 0;
};

struct Cubin {
  int sm = 0;
  std::string arch;
  std::vector<CubinKernel> kernels;  ///< In order of their symbols' names.
};

/// Throws ArgumentError if `bytes` are not a whole cubin.
Cubin read_cubin(std::string_view bytes);

}  // namespace cutejit::detail

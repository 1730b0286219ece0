// How well each line of a kernel uses memory, as the emulator counts it.
#pragma once

#include <cstdint>
#include <string>

#pragma GCC visibility push(default)
namespace cutejit {

/// The counts for the loads of one source line, or for its stores. A request is one instruction of one warp.
struct AccessCounts {
  /// Global memory moves whole sectors of this many bytes.
  static constexpr int sector_bytes = 32;

  std::string file;     ///< The path of the source.
  int line = 0;         ///< The line's number in `file`.
  bool stores = false;  ///< Whether these counts are for the line's stores, and not its loads.

  std::int64_t shared_requests = 0;  ///< The requests to shared memory.
  /// The further passes that the requests to shared memory take, because their lanes want different words of one bank.
  std::int64_t bank_conflicts = 0;

  std::int64_t global_requests = 0;  ///< The requests to global memory.
  /// The sectors that the requests to global memory touch, whether or not a cache has them.
  std::int64_t sectors = 0;
  /// The bytes of the touched sectors that some lane wants.
  std::int64_t bytes_used = 0;
};

}  // namespace cutejit
#pragma GCC visibility pop

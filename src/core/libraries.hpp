// The files of LinkLibraries.
#pragma once

#include "core/settings.hpp"

namespace cutejit::detail {

/// One file to link. It is read once, so that the bytes in the cache's key are the bytes that are linked.
struct Library {
  enum class Kind : std::uint8_t { LlvmIr, Ptx, Cubin, Fatbin, Object, Archive };

  std::string path;
  std::string bytes;
  Kind kind;
};

/// Throws ArgumentError for a file that cannot be read, or is of no known kind.
std::vector<Library> read_libraries(const Settings& settings);

}  // namespace cutejit::detail

// Reading PTX and SASS with the source line of each instruction.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/visibility.hpp"

namespace cutejit::detail {

/// A line of code that is worth showing.
struct ListedLine {
  std::string text;
  std::string file{};
  int line = 0;  ///< In the source; 0 if it has none.
  // An instruction of SASS has these too.
  std::string kernel{};
  std::optional<int> offset{};
  std::string opcode{};  ///< Without its modifiers.
};

std::vector<ListedLine> list_ptx(std::string_view ptx);

/// `sass` is what `disassemble` gives.
CUTEJIT_EXPORT std::vector<ListedLine> list_sass(std::string_view sass);

}  // namespace cutejit::detail

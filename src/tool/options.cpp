#include "core/option_table.hpp"
#include "core/support.hpp"
#include "tool/commands.hpp"

#include <iostream>

namespace cutejit::detail {

int options_command(bool markdown) {
  if (markdown) std::cout << "| Typed | String | Environment | Meaning |\n|---|---|---|---|\n";
  const auto code = [&](std::string_view text) { return markdown && !text.empty() ? cat('`', text, '`') : cat(text); };
  for (const OptionRow& row : option_table()) {
    const std::string value = row.value.placeholder.empty() ? "" : cat('=', row.value.placeholder);
    std::vector<std::string> variables{code(row.variable + value)};
    for (const char* alias : row.aliases) {
      if (alias != nullptr) variables.push_back(code(alias));
    }
    std::vector forms{code(row.typed), code(row.flag.empty() ? "" : cat(row.flag, value)), join(variables, ", ")};
    if (!markdown) std::erase(forms, "");
    std::cout << (markdown ? cat("| ", join(forms, " | "), " | ", row.help, " |\n")
                           : cat(join(forms, "  "), "\n    ", row.help, '\n'));
  }
  if (!markdown)
    std::cout << "\nCode overrides the environment. Each CUTE_X is also read as CUTE_DSL_X and CUTLASS_X.\n";
  return 0;
}

}  // namespace cutejit::detail

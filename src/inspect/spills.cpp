#include "inspect/spills.hpp"

#include "assembler/cubin.hpp"
#include "core/format.hpp"

#include <algorithm>
#include <map>

namespace cutejit::detail {

LineTable spill_table(std::string_view cubin, std::span<const ListedLine> sass) {
  struct Count {
    int stores = 0;
    int loads = 0;
  };
  using Place = std::tuple<std::string, int, std::string>;
  std::map<Place, Count> counts;
  for (const CubinKernel& kernel : read_cubin(cubin).kernels) {
    for (const ListedLine& listed : sass) {
      if (listed.kernel != kernel.symbol || !listed.offset || !kernel.spill_offsets.contains(*listed.offset)) continue;
      Count& count = counts[{listed.file, listed.line, kernel.symbol}];
      ++(listed.opcode == "STL" ? count.stores : count.loads);
    }
  }
  std::vector<std::pair<Place, Count>> worst_first(counts.begin(), counts.end());
  std::ranges::stable_sort(worst_first, std::greater{},
                           [](const auto& entry) { return entry.second.stores + entry.second.loads; });
  LineTable table{"spills", "Instructions that spill registers", {"Kernel", "Stores", "Loads"}};
  for (const auto& [place, count] : worst_first) {
    const auto& [file, line, kernel] = place;
    table.rows.push_back({file, line, {kernel, fmt::to_string(count.stores), fmt::to_string(count.loads)}});
  }
  return table;
}

}  // namespace cutejit::detail

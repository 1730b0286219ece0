#include "runner.hpp"

#include <algorithm>
#include <bit>

namespace ptx_runner {

Module::Module(Syntax syntax) : syntax_(std::move(syntax)) {
  for (const Variable& variable : syntax_.variables) {
    if (variable.space != Space::global) continue;
    std::vector<Byte>& room = storage_.emplace_back(variable.bytes + variable.alignment);
    const auto start = std::bit_cast<Bits>(room.data());
    const auto bytes = std::span{room}.subspan(round_up(start, variable.alignment) - start, variable.bytes);
    std::ranges::copy(variable.initial, bytes.begin());
    variables_[variable.name] = bytes;
  }
}

const Kernel& Module::kernel(const std::string& name) {
  if (const auto known = kernels_.find(name); known != kernels_.end()) return known->second;
  const auto entry = std::ranges::find(syntax_.entries, name, &Entry::name);
  require(entry != syntax_.entries.end(), "the PTX has no kernel named ", name);
  return kernels_.emplace(name, decode(syntax_, *entry, variables_)).first->second;
}

}  // namespace ptx_runner

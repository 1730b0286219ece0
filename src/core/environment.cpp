// Environment variables and their aliases.
#include "core/format.hpp"
#include "core/option_table.hpp"
#include "core/option_values.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace cutejit::detail {
namespace {

constexpr auto prefixes = std::to_array<std::string_view>({"CUTE_", "CUTE_DSL_", "CUTLASS_"});

std::vector<std::string> names_of(std::string_view variable) {
  std::vector<std::string> names;
  const auto add = [&](std::string_view name) {
    if (!name.starts_with(prefixes[0])) return void(names.emplace_back(name));
    for (const std::string_view prefix : prefixes)
      names.push_back(fmt::format("{}{}", prefix, name.substr(prefixes[0].size())));
  };
  add(variable);
  const auto row = std::ranges::find(option_table(), variable, &OptionRow::variable);
  if (row == option_table().end()) return names;
  for (const char* alias : row->aliases) {
    if (alias != nullptr) add(alias);
  }
  return names;
}

}  // namespace

std::optional<EnvironmentValue> find_in_environment(const char* name) {
  for (std::string& spelling : names_of(name)) {
    const char* value = std::getenv(spelling.c_str());  // NOLINT(concurrency-mt-unsafe): the library sets none.
    if (value != nullptr && !trim(value).empty()) return EnvironmentValue{std::move(spelling), value};
  }
  return std::nullopt;
}

std::optional<std::string> environment(const char* name) {
  auto found = find_in_environment(name);
  return found ? std::optional{std::move(found->text)} : std::nullopt;
}

bool environment_switch(const char* name, bool otherwise) {
  const auto found = find_in_environment(name);
  return found ? blaming(found->name, [&] { return parse_switch(found->text); }) : otherwise;
}

std::vector<std::string> misspelt_variables() {
  std::vector<std::string> sentences;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view assignment = *entry;
    const std::string_view name = assignment.substr(0, assignment.find('='));
    if (!name.starts_with(prefixes[0])) continue;
    std::vector<std::string> known;
    for (const OptionRow& row : option_table()) std::ranges::move(names_of(row.variable), std::back_inserter(known));
    if (std::ranges::count(known, name) != 0) continue;
    // Other tools share the prefix, so only a near miss is worth a word.
    const std::string_view guess = nearest(name, std::vector<std::string_view>(known.begin(), known.end()));
    if (edit_distance(name, guess) <= 2)
      sentences.push_back(fmt::format("{} is set, and means nothing. Did you mean {}?", quote(name), guess));
  }
  return sentences;
}

}  // namespace cutejit::detail

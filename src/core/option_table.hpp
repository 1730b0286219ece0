// The one table of options and environment variables.
#pragma once

#include "core/settings.hpp"

#include <optional>
#include "core/visibility.hpp"

namespace cutejit::detail {

/// How an option's text gets into the settings, and out again.
struct OptionValue {
  std::string_view placeholder{};  ///< Such as "DIR". A switch has none.
  void (*read)(Settings&, std::string_view) = nullptr;
  std::string (*show)(const Settings&) = nullptr;
};

struct OptionRow {
  OptionId id;  ///< `None`, with no typed form and no flag, for what only the environment sets.
  std::string_view typed;
  std::string_view flag;
  const char* variable;
  OptionValue value;  ///< It has no `read` for a variable that is not kept in Settings.
  std::string_view help;
  std::array<const char*, 2> aliases{};

  /// Throws ArgumentError, naming `source`, for a bad value.
  void apply(Settings& settings, std::string_view source, std::string_view text) const;
};

CUTEJIT_EXPORT std::span<const OptionRow> option_table();

struct EnvironmentValue {
  std::string name;  ///< The one under which it was found.
  std::string text;
};

/// The first that is set and not blank of `name` and its aliases. Each CUTE_X is also CUTE_DSL_X and CUTLASS_X.
std::optional<EnvironmentValue> find_in_environment(const char* name);

/// A sentence for each variable in the environment that is nearly one of ours.
CUTEJIT_EXPORT std::vector<std::string> misspelt_variables();

}  // namespace cutejit::detail

#include <cutejit/core/error.hpp>

#include "core/settings.hpp"
#include "core/support.hpp"

#include <algorithm>
#include <vector>

namespace cutejit {
namespace detail {
namespace {

std::optional<bool> as_switch(std::string_view text) {
  const std::string word = lower_case(trim(text));
  if (word == "1" || word == "true" || word == "on" || word == "yes") return true;
  if (word == "0" || word == "false" || word == "off" || word == "no") return false;
  return std::nullopt;
}

bool parse_switch(std::string_view text) {
  if (const auto on = as_switch(text)) return *on;
  throw ArgumentError(cat(quote(text), " is neither on nor off. Use 1/0, true/false, on/off or yes/no."));
}

int parse_level(std::string_view text) {
  const auto level = parse_integer<int>(trim(text));
  if (!level || *level < 0 || *level > 3) throw ArgumentError(cat(quote(text), " is not a level. Use 0, 1, 2 or 3."));
  return *level;
}

std::string parse_folder(std::string_view text) {
  if (text.empty() || text.find('\0') != std::string_view::npos) throw ArgumentError(quote(text) + " is not a path.");
  return std::string{text};
}

/// Runs `read`, and puts the name of the flag or variable before its complaint.
template <class Read>
auto blaming(std::string_view source, const Read& read) {
  try {
    return read();
  } catch (const ArgumentError& error) {
    throw ArgumentError(cat(source, ": ", error.what()));
  }
}

struct Row {
  OptionId id;
  std::string_view flag;
  const char* variable;
  bool Settings::* on = nullptr;                        ///< Set for a switch.
  void (*read)(Settings&, std::string_view) = nullptr;  ///< Set for an option with a value.

  void apply(Settings& settings, std::string_view source, std::string_view value) const {
    blaming(source, [&] { on != nullptr ? void(settings.*on = parse_switch(value)) : read(settings, value); });
  }
};

constexpr auto table = std::to_array<Row>({
    {OptionId::OptLevel, "--opt-level", "CUTE_OPT_LEVEL", nullptr,
     [](Settings& s, std::string_view text) { s.opt_level = parse_level(text); }},
    {OptionId::GPUArch, "--gpu-arch", "CUTE_ARCH", nullptr,
     [](Settings& s, std::string_view text) { s.target = &Target::parse(text); }},
    {OptionId::EnableAssertions, "--enable-assertions", "CUTE_ENABLE_ASSERTIONS", &Settings::assertions},
    {OptionId::GenerateLineInfo, "--generate-line-info", "CUTE_LINEINFO", &Settings::line_info},
    {OptionId::KeepIR, "--keep-ir", "CUTE_KEEP_IR", &Settings::keep_ir},
    {OptionId::KeepPTX, "--keep-ptx", "CUTE_KEEP_PTX", &Settings::keep_ptx},
    {OptionId::KeepCUBIN, "--keep-cubin", "CUTE_KEEP_CUBIN", &Settings::keep_cubin},
    {OptionId::DumpDir, "--dump-dir", "CUTE_DUMP_DIR", nullptr,
     [](Settings& s, std::string_view text) { s.dump_dir = parse_folder(text); }},
    {OptionId::NoCache, "--no-cache", "CUTE_NO_CACHE", &Settings::no_cache},
});

const Row& row_of(std::string_view flag) {
  std::vector<std::string_view> flags;
  for (const Row& row : table) {
    if (row.flag == flag) return row;
    flags.push_back(row.flag);
  }
  throw ArgumentError(cat("unknown option ", quote(flag), ". Did you mean ", nearest(flag, flags), "?"));
}

/// Splits at white space outside quotes, and drops the quotes.
std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words;
  bool in_word = false;
  char open_quote = 0;
  for (const char c : text) {
    if (open_quote == 0 && whitespace.find(c) != std::string_view::npos) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    if (open_quote == 0 && (c == '"' || c == '\'')) {
      open_quote = c;
    } else if (open_quote != 0 && c == open_quote) {
      open_quote = 0;
    } else {
      words.back() += c;
    }
  }
  if (open_quote != 0) throw ArgumentError(cat("the options ", quote(text), " have a quote that is never closed."));
  return words;
}

}  // namespace

Settings::Settings(const Options& options, const Target& default_target) : Settings(default_target) {
  for (const Row& row : table) {
    if (const auto set = options.values_.find(row.id); set != options.values_.end()) {
      row.apply(*this, row.flag, set->second);
    } else if (const auto value = environment(row.variable)) {
      row.apply(*this, row.variable, *value);
    }
  }
  debug = environment_switch("CUTE_DEBUG", false);
  no_cache = no_cache || debug;
}

bool environment_switch(const char* name, bool otherwise) {
  const auto value = environment(name);
  return value ? blaming(name, [&] { return parse_switch(*value); }) : otherwise;
}

}  // namespace detail

void Options::assign(detail::OptionId id, std::string_view value) {
  const detail::Row& row = *std::ranges::find(detail::table, id, &detail::Row::id);
  detail::Settings trial{detail::Target::all().front()};
  row.apply(trial, row.flag, value);
  values_[id] = value;
}

Options Options::parse(std::string_view text) {
  Options options;
  const std::vector<std::string> words = detail::words_of(text);
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::size_t equals = word->find('=');
    const detail::Row& row = detail::row_of(word->substr(0, equals));
    const bool value_follows = word + 1 != words.end() && !word[1].starts_with("--");
    if (equals != std::string::npos) {
      options.assign(row.id, word->substr(equals + 1));
    } else if (value_follows) {
      options.assign(row.id, *++word);
    } else if (row.on != nullptr) {
      options.assign(row.id, "1");
    } else {
      throw ArgumentError(detail::cat(row.flag, " needs a value, as in ", row.flag, "=VALUE."));
    }
  }
  return options;
}

}  // namespace cutejit

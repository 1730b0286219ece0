// Compile options.
#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace cutejit {
namespace detail {

enum class OptionId : std::uint8_t {
  OptLevel,
  GPUArch,
  EnableAssertions,
  GenerateLineInfo,
  KeepIR,
  KeepPTX,
  KeepCUBIN,
  DumpDir,
  NoCache
};

template <OptionId Id>
struct TextOption {
  static constexpr OptionId id = Id;
  std::string value;
  [[nodiscard]] std::string text() const { return value; }
};

template <OptionId Id>
struct NumberOption {
  static constexpr OptionId id = Id;
  int value;
  [[nodiscard]] std::string text() const { return std::to_string(value); }
};

/// On when named; `KeepPTX(false)` turns it off.
template <OptionId Id>
struct Switch {
  static constexpr OptionId id = Id;
  bool value = true;
  constexpr Switch operator()(bool on) const { return {on}; }
  [[nodiscard]] std::string text() const { return value ? "1" : "0"; }
};

struct Settings;

}  // namespace detail

/// How hard LLVM and the assembler optimise: 0 to 3, by default 3.
using OptLevel = detail::NumberOption<detail::OptionId::OptLevel>;
/// The target, such as "sm_90a". By default the device's own.
using GPUArch = detail::TextOption<detail::OptionId::GPUArch>;
/// Where the `Keep` options write. By default the current folder.
using DumpDir = detail::TextOption<detail::OptionId::DumpDir>;
/// Checks `assert_` and the bounds of tensors on a GPU too, as the emulator always does.
inline constexpr detail::Switch<detail::OptionId::EnableAssertions> EnableAssertions;
/// Puts the user's source lines into the cubin, for ncu, cuda-gdb and compute-sanitizer.
inline constexpr detail::Switch<detail::OptionId::GenerateLineInfo> GenerateLineInfo;
/// Writes `{function}.{arch}.graph` and `.ll`.
inline constexpr detail::Switch<detail::OptionId::KeepIR> KeepIR;
/// Writes `{function}.{arch}.ptx`.
inline constexpr detail::Switch<detail::OptionId::KeepPTX> KeepPTX;
/// Writes `{function}.{arch}.cubin`.
inline constexpr detail::Switch<detail::OptionId::KeepCUBIN> KeepCUBIN;
/// Neither reads nor writes the disk cache.
inline constexpr detail::Switch<detail::OptionId::NoCache> NoCache;

template <class T>
concept Option = requires(const T& option) {
  { T::id } -> std::convertible_to<detail::OptionId>;
  { option.text() } -> std::same_as<std::string>;
};

/// A set of options. What it leaves unset comes from the environment, and else has its default.
class Options {
 public:
  /// Throws ArgumentError for a bad value, as `set` and `parse` do.
  template <Option... Os>
  Options(const Os&... options) {
    (set(options), ...);
  }

  /// Reads a command line such as `--opt-level=2 --keep-ptx --dump-dir "my dumps"`.
  static Options parse(std::string_view text);

  template <Option O>
  Options& set(const O& option) {
    assign(O::id, option.text());
    return *this;
  }

 private:
  friend struct detail::Settings;
  void assign(detail::OptionId id, std::string_view value);

  std::map<detail::OptionId, std::string> values_;
};

}  // namespace cutejit

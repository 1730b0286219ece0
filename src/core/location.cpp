#include <cutejit/core/location.hpp>

#include "core/format.hpp"

#include <array>
#include <cstdint>
#include <filesystem>

// The linker puts these at the two ends of this library.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" __attribute__((visibility("hidden"))) const char __ehdr_start[], _edata[];

namespace cutejit::detail {
namespace {

struct Verdict {
  const char* file = nullptr;
  bool ours = true;
};

/// For a header that the user's program has included. Every operator asks, so answers are kept by the name's address.
[[gnu::noinline]] bool is_our_header(const char* file) noexcept {
  constinit static thread_local std::array<Verdict, 61> verdicts;
  Verdict& verdict = verdicts[reinterpret_cast<std::uintptr_t>(file) % verdicts.size()];
  if (verdict.file != file) {
    const std::string_view path = file;
    const auto has = [&](std::string_view part) { return path.find(part) != std::string_view::npos; };
    verdict = {file, path.empty() || has("include/cutejit/") || has("include/c++/")};
  }
  return verdict.ours;
}

bool in_library(const char* file) noexcept {
  const auto address = [](const char* place) { return reinterpret_cast<std::uintptr_t>(place); };
  return (address(file) >= address(__ehdr_start) && address(file) < address(_edata)) || is_our_header(file);
}

}  // namespace

constinit thread_local Cursor cursor;

[[gnu::hot]] void at(const Where& where) noexcept {
  if (where.file_name() == cursor.where.file_name() || !in_library(where.file_name())) cursor.where = where;
}

Where user_location(const Where& where, const Where& otherwise) noexcept {
  return in_library(where.file_name()) ? otherwise : where;
}

std::string file_and_line(const Where& where) { return fmt::format("{}:{}", where.file_name(), where.line()); }

std::string short_source(const Where& where) {
  return fmt::format("{}:{}", std::filesystem::path{where.file_name()}.filename().string(), where.line());
}

}  // namespace cutejit::detail

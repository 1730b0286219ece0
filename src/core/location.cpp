#include <cutejit/core/location.hpp>
#include <cutejit/core/text.hpp>

#include <array>
#include <cstdint>

namespace cutejit::detail {
namespace {

struct Verdict {
  const char* file = nullptr;
  bool library = true;
};

struct State {
  Where last;
  std::array<Verdict, 61> verdicts;  // Every operator asks, so the answers are kept by the name's address.
};

constinit thread_local State state;

bool in_library(const char* file) noexcept {
  Verdict& verdict = state.verdicts[reinterpret_cast<std::uintptr_t>(file) % state.verdicts.size()];
  if (verdict.file != file) {
    const std::string_view path = file;
    const auto has = [&](std::string_view part) { return path.find(part) != std::string_view::npos; };
    // The build maps this library's own sources to "cutejit/src/".
    verdict = {file,
               path.empty() || path.starts_with("cutejit/src/") || has("include/cutejit/") || has("include/c++/")};
  }
  return verdict.library;
}

}  // namespace

void at(const Where& where) noexcept {
  if (!in_library(where.file_name())) state.last = where;
}

Where here() noexcept { return state.last; }

Where user_location(const Where& where) noexcept { return in_library(where.file_name()) ? state.last : where; }

std::string file_and_line(const Where& where) { return cat(where.file_name(), ':', where.line()); }

}  // namespace cutejit::detail

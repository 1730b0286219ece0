#include "inspect/artifacts.hpp"

#include "core/files.hpp"
#include "core/format.hpp"
#include "core/support.hpp"

#include <atomic>
#include <map>
#include <mutex>

namespace cutejit::detail {

namespace fs = std::filesystem;

void warn_of_no_sass(const CompilationError& error) {
  static std::atomic_flag warned;
  if (warned.test_and_set()) return;
  notify(fmt::format("warning: no SASS is written. {} {}", lines_of(error.what()).front(),
                     join(error.details().remedies, " ")));
}

fs::path artifact_path(const Subject& subject, const fs::path& folder, std::string_view prefix,
                       std::string_view suffix) {
  static std::mutex mutex;
  static std::map<fs::path, Digest> owners;
  const std::string name = fmt::format("{}{}", prefix, identifier(subject.graph().name));
  fs::path plain = folder / fmt::format("{}{}", name, suffix);
  std::error_code ignored;
  const std::scoped_lock lock{mutex};
  if (owners.try_emplace(fs::absolute(plain, ignored).lexically_normal(), subject.key()).first->second == subject.key())
    return plain;
  return folder / fmt::format("{}.{}{}", name, to_hex(subject.key()).substr(0, 8), suffix);
}

void write_artifact(const Subject& subject, const fs::path& path, std::string_view bytes) try {
  fs::create_directories(path.parent_path());
  publish_file(path, bytes);
} catch (const std::system_error& error) {
  subject.settings().fail(
      fmt::format("cannot write {}: {}.", quote(path.string()), error.code().message()),
      {.stage = "dump", .remedies = {"Set DumpDir, ReportDir or ProfileDir to a folder that you can write."}});
}

}  // namespace cutejit::detail

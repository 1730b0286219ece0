// The folder holds `{key}.cutejit` for each entry. While one is built there is `{key}.cutejit.lock`, and while it is
// written `{key}.cutejit.{random letters}`. An entry's time of modification is that of its last use.
#include "cache/cache.hpp"

#include "core/files.hpp"
#include "core/format.hpp"
#include "core/support.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <thread>

namespace cutejit::detail {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::string_view extension = ".cutejit";
constexpr std::size_t key_length = 32;
constexpr std::string_view remedy = "Set CUTE_CACHE_DIR to a folder that you can write.";

/// Keeps others from building the same entry meanwhile. The system frees it when its holder dies. A holder that is
/// stopped, or a file system without locks, only costs a second compile.
class BuildLock {
 public:
  BuildLock(fs::path path, mode_t mode) : path_(std::move(path)), file_(path_, O_RDWR | O_CREAT | O_NOFOLLOW, mode) {
    const auto give_up = std::chrono::steady_clock::now() + 2min;
    while (flock(file_.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           std::chrono::steady_clock::now() < give_up)
      std::this_thread::sleep_for(2ms);
  }
  BuildLock(const BuildLock&) = delete;
  BuildLock& operator=(const BuildLock&) = delete;
  ~BuildLock() {
    unlink(path_.c_str());
    flock(file_.descriptor(), LOCK_UN);  // A forked child may share the descriptor.
  }

 private:
  fs::path path_;
  File file_;
};

fs::path chosen_folder() {
  if (const auto folder = environment("CUTE_CACHE_DIR")) return *folder;
  if (const auto base = environment("XDG_CACHE_HOME"); base && fs::path{*base}.is_absolute())
    return fs::path{*base} / "cutejit";
  const auto home = environment("HOME");
  return home ? fs::path{*home} / ".cache" / "cutejit" : fs::path{};
}

void warn_once(std::string_view problem) {
  static std::atomic_flag warned;
  if (!warned.test_and_set()) notify(fmt::format("warning: compiled code is not being cached: {}", problem));
}

/// Calls `visit(file, is an entry)` for each file that has one of our names.
void for_each_file(const fs::path& folder, FunctionRef<void(const DiskCache::Stored&, bool)> visit) {
  std::error_code error;
  for (fs::directory_iterator file{folder, error}; !error && file != fs::directory_iterator{}; file.increment(error)) {
    const std::string name = file->path().filename();
    if (name.find_first_not_of("0123456789abcdef") != key_length ||
        name.substr(key_length, extension.size()) != extension)
      continue;
    const std::string suffix = name.substr(key_length + extension.size());
    std::error_code gone;
    DiskCache::Stored stored{file->path(), file->file_size(gone), file->last_write_time(gone)};
    if (!gone && (suffix.empty() || suffix == ".lock" || is_temporary_suffix(suffix))) visit(stored, suffix.empty());
  }
}

}  // namespace

DiskCache::DiskCache(const Settings& settings)
    : folder_(chosen_folder()), max_bytes_(settings.cache_max_bytes), shared_(settings.cache_shared) {}

fs::path DiskCache::path_of(const Digest& key) const { return folder_ / fmt::format("{}{}", to_hex(key), extension); }

// An entry holds code that this process will run.
bool DiskCache::is_trusted(const struct stat& status) const {
  return shared_ || ((status.st_uid == geteuid() || status.st_uid == 0) && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0);
}

std::string DiskCache::distrust() const {
  if (folder_.empty()) return fmt::format("there is no home folder. {}", remedy);
  if (struct stat status{}; stat(folder_.c_str(), &status) != 0 || is_trusted(status)) return {};
  return fmt::format(
      "other users can write {}. Make it your own with chmod go-w, or set CUTE_CACHE_SHARED=1 to trust them with "
      "running code as you.",
      quote(folder_.string()));
}

void DiskCache::make_folder() const {
  if (fs::is_directory(folder_)) return;
  const fs::path own = (folder_ / "").parent_path();
  if (own.has_parent_path()) fs::create_directories(own.parent_path());
  if (mkdir(own.c_str(), shared_ ? 0777 : 0700) != 0 && errno != EEXIST)
    throw std::system_error(errno, std::generic_category());
}

std::string DiskCache::problem() const try {
  if (std::string reason = distrust(); !reason.empty()) return reason;
  make_folder();
  if (access((folder_ / "").c_str(), W_OK | X_OK) != 0) throw std::system_error(errno, std::generic_category());
  return {};
} catch (const std::system_error& error) {
  return fmt::format("{}: {}. {}", quote(folder_.string()), error.code().message(), remedy);
}

std::optional<CacheEntry> DiskCache::load(const Digest& key) const try {
  if (!distrust().empty()) return std::nullopt;
  const File file{path_of(key), O_RDONLY};
  auto entry = is_trusted(file.status()) ? decode_entry(to_hex(key), file.read()) : std::nullopt;
  if (entry) futimens(file.descriptor(), nullptr);
  notify(fmt::format("{}{}", entry ? "read " : "rejected ", path_of(key).string()), LogLevel::Debug);
  return entry;
} catch (const std::system_error&) {
  return std::nullopt;
}

CacheEntry DiskCache::fetch(const Digest& key, FunctionRef<CacheEntry()> build) const {
  if (auto entry = load(key)) return std::move(*entry);
  if (const std::string reason = problem(); !reason.empty()) {
    warn_once(reason);
    return build();
  }
  std::optional<BuildLock> lock;
  try {
    lock.emplace(path_of(key) += ".lock", shared_ ? 0666 : 0600);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): storing will say what is wrong.
  }
  if (auto entry = load(key)) return std::move(*entry);
  CacheEntry entry = build();
  store(key, entry);
  return entry;
}

void DiskCache::store(const Digest& key, const CacheEntry& entry) const try {
  const std::string bytes = encode_entry(to_hex(key), entry);
  publish_file(path_of(key), bytes, shared_ ? 0644 : 0600);
  notify("wrote " + path_of(key).string(), LogLevel::Debug);
  // Listing a large folder takes longer than a compile, so few stores prune. With the key as a random number, about one
  // does for each 1/128 of the cap that is written, and it leaves 1/8 of the cap free.
  if (key[0] % (max_bytes_ / 128 + 1) < bytes.size()) prune(max_bytes_ - max_bytes_ / 8);
} catch (const std::system_error& error) {
  warn_once(fmt::format("{}: {}. {}", quote(folder_.string()), error.code().message(), remedy));
}

std::vector<DiskCache::Stored> DiskCache::list() const {
  std::vector<Stored> entries;
  for_each_file(folder_, [&](const Stored& file, bool is_entry) {
    if (is_entry) entries.push_back(file);
  });
  std::ranges::sort(entries, std::greater{}, &Stored::used);
  return entries;
}

int DiskCache::prune(std::uint64_t bytes) const {
  for_each_file(folder_, [&](const Stored& file, bool is_entry) {
    if (!is_entry && (bytes == 0 || file.used < fs::file_time_type::clock::now() - 1h)) fs::remove(file.path);
  });
  int removed = 0;
  std::uint64_t total = 0;
  for (const Stored& entry : list()) {
    total += std::max<std::uint64_t>(entry.bytes, 1);
    if (total > bytes && fs::remove(entry.path)) ++removed;
  }
  return removed;
}

}  // namespace cutejit::detail

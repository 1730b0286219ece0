// An entry is a file of length-prefixed fields (the format's name, the key, then a name and bytes for each artifact),
// followed by a checksum of all that.
#include "cache/cache.hpp"

#include <cutejit/core/text.hpp>

#include "core/support.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <memory>

namespace cutejit::detail {
namespace {

constexpr std::string_view format = "cutejit cache entry 1";
constexpr std::size_t checksum_length = 32;
constexpr off_t largest_entry = off_t{1} << 30;

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

File adopt(int descriptor, const char* mode) {
  File file{descriptor < 0 ? nullptr : fdopen(descriptor, mode)};
  if (!file && descriptor >= 0) close(descriptor);
  return file;
}

void put_field(std::string& bytes, std::string_view field) {
  const std::uint64_t size = field.size();
  bytes.append(reinterpret_cast<const char*>(&size), sizeof size).append(field);
}

std::optional<std::string_view> take_field(std::string_view& bytes) {
  std::uint64_t size = 0;
  if (bytes.size() < sizeof size) return std::nullopt;
  std::memcpy(&size, bytes.data(), sizeof size);
  if (size > bytes.size() - sizeof size) return std::nullopt;
  const std::string_view field = bytes.substr(sizeof size, size);
  bytes.remove_prefix(sizeof size + size);
  return field;
}

std::string encode(const Digest& key, const CacheEntry& entry) {
  std::string bytes;
  put_field(bytes, format);
  put_field(bytes, to_hex(key));
  for (const auto& [name, artifact] : entry) {
    put_field(bytes, name);
    put_field(bytes, artifact);
  }
  return bytes + to_hex(digest_of(bytes));
}

std::optional<CacheEntry> decode(const Digest& key, std::string_view file) {
  if (file.size() < checksum_length) return std::nullopt;
  std::string_view bytes = file.substr(0, file.size() - checksum_length);
  if (!file.ends_with(to_hex(digest_of(bytes))) || take_field(bytes) != format || take_field(bytes) != to_hex(key))
    return std::nullopt;
  CacheEntry entry;
  while (!bytes.empty()) {
    const auto name = take_field(bytes);
    const auto artifact = take_field(bytes);
    if (!name || !artifact) return std::nullopt;
    entry.emplace(*name, *artifact);
  }
  return entry;
}

/// An entry holds code that this process will run, so its file must be one that nobody else could have written.
std::optional<std::string> read_private_file(const std::filesystem::path& path) {
  const File file = adopt(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK), "rb");
  struct stat status{};
  if (!file || fstat(fileno(file.get()), &status) != 0) return std::nullopt;
  const bool trusted =
      (status.st_uid == geteuid() || status.st_uid == 0) && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  if (!S_ISREG(status.st_mode) || !trusted || status.st_size > largest_entry) return std::nullopt;
  std::string bytes(status.st_size, '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  return bytes;
}

std::error_code publish(const std::filesystem::path& path, std::string_view bytes) {
  std::error_code error;
  if (std::filesystem::create_directories(path.parent_path(), error)) {
    std::filesystem::permissions(path.parent_path(), std::filesystem::perms::owner_all, error);
  }
  if (error) return error;
  std::string temporary = path.string() + ".XXXXXX";
  const File file = adopt(mkostemp(temporary.data(), O_CLOEXEC), "wb");
  if (file && std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() && std::fflush(file.get()) == 0 &&
      std::rename(temporary.c_str(), path.c_str()) == 0) {
    return {};
  }
  error = {errno, std::generic_category()};
  if (file) unlink(temporary.c_str());
  return error;
}

void warn_once(std::string_view problem) {
  static std::atomic_flag warned;
  if (!warned.test_and_set())
    notify(cat("warning: compiled code is not being cached: ", problem,
               ". Set CUTE_CACHE_DIR to a folder that you can write."));
}

}  // namespace

DiskCache DiskCache::from_environment() {
  using std::filesystem::path;
  if (const auto folder = environment("CUTE_CACHE_DIR")) return DiskCache{*folder};
  if (const auto base = environment("XDG_CACHE_HOME"); base && path{*base}.is_absolute())
    return DiskCache{path{*base} / "cutejit"};
  if (const auto home = environment("HOME")) return DiskCache{path{*home} / ".cache" / "cutejit"};
  return DiskCache{{}};
}

std::filesystem::path DiskCache::path_of(const Digest& key) const { return folder_ / (to_hex(key) + ".cutejit"); }

std::optional<CacheEntry> DiskCache::load(const Digest& key) const {
  const auto bytes = folder_.empty() ? std::nullopt : read_private_file(path_of(key));
  return bytes ? decode(key, *bytes) : std::nullopt;
}

void DiskCache::store(const Digest& key, const CacheEntry& entry) const {
  if (folder_.empty()) {
    warn_once("there is no home folder");
  } else if (const std::error_code error = publish(path_of(key), encode(key, entry))) {
    warn_once(cat(quote(folder_.string()), ": ", error.message()));
  }
}

}  // namespace cutejit::detail

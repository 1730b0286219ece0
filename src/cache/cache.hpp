// Bytes by hash, on disk.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace cutejit::detail {

/// A 128-bit hash.
using Digest = std::array<std::uint64_t, 2>;

Digest digest_of(std::string_view bytes);
std::string to_hex(const Digest& digest);

/// Changes whenever this library's code does.
const std::string& library_build_id();

/// Named artifacts.
using CacheEntry = std::map<std::string, std::string, std::less<>>;

/// No failure of the cache is an error: the entry is compiled again, with one warning if it cannot be kept.
class DiskCache {
 public:
  explicit DiskCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// In CUTE_CACHE_DIR, or else under XDG_CACHE_HOME or ~/.cache.
  static DiskCache from_environment();

  /// Nothing, unless a whole entry for this key and version is there, in a file that only this user could write.
  [[nodiscard]] std::optional<CacheEntry> load(const Digest& key) const;

  /// Publishes the entry atomically.
  void store(const Digest& key, const CacheEntry& entry) const;

  [[nodiscard]] std::filesystem::path path_of(const Digest& key) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace cutejit::detail

// An entry is a file of length-prefixed fields (the format's name, the key, then a name and bytes for each artifact),
// followed by a checksum of all that.
#include "cache/entry.hpp"

#include <cstring>

namespace cutejit::detail {
namespace {

constexpr std::string_view format = "cutejit cache entry 1";
constexpr std::size_t checksum_length = 32;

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

}  // namespace

std::string encode_entry(std::string_view key, const CacheEntry& entry) {
  std::string bytes;
  put_field(bytes, format);
  put_field(bytes, key);
  for (const auto& [name, artifact] : entry) {
    put_field(bytes, name);
    put_field(bytes, artifact);
  }
  return bytes + to_hex(digest_of(bytes));
}

std::optional<CacheEntry> decode_entry(std::string_view key, std::string_view file) {
  if (file.size() < checksum_length) return std::nullopt;
  std::string_view bytes = file.substr(0, file.size() - checksum_length);
  if (!file.ends_with(to_hex(digest_of(bytes))) || take_field(bytes) != format || take_field(bytes) != key)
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

}  // namespace cutejit::detail

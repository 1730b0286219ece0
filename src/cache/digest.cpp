#include <cutejit/core/error.hpp>

#include "cache/entry.hpp"

#include <link.h>
#include <xxhash.h>

#include <cstring>
#include <span>

namespace cutejit::detail {
namespace {

std::string build_id_in(std::string_view notes) {
  const auto padded = [](std::size_t size) { return (size + 3) & ~std::size_t{3}; };
  while (notes.size() >= sizeof(ElfW(Nhdr))) {
    ElfW(Nhdr) note;
    std::memcpy(&note, notes.data(), sizeof note);
    const std::size_t description = sizeof note + padded(note.n_namesz);
    if (note.n_type == NT_GNU_BUILD_ID) return std::string{notes.substr(description, note.n_descsz)};
    notes.remove_prefix(std::min(notes.size(), description + padded(note.n_descsz)));
  }
  return {};
}

int find_own_build_id(dl_phdr_info* object, std::size_t /*size*/, void* result) {
  const auto own_code = reinterpret_cast<ElfW(Addr)>(&find_own_build_id);
  bool is_own = false;
  std::string id;
  for (const ElfW(Phdr) & segment : std::span{object->dlpi_phdr, object->dlpi_phnum}) {
    const ElfW(Addr) start = object->dlpi_addr + segment.p_vaddr;
    is_own = is_own || (segment.p_type == PT_LOAD && own_code - start < segment.p_memsz);
    if (segment.p_type == PT_NOTE && id.empty()) id = build_id_in({std::bit_cast<const char*>(start), segment.p_memsz});
  }
  if (is_own) *static_cast<std::string*>(result) = id;
  return is_own ? 1 : 0;
}

}  // namespace

Digest digest_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

std::string to_hex(const Digest& digest) {
  std::string text;
  for (const std::uint64_t word : digest) {
    for (int shift = 60; shift >= 0; shift -= 4) text += "0123456789abcdef"[(word >> shift) & 15];
  }
  return text;
}

const std::string& library_build_id() {
  static const std::string id = [] {
    std::string found;
    dl_iterate_phdr(find_own_build_id, &found);
    if (found.empty()) throw InternalError("the library was linked without --build-id, which its cache needs.");
    return found;
  }();
  return id;
}

}  // namespace cutejit::detail

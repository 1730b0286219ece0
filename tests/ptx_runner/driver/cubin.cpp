#include "driver/cubin.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>

namespace ptx_runner {
namespace {

template <class Header>
Header read(const char* bytes) {
  Header header;
  std::memcpy(&header, bytes, sizeof header);
  return header;
}

}  // namespace

std::optional<std::string> ptx_in_cubin(const void* cubin) {
  const auto* const bytes = static_cast<const char*>(cubin);
  if (std::strncmp(bytes, ELFMAG, SELFMAG) != 0) return std::nullopt;
  const auto file = read<Elf64_Ehdr>(bytes);
  const auto section = [&](int index) { return read<Elf64_Shdr>(bytes + file.e_shoff + index * file.e_shentsize); };
  const char* const names = bytes + section(file.e_shstrndx).sh_offset;
  for (int index = 0; index < file.e_shnum; ++index) {
    const Elf64_Shdr header = section(index);
    if (std::strcmp(names + header.sh_name, ".nv_debug_ptx_txt") != 0) continue;
    std::string text{bytes + header.sh_offset, header.sh_size};
    std::ranges::replace(text, '\0', '\n');
    return text;
  }
  return std::nullopt;
}

}  // namespace ptx_runner

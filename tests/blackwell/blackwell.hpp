// What the tests of Blackwell share: where they run, and NVIDIA's tables.
#pragma once

#include "support/support.hpp"

#include <map>

namespace test {

/// While it lives, calls are compiled for `arch`. They run on the current device if that is such a GPU, and else on the
/// emulator. So on a Blackwell GPU these tests hold the hardware to what the emulator does.
class OnTarget {
 public:
  explicit OnTarget(const std::string& arch)
      : device_(cute::Device::current().arch() == arch ? cute::Device::current() : cute::Device{"emulator"}),
        arch_("CUTE_ARCH", arch) {}

 private:
  cute::DeviceScope device_;
  ScopedVariable arch_;
};

/// The current GPU's target if it is of the sm_100 family, and else sm_100a.
inline std::string sm100_target() {
  const std::string own{cute::Device::current().arch()};
  return own.starts_with("sm_10") ? own : "sm_100a";
}

/// Words of the form `key=value`.
class Settings {
 public:
  explicit Settings(const std::string& text) {
    std::istringstream words{text};
    for (std::string word; words >> word;) {
      if (const std::size_t at = word.find('='); at != std::string::npos)
        values_[word.substr(0, at)] = word.substr(at + 1);
    }
  }

  [[nodiscard]] bool has(const std::string& key) const { return values_.contains(key); }
  [[nodiscard]] const std::string& operator[](const std::string& key) const { return values_.at(key); }
  [[nodiscard]] std::uint64_t bits(const std::string& key) const { return std::stoull(values_.at(key), nullptr, 0); }
  [[nodiscard]] int number(const std::string& key) const { return has(key) ? static_cast<int>(bits(key)) : 0; }

 private:
  std::map<std::string, std::string> values_;
};

using Fields = std::map<std::string, std::string>;

/// The cases of oracle/blackwell.tsv whose names start with `prefix`. There is at least one.
inline std::map<std::string, Fields> blackwell_cases(std::string_view prefix) {
  std::map<std::string, Fields> cases;
  for (const auto& row : read_table("oracle/blackwell.tsv")) {
    if (row[0].starts_with(prefix)) cases[row[0]][row[1]] = row[2];
  }
  REQUIRE(!cases.empty());
  return cases;
}

/// The type that the table names so. Unless the operands are `packed`, those of under 8 bits are padded.
inline cute::detail::Type type_named(const std::string& name, bool packed = false) {
  using enum cute::detail::Type;
  if (name == "e2m1") return packed ? E2M1 : PaddedE2M1;
  const std::map<std::string, cute::detail::Type> all{
      {"f16", F16},         {"bf16", BF16},       {"tf32", TF32},  {"f32", F32},   {"s8", I8},
      {"u8", U8},           {"s32", I32},         {"e4m3", E4M3},  {"e5m2", E5M2}, {"ue4m3", E4M3},
      {"e2m3", PaddedE2M3}, {"e3m2", PaddedE3M2}, {"ue8m0", UE8M0}};
  return all.at(name);
}

/// The table's swizzle of bytes, such as Sw<3,4,3>, as one of elements of this many bytes.
inline cute::Swizzle swizzle_named(const std::string& text, int element_bytes) {
  const auto digit = [&](int i) { return text[std::string_view{"Sw<"}.size() + 2 * i] - '0'; };
  return {digit(0), digit(1) - std::countr_zero(static_cast<unsigned>(element_bytes)), digit(2)};
}

/// A view in `memory` that starts this many bytes in, with elements of `type`. Packed ones count as their bytes.
template <class T>
cute::detail::View view_in(const cute::Pointer<T>& memory, int bytes, cute::detail::Type type,
                           const cute::ComposedLayout& layout) {
  using namespace cute::detail;
  Address address = address_of(memory);
  address.element = type == Type::E2M1 ? Type::U8 : type;
  address.offset = bytes / bytes_of(address.element);
  address.swizzle = layout.swizzle;
  return {address, layout.layout};
}

/// The table's addresses are those of a block whose shared memory starts here.
inline constexpr int table_shared_start = 1024;

/// What to add to one of the table's descriptors, for a block whose shared memory starts at `memory`.
template <class T>
cute::UInt64 descriptor_shift(const cute::Pointer<T>& memory) {
  using namespace cute::detail;
  constexpr std::uint32_t own_block = (1U << 18) - 1;
  return cute::UInt64{(cute::UInt32{convert(address_of(memory).base, Type::U32)} & own_block) / 16} -
         table_shared_start / 16;
}

}  // namespace test

#include "tests/harness.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <numeric>
#include <sstream>

namespace ptx_runner {
namespace {

constexpr std::size_t buffer_alignment = 256;

std::vector<Bits> numbers_in(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c < '0' || c > '9'; }, ' ');
  std::istringstream words{text};
  return {std::istream_iterator<Bits>{words}, {}};
}

}  // namespace

std::string read_oracle(const std::string& name) {
  const auto root = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  std::ifstream file{root / "share/tests/oracle" / name};
  REQUIRE(file.is_open());
  return {std::istreambuf_iterator<char>{file}, {}};
}

std::map<std::string, Fields> oracle_cases(std::string_view prefix) {
  std::map<std::string, Fields> cases;
  std::istringstream rows{read_oracle("blackwell.tsv")};
  for (std::string name, field, value;
       std::getline(std::getline(std::getline(rows, name, '\t'), field, '\t'), value);) {
    if (name.starts_with(prefix)) cases[name][field] = value;
  }
  REQUIRE(!cases.empty());
  return cases;
}

std::string setting(const std::string& words, const std::string& key) {
  std::istringstream in{words};
  for (std::string word; in >> word;) {
    if (word.starts_with(key + '=')) return word.substr(key.size() + 1);
  }
  return {};
}

PrintedLayout::PrintedLayout(const std::string& text)
    : extents_(numbers_in(text.substr(0, text.find(':')))), strides_(numbers_in(text.substr(text.find(':')))) {}

Bits PrintedLayout::operator()(Bits index) const {
  Bits offset = 0;
  for (std::size_t i = 0; i < extents_.size(); index /= extents_[i++]) offset += index % extents_[i] * strides_[i];
  return offset;
}

Bits PrintedLayout::size() const { return std::reduce(extents_.begin(), extents_.end(), Bits{1}, std::multiplies{}); }

Buffer::Buffer(std::size_t size, Byte fill) : storage_(size + buffer_alignment, fill) {
  const auto start = std::bit_cast<Bits>(storage_.data());
  bytes = std::span{storage_}.subspan(round_up(start, buffer_alignment) - start, size);
}

void Buffer::put(Bits index, int bits, Bits value) {
  const int shift = static_cast<int>(index * bits % 8);
  const int count = (shift + bits + 7) / 8;
  Byte* const place = &bytes[index * bits / 8];
  store_bytes(place, count, (load_bytes(place, count) & ~(low_bits(bits) << shift)) | field(value, 0, bits) << shift);
}

Words run_body(const std::string& body, std::size_t words, Launch launch, const TensorMap& map,
               Statistics* statistics) {
  Module module{
      ".version 9.0 .address_size 64 .extern .shared .align 1024 .b8 memory[]; "
      ".entry test(.param .u64 out, .param .u64 in, .param .align 64 .b8 map[128]) { "
      ".reg .b32 %r<16>, %t, %rank, %s; .reg .b16 %h<4>; .reg .b64 %d<8>, %out, %mine, %in, %map; .reg .pred %p<4>; "
      "mov.u32 %t, %tid.x; mov.u32 %rank, %cluster_ctarank; mov.u32 %s, memory; "
      "ld.param.u64 %out, [out]; ld.param.u64 %in, [in]; cvta.param.u64 %map, map; "
      "{ .reg .b32 x; mad.lo.u32 x, %ctaid.x, %ntid.x, %t; mad.wide.u32 %mine, x, 4, %out; }\n" +
      body + "}"};
  const Buffer output{words * sizeof(std::uint32_t)};
  const Bits out = output.address();
  const Bits in = launch.memory.empty() ? 0 : std::bit_cast<Bits>(launch.memory[0].data());
  const Kernel& kernel = module.kernel("test");
  launch.parameters = kernel.pack(std::array<const void*, 3>{&out, &in, &map}.data());
  launch.memory.push_back(output.bytes);
  const Statistics counted = run(kernel, launch);
  if (statistics != nullptr) *statistics = counted;
  Words result(words);
  std::memcpy(result.data(), output.bytes.data(), output.bytes.size());
  return result;
}

std::string wait_for(const std::string& address, const std::string& parity) {
  return join("{ .reg .pred over; again: mbarrier.try_wait.parity.shared.b64 over, [", address, "], ", parity,
              "; @!over bra again; }\n");
}

}  // namespace ptx_runner

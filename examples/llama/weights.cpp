// Safetensors files. Each has the length of a JSON header in 8 bytes, then that header, and then the tensors' bytes.
#include "checkpoint.hpp"

#include <nlohmann/json.hpp>

#include <fstream>
#include <set>

namespace llama {
namespace {

namespace fs = std::filesystem;
using namespace cutejit;
using nlohmann::json;

/// The names of the files that hold the tensors.
std::set<std::string> files_in(const fs::path& folder) {
  const fs::path index = folder / "model.safetensors.index.json";
  if (!fs::exists(index)) return {"model.safetensors"};
  try {
    std::set<std::string> names;
    const json all = json::parse(std::ifstream{index});
    for (const json& entry : all.at("weight_map")) {
      const std::string name = entry;
      if (fs::path{name}.filename() != name)
        throw std::invalid_argument(entry.dump() + " is not a file in its folder.");
      names.insert(name);
    }
    return names;
  } catch (const std::exception& error) {
    throw ModelError(index, error.what());
  }
}

template <class T>
void read_elements(std::istream& file, const Array<bf16>& to) {
  std::vector<T> elements(to.size());
  file.read(reinterpret_cast<char*>(elements.data()), std::ssize(elements) * sizeof(T));
  if constexpr (std::same_as<T, bf16>) {
    to.copy_from(elements);
  } else {
    std::vector<bf16> rounded(elements.size());
    std::ranges::transform(elements, rounded.begin(), [](T element) { return bf16{static_cast<float>(element)}; });
    to.copy_from(rounded);
  }
}

}  // namespace

Safetensors::Safetensors(const fs::path& folder) : folder_(folder) {
  for (const std::string& name : files_in(folder)) {
    try {
      add_file(folder / name);
    } catch (const std::exception& error) {
      throw ModelError(folder / name, error.what());
    }
  }
}

void Safetensors::add_file(const fs::path& file) {
  constexpr std::uint64_t longest_header = 100'000'000;
  if (!fs::is_regular_file(file)) throw std::invalid_argument("there is no such file.");
  std::ifstream bytes{file, std::ios::binary};
  std::uint64_t header_bytes = 0;
  bytes.read(reinterpret_cast<char*>(&header_bytes), sizeof header_bytes);
  std::string header(std::min({header_bytes, longest_header, fs::file_size(file)}), ' ');
  if (!bytes.read(header.data(), std::ssize(header)) || header.size() != header_bytes)
    throw std::invalid_argument("it does not start with a whole safetensors header.");

  const std::uint64_t data = sizeof header_bytes + header_bytes;
  const json tensors = json::parse(header);
  for (const auto& [name, tensor] : tensors.items()) {
    if (name == "__metadata__") continue;
    const auto [first, end] = tensor.at("data_offsets").get<std::array<std::uint64_t, 2>>();
    if (first > end || end > fs::file_size(file) - data)
      throw std::invalid_argument("it ends before its tensor " + json(name).dump() + " does.");
    entries_[name] = {file, tensor.at("dtype"), tensor.at("shape"), data + first, end - first};
  }
}

const Safetensors::Entry& Safetensors::checked(const std::string& name, const Extents& shape) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) throw ModelError(folder_, "it has no tensor " + name + ".");
  const Entry& entry = found->second;
  const std::vector<std::int64_t> wanted{shape.begin(), shape.end()};
  if (entry.type != "BF16" && entry.type != "F16" && entry.type != "F32")
    throw ModelError(entry.file,
                     name + " has the type " + json(entry.type).dump() + ", and only BF16, F16 and F32 are supported.");
  if (entry.shape != wanted)
    throw ModelError(entry.file, name + " has the shape " + json(entry.shape).dump() + ", and config.json implies " +
                                     json(wanted).dump() + ".");
  double bytes = entry.type == "F32" ? sizeof(float) : sizeof(bf16);
  for (const std::int64_t extent : shape) bytes *= static_cast<double>(extent);
  if (static_cast<double>(entry.bytes) != bytes)
    throw ModelError(entry.file, name + " has " + std::to_string(entry.bytes) + " bytes, which do not suit its shape.");
  return entry;
}

Array<bf16> Safetensors::operator()(const std::string& name, const Extents& shape) const {
  const Entry& entry = checked(name, shape);
  const auto to = empty<bf16>(shape);
  std::ifstream file{entry.file, std::ios::binary};
  file.seekg(static_cast<std::streamoff>(entry.start));
  (entry.type == "BF16"  ? read_elements<bf16>
   : entry.type == "F16" ? read_elements<half_t>
                         : read_elements<float>)(file, to);
  if (!file) throw ModelError(entry.file, name + " cannot be read.");
  return to;
}

}  // namespace llama

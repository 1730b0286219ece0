// Reading a Llama-family model from a folder, as Hugging Face ships it.
#pragma once

#include <cutejit/cutejit.hpp>

#include <filesystem>
#include <map>
#include <stdexcept>

namespace llama {

using bf16 = cutejit::bfloat16_t;

/// A model that is damaged or unsupported. The message names the file and the cause.
class ModelError : public std::runtime_error {
 public:
  ModelError(const std::filesystem::path& file, const std::string& cause)
      : runtime_error(file.string() + ": " + cause) {}
};

/// What config.json says.
struct Config {
  int layers;
  int width;  ///< Of the vector that each token carries from layer to layer.
  int heads;
  int groups;  ///< The heads of K and V.
  int head_size;
  int inner_width;  ///< Of the feed-forward part.
  int vocabulary;
  int most_positions;
  float epsilon;
  bool ties_embeddings;
  std::optional<std::int64_t> window;  ///< The keys that a query sees, with its own.
  std::vector<double> frequencies;     ///< For each pair of a head's elements: its angle for each position.
};

Config read_config(const std::filesystem::path& folder);

/// The tensors of model.safetensors, or of the files that model.safetensors.index.json names.
class Safetensors {
 public:
  explicit Safetensors(const std::filesystem::path& folder);

  /// The tensor `name` on the device. f16 and f32 are rounded to bf16. Throws unless it has this shape.
  cutejit::Array<bf16> operator()(const std::string& name, const cutejit::Extents& shape) const;

 private:
  struct Entry {
    std::filesystem::path file;
    std::string type;
    std::vector<std::int64_t> shape;
    std::uint64_t start;  ///< In the file.
    std::uint64_t bytes;
  };

  void add_file(const std::filesystem::path& file);
  [[nodiscard]] const Entry& checked(const std::string& name, const cutejit::Extents& shape) const;

  std::filesystem::path folder_;
  std::map<std::string, Entry> entries_;
};

}  // namespace llama

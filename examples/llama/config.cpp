// config.json, and the frequencies of the rotary embedding that it implies.
#include "checkpoint.hpp"

#include <nlohmann/json.hpp>

#include <cmath>
#include <fstream>
#include <numbers>

namespace llama {
namespace {

using nlohmann::json;

/// A key whose value is null counts as missing.
bool has(const json& object, const char* key) { return object.contains(key) && !object[key].is_null(); }

double positive(const json& object, const char* key, std::optional<double> otherwise = {}) {
  if (!has(object, key) && otherwise) return *otherwise;
  if (!has(object, key) || !object[key].is_number() || !(object[key] > 0))
    throw std::invalid_argument(std::string{key} + " must be a positive number.");
  return object[key];
}

int count(const json& object, const char* key, std::optional<double> otherwise = {}) {
  constexpr double most = 1 << 30;
  const double number = positive(object, key, otherwise);
  if (number != std::floor(number) || number < 1 || number > most)
    throw std::invalid_argument(std::string{key} + " must be a whole number from 1 to 2^30.");
  return static_cast<int>(number);
}

void support_only(const json& object, const char* key, std::initializer_list<json> supported) {
  if (has(object, key) && std::ranges::count(supported, object[key]) == 0)
    throw std::invalid_argument(std::string{key} + " is " + (object[key].is_primitive() ? object[key].dump() : "set") +
                                ", which is not supported.");
}

/// Llama 3 slows its long waves by `factor`, leaves the short ones, and blends those between.
double stretched_for_llama3(double frequency, const json& rope) {
  const double turns = positive(rope, "original_max_position_embeddings") * frequency / (2 * std::numbers::pi);
  const double low = positive(rope, "low_freq_factor");
  const double high = positive(rope, "high_freq_factor");
  const double kept = turns >= high ? 1 : turns <= low ? 0 : (turns - low) / (high - low);
  return std::lerp(frequency / positive(rope, "factor"), frequency, kept);
}

/// Older versions of transformers write `rope_scaling` and `type`, and keep `rope_theta` outside.
std::vector<double> frequencies_of(const json& config, int head_size) {
  const char* section = has(config, "rope_parameters") ? "rope_parameters" : "rope_scaling";
  const json& rope = has(config, section) ? config[section] : json::object();
  if (!rope.is_object()) throw std::invalid_argument(std::string{section} + " must be an object.");
  const char* type_key = has(rope, "rope_type") ? "rope_type" : "type";
  support_only(rope, type_key, {"default", "linear", "llama3"});
  for (const json* place : {&config, &rope}) support_only(*place, "partial_rotary_factor", {1});
  const std::string type = has(rope, type_key) ? rope[type_key] : "default";
  const double theta = positive(rope, "rope_theta", positive(config, "rope_theta", 10'000));
  std::vector<double> frequencies;
  for (int pair = 0; pair < head_size / 2; ++pair) {
    const double plain = std::pow(theta, -2.0 * pair / head_size);
    frequencies.push_back(type == "llama3"   ? stretched_for_llama3(plain, rope)
                          : type == "linear" ? plain / positive(rope, "factor")
                                             : plain);
  }
  return frequencies;
}

Config config_of(const json& given) {
  if (!has(given, "model_type")) throw std::invalid_argument("it has no model_type.");
  support_only(given, "model_type", {"llama", "mistral"});
  support_only(given, "hidden_act", {"silu", "swish"});
  for (const char* key : {"attention_bias", "mlp_bias"}) support_only(given, key, {false});
  support_only(given, "quantization_config", {});
  support_only(given, "tie_word_embeddings", {false, true});

  Config c{};
  c.layers = count(given, "num_hidden_layers");
  c.width = count(given, "hidden_size");
  c.heads = count(given, "num_attention_heads");
  c.groups = count(given, "num_key_value_heads", c.heads);
  c.head_size = count(given, "head_dim", c.width / c.heads);
  c.inner_width = count(given, "intermediate_size");
  c.vocabulary = count(given, "vocab_size");
  c.most_positions = count(given, "max_position_embeddings", 2048);
  c.epsilon = static_cast<float>(positive(given, "rms_norm_eps", 1e-6));
  c.ties_embeddings = has(given, "tie_word_embeddings") && given["tie_word_embeddings"];
  if (given["model_type"] == "mistral" && has(given, "sliding_window")) c.window = count(given, "sliding_window");

  constexpr int vector = 8;
  constexpr int largest_head = 1024;
  if (c.heads % c.groups != 0) throw std::invalid_argument("num_key_value_heads must divide num_attention_heads.");
  if (c.width % vector != 0 || c.inner_width % vector != 0 || c.head_size % vector != 0 || c.head_size > largest_head)
    throw std::invalid_argument(
        "hidden_size, intermediate_size and head_dim must be multiples of 8, and head_dim at most 1024.");
  c.frequencies = frequencies_of(given, c.head_size);
  return c;
}

}  // namespace

Config read_config(const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / "config.json";
  std::ifstream text{file};
  if (!text) throw ModelError(file, "it cannot be read.");
  try {
    return config_of(json::parse(text));
  } catch (const std::exception& error) {
    throw ModelError(file, error.what());
  }
}

}  // namespace llama

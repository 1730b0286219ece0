// Continues a prompt with a Llama-family model. The last line of its output has the new ids, between commas.
#include "model.hpp"

#include <charconv>
#include <fstream>
#include <iostream>
#include <ranges>

namespace {

using namespace cutejit;

constexpr const char* usage =
    "usage: llama --model DIR --prompt-ids 1,2,3 --tokens N [--temperature T] [--top-p P] [--seed S] [--logits FILE]\n"
    "With a temperature of 0, the default, it takes the likeliest token. FILE gets the last logits, one on each line.";

template <class Number>
Number number_in(std::string_view text, const std::string& flag, Number least, Number most) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error == std::errc{} && end == text.end() && number >= least && number <= most) return number;
  throw std::invalid_argument(
      (std::ostringstream{} << flag << " takes numbers from " << least << " to " << most << ", not \"" << text << "\".")
          .str());
}

std::map<std::string, std::string> flags_in(std::span<char*> words) {
  std::map<std::string, std::string> flags{{"--model", ""},  {"--prompt-ids", ""},   {"--tokens", ""},
                                           {"--logits", ""}, {"--temperature", "0"}, {"--top-p", "1"},
                                           {"--seed", "0"}};
  for (std::size_t i = 0; i < words.size(); i += 2) {
    if (!flags.contains(words[i]))
      throw std::invalid_argument(std::string{"there is no flag "} + words[i] + ".\n" + usage);
    if (i + 1 == words.size()) throw std::invalid_argument(std::string{words[i]} + " needs a value.");
    flags[words[i]] = words[i + 1];
  }
  for (const std::string needed : {"--model", "--prompt-ids", "--tokens"}) {
    if (flags[needed].empty()) throw std::invalid_argument(needed + " is missing.\n" + usage);
  }
  return flags;
}

/// The `count` tokens that follow `prompt`.
std::vector<int> generate(const llama::Model& model, const std::vector<int>& prompt, int count) {
  model.prefill(prompt);
  if (count > 1) {
    const CapturedGraph step = capture_graph([&] { model.decode(); });
    const Event start = record_event();
    for (int i = 1; i < count; ++i) step.replay();
    const Event end = record_event();
    end.synchronize();
    const double milliseconds = end.milliseconds_since(start) / (count - 1);
    std::cout << 1000 / milliseconds << " tokens a second, " << 1000 * milliseconds << " us each, on "
              << Device::current().name() << '\n';
  }
  std::vector<int> tokens = model.tokens(static_cast<int>(prompt.size()) + count);
  tokens.erase(tokens.begin(), tokens.begin() + std::ssize(prompt));
  if (std::ranges::count(tokens, -1) != 0)
    throw std::runtime_error("the logits are not numbers, so the model's weights are damaged.");
  return tokens;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 2 && std::string_view{argv[1]} == "--help") return std::cout << usage << '\n' ? 0 : 1;
  const auto flags = flags_in({argv + 1, argv + argc});
  const auto number = [&]<class Number>(const std::string& flag, Number least, Number most) {
    return number_in(flags.at(flag), flag, least, most);
  };
  const llama::Config config = llama::read_config(flags.at("--model"));
  std::vector<int> prompt;
  for (const auto id : std::views::split(flags.at("--prompt-ids"), ','))
    prompt.push_back(number_in({id.begin(), id.end()}, "--prompt-ids", 0, config.vocabulary - 1));
  const int count = number("--tokens", 0, config.most_positions);
  if (std::ssize(prompt) + count > config.most_positions)
    throw std::invalid_argument("the prompt and --tokens together exceed the model's " +
                                std::to_string(config.most_positions) + " positions.");
  const llama::SamplingChoices sampling{number("--temperature", 0.0F, 100.0F), number("--top-p", 0.0F, 1.0F),
                                        number("--seed", std::uint64_t{0}, ~std::uint64_t{0})};

  const llama::Model model{config, llama::Safetensors{flags.at("--model")},
                           static_cast<int>(prompt.size()) + std::max(count, 1), sampling};
  const std::vector<int> tokens = generate(model, prompt, count);
  if (const std::string& path = flags.at("--logits"); !path.empty()) {
    std::ofstream file{path};
    for (const float logit : model.logits()) file << logit << '\n';
    if (!file.flush()) throw std::runtime_error("cannot write " + path);
  }
  for (std::size_t i = 0; i < tokens.size(); ++i) std::cout << (i > 0 ? "," : "") << tokens[i];
  return std::cout << '\n' << std::flush ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}

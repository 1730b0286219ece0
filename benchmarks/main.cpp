#include "core/process.hpp"
#include "suites.hpp"

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <cmath>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <set>

namespace {

enum class Needs : std::uint8_t { Nothing, Emulator, Gpu, Hopper, Blackwell };

struct Suite {
  std::string name;
  Needs needs;
  void (*run)(const Report&);
};

const std::vector<Suite> suites{
    {"gemm_any", Needs::Gpu, gemm_any_suite},
    {"gemm_awkward", Needs::Hopper, gemm_awkward_suite},
    {"gemm_prepared", Needs::Hopper, gemm_prepared_suite},
    {"gemm", Needs::Hopper, gemm_suite},
    {"gemm_other", Needs::Hopper, gemm_other_suite},
    {"gemm_random", Needs::Hopper, gemm_random_suite},
    {"gemm_fused", Needs::Hopper, gemm_fused_suite},
    {"gemm_fp8", Needs::Hopper, gemm_fp8_suite},
    {"gemm_types", Needs::Hopper, gemm_types_suite},
    {"gemm_block_scaled", Needs::Hopper, gemm_block_scaled_suite},
    {"gemm_microscaled", Needs::Blackwell, gemm_microscaled_suite},
    {"gemm_int4", Needs::Hopper, gemm_int4_suite},
    {"gemm_grouped", Needs::Hopper, [](const Report& report) { python_suite("grouped", report); }},
    {"ladder", Needs::Hopper, ladder_suite},
    {"attention", Needs::Hopper, [](const Report& report) { python_suite("attention", report); }},
    {"attention_any", Needs::Gpu, [](const Report& report) { python_suite("attention_any", report); }},
    {"attention_decode", Needs::Hopper, [](const Report& report) { python_suite("attention_decode", report); }},
    {"attention_masked", Needs::Hopper, [](const Report& report) { python_suite("attention_masked", report); }},
    {"attention_backward", Needs::Hopper, [](const Report& report) { python_suite("attention_backward", report); }},
    {"llm", Needs::Hopper, [](const Report& report) { python_suite("llm", report); }},
    {"memory", Needs::Gpu, memory_suite},
    {"plain_code", Needs::Gpu, plain_code_suite},
    {"profile", Needs::Hopper, profile_suite},
    {"launch", Needs::Gpu, launch_suite},
    {"lookup", Needs::Emulator, lookup_suite},
    {"compile", Needs::Nothing, compile_suite},
    {"scaling", Needs::Emulator, scaling_suite},
    {"emulator", Needs::Emulator, emulator_suite},
};

/// The geometric mean and the least of some speeds.
struct Summary {
  void add(double ours_us, double peer_us) {
    logarithms += std::log(peer_us / ours_us);
    least = std::min(least, peer_us / ours_us);
    ++count;
  }

  friend std::ostream& operator<<(std::ostream& out, const Summary& s) {
    return out << "geometric mean " << std::setprecision(3) << std::exp(s.logarithms / s.count) << "x, least "
               << s.least << "x\n";
  }

  double logarithms = 0;
  double least = std::numeric_limits<double>::infinity();
  int count = 0;
};

void run(const Suite& suite, bool demanded, nlohmann::ordered_json& results) {
  const cute::Device device = suite.needs == Needs::Emulator ? cute::Device{"emulator"} : cute::Device::current();
  const int sm = std::stoi(std::string{device.arch().substr(std::string_view{"sm_"}.size())});
  const bool lacks_chip = (suite.needs == Needs::Hopper && sm != 90) || (suite.needs == Needs::Blackwell && sm < 100);
  if (suite.needs >= Needs::Gpu && (device.is_emulator() || lacks_chip)) {
    const char* chip = suite.needs == Needs::Hopper ? "Hopper " : suite.needs == Needs::Blackwell ? "Blackwell " : "";
    const std::string reason = suite.name + " needs a " + chip + "GPU.";
    if (demanded) throw std::runtime_error(reason);
    std::cout << "Skipped: " << reason << '\n';
    return;
  }
  const cute::DeviceScope scope{device};
  std::cout << suite.name << " on " << device.name() << '\n' << std::fixed;
  Summary summary;
  std::map<std::string, Summary> of_variants;
  std::set<std::string> versions;
  suite.run([&](const Measurement& m) {
    std::cout << "  " << std::left << std::setw(28) << m.name << std::right << std::setprecision(2) << std::setw(12)
              << m.ours_us << " us, " << std::setprecision(3) << m.peer_us / m.ours_us << "x the speed of " << m.peer
              << " (" << std::setprecision(2) << m.peer_us << " us)\n"
              << std::flush;
    summary.add(m.ours_us, m.peer_us);
    if (!m.peer_version.empty()) versions.insert(m.peer_version);
    nlohmann::ordered_json variants = nlohmann::ordered_json::object();
    for (const Variant& variant : m.variants) {
      of_variants[variant.name].add(variant.ours_us, variant.peer_us);
      variants[variant.name] = {{"ours_us", variant.ours_us}, {"peer_us", variant.peer_us}};
    }
    results.push_back({{"suite", suite.name},
                       {"case", m.name},
                       {"peer", m.peer},
                       {"ours_us", m.ours_us},
                       {"peer_us", m.peer_us},
                       {"rel_error", m.relative_error},
                       {"device", device.name()},
                       {"peer_version", m.peer_version},
                       {"seed", chosen_seed},
                       {"variants", variants}});
  });
  if (suite.needs >= Needs::Gpu) std::cout << "  " << summary;
  for (const auto& [name, of_variant] : of_variants) std::cout << "  " << name << ": " << of_variant;
  for (const std::string& version : versions) std::cout << "  against " << version << '\n';
}

}  // namespace

std::string output_of(std::vector<std::string> command, const std::map<std::string, std::string>& variables) {
  const auto output = cute::detail::File::anonymous();
  if (cute::detail::run_command({command, variables, {nullptr, &output}}) != 0)
    throw std::runtime_error(command.front() + " failed.");
  return output.read();
}

double peak_mebibytes() {
  // getrusage's peak would start from that of the parent.
  std::ifstream status{"/proc/self/status"};
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  double kibibytes = 0;
  if (!(status >> kibibytes)) throw std::runtime_error("/proc/self/status has no VmHWM.");
  return kibibytes / 1024;
}

void python_suite(const std::string& suite, const Report& report) {
  std::istringstream lines{
      output_of({"python3", "-B", install_root() / "share/peers", install_root() / "lib/libcutejit-bench-bridge.so",
                 suite, std::to_string(chosen_seed)})};
  for (std::string line; std::getline(lines, line);) {
    const auto row = nlohmann::json::parse(line);
    report({row["case"], row["peer"], row["ours_us"], row["peer_us"], row["rel_error"], row["peer_version"]});
  }
}

int main(int argc, char** argv) try {
  CLI::App app{"CuteJIT's benchmarks. By default, all that the current device can run."};
  std::vector<std::string> names(suites.size());
  std::ranges::transform(suites, names.begin(), &Suite::name);
  std::vector<std::string> chosen;
  std::string json_path;
  bool first_gemm = false;
  int attention_count = 0;
  int checked_threads = 0;
  app.add_option("--suite", chosen, "Run only these")->check(CLI::IsMember(names));
  app.add_option("--json", json_path, "Also write the results to this file");
  app.add_option("--seed", chosen_seed,
                 "Draws the shapes of gemm_any, gemm_prepared and attention_any, and the groups of gemm_grouped");
  app.add_flag("--first-gemm", first_gemm)->group("");
  app.add_option("--attention-memory", attention_count)->group("");
  app.add_option("--checks-memory", checked_threads)->group("");
  std::tuple<std::string, int, std::string> repeated;
  app.add_option("--repeat", repeated)->group("");
  CLI11_PARSE(app, argc, argv);
  if (const auto& [kind, count, target] = repeated; count != 0) {
    const Cost cost = cost_of_compiling(kind, count, target == "ptx");
    std::cout << cost.microseconds << ' ' << cost.mebibytes << '\n';
    return 0;
  }
  if (checked_threads != 0) {
    std::cout << memory_of_checks(checked_threads) << '\n';
    return 0;
  }
  if (first_gemm || attention_count != 0) {
    std::cout << (first_gemm ? time_first_gemm() : attention_memory(attention_count)) << '\n';
    return 0;
  }

  std::ofstream json_file;
  if (!json_path.empty()) json_file.open(json_path);
  if (!json_file) throw std::runtime_error("cannot write " + json_path);
  nlohmann::ordered_json results = nlohmann::ordered_json::array();
  int status = 0;
  for (const Suite& suite : suites) {
    try {
      if (chosen.empty() || std::ranges::count(chosen, suite.name) != 0) run(suite, !chosen.empty(), results);
    } catch (const std::exception& error) {
      std::cerr << "error: in " << suite.name << ": " << error.what() << '\n';
      status = 1;
    }
  }
  if (json_file.is_open() && !(json_file << results.dump(2) << '\n' << std::flush))
    throw std::runtime_error("cannot write " + json_path);
  return status;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}

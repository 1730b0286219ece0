#include "suites.hpp"

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <fstream>
#include <iomanip>
#include <iostream>

int main(int argc, char** argv) try {
  CLI::App app{"CuteJIT's benchmarks. By default, all that the current device can run."};
  std::string chosen;
  std::string json_path;
  app.add_option("--suite", chosen, "Run only this one")->check(CLI::IsMember({"gemm", "emulator"}));
  app.add_option("--json", json_path, "Also write the results to this file");
  CLI11_PARSE(app, argc, argv);

  std::ofstream json_file;
  if (!json_path.empty()) json_file.open(json_path);
  if (!json_file) throw std::runtime_error("cannot write " + json_path);

  nlohmann::json results = nlohmann::json::array();
  const auto run = [&](const std::string& suite, void (*measure)(const Report&), const cute::Device& device) {
    const cute::DeviceScope scope{device};
    std::cout << suite << " on " << device.name() << '\n' << std::fixed;
    measure([&](const Measurement& m) {
      std::cout << "  " << std::left << std::setw(24) << m.name << std::right << std::setprecision(1) << std::setw(11)
                << m.ours_us << " us, " << std::setprecision(3) << m.peer_us / m.ours_us << "x the speed of " << m.peer
                << " (" << std::setprecision(1) << m.peer_us << " us)\n"
                << std::flush;
      results.push_back({{"suite", suite},
                         {"case", m.name},
                         {"peer", m.peer},
                         {"ours_us", m.ours_us},
                         {"peer_us", m.peer_us},
                         {"rel_error", m.relative_error},
                         {"device", device.name()}});
    });
  };

  if (chosen != "emulator") {
    const cute::Device device = cute::Device::current();
    if (!device.is_emulator() && device.arch() == "sm_90a") {
      run("gemm", gemm_suite, device);
    } else if (chosen == "gemm") {
      throw std::runtime_error("the gemm suite needs a Hopper GPU.");
    } else {
      std::cout << "gemm is skipped: it needs a Hopper GPU.\n";
    }
  }
  if (chosen != "gemm") run("emulator", emulator_suite, cute::Device{"emulator"});
  if (json_file.is_open() && !(json_file << results.dump(2) << '\n' << std::flush))
    throw std::runtime_error("cannot write " + json_path);
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}

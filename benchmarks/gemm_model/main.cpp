// Makes the constants by which `choose_gemm` goes. See docs/performance.md.
#include "gemm_model/timings.hpp"

#include <CLI/CLI.hpp>

#include <fstream>

int main(int argc, char** argv) try {
  CLI::App app{"Times configs of the GEMM on a Hopper GPU, and fits its model to such times."};
  app.require_subcommand(1);
  std::uint64_t seed = 0;
  int count = 300;
  bool only_compile = false;
  CLI::App* sweep = app.add_subcommand("sweep", "Write a table of times to stdout");
  sweep->add_option("--seed", seed, "Draws the problems");
  sweep->add_option("--count", count, "How many")->check(CLI::NonNegativeNumber);
  sweep->add_flag("--only-compile", only_compile, "Only put the kernels into the cache");
  bool only_choices = false;
  sweep->add_flag("--only-choices", only_choices, "Time only the config that the model chooses");
  std::string table;
  std::string header;
  CLI::App* retime = app.add_subcommand("retime", "Time the configs of such a table again, and write it to stdout");
  retime->add_option("table", table)->required()->check(CLI::ExistingFile);
  retime->add_flag("--only-compile", only_compile, "Only put the kernels into the cache");
  bool only_losses = false;
  retime->add_flag("--losses", only_losses, "Time only the problems on which cuBLASLt wins, with many more configs");
  CLI::App* fit = app.add_subcommand("fit", "Rewrite the constants from such a table");
  fit->add_option("table", table)->required()->check(CLI::ExistingFile);
  fit->add_option("header", header, "src/kernels/gemm_constants.hpp")->required()->check(CLI::ExistingFile);
  double memory_speed = 1;
  fit->add_option("--memory-speed", memory_speed, "Of the GPU of the sweep, over an H100's")
      ->check(CLI::PositiveNumber);
  CLI11_PARSE(app, argc, argv);
  std::ifstream lines{table};
  if (fit->parsed()) {
    bench::fit(bench::read_table(lines), memory_speed, header);
  } else if (sweep->parsed()) {
    bench::time_all(bench::drawn_problems(seed, count, only_choices), only_compile, std::cout);
  } else {
    const std::vector<bench::Timings> all = bench::read_table(lines);
    bench::time_all(only_losses ? bench::lost_problems(all) : all, only_compile, std::cout);
  }
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}

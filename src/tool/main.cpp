// The `cutejit` command.
#include <cutejit/version.hpp>

#include "core/settings.hpp"
#include "tool/commands.hpp"

#include <CLI/CLI.hpp>

#include <iostream>

namespace cutejit::detail {
namespace {

int run(int argc, char** argv) {
  CLI::App app{"Tools for CuteJIT, GPU kernels as C++ lambdas.", "cutejit"};
  app.set_version_flag("--version", "cutejit " CUTEJIT_VERSION);
  app.require_subcommand(1);
  int status = 0;
  const auto command = [&](CLI::App& parent, const char* name, const char* help, const std::function<int()>& action) {
    return parent.add_subcommand(name, help)->callback([&status, action] { status = action(); });
  };

  DumpRequest dump;
  CLI::App* sub = command(app, "dump", "Run a program, and write every stage of each function that it compiles",
                          [&] { return dump_command(dump); });
  sub->add_option("--out", dump.out, "The folder to write in")->required();
  sub->add_option("--arch", dump.arch, "The target, such as sm_90a");
  sub->add_flag("--print-each-pass", dump.each_pass, "Also write the IR after each of LLVM's passes");
  sub->add_option("--function", dump.function, "Only the function of this name");
  sub->add_flag("--count-accesses", dump.accesses,
                "Run on the emulator, and show bank conflicts and sectors in report.html");
  sub->add_flag("--timeline", dump.timeline, "Make the kernels record a timeline, and show it in report.html");
  sub->add_option("PROGRAM", dump.program, "The program and its arguments, after --")->required();

  ProfileRequest profile;
  sub = command(app, "profile", "Run a program, and write a timeline of the waits inside its kernels",
                [&] { return profile_command(profile); });
  sub->add_option("--out", profile.out, "The trace to write, for Perfetto")->required();
  sub->add_option("--report", profile.report, "Also write a folder here for each function, with its report.html");
  sub->add_option("--kernel", profile.kernel, "Only the kernel, or the kernels of the function, of this name");
  sub->add_option("--blocks", profile.blocks, "The blocks to record, such as 0,4-7 or all. Default 0");
  sub->add_option("--launches", profile.launches, "The launches of each kernel to record. Default 0-2");
  sub->add_option("--lane", profile.lane, "The lane that records for its warp. Default 0")
      ->check(CLI::Range(0, warp_threads - 1));
  sub->add_option("--events", profile.events, "The events that each warp has room for, at least. Default 16000")
      ->check(CLI::Range(1, ProfileSettings::most_events));
  sub->add_flag("--all-warps", profile.all_warps, "Give each warp a track, and not only the first of each role");
  sub->add_option("PROGRAM", profile.program, "The program and its arguments, after --")->required();

  std::string first;
  std::string second;
  AssumedLaunch launch;
  CLI::App* inspect = command(app, "inspect", "Show the resources and instructions of a cubin's kernels",
                              [&] { return inspect_command(first, launch); });
  inspect->add_option("FILE", first, "A cubin")->required();
  CLI::App* diff = command(app, "diff", "Compare two cubins", [&] { return diff_command(first, second, launch); });
  diff->add_option("A", first, "A cubin")->required();
  diff->add_option("B", second, "Another")->required();
  for (CLI::App* either : {inspect, diff}) {
    either->add_option("--threads", launch.threads, "The block's size, if the cubin leaves it open")
        ->check(CLI::Range(1, int{LaunchShape::max_threads}));
    either->add_option("--smem", launch.shared_bytes, "Bytes of dynamic shared memory, if the cubin does not say")
        ->check(CLI::Range(0, 1 << 20));
  }

  LayoutRequest layout;
  sub = command(app, "layout", "Evaluate or draw an expression of the layout algebra",
                [&] { return layout_command(layout); });
  sub->add_option("EXPR", layout.expression, "Such as 'composition((6,2):(8,2),(4,3):(3,1))', or - to read one a line")
      ->required();
  sub->add_flag("--table", layout.table, "Print the offsets as a table");
  sub->add_option("--svg", layout.svg, "Draw the offsets into this file");

  bool markdown = false;
  command(app, "options", "List the options and environment variables", [&] {
    return options_command(markdown);
  })->add_flag("--markdown", markdown, "As a Markdown table");
  command(app, "doctor", "Check the installation, the driver and the cache", doctor_command);

  std::string size;
  CLI::App& cache = *app.add_subcommand("cache", "Look at the disk cache, or shrink it")->require_subcommand(1);
  command(cache, "info", "Show its folder and size", cache_info_command);
  command(cache, "list", "List the entries, most recently used first", cache_list_command);
  command(cache, "prune", "Remove the least recently used entries", [&] {
    return cache_prune_command(size);
  })->add_option("--max-size", size, "What may stay, such as 500M. Default: CUTE_CACHE_MAX_SIZE");
  command(cache, "clear", "Remove every entry", [] { return cache_prune_command("0"); });

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error);
  }
  if (!std::cout.flush()) throw std::runtime_error("cannot write the output.");
  return status;
}

}  // namespace
}  // namespace cutejit::detail

int main(int argc, char** argv) try { return cutejit::detail::run(argc, argv); } catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}

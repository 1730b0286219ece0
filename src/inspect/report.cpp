// The folder that `cutejit dump` writes for each function.
#include "assembler/toolkit.hpp"
#include "codegen/optimize.hpp"
#include "core/format.hpp"
#include "core/support.hpp"
#include "inspect/access_table.hpp"
#include "inspect/artifacts.hpp"
#include "inspect/facts.hpp"
#include "inspect/page.hpp"
#include "inspect/spills.hpp"
#include "inspect/timeline_picture.hpp"

namespace cutejit::detail {
namespace {

namespace fs = std::filesystem;

class Reporter final : public Observer {
 public:
  void after_trace(Subject& subject) override {
    const Settings& settings = subject.settings();
    if (settings.report_dir.empty() ||
        (!settings.report_function.empty() && settings.report_function != subject.graph().name))
      return;
    folder_ = artifact_path(subject, settings.report_dir, "", "");
    write(subject, "00-before.graph", subject.as_traced());
    remove_earlier_passes();
    if (settings.report_passes) {
      int number = 0;
      subject.replay_passes([&](std::string_view pass, const std::string& ir) {
        write(subject, fmt::format("pass-{:03}.{}.ll", number++, identifier(pass)), ir);
      });
    }
    write(subject, "zz-after.ll", subject.llvm_ir());
  }

  void after_stage(Subject& subject, const StageEvent& event) override {
    if (!folder_.empty() && event.stage == "ptx") write(subject, stem(subject) + ".ptx", event.output);
  }

  void after_compile(Subject& subject) override {
    if (folder_.empty()) return;
    write(subject, stem(subject) + ".ptx", subject.ptx());
    const std::string cubin = fmt::format("cubin/{}.cubin", stem(subject));
    write(subject, cubin, subject.cubin());

    std::vector<std::string>& warnings = page_.warnings;
    try {
      const std::string sass = disassemble(subject.cubin());
      write(subject, stem(subject) + ".sass", sass);
      page_.sass = list_sass(sass);
      add_table(spill_table(subject.cubin(), page_.sass));
    } catch (const CompilationError& error) {
      warnings.emplace_back(error.what());
      warn_of_no_sass(error);
    }

    Json index = Json::array();
    Json symbols = Json::array();
    for (const KernelReport& kernel : subject.reports()) {
      index.push_back(resources_json(kernel));
      index.back().update({{"arch", subject.settings().target->name}, {"file", cubin}});
      symbols.push_back(kernel.symbol);
      for (const std::string& warning : kernel.warnings)
        warnings.push_back(fmt::format("{}: {}", kernel.symbol, warning));
    }
    write(subject, "cubin_index.json", json_text(index) + '\n');
    Json sites = Json::array();
    for (const OutlinedKernel& kernel : subject.kernels()) sites.push_back(launch_json(subject.graph(), kernel));
    write(subject, "launch_sites.txt", outline_text(sites, 2));
    write(subject, "report.html", report_page(subject, page_));

    const Json report{{"name", subject.graph().name},
                      {"symbol", symbols.empty() ? Json() : symbols.front()},
                      {"symbols", symbols},
                      {"key", to_hex(subject.key())},
                      {"pipeline", passes_for(Pipeline::Gpu, subject.settings().opt_level)},
                      {"options", subject.settings().command_line()},
                      {"from_cache", subject.from_cache()},
                      {"times", times_json(subject)},
                      {"warnings", warnings},
                      {"outputs", outputs_}};
    write(subject, "REPORT.json", json_text(report) + '\n');
  }

  void after_counting(Subject& subject, std::span<const AccessCounts> lines) override {
    if (folder_.empty()) return;
    add_table(access_table(lines));
    write(subject, "report.html", report_page(subject, page_));
  }

  void after_recording(Subject& subject, const Timeline& timeline) override {
    if (folder_.empty()) return;
    page_.timelines.insert_or_assign(timeline.symbol, timeline);
    add_table(wait_table(timeline));
    write(subject, "report.html", report_page(subject, page_));
  }

 private:
  /// It replaces any earlier table with its id.
  void add_table(const LineTable& table) { page_.tables[table.id] = table; }

  static std::string stem(const Subject& subject) {
    return fmt::format("{}.{}", identifier(subject.graph().name), subject.settings().target->name);
  }

  void write(const Subject& subject, const std::string& name, std::string_view bytes) {
    write_artifact(subject, folder_ / name, bytes);
    if (std::ranges::count(outputs_, name) == 0) outputs_.push_back(name);
  }

  /// Removes the files of passes that an earlier run has left, since they would seem to be this run's.
  void remove_earlier_passes() const {
    std::error_code ignored;
    for (const auto& file : fs::directory_iterator{folder_, ignored}) {
      const std::string name = file.path().filename();
      if (name.starts_with("pass-") && number_after(name, "pass-") && name.ends_with(".ll"))
        fs::remove(file.path(), ignored);
    }
  }

  fs::path folder_;  ///< Empty if no report is wanted.
  std::vector<std::string> outputs_;
  PageParts page_;
};

}  // namespace

std::unique_ptr<Observer> make_reporter() { return std::make_unique<Reporter>(); }

}  // namespace cutejit::detail

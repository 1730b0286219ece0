// The files that the Keep options ask for.
#include "assembler/toolkit.hpp"
#include "core/format.hpp"
#include "inspect/artifacts.hpp"

namespace cutejit::detail {
namespace {

class Dumper final : public Observer {
 public:
  void after_trace(Subject& subject) override {
    if (!subject.settings().keep_ir) return;
    keep(subject, ".graph", to_string(subject.graph()));
    keep(subject, ".ll", subject.llvm_ir());
  }

  /// Writes the PTX as soon as it exists, in case the assembler refuses it.
  void after_stage(Subject& subject, const StageEvent& event) override {
    if (event.stage == "ptx" && subject.settings().keep_ptx) keep(subject, ".ptx", event.output);
  }

  void after_compile(Subject& subject) override {
    if (subject.settings().keep_ptx) keep(subject, ".ptx", subject.ptx());
    if (subject.settings().keep_cubin) keep(subject, ".cubin", subject.cubin());
    if (subject.settings().keep_sass) keep_sass(subject);
  }

 private:
  /// A dump is no reason to stop a program, so a disassembler that is missing or fails gives one warning.
  static void keep_sass(Subject& subject) {
    const std::string_view cubin = subject.cubin();
    std::string sass;
    try {
      sass = disassemble(cubin);
    } catch (const CompilationError& error) {
      return warn_of_no_sass(error);
    }
    keep(subject, ".sass", sass);
  }

  static void keep(const Subject& subject, std::string_view extension, std::string_view bytes) {
    const Settings& settings = subject.settings();
    write_artifact(
        subject, artifact_path(subject, settings.dump_dir, "", fmt::format(".{}", settings.target->name)) += extension,
        bytes);
  }
};

}  // namespace

std::unique_ptr<Observer> make_dumper() { return std::make_unique<Dumper>(); }

}  // namespace cutejit::detail

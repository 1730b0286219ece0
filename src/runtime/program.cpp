#include "runtime/program.hpp"

#include "assembler/assembler.hpp"
#include "codegen/codegen.hpp"
#include "core/support.hpp"
#include "runtime/host_call.hpp"

namespace cutejit::detail {

void Stopwatch::lap(std::string stage) {
  laps_.push_back(
      {std::move(stage), std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start_).count()});
  restart();
}

Program::Program(const Graph& traced, Settings settings, Backend& backend, Stopwatch watch)
    : graph_(canonicalize(traced)),
      kernels_(outline(graph_)),
      settings_(std::move(settings)),
      backend_(backend),
      watch_(std::move(watch)) {
  verify(graph_);
  static const std::string toolchain = cat(library_build_id(), '|', codegen_identity(), '|', assembler_identity());
  key_ = digest_of(cat(toolchain, '|', target().name, '|', settings_.opt_level, '|', settings_.assertions,
                       settings_.line_info, settings_.debug, '|',
                       fingerprint(graph_, settings_.assertions || settings_.line_info || settings_.debug)));
  watch_.lap("hash");
}

void Program::show(Artifact artifact, FunctionRef<std::string()> bytes) {
  if (observer_->wants(artifact)) observer_->see(artifact, bytes());
}

void Program::compile() {
  const std::scoped_lock lock{mutex_};
  observer_ = make_dumper(settings_, graph_.name, key_);
  show(Artifact::Graph, [&] { return to_string(graph_); });
  show(Artifact::LlvmIr, [&] { return llvm_ir(); });
  device_code();
  show(Artifact::Ptx, [&] { return std::string{ptx()}; });
  show(Artifact::Cubin, [&] { return std::string{cubin()}; });
}

CacheEntry Program::cached(std::string_view kind, FunctionRef<CacheEntry()> build) {
  watch_.restart();
  const DiskCache cache = DiskCache::from_environment();
  const Digest key = digest_of(cat(to_hex(key_), kind));
  if (!settings_.no_cache) {
    std::optional<CacheEntry> found = cache.load(key);
    watch_.lap(found ? "cache hit" : "cache miss");
    if (found) return std::move(*found);
  }
  compiled_anything_ = true;
  CacheEntry entry = build();
  entry["host"] =
      emulator_code_ ? emulator_code_->at("host") : finish(IrModule::for_host(graph_, kernels_), "host code");
  if (!settings_.no_cache) {
    cache.store(key, entry);
    watch_.lap("cache store");
  }
  return entry;
}

std::string Program::finish(IrModule module, std::string stage) {
  module.optimize();
  std::string object = std::move(module).emit();
  watch_.lap(std::move(stage));
  return object;
}

CacheEntry Program::build_for_gpu() {
  IrModule module = IrModule::for_gpu(graph_, kernels_, settings_);
  watch_.lap("lower");
  module.optimize();
  watch_.lap("optimise");
  std::string text = std::move(module).emit();
  watch_.lap("ptx");
  show(Artifact::Ptx, [&] { return text; });  // Now, in case the assembler refuses it.
  watch_.restart();
  Assembled assembled = assemble(text, settings_);
  watch_.lap("assemble");
  return {{"ptx", std::move(text)}, {"code", std::move(assembled.cubin)}, {"log", std::move(assembled.log)}};
}

const CacheEntry& Program::gpu_code() {
  const std::scoped_lock lock{mutex_};
  if (gpu_code_) return *gpu_code_;
  const CacheEntry& code = gpu_code_.emplace(cached("gpu", [&] { return build_for_gpu(); }));
  for (const KernelReport& kernel : read_assembler_log(code.at("log"))) {
    for (const std::string& warning : kernel.warnings) notify(cat("warning: kernel ", kernel.symbol, ": ", warning));
  }
  return code;
}

const CacheEntry& Program::device_code() {
  if (!backend_.is_emulator()) return gpu_code();
  if (emulator_code_) return *emulator_code_;
  const bool checks = environment_switch("CUTE_EMULATOR_CHECKS", true);
  return emulator_code_.emplace(cached(checks ? "emulator with checks" : "emulator", [&] {
    return CacheEntry{{"code", finish(IrModule::for_emulator(graph_, kernels_, settings_, checks), "emulator code")},
                      {"checks", checks ? "1" : ""}};
  }));
}

std::string Program::llvm_ir() {
  IrModule module = IrModule::for_gpu(graph_, kernels_, settings_);
  module.optimize();
  return module.text();
}

std::string_view Program::ptx() { return gpu_code().at("ptx"); }
std::string_view Program::cubin() { return gpu_code().at("code"); }
std::vector<KernelReport> Program::reports() { return read_assembler_log(gpu_code().at("log")); }

std::vector<StageTime> Program::stage_times() {
  const std::scoped_lock lock{mutex_};
  return watch_.laps();
}

bool Program::from_cache() {
  const std::scoped_lock lock{mutex_};
  return !compiled_anything_;
}

void Program::load() {
  const std::scoped_lock lock{mutex_};
  if (host_ != nullptr) return;
  const Backend::Properties& device = backend_.properties;
  if (!backend_.is_emulator() && !target().runs_on(device.sm)) {
    fail<ArgumentError>(quote(graph_.name), " was compiled for ", target().name, ", which ", device.id, " (",
                        device.name, ") cannot run. Compile it for ", device.target->name,
                        ", or leave GPUArch and CUTE_ARCH unset.");
  }
  const CacheEntry& code = device_code();
  watch_.restart();
  const bool checks = backend_.is_emulator() && !code.at("checks").empty();
  module_ = backend_.load({code.at("code"), graph_, kernels_, checks, settings_.debug});
  host_object_ = std::make_unique<LoadedObject>(code.at("host"));
  const auto host = host_object_->find<HostFunction>(host_symbol);
  watch_.lap("load");
  host_ = host;
}

void Program::run(std::span<const std::uint64_t> words, std::span<const Buffer> buffers, CUstream_st* stream) {
  if (host_ == nullptr) load();
  HostCall{graph_, kernels_, target(), backend_, *module_, buffers, stream}.run(host_, words);
}

}  // namespace cutejit::detail

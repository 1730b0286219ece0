#include <cutejit/core/error.hpp>

#include "inspect/observer.hpp"

#include <fstream>
#include <mutex>

namespace cutejit::detail {
namespace {

/// Whether `key` is the first in this process to ask for `stem`.
bool claim(const std::filesystem::path& stem, const Digest& key) {
  static std::mutex mutex;
  static std::map<std::filesystem::path, Digest> owners;
  const std::scoped_lock lock{mutex};
  return owners.try_emplace(stem, key).first->second == key;
}

class Dumper final : public Observer {
 public:
  Dumper(Settings settings, std::string_view function, const Digest& key)
      : settings_(std::move(settings)), name_(identifier(function)), key_(key) {}

  [[nodiscard]] bool wants(Artifact artifact) const override {
    if (artifact == Artifact::Ptx) return settings_.keep_ptx;
    return artifact == Artifact::Cubin ? settings_.keep_cubin : settings_.keep_ir;
  }

  void see(Artifact artifact, std::string_view bytes) override {
    constexpr std::array extensions{".graph", ".ll", ".ptx", ".cubin"};
    const std::filesystem::path folder = settings_.dump_dir;
    const std::string plain = cat(name_, '.', settings_.target->name);
    const std::string stem =
        claim(folder / plain, key_) ? plain : cat(name_, '.', to_hex(key_).substr(0, 8), '.', settings_.target->name);
    const std::filesystem::path path = folder / (stem + extensions[static_cast<std::size_t>(artifact)]);

    std::error_code error;
    std::filesystem::create_directories(folder, error);
    std::ofstream file{path, std::ios::binary};
    if (file << bytes << std::flush) return;
    if (!error) error = {errno, std::generic_category()};
    throw CompilationError(cat("cannot write ", quote(path.string()), ": ", error.message(),
                               ". Set DumpDir or CUTE_DUMP_DIR to a folder that you can write."));
  }

 private:
  Settings settings_;
  std::string name_;
  Digest key_;
};

}  // namespace

std::unique_ptr<Observer> make_dumper(const Settings& settings, std::string_view function, const Digest& key) {
  return std::make_unique<Dumper>(settings, function, key);
}

}  // namespace cutejit::detail

// Watching the stages of a compile.
#pragma once

#include <cutejit/core/function_ref.hpp>

#include "cache/cache.hpp"
#include "core/settings.hpp"

#include <memory>

namespace cutejit::detail {

enum class Artifact : std::uint8_t { Graph, LlvmIr, Ptx, Cubin };

/// Sees the artifacts that it asks for, whether they were just compiled or came from the cache.
class Observer {
 public:
  virtual ~Observer() = default;
  [[nodiscard]] virtual bool wants(Artifact artifact) const = 0;
  virtual void see(Artifact artifact, std::string_view bytes) = 0;
};

/// Writes the files that `settings` keep, as `{function}.{arch}.*`. Another specialisation of the same name in this
/// process, which has another `key`, gets `{function}.{key}.{arch}.*`. Throws CompilationError if it cannot write.
std::unique_ptr<Observer> make_dumper(const Settings& settings, std::string_view function, const Digest& key);

}  // namespace cutejit::detail

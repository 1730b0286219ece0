// One trace of a function.
#pragma once

#include <cutejit/runtime/jit.hpp>

#include "inspect/debug_trace.hpp"
#include "runtime/program.hpp"
#include "runtime/signature.hpp"

namespace cutejit::detail {

/// A program, the arguments that it is right for, and the words that its trace bound.
class Specialisation : public std::enable_shared_from_this<Specialisation> {
 public:
  /// Traces.
  Specialisation(const std::string& name, const Call& call, Tracer tracer, Signature assumed, const Options& options);

  /// Compiles, and tells whoever is watching. It needs the call no more.
  void compile() const;

  void run(const Call& call) const;

  Signature signature;
  std::shared_ptr<Program> program;
  std::vector<std::uint64_t> bound_words;

 private:
  std::vector<TracedArgument> traced_arguments_;
  bool described_ = false;
};

inline const Specialisation& specialisation_of(const CompiledFunction& function) { return Insider::inside(function); }

}  // namespace cutejit::detail

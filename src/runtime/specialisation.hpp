// One trace of a function.
#pragma once

#include <cutejit/runtime/jit.hpp>

#include "graph/unwritten.hpp"
#include "inspect/debug_trace.hpp"
#include "runtime/program.hpp"
#include "runtime/signature.hpp"

namespace cutejit::detail {

/// Which arrays a trace is for.
enum class Overlaps : std::uint8_t {
  AsCalled,  ///< Only those that lie apart, if the call's do and that gains speed.
  Any,
};

/// A program, the arguments that it is right for, and the words that its trace bound.
class Specialisation : public std::enable_shared_from_this<Specialisation> {
 public:
  /// Traces the function for arguments that `assumed` admits. Nothing is compiled yet.
  Specialisation(const std::string& name, const Call& call, Tracer tracer, Signature assumed, const Options& options,
                 Overlaps overlaps = Overlaps::AsCalled);

  /// Traces for `compile`. Where these very arrays allow faster code than others do, by their extents and strides or by
  /// not overlapping, the result is for such arrays, and has a `general` one for the rest.
  static std::shared_ptr<const Specialisation> frozen(const std::string& name, const Call& call, Tracer tracer,
                                                      Device device, const Options& options, KeptTracer kept);

  /// Compiles, and tells whoever is watching. It needs the call no more.
  void compile() const;

  /// Whether the arrays of `call` overlap, or do not, as those did that it was traced for, as far as that matters.
  [[nodiscard]] bool suits_overlaps(const Call& call) const {
    return telling_pairs_.empty() || lie_apart(call) == assumes_apart_;
  }

  void run(const Call& call) const;

  /// Runs what `frozen` made. Throws ArgumentError for arguments that it is not right for.
  void check_and_run(const Call& call) const;

  Signature signature;
  std::shared_ptr<Program> program;
  std::vector<std::uint64_t> bound_words;
  /// The code for arrays that `signature` does not admit, or null.
  std::shared_ptr<const Specialisation> general;

 private:
  [[nodiscard]] bool lie_apart(const Call& call) const;
  void check_constants(const Call& call, std::size_t first_doubtful) const;

  KeptTracer kept_tracer_;
  std::vector<TracedArgument> traced_arguments_;
  bool described_ = false;
  std::vector<ReadAndWritten> telling_pairs_;  ///< If none of them overlaps, loads may pass stores.
  bool assumes_apart_ = false;
};

/// The most general specialisation of `function`, which is right for all the arguments that it takes.
inline const Specialisation& specialisation_of(const CompiledFunction& function) {
  const Specialisation& first = Insider::inside(function);
  return first.general ? *first.general : first;
}

}  // namespace cutejit::detail

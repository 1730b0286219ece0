// Running your own code between the stages of a compile.
#pragma once

#include <cutejit/core/report.hpp>

#include <functional>

#pragma GCC visibility push(default)
namespace cutejit {

class CompiledFunction;

namespace detail {

/// A function that, while this object lives, is called for what this thread compiles. What it throws ends that compile.
template <class Event>
class Hook {
 public:
  explicit Hook(std::function<void(const Event&)> call);
  Hook(const Hook&) = delete;
  Hook& operator=(const Hook&) = delete;
  ~Hook();

  /// Calls this thread's hooks, oldest first.
  static void run_all(const Event& event);

 private:
  std::function<void(const Event&)> call_;
};

extern template class Hook<StageEvent>;
extern template class Hook<CompiledFunction>;

}  // namespace detail

/// While it lives, calls a function after each stage of each compile on this thread:
/// `const StageHook hook{[](const StageEvent& event) { ... }};`. A cache hit has few stages. What the function throws
/// ends the compile.
using StageHook = detail::Hook<StageEvent>;

/// While it lives, calls a function once for each new specialisation that this thread compiles: `const CompileHook
/// hook{[](const CompiledFunction& function) { ... }};`. What the function throws ends the compile.
using CompileHook = detail::Hook<CompiledFunction>;

}  // namespace cutejit
#pragma GCC visibility pop

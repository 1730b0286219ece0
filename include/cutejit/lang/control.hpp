// Run-time control flow. Native `if` and `for` run while tracing; these run with the kernel.
#pragma once

#include <cutejit/core/function_ref.hpp>
#include <cutejit/lang/variable.hpp>

#include <memory>

#pragma GCC visibility push(default)
namespace cutejit {

/// A lambda that is traced once as the body of a branch, loop or kernel. It hands results out through a `Var`.
template <class F>
concept Body = std::invocable<F&> && std::is_void_v<std::invoke_result_t<F&>>;

namespace detail {

using Trace = FunctionRef<void()>;

/// A token that, as a default argument, lives to the end of the caller's statement, and so tells whether that is still
/// running.
struct Statement {
  std::shared_ptr<const void> is_running = std::make_shared<char>();
};

/// A chain of branches. It is complete at its `else_`, or when it is destroyed.
class Branches {
 public:
  Branches(const Boolean& condition, Trace body, const Where& where, const Statement& statement);
  Branches(const Branches&) = delete;
  Branches& operator=(const Branches&) = delete;
  ~Branches() noexcept(false);

  /// Adds a branch. `condition` is evaluated only where the earlier ones are false.
  Branches&& else_if(const Boolean& condition, Body auto&& body, const Where& where = Where::current(),
                     const Statement& statement = {}) && {
    add_else_if(condition, [&] { body(); }, where, statement);
    return std::move(*this);
  }

  void else_(Body auto&& body, const Where& where = Where::current()) && {
    add_else([&] { body(); }, where);
  }

 private:
  void add_branch(const Boolean& condition, Trace body, const Where& where, const Statement& statement);
  void add_else_if(const Boolean& condition, Trace body, const Where& where, const Statement& statement);
  void add_else(Trace body, const Where& where);
  void close();

  Ref last_;
  std::weak_ptr<const void> last_statement_;
  bool decided_ = false;
  int exceptions_;
  std::vector<std::unique_ptr<RegionScope>> else_regions_;
};

struct RangeBounds {
  Ref start;
  Ref stop;
  Ref step;
};

struct LoopEnd {};

/// Makes a range-based `for` trace its body once, as the region of a run-time loop.
class LoopIterator {
 public:
  LoopIterator(const RangeBounds& bounds, int unroll, std::string_view counter_name, const Where& where);
  LoopIterator(const LoopIterator&) = delete;
  LoopIterator& operator=(const LoopIterator&) = delete;

  /// Throws TraceError if a native `break` or `return` left the body.
  ~LoopIterator() noexcept(false);

  Index operator*() const { return Index{counter_}; }
  void operator++() { region_.close(); }
  bool operator!=(LoopEnd /*end*/) const { return region_.is_open(); }

 private:
  Where where_;
  int exceptions_;
  RegionScope region_;
  Ref counter_;
};

void trace_while(FunctionRef<Boolean()> condition, Trace body, const Where& where);

}  // namespace detail

/// Runs `body` where `condition` holds. Continue with `.else_if(condition, body)` and `.else_(body)`.
/// A branch that a constant condition rules out is not traced.
detail::Branches if_(const Boolean& condition, Body auto&& body, const Where& where = Where::current(),
                     const detail::Statement& statement = {}) {
  return {condition, [&] { body(); }, where, statement};
}

/// The bounds of a run-time loop: `for (auto i : range(n))`. The counter is an `Index`.
class Range {
 public:
  Range(const Index& start, const Index& stop, const Index& step, const Where& where);

  /// Takes `times` steps in each pass, from 1 to 1024; 1 keeps the loop rolled. By default the assembler decides.
  [[nodiscard]] Range unroll(int times) const;

  /// Opens the run-time loop. Only a range-based `for` should call it.
  [[nodiscard]] detail::LoopIterator begin() const;
  /// Ends the loop that `begin` opens.
  [[nodiscard]] static detail::LoopEnd end() { return {}; }

 private:
  detail::RangeBounds bounds_;
  int unroll_ = 0;
  Where where_;
  std::string counter_name_;  ///< The name that a debugger shows for the counter. Usually it is empty.
};

/// The bounds of a run-time loop from 0 to just before `stop`: `for (auto i : range(n))`.
inline Range range(const Index& stop, const Where& where = Where::current()) { return {0, stop, 1, where}; }

/// The bounds of a run-time loop from `start` towards `stop`, which is left out. `step` may be negative, but not zero.
inline Range range(const Index& start, const Index& stop, const Index& step = 1,
                   const Where& where = Where::current()) {
  return {start, stop, step, where};
}

/// Repeats `body` while `condition`, a lambda, gives true.
void while_(std::invocable auto&& condition, Body auto&& body, const Where& where = Where::current()) {
  detail::trace_while([&] { return Boolean{condition()}; }, [&] { body(); }, where);
}

/// Leaves the innermost `range` or `while_` loop.
void break_(const Where& where = Where::current());

/// Starts the next iteration of the innermost `range` or `while_` loop.
void continue_(const Where& where = Where::current());

/// Ends the thread; in the host part, ends the call.
void return_(const Where& where = Where::current());

/// Gives `load()` where `condition` holds. Elsewhere it gives `otherwise`, and does not run `load`.
template <class Load, Scalar Otherwise = int>
  requires Traced<std::invoke_result_t<Load&>>
auto load_if(const Boolean& condition, Load&& load, const Otherwise& otherwise = 0,
             const Where& where = Where::current()) {
  Var<typename std::invoke_result_t<Load&>::value_type> result(otherwise, where);
  if_(condition, [&] { result = load(); }, where);
  return result.get(where);
}

}  // namespace cutejit
#pragma GCC visibility pop

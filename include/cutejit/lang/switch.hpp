// A branch among many cases, by a run-time integer.
#pragma once

#include <cutejit/lang/control.hpp>

#include <cstdint>
#include <initializer_list>
#include <set>
#include <type_traits>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {

/// The constant of a case: a native integer or an enumerator.
struct Label {
  template <class T>
    requires std::integral<T> || std::is_enum_v<T>
  Label(T label) : number(static_cast<std::int64_t>(label)) {}  // NOLINT(bugprone-signed-char-misuse)

  std::int64_t number;
};

}  // namespace detail

/// The cases of a `switch_`. The switch is complete at its `default_`, or when this is destroyed. Until then, nothing
/// but its cases may have an effect.
class SwitchCases {
 public:
  SwitchCases(const Index& selector, const Where& where);

  /// Runs `body` where the selector is one of `labels`. Throws TraceError for a label that an earlier case has.
  SwitchCases& case_(std::initializer_list<detail::Label> labels, Body auto&& body,
                     const Where& where = Where::current()) {
    add_case(labels, [&] { body(); }, where);
    return *this;
  }

  /// Runs `body` where the selector is `label`.
  SwitchCases& case_(detail::Label label, Body auto&& body, const Where& where = Where::current()) {
    return case_({label}, body, where);
  }

  /// Runs `body` where no case applies. It comes last.
  void default_(Body auto&& body, const Where& where = Where::current()) {
    add_default([&] { body(); }, where);
  }

 private:
  void add_case(std::initializer_list<detail::Label> labels, detail::Trace body, const Where& where);
  void add_default(detail::Trace body, const Where& where);
  void expect_open(const Where& where) const;

  Index selector_;
  detail::Branches branches_;
  std::set<std::int64_t> labels_;
  bool has_default_ = false;
};

/// Runs the one case that `selector` picks: `switch_(op).case_(0, body).case_({1, 2}, body).default_(body)`.
/// No case falls through to the next, so `break_` leaves the loop around the switch. A case that a constant selector
/// rules out is not traced.
[[nodiscard]] SwitchCases switch_(const Integer auto& selector, const Where& where = Where::current()) {
  return {Index{selector, where}, where};
}

}  // namespace cutejit
#pragma GCC visibility pop

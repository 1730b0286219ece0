// Checks that run with the function. Each "{}" in a message stands for the next of the integers after it.
#pragma once

#include <cutejit/lang/value.hpp>

#include <string>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {

/// A message and the line that it was written on, since a parameter cannot follow a pack.
struct Message {
  std::string text;
  Where where;

  template <std::convertible_to<std::string> Text>
  Message(const Text& words, const Where& line = Where::current()) : text(words), where(line) {}
};

}  // namespace detail

/// Checks `condition` wherever a thread reaches this call. If host values decide the condition, and the host can tell
/// that it is reached, the call throws ArgumentError before the launch. Otherwise the kernel stops, with EmulationError
/// or DriverError.
template <Integer... Xs>
void require(const Boolean& condition, const detail::Message& message, const Xs&... values) {
  detail::at(message.where);
  detail::require(detail::ref_of(condition), message.text, {detail::ref_of(Index{values})...});
}

/// Checks `condition` as `require` does, except that a GPU checks it in a kernel only with EnableAssertions.
template <Integer... Xs>
void assert_(const Boolean& condition, const detail::Message& message, const Xs&... values) {
  detail::at(message.where);
  detail::require(detail::ref_of(condition), "assertion failed: " + message.text, {detail::ref_of(Index{values})...},
                  detail::Requirement::Assertion);
}
/// Asserts `condition`, with a standard message.
inline void assert_(const Boolean& condition, const Where& where = Where::current()) {
  assert_(condition, {"the condition is false.", where});
}

}  // namespace cutejit
#pragma GCC visibility pop

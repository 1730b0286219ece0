// What a specialisation assumes of its arguments.
#pragma once

#include <cutejit/runtime/arguments.hpp>

#include "driver/array_contract.hpp"
#include "driver/backend.hpp"

namespace cutejit::detail {

/// With `divisibility`, it also notes which extents and strides are multiples of 16 bytes.
ArrayTraits traits_of(const Argument& argument, bool divisibility);

class Signature {
 public:
  Signature(std::span<const Argument> arguments, Device device, bool divisibility);

  [[nodiscard]] Device device() const { return device_; }

  /// The position of the first argument of which `other` assumes something else; the number of arguments if none.
  [[nodiscard]] std::size_t first_difference(const Signature& other) const;

  /// Whether a call, whose own signature is `wanted`, loses nothing by running code that was compiled for this one.
  /// Alignment and divisibility gain nothing in an array of one element or none, so there this one may assume less.
  [[nodiscard]] bool serves(const Signature& wanted, std::span<const Argument> arguments) const;

  /// Whether code that was compiled for this signature is right for the arrays among `arguments`.
  [[nodiscard]] bool admits_arrays(std::span<const Argument> arguments) const;

  /// Throws ArgumentError if such code is wrong for `arguments`. Returns the position of the first constant for which
  /// only a trace can tell; the number of arguments if there is none.
  [[nodiscard]] std::size_t check(std::span<const Argument> arguments, std::string_view function) const;

  /// Whether the constant at `position` is the one compiled for, as far as its visible parts and its `==` show.
  [[nodiscard]] bool seems_same(std::size_t position, const Argument& constant) const;

  /// The position of the first constant whose identity is not complete; the number of arguments if there is none.
  [[nodiscard]] std::size_t first_opaque() const;

  /// Records the Parameter nodes in the current trace. The result has an item for each parameter, which holds its
  /// parts.
  [[nodiscard]] std::vector<Parameter> declare(std::span<const Argument> arguments) const;

  /// How many words `marshal` gives.
  [[nodiscard]] std::size_t words() const { return words_; }

  struct Entry {
    Argument::Kind kind;
    Type type;
    ArrayContract contract;
    std::size_t parts;
    bool read_only;
    std::shared_ptr<const void> constant{};
    std::vector<std::uint64_t> identity{};  ///< The constant's.
    bool opaque = false;                    ///< That identity is not complete.
  };
  [[nodiscard]] std::span<const Entry> entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
  Device device_;
  std::size_t words_ = 0;
};

/// Adds all that the signature of a call depends on, and which of its arrays have at most one element.
void identify(std::span<const Argument> arguments, Device device, Identity& identity);

/// Throws the ArgumentError for a constant that a compiled function cannot run.
[[noreturn]] void refuse_constant(std::span<const Argument> arguments, std::size_t position, std::string_view function);

/// The device of the arrays among `arguments`, or null if there are none. Throws ArgumentError if they are on different
/// ones, or if one has another element type than its parameter.
const Device* device_of(std::span<const Argument> arguments, std::string_view function);

/// Writes the host function's words, in the order in which `declare` numbers them, and returns their end. Throws
/// ArgumentError for an array that is only described.
std::uint64_t* marshal(std::span<const Argument> arguments, std::uint64_t* words);

/// The memory of each argument.
std::vector<Buffer> buffers_of(std::span<const Argument> arguments);

}  // namespace cutejit::detail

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

  /// The position of the first argument that would get another signature; the number of arguments if none would.
  [[nodiscard]] std::size_t first_difference(std::span<const Argument> arguments) const;

  /// Throws ArgumentError unless code that was compiled for this signature is right for `arguments`.
  void check(std::span<const Argument> arguments, std::string_view function) const;

  /// Records the Param nodes in the current trace.
  [[nodiscard]] std::vector<Parameter> declare(std::span<const Argument> arguments) const;

  /// How many words `marshal` gives.
  [[nodiscard]] std::size_t words() const { return words_; }

  struct Entry {
    Argument::Kind kind;
    Type type;
    std::shared_ptr<const void> constant;
    ArrayContract contract;
  };
  [[nodiscard]] std::span<const Entry> entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
  Device device_;
  bool divisibility_;
  std::size_t words_ = 0;
};

/// The device of the arrays among `arguments`, or null if there are none. Throws ArgumentError if they are on different
/// ones, or if one has another element type than its parameter.
const Device* device_of(std::span<const Argument> arguments, std::string_view function);

/// Writes the host function's words, in the order in which `declare` numbers them, and returns their end. Throws
/// ArgumentError for an array that is only described.
std::uint64_t* marshal(std::span<const Argument> arguments, std::uint64_t* words);

/// The memory of each argument.
std::vector<Buffer> buffers_of(std::span<const Argument> arguments);

}  // namespace cutejit::detail

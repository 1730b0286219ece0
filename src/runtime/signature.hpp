// What a specialisation assumes of its arguments.
#pragma once

#include <cutejit/runtime/arguments.hpp>

#include "driver/backend.hpp"

namespace cutejit::detail {

/// What code may rely on about one array.
struct ArrayTraits {
  /// With `divisibility`, it also notes which extents and strides are multiples of 16 bytes.
  static ArrayTraits of(const Argument& argument, bool divisibility);

  friend bool operator==(const ArrayTraits&, const ArrayTraits&) = default;

  std::uint8_t rank = 0;
  std::uint8_t unit_mode = Extents::max_rank;  ///< `max_rank` for none.
  std::uint16_t alignment = 0;
  bool steered = false;
  bool narrow = false;             ///< Its size, span and each of its numbers fit 31 bits.
  std::uint8_t whole_extents = 0;  ///< A bit for each mode.
  std::uint8_t whole_strides = 0;
};

/// What code assumes of an extent or stride.
struct Assumed {
  std::int64_t constant = -1;  ///< Negative for a run-time value,
  std::int64_t divisor = 1;    ///< which is a multiple of this.

  friend bool operator==(const Assumed&, const Assumed&) = default;
};

/// The extent and then the stride of each mode.
using AssumedLayout = std::array<Assumed, 2 * Extents::max_rank>;

/// The host function's words, in the order in which `declare` numbers them, and each argument's memory.
struct Marshalled {
  std::vector<std::uint64_t> words;
  std::vector<Buffer> buffers;
};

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
  [[nodiscard]] std::size_t words() const;

  struct Entry {
    Argument::Kind kind;
    Type type;
    ArrayTraits traits;
    AssumedLayout layout;
    std::shared_ptr<const void> constant;
  };
  [[nodiscard]] std::span<const Entry> entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
  Device device_;
  bool divisibility_;
};

/// The device of the arrays among `arguments`, if there are any. Throws ArgumentError if they are on different ones, or
/// if one has another element type than its parameter.
std::optional<Device> device_of(std::span<const Argument> arguments, std::string_view function);

/// Throws ArgumentError for an array that is only described.
void marshal(std::span<const Argument> arguments, Marshalled& result);

}  // namespace cutejit::detail

// Random numbers from a counter: Philox4x32-10, of Salmon, Moraes, Dror and Shaw.
#pragma once

#include <cutejit/lang/value.hpp>

#include <array>

#pragma GCC visibility push(default)
namespace cutejit {

/// The Philox4x32-10 function: four random words, which `counter` and `key` alone decide.
std::array<UInt32, 4> philox4x32(const std::array<UInt32, 4>& counter, const std::array<UInt32, 2>& key,
                                 const Where& where = Where::current());

/// A sequence of 2^64 draws of 128 random bits. It has no state: a draw depends only on the seed, the sequence and its
/// own number, so threads may make draws in any order. Give each use a draw or a sequence of its own.
class Philox {
 public:
  /// Chooses a sequence. The seed is Philox's key. `sequence` is the upper half of the counter, and the number of a
  /// draw is its lower half.
  explicit Philox(const UInt64& seed, const UInt64& sequence = 0) : seed_(seed), sequence_(sequence) {}

  /// The four words of a draw.
  [[nodiscard]] std::array<UInt32, 4> bits(const UInt64& draw, const Where& where = Where::current()) const;

  /// A draw as four floats from 0 up to, but never, 1. Each is a multiple of 2^-24.
  [[nodiscard]] std::array<Float32, 4> uniform(const UInt64& draw, const Where& where = Where::current()) const;

  /// A draw as two doubles from 0 up to, but never, 1. Each is a multiple of 2^-53.
  [[nodiscard]] std::array<Float64, 2> uniform_double(const UInt64& draw, const Where& where = Where::current()) const;

  /// A draw as four normal floats of mean 0 and variance 1, by the Box-Muller transform. They are always finite, and
  /// within 6.8 of 0. Their last bits may differ between devices, as those of `log` do.
  [[nodiscard]] std::array<Float32, 4> normal(const UInt64& draw, const Where& where = Where::current()) const;

  /// A draw as two normal doubles of mean 0 and variance 1, which are within 9.5 of 0.
  [[nodiscard]] std::array<Float64, 2> normal_double(const UInt64& draw, const Where& where = Where::current()) const;

 private:
  UInt64 seed_;
  UInt64 sequence_;
};

}  // namespace cutejit
#pragma GCC visibility pop

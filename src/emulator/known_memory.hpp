// The memory that a pointer may lead to, if the graph does not say which array it came from.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace cutejit::detail {

/// A set of stretches of memory, which may overlap.
class KnownMemory {
 public:
  struct Stretch {
    std::uint64_t start;
    std::uint64_t end;
  };

  /// Adds memory to every set that is made while the result lives.
  [[nodiscard]] static std::shared_ptr<const void> announce(const void* address, std::size_t bytes);

  /// An empty set.
  KnownMemory() = default;
  /// `stretches`, and all that is announced now.
  explicit KnownMemory(std::vector<Stretch> stretches);

  /// Whether one stretch holds all these bytes.
  [[nodiscard]] bool holds(std::uint64_t address, std::uint64_t bytes) const;

 private:
  std::vector<Stretch> stretches_;  ///< By their starts. Each end is the furthest so far.
};

}  // namespace cutejit::detail

// How the checks describe an access to memory, and the pages in which they keep their records.
#pragma once

#include "core/enum_set.hpp"
#include "emulator/clock.hpp"
#include "graph/node.hpp"

#include <bit>
#include <cstring>

namespace cutejit::detail {

enum class Deed : std::uint8_t { Read, Write, AtomicRead, AtomicWrite };

constexpr bool is_write(Deed deed) { return deed == Deed::Write || deed == Deed::AtomicWrite; }
constexpr bool is_atomic(Deed deed) { return deed == Deed::AtomicRead || deed == Deed::AtomicWrite; }

/// Something that was done to a place: by one thread, by neighbouring threads alike, or by asynchronous work.
struct Access {
  static constexpr int node_bits = 24;
  static constexpr int thread_bits = 14;  ///< The largest cluster has 16 blocks of 1024 threads.

  ClusterNumber cluster;
  Time time;  ///< 0 for no access.
  NodeId node : node_bits;
  ThreadScope scope : 2;  ///< Of an atomic operation.
  bool is_async : 1;
  bool reads_own_store : 1;  ///< The thread has stored to the place since it last synchronised.
  Actor actor : 32 - thread_bits;
  /// For asynchronous work, the thread that started it. Otherwise how many threads after `actor` did the same.
  std::uint32_t detail : thread_bits;

  [[nodiscard]] Actor end() const { return actor + 1 + (is_async ? 0 : detail); }
  [[nodiscard]] Moment moment() const { return {cluster, actor, end(), time}; }
  /// The first thread that did it, or the one that started it.
  [[nodiscard]] Actor thread() const { return is_async ? detail : actor; }
};

/// Records are kept for pages of this many bytes, each divided into equal cells.
inline constexpr std::uint32_t page_bytes = 4096;

/// The base-2 logarithm of the size of the largest cells that these bytes fill whole. No cell has more than 16 bytes.
constexpr int cell_shift_for(std::uint64_t address, std::uint64_t bytes) {
  constexpr std::uint64_t largest_cell = 16;
  return std::countr_zero(address | bytes | largest_cell);
}

/// As `memcpy`, but with no call for 4 bytes, which is the commonest size.
inline void copy_value(std::byte* to, const std::byte* from, std::size_t bytes) {
  bytes == sizeof(std::uint32_t) ? std::memcpy(to, from, sizeof(std::uint32_t)) : std::memcpy(to, from, bytes);
}

/// Calls `visit(address, bytes)` for the part of these bytes in each page.
void for_each_page(std::uint64_t address, std::uint64_t bytes, const auto& visit) {
  for (const std::uint64_t end = address + bytes; address < end;) {
    const auto part = static_cast<std::uint32_t>(std::min(end - address, page_bytes - address % page_bytes));
    visit(address, part);
    address += part;
  }
}

}  // namespace cutejit::detail

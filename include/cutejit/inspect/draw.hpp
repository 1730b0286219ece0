// Looking at constant layouts: tables, pictures and bank conflicts.
#pragma once

#include <cutejit/atom/copy.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// The offsets of `layout` as a table of text, with a row for each index of the first mode, and a column for each of
/// the rest. A layout of one mode is one row. Like `to_svg`, it throws LayoutError for more than 65536 elements.
std::string to_table(const ComposedLayout& layout, const Where& where = Where::current());

/// The table of `to_table` as an SVG picture. Offsets that are equal modulo 8 share a colour.
std::string to_svg(const ComposedLayout& layout, const Where& where = Where::current());

/// An SVG picture of the thread and the value that hold each element of the tile. Where several threads do, it shows
/// the first.
std::string to_svg(const ThreadValueLayout& tv, const Where& where = Where::current());
/// An SVG picture of the thread and the value that hold each element of the tile of `copy`.
std::string to_svg(const TiledCopy& copy, const Where& where = Where::current());
/// An SVG picture of the threads and values that hold A, B and C in `mma`, side by side.
std::string to_svg(const TiledMma& mma, const Where& where = Where::current());

/// The cost of one access to shared memory.
struct BankConflicts {
  int ways = 1;        ///< The most different words that one bank must serve at once; 1 means no conflict.
  int wavefronts = 0;  ///< The passes that all warps take together.
  int ideal = 0;       ///< The passes that they would take with no conflict.
};

/// Counts the bank conflicts of one access to shared memory. `access` maps each thread to the offset of its first
/// element, and each moves `access_bytes` from there: 1, 2, 4, 8 or 16, by default one element. Throws LayoutError if
/// an access is misaligned.
BankConflicts bank_conflicts(const ComposedLayout& access, int element_bytes, int access_bytes = 0,
                             const Where& where = Where::current());

}  // namespace cutejit
#pragma GCC visibility pop

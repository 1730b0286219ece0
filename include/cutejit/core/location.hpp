// Which line of the user's program the library is working for.
#pragma once

#include <cstdint>
#include <source_location>
#include <string>

#pragma GCC visibility push(default)
namespace cutejit {

/// A place in the source, which most of the library's functions take as their last parameter. Its default is the
/// caller's line; pass one only to forward it.
using Where = std::source_location;

namespace detail {

/// Where a thread is in the user's code, and in the trace that it runs, if any.
struct Cursor {
  Where where;
  std::uint32_t trace = 0;
  std::uint32_t region = 0;
};

// Every value that is made reads it, so it is reached without a call.
extern constinit thread_local Cursor cursor;

/// Credits the nodes and errors that follow on this thread to `where`, unless it lies inside the library.
void at(const Where& where) noexcept;

/// The last location given to `at`.
inline Where here() noexcept { return cursor.where; }

/// `where` if it is in the user's code, else `otherwise`.
Where user_location(const Where& where, const Where& otherwise = here()) noexcept;

/// "file:line".
std::string file_and_line(const Where& where);

}  // namespace detail
}  // namespace cutejit
#pragma GCC visibility pop

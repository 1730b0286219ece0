// Which line of the user's program the library is working for.
#pragma once

#include <source_location>
#include <string>

namespace cutejit {

/// The last parameter of most functions here. Its default is the caller's line; pass one only to forward it.
using Where = std::source_location;

namespace detail {

/// Credits the nodes and errors that follow on this thread to `where`, unless it lies inside the library.
void at(const Where& where) noexcept;

/// The last location given to `at`.
Where here() noexcept;

/// `where` if it is in the user's code, else `here()`.
Where user_location(const Where& where) noexcept;

/// "file:line".
std::string file_and_line(const Where& where);

}  // namespace detail
}  // namespace cutejit

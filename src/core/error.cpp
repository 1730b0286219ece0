#include <cutejit/core/error.hpp>

namespace cutejit {

Error::Error(const std::string& message, const Where& where)
    : std::runtime_error(where.line() == 0 ? message : detail::cat(detail::file_and_line(where), ": ", message)),
      where_(where) {}

InternalError::InternalError(const std::string& message, const Where& where)
    : Error(message + "\nThis is a bug in CuteJIT. Please report it with the kernel that caused it.", where) {}

}  // namespace cutejit

// The errors that the library throws.
#pragma once

#include <cutejit/core/location.hpp>
#include <cutejit/core/text.hpp>

#include <stdexcept>
#include <string>

namespace cutejit {

/// The base of every error. `what()` starts with the user's file and line when there is one.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, const Where& where = {});

  /// The place in the user's code; its line is 0 when there is none.
  [[nodiscard]] const Where& where() const noexcept { return where_; }

 private:
  Where where_;
};

/// A layout operation has no result, or a layout's text cannot be read.
class LayoutError : public Error {
 public:
  using Error::Error;
};

/// A traced function breaks a rule of the language or a limit of its target.
class TraceError : public Error {
 public:
  using Error::Error;
};

/// An argument, option or environment variable is not acceptable.
class ArgumentError : public Error {
 public:
  using Error::Error;
};

/// LLVM or the PTX assembler refused the code, or an artifact could not be written.
class CompilationError : public Error {
 public:
  using Error::Error;
};

/// The device or its driver reported a failure.
class DriverError : public Error {
 public:
  using Error::Error;
};

/// There is no CUDA driver, or it has no such device.
class DriverUnavailable : public DriverError {
 public:
  using DriverError::DriverError;
};

/// The emulator found a fault in a running kernel.
class EmulationError : public Error {
 public:
  using Error::Error;
};

/// A bug in CuteJIT itself.
class InternalError : public Error {
 public:
  explicit InternalError(const std::string& message, const Where& where = {});
};

namespace detail {

/// Throws an `E` at the user's current line.
template <class E, class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  throw E(cat(parts...), here());
}

}  // namespace detail
}  // namespace cutejit

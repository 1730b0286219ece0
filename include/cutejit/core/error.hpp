// The errors that the library throws.
#pragma once

#include <cutejit/core/location.hpp>

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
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

/// LLVM, the PTX assembler or the linker refused the code, or an artifact could not be made.
class CompilationError : public Error {
 public:
  /// The parts of a compilation error. `what()` shows all of them, and any may be empty.
  struct Details {
    std::string stage{};     ///< The stage that failed, as `stage_times` names it, or "dump" or "disassemble".
    std::string log{};       ///< What the tool said.
    std::string excerpt{};   ///< The numbered lines of IR or PTX around the fault.
    std::string settings{};  ///< The options in force, as `Options::parse` reads them.
    std::vector<std::string> remedies{};  ///< What to try, a sentence each.
  };

  explicit CompilationError(const std::string& message, const Where& where = {});
  CompilationError(const std::string& message, Details details, const Where& where = {});

  /// The parts of the message.
  [[nodiscard]] const Details& details() const noexcept { return *details_; }

 private:
  std::shared_ptr<const Details> details_;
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

/// A capture was asked for work that a graph cannot hold, or that would disturb the capture.
class CaptureError : public Error {
 public:
  using Error::Error;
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

}  // namespace cutejit
#pragma GCC visibility pop

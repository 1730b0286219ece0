// Running the command, and programs/sample.cpp, each with a cache and a dump folder of the test's own.
#pragma once

#include "support/support.hpp"

namespace test {

class Sample {
 public:
  /// The output of the sample for the functions `names`, with `variables` such as "CUTE_KEEP_PTX=1" set.
  [[nodiscard]] static std::string run(std::vector<std::string> variables = {},
                                       const std::vector<std::string>& names = {"one"}) {
    variables.insert(variables.begin(), "env");
    variables.push_back(program("sample"));
    variables.insert(variables.end(), names.begin(), names.end());
    return run_program(variables).output;
  }

  static Outcome tool(std::vector<std::string> arguments, std::string_view input = {}) {
    arguments.insert(arguments.begin(), install_root() / "bin" / "cutejit");
    return run_program(arguments, input);
  }

  /// The name of a dump for the current device.
  static std::string dumped(const std::string& function, const std::string& extension) {
    return function + '.' + std::string{trace_host([] {}, {cute::DryRun}).arch()} + '.' + extension;
  }

  TemporaryFolder cache;
  TemporaryFolder dumps;

 private:
  ScopedVariable cache_variable_{"CUTE_CACHE_DIR", cache.path()};
  ScopedVariable dump_variable_{"CUTE_DUMP_DIR", dumps.path()};
};

}  // namespace test

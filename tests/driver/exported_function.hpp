// Calling an exported function through its C interface, within the test's process.
#pragma once

#include <cutejit/runtime/export.hpp>

#include "driver/exported.hpp"
#include "support/support.hpp"

#include <dlfcn.h>

namespace test {

/// Exports `functions`, which are all called `name`, links them as a shared library and loads that for good.
class ExportedFunction {
 public:
  ExportedFunction(const std::string& name, const std::vector<cute::CompiledFunction>& functions) {
    cute::export_to_c(folder_.path(), functions);
    const std::string path = folder_.path() / (name + ".so");
    REQUIRE(run_program({system_compiler("gcc"), "-shared", folder_.path() / (name + ".o"), "-o", path}).status == 0);
    void* library = dlopen(path.c_str(), RTLD_NOW);
    REQUIRE(library != nullptr);
    call_ = reinterpret_cast<decltype(call_)>(dlsym(library, (name + "_call").c_str()));
    error_ = reinterpret_cast<decltype(error_)>(dlsym(library, (name + "_error").c_str()));
  }

  /// `arguments` point at the values. Returns the message, or nothing if the call succeeds.
  std::string operator()(const std::vector<const void*>& arguments, void* stream) const {
    return call_(arguments.data(), stream) == 0 ? "" : error_();
  }

 private:
  TemporaryFolder folder_;
  int (*call_)(const void* const*, void*) = nullptr;
  const char* (*error_)() = nullptr;
};

/// The argument for a tensor of one int.
inline cute::detail::exported::Tensor one_int_at(void* data) {
  return {data, cute::detail::type_code(cute::detail::Type::I32), 1, {1}, {1}};
}

}  // namespace test

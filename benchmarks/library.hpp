// NVIDIA's libraries are opened at run time, so that building needs no toolkit.
#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>

class Library {
 public:
  explicit Library(const std::string& name) : handle_(dlopen(name.c_str(), RTLD_NOW)) {
    if (handle_ == nullptr) handle_ = dlopen(("/usr/local/cuda/lib64/" + name).c_str(), RTLD_NOW);
    if (handle_ == nullptr) throw std::runtime_error("cannot open " + name + ". Add its folder to LD_LIBRARY_PATH.");
  }

  template <class... Args>
  auto find(const char* name) const {
    void* symbol = dlsym(handle_, name);
    if (symbol == nullptr) throw std::runtime_error(std::string{"the library has no "} + name);
    return reinterpret_cast<int (*)(Args...)>(symbol);
  }

  /// The arguments must have the parameters' own types. Throws unless the status is 0.
  template <class... Args>
  void call(const char* name, Args... args) const {
    if (const int status = find<Args...>(name)(args...); status != 0)
      throw std::runtime_error(std::string{name} + " failed with status " + std::to_string(status));
  }

 private:
  void* handle_;
};

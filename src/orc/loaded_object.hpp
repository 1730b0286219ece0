// CPU objects, linked into this process.
#pragma once

#include <memory>
#include <span>
#include <string_view>

namespace cutejit::detail {

struct Symbol {
  std::string_view name;
  void* address;

  template <class R, class... Args>
  Symbol(std::string_view symbol, R (*function)(Args...)) : name(symbol), address(reinterpret_cast<void*>(function)) {}
};

/// One relocatable object, ready to run. Its code is freed when this is destroyed.
class LoadedObject {
 public:
  /// The object may call `imports`, the C library and the conversions of narrow floats.
  /// `for_debugger` tells gdb of it.
  explicit LoadedObject(std::string_view object, std::span<const Symbol> imports = {}, bool for_debugger = false);
  LoadedObject(const LoadedObject&) = delete;
  LoadedObject& operator=(const LoadedObject&) = delete;
  ~LoadedObject();

  template <class Function>
  [[nodiscard]] Function find(std::string_view name) const {
    return reinterpret_cast<Function>(address_of(name));
  }

 private:
  struct State;

  [[nodiscard]] void* address_of(std::string_view name) const;

  std::unique_ptr<State> state_;
};

}  // namespace cutejit::detail

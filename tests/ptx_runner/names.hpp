// What the names in one kernel stand for.
#pragma once

#include "kernel.hpp"

namespace ptx_runner {

/// Lays out a kernel's variables, and gives out its slots as they are first used.
class Names {
 public:
  Names(Kernel& kernel, const Syntax& module, const GlobalVariables& globals);

  /// A register that can be written, or `_`. One of 128 bits has this slot and the next.
  Slot target(int scope, const std::string& name);

  /// A register, a special register, or the address of a variable in its own space plus `offset`.
  Slot source(int scope, const std::string& name, Bits offset = 0);

  Slot constant(Bits value);

  /// The flag that `.cc` sets.
  [[nodiscard]] Slot carry() const { return carry_; }

  /// The size of a register, or 0 if `name` is something else.
  [[nodiscard]] int register_bits(int scope, const std::string& name) const;

  /// The index of the instruction at a label.
  [[nodiscard]] int label(int scope, const std::string& name) const;

  /// The index of the instruction at each label of a `.branchtargets`.
  [[nodiscard]] std::vector<int> labels(int scope, const std::string& name) const;

 private:
  struct Place {
    Space space;
    Bits address;
  };

  struct Declared {
    int scope;
    int bits;
  };

  void place(const Variable& variable);
  [[nodiscard]] std::optional<Declared> find_register(int scope, const std::string& name) const;
  Slot preset(const std::string& key, std::function<Bits(Thread)> value);

  Kernel& kernel_;
  const std::vector<Scope>& scopes_;
  std::map<std::string, Place> variables_;
  std::map<std::pair<int, std::string>, Slot> registers_;
  std::map<std::string, Slot> presets_;
  Slot sink_;
  Slot carry_;
};

/// How a thread finds the value of a special register such as `%tid.x`. It is empty for any other name.
std::function<Bits(Thread)> special_register(const std::string& name);

}  // namespace ptx_runner

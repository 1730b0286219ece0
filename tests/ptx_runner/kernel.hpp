// A kernel that has been decoded: each instruction is a function, and each operand a slot of a warp's registers.
#pragma once

#include "syntax.hpp"

#include <functional>
#include <span>

namespace ptx_runner {

class Warp;
struct Thread;

/// A set of a warp's lanes.
using Mask = std::uint32_t;

/// A place in each thread's registers. Constants, special registers and the addresses of variables have slots too.
using Slot = std::uint32_t;

/// Executes an instruction for some lanes of a warp. They then go on to the next one, unless it tells the warp
/// otherwise.
using Action = std::function<void(Warp&, Mask)>;

/// A predicate as an operand.
struct Condition {
  Slot slot;
  bool negated;
};

struct Instruction {
  const Statement* source;
  std::optional<Condition> guard;
  Action action;
};

/// A slot that is filled before its thread starts.
struct Preset {
  Slot slot;
  std::function<Bits(Thread)> value;
};

/// The GPU keeps the start of each block's shared memory for itself.
inline constexpr std::size_t reserved_shared_bytes = 1024;

struct Kernel {
  struct Parameter {
    std::size_t offset;
    std::size_t bytes;
  };

  /// Lays out the parameters, given a pointer to each as the driver is.
  [[nodiscard]] std::vector<Byte> pack(const void* const* values) const;

  const Entry* source = nullptr;
  std::string target{};  ///< Such as "sm_100a".
  std::vector<Instruction> code{};
  Slot slots = 0;
  std::vector<Preset> presets{};
  std::vector<Parameter> parameters{};
  std::size_t parameter_bytes = 0;
  std::size_t local_bytes = 0;
  std::size_t dynamic_shared_offset = reserved_shared_bytes;
  std::vector<std::span<Byte>> globals{};
};

using GlobalVariables = std::map<std::string, std::span<Byte>>;

/// The result refers to `entry`, which must outlive it.
Kernel decode(const Syntax& module, const Entry& entry, const GlobalVariables& globals);

/// "PTX line 12 (add.s32)"
std::string describe(const Statement& statement);

}  // namespace ptx_runner

// The contract between generated CPU code and the library. It names nothing of LLVM.
#pragma once

#include "core/target.hpp"
#include "graph/graph.hpp"

#include <algorithm>

namespace cutejit::detail {

/// How the host part reaches its device.
struct HostCalls {
  /// Performs the Launch, TensorMap, SmCount, Scratch, Print or failed check `node`, whose operands come as 64-bit
  /// words. `data` is a Launch's array of pointers to parameters, or the place for a result. False ends the call.
  bool (*perform)(HostCalls* self, NodeId node, const std::uint64_t* operands, void* data) noexcept;
};

using HostFunction = void (*)(HostCalls* calls, const std::uint64_t* arguments);
inline constexpr std::string_view host_symbol = "host";

/// What the TensorMap node asks for, innermost dimension first.
struct TensorMapSpec {
  static constexpr int max_rank = inst::TensorMap::max_rank;

  TensorMapSpec() = default;
  /// What the node alone says.
  explicit TensorMapSpec(const inst::TensorMap& map)
      : element(map.element),
        rank(static_cast<std::uint8_t>(map.box.size())),
        swizzle_bytes(static_cast<std::uint8_t>(map.swizzle_bytes)) {
    std::ranges::copy(map.box.numbers, box.begin());
    std::ranges::copy(map.lower_corner.numbers, lower_corner.begin());
    std::ranges::copy(map.upper_corner.numbers, upper_corner.begin());
    std::ranges::copy(map.steps.numbers, steps.begin());
  }

  [[nodiscard]] bool is_im2col() const { return steps[0] != 0; }

  /// With the values of the node's operands.
  [[nodiscard]] TensorMapSpec with(const std::uint64_t* operands) const {
    const inst::TensorMap::Values given{operands, rank};
    TensorMapSpec spec = *this;
    spec.address = given.address;
    for (int d = 0; d < rank; ++d) {
      spec.extents[d] = given.extents[d];
      spec.strides[d] = d == 0 ? bytes_of(element) : given.strides[d - 1];
    }
    return spec;
  }

  /// From the first byte of the tensor to just past its last.
  [[nodiscard]] std::uint64_t span_bytes() const {
    std::uint64_t bytes = global_bytes(extents[0]);
    for (int d = 1; d < rank; ++d) bytes += (extents[d] - 1) * strides[d];
    return bytes;
  }

  /// The bytes that `count` neighbouring elements take in global memory, where none is padded.
  template <class Number>
  [[nodiscard]] Number global_bytes(Number count) const {
    return is_padded(element) ? count * packed_bits(element) / 8 : count * bytes_of(element);
  }

  friend bool operator==(const TensorMapSpec&, const TensorMapSpec&) = default;

  std::uint64_t address = 0;
  Type element = Type::Void;
  std::uint8_t rank = 0;
  std::uint8_t swizzle_bytes = 0;
  std::array<std::uint32_t, max_rank> box{};
  std::array<std::uint64_t, max_rank> extents{};
  std::array<std::uint64_t, max_rank> strides{};  ///< In bytes.
  std::array<std::int16_t, max_rank - 2> lower_corner{};
  std::array<std::int16_t, max_rank - 2> upper_corner{};
  std::array<std::uint8_t, max_rank - 2> steps{};
};

/// What a GPU's thread writes to host memory before it traps.
struct FailedCheck {
  /// Two words in the module: the address of this record, or 0; and whether a thread has claimed it.
  static constexpr const char* symbol = "cutejit_failed_check";

  std::uint64_t node = no_node;
  std::array<std::uint64_t, inst::most_check_operands> operands{};
};

/// Zero for a value that is defined. For any other, the emulator has put into it where the value came from.
using Taint = std::uint64_t;

/// What an emulated thread's code reads and writes.
struct ThreadState {
  /// A shared address is the block's rank in its cluster times this, plus an offset, as on the hardware.
  static constexpr std::uint32_t shared_window = 1U << 24;
  /// Stands for every offset in shared memory that is too large for an address to hold.
  static constexpr std::uint32_t wild_offset = 1U << 30;

  std::array<std::uint32_t, inst::position_registers> position;
  std::byte* shared;           ///< Where shared address 0 lies.
  std::uint64_t* operands;     ///< Of the instruction being executed. There is room for those of any in the kernel.
  std::uint64_t* results;      ///< Of that instruction, likewise.
  std::uint32_t resume_point;  ///< The wait that it stopped at; 0 before its first.
  bool finished;
  // The rest is used only with checks.
  bool returned;         ///< It has left by a Return.
  Taint used_taint;      ///< Of the operands that the present call uses. Code need not set it if it is zero.
  Taint shuffled_taint;  ///< Of the value that the thread gives to a shuffle.
  std::array<Taint, inst::widest_access> result_taints;  ///< Of the results of its last Load or Shuffle.
};

/// The instructions that the emulator's generated code carries out by itself. It calls `Imports::execute` for the rest.
using CompiledForEmulator = FamilyList<inst::Position, inst::SharedAlloc, inst::Load, inst::Store, inst::Pin,
                                       inst::Name, inst::RacyMemory, inst::RacyAccesses>;

/// A kernel runs a thread from its `resume_point` until it ends or must wait. For a debugger it is a plain function on
/// a stack of its own, which calls `Imports::yield` to wait.
using KernelStart = void (*)(ThreadState* thread, void* const* parameters);

/// The functions that generated code calls, by the names that it uses.
struct Imports {
  /// `bool (ThreadState*, NodeId)`: executes an instruction. False if the thread must stop here, for now or for good.
  static constexpr std::string_view execute = "cutejit.execute";
  /// `void* (ThreadState*, NodeId, uint64_t address)`: checks a Load, and gives its place. Null if the thread must
  /// stop.
  static constexpr std::string_view load = "cutejit.load";
  /// `bool (ThreadState*, NodeId, uint64_t address, uint64_t low, uint64_t high)`: checks a Store of these 16 bytes or
  /// fewer, and carries it out. False if the thread must stop.
  static constexpr std::string_view store = "cutejit.store";
  /// `bool (ThreadState*, NodeId)`: says that a branch depends on `used_taint`. False if the thread must stop.
  static constexpr std::string_view branch = "cutejit.branch";
  /// `bool (ThreadState*, NodeId, uint64_t passes)`: says that a Loop which only waits has made this many passes. It is
  /// called before the first, and then now and again. False if the thread must let others run.
  static constexpr std::string_view pass = "cutejit.pass";
  /// `void (ThreadState*, NodeId, uint32_t operand, uint64_t steps, uint64_t address)`: counts an access through that
  /// operand. `steps` is equal in threads that are at the same step of each loop around the node.
  static constexpr std::string_view count = "cutejit.count";
  /// `void* (ThreadState*, uint64_t bytes)`: the thread's frame, which keeps values across its waits.
  static constexpr std::string_view frame = "cutejit.frame";
  /// `void (ThreadState*)`: returns when the thread may go on.
  static constexpr std::string_view yield = "cutejit.yield";
  /// `narrow_float` and `widen_float`.
  static constexpr std::string_view narrow = "cutejit.narrow";
  static constexpr std::string_view widen = "cutejit.widen";
};

}  // namespace cutejit::detail

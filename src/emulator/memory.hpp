// Checking accesses to memory.
#pragma once

#include "emulator/machine.hpp"

namespace cutejit::detail {

/// Where `address` lies in this process. It is `operand` of the thread's instruction, which reads or writes it at once.
/// Faults if it is misaligned, outside the array or allocation that it was derived from, or in a race.
std::byte* access(Thread& thread, std::size_t operand, std::uint64_t address, int bytes, bool writes);

/// Checks bounds and alignment, and returns the block that owns the memory.
Block& check_shared(Thread& thread, std::size_t operand, std::uint32_t address, std::uint32_t bytes,
                    std::uint32_t alignment);

/// Checks that `bytes` at `address` lie inside the argument that `pointer` was derived from.
void check_global(const Thread& thread, NodeId pointer, std::uint64_t address, std::uint64_t bytes);

/// Checks bounds and alignment, and returns the place.
std::byte* global_memory(const Thread& thread, std::size_t operand, std::uint64_t address, std::uint64_t bytes,
                         std::uint64_t alignment);

/// Where the hardware's swizzle of this width, 0 for none, puts a shared address.
inline std::uint32_t swizzled(std::uint32_t address, std::uint32_t swizzle_bytes) {
  return swizzle_bytes == 0 ? address : address ^ ((address >> 3) & (swizzle_bytes - 16));
}

}  // namespace cutejit::detail

// Putting what went wrong in the user's terms.
#pragma once

#include "emulator/machine.hpp"

namespace cutejit::detail {

/// Throws EmulationError at `node`, naming the kernel, block and thread.
[[noreturn]] void fault_at(const Thread& thread, const Node& node, std::string_view problem);

/// At the thread's present instruction.
[[noreturn]] inline void fault(const Thread& thread, std::string_view problem) {
  fault_at(thread, *thread.node, problem);
}

std::string describe(const Thread& thread);
std::string describe(const Block& block);
/// For the thread with this number in the grid, which counts cluster by cluster.
std::string describe_thread(const LaunchShape& shape, std::int64_t number);

/// `problem`, with a second line that says where it happened.
std::string in_kernel(std::string_view problem, const KernelSource& kernel, std::string_view thread);

/// "element (2,3) of the shared tensor ... declared at ...", for a byte offset into it, or a shared address.
std::string describe_element(const Node& allocation, std::int64_t offset);
std::string describe_shared(const Cluster& cluster, std::uint32_t address);

/// "element (2,3) of argument 1, which has the shape ...", for a byte offset into a buffer; for an address, if one of
/// `buffers` holds it; or for an address that `node` uses.
std::string describe_global(const Buffer& buffer, std::int64_t offset);
std::optional<std::string> describe_global(std::span<const Buffer> buffers, std::uint64_t address);
std::string describe_global(const Launch& launch, NodeId node, std::uint64_t address);

}  // namespace cutejit::detail

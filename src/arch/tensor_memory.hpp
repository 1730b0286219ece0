// What the wrappers of the instructions on tensor memory share.
#pragma once

#include <cutejit/arch/tensor_memory.hpp>

#include "core/visibility.hpp"

namespace cutejit::detail {

/// Whether the kernel that is being traced works in pairs of blocks, as its first allocation of tensor memory says.
/// Throws TraceError, naming `what`, if it has none.
bool works_in_pairs(std::string_view what);

/// The cell that `address` lies in. Throws TraceError, naming `what`, unless it is in tensor memory and starts a cell.
CUTEJIT_EXPORT Ref tmem_cell(const Address& address, std::string_view what);

}  // namespace cutejit::detail

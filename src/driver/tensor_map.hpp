#pragma once

#include "codegen/abi.hpp"

namespace cutejit::detail {

/// Has the driver write the tensor map for `spec`. A context must be current.
void encode_tensor_map(const TensorMapSpec& spec, void* map);

}  // namespace cutejit::detail

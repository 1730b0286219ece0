// The CPU as a device.
#pragma once

#include "driver/backend.hpp"

namespace cutejit::detail {

std::unique_ptr<Backend> open_emulator();

}  // namespace cutejit::detail

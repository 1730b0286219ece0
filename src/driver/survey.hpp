// Asking the driver about itself.
#pragma once

namespace cutejit::detail {

/// The newest CUDA that it supports, as 1000 * major + 10 * minor. Throws DriverUnavailable if there is no driver.
int driver_version();

}  // namespace cutejit::detail

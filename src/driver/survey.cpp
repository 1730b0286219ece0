#include "driver/survey.hpp"

#include "driver/api.hpp"

namespace cutejit::detail {

// On its own, since a driver that is too old lacks some of the other functions.
int driver_version() {
  int version = 0;
  const DriverFunction<decltype(cuDriverGetVersion)> ask = "cuDriverGetVersion";
  if (ask(&version) != CUDA_SUCCESS) throw DriverUnavailable("the CUDA driver does not tell its version");
  return version;
}

}  // namespace cutejit::detail

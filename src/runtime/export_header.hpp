// The C header of an exported function.
#pragma once

#include "driver/exported.hpp"

namespace cutejit::detail {

std::string c_header(std::string_view name, std::string_view targets, std::span<const exported::Parameter> parameters);

}  // namespace cutejit::detail

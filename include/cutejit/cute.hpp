// All of CuteJIT, under the short name. A program that also includes NVIDIA's CuTe uses <cutejit/cutejit.hpp>.
#pragma once

#include <cutejit/cutejit.hpp>

namespace cute = cutejit;  // NOLINT(misc-unused-alias-decls)

// The options in force for one compile.
#pragma once

#include <cutejit/core/options.hpp>

#include "core/target.hpp"

namespace cutejit::detail {

struct Settings {
  /// The defaults.
  explicit Settings(const Target& default_target) : target(&default_target) {}

  /// `options`, then the environment, then the defaults. Throws ArgumentError for a bad environment variable.
  Settings(const Options& options, const Target& default_target);

  int opt_level = 3;
  const Target* target;
  bool assertions = false;
  bool line_info = false;
  bool debug = false;  ///< Emulated code is not optimised, and carries DWARF.
  bool keep_ir = false;
  bool keep_ptx = false;
  bool keep_cubin = false;
  bool no_cache = false;
  std::string dump_dir = ".";
};

/// A switch that only the environment sets. Throws ArgumentError if it is neither on nor off.
bool environment_switch(const char* name, bool otherwise);

}  // namespace cutejit::detail

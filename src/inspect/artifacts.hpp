// Naming and writing the files of dumps, reports and timelines.
#pragma once

#include "inspect/observer.hpp"

#include <filesystem>

namespace cutejit::detail {

/// `{folder}/{prefix}{function}{suffix}`. If another specialisation has had that name in this process, `{function}` is
/// followed by a dot and the start of the key.
std::filesystem::path artifact_path(const Subject& subject, const std::filesystem::path& folder,
                                    std::string_view prefix, std::string_view suffix);

/// Says why the disassembler gave nothing, once in a process.
void warn_of_no_sass(const CompilationError& error);

/// Writes a file, and makes its folder if need be. Throws CompilationError if it cannot.
void write_artifact(const Subject& subject, const std::filesystem::path& path, std::string_view bytes);

}  // namespace cutejit::detail

// report.html.
#pragma once

#include "inspect/observer.hpp"

namespace cutejit::detail {

/// One page that needs no other file: source, graph, PTX and SASS side by side, joined by the source's lines.
std::string report_page(Subject& subject, std::string_view sass, std::span<const std::string> warnings);

}  // namespace cutejit::detail

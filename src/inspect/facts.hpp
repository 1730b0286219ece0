// What reports and the debug trace say of a function, as JSON.
#pragma once

#include "inspect/observer.hpp"

#include <nlohmann/json.hpp>

namespace cutejit::detail {

using Json = nlohmann::ordered_json;

/// `value` as JSON text, in which bytes that are not UTF-8 are replaced.
std::string json_text(const Json& value, int indent = 2);

Json resources_json(const KernelReport& kernel);
Json times_json(Subject& subject);

/// The symbol, line, sizes and parameters of a launch. A run-time size is the node that computes it.
Json launch_json(const Graph& graph, const OutlinedKernel& kernel);

/// Objects as "key: value" and arrays as "- value", a line each, with `indent` spaces for each level.
std::string outline_text(const Json& value, int indent);

}  // namespace cutejit::detail

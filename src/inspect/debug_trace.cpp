#include "inspect/debug_trace.hpp"

#include "core/format.hpp"
#include "core/support.hpp"
#include "graph/flow.hpp"
#include "inspect/artifacts.hpp"
#include "inspect/facts.hpp"

namespace cutejit::detail {
namespace {

using Arguments = std::span<const TracedArgument>;

/// JSON has no infinities and no NaN, so those are strings.
Json number_json(Ref value) {
  const std::string text = constant_text(value);
  return Json::accept(text) ? Json::parse(text) : Json(text);
}

Json arguments_json(Arguments arguments) {
  Json all = Json::array();
  for (const TracedArgument& argument : arguments) {
    Json one{{"argument", all.size() + 1}, {"name", argument.name}, {"kind", argument.kind}};
    if (argument.type != Type::Void) one["type"] = to_string(argument.type);
    if (!argument.device.empty())
      one.update({{"shape", argument.shape}, {"strides", argument.strides}, {"device", argument.device}});
    for (const Ref value : argument.values) one["values"].push_back(number_json(value));
    all.push_back(std::move(one));
  }
  return all;
}

Json graph_json(const Graph& graph) {
  std::vector<std::vector<std::string>> users(graph.nodes.size());
  graph.walk(root_region, [&](NodeId id) {
    for (const NodeId operand : graph[id].operands) users[operand].push_back(fmt::format("%{}", id));
  });
  Json nodes = Json::array();
  graph.walk(root_region, [&](NodeId id) {
    const Node& node = graph[id];
    Json inputs = Json::array();
    for (const NodeId operand : node.operands) inputs.push_back(operand_text(graph, operand));
    nodes.push_back({{"node", fmt::format("%{}", id)},
                     {"op", name_of(graph, node)},
                     {"type", to_string(node.type)},
                     {"inputs", inputs},
                     {"outputs", users[id]},
                     {"source", file_and_line(node.where)}});
  });
  return nodes;
}

Json flow_json(const Graph& graph, Arguments arguments) {
  std::map<const Node*, Json> buffers;
  graph.walk(root_region, [&](NodeId id) {
    const Node& node = graph[id];
    for (const auto& [buffer, use] : buffers_used_by(graph, node)) {
      const auto parameter = try_as<inst::Parameter>(*buffer);
      const char* kind = isa<inst::SharedAlloc>(*buffer) ? "shared memory"
                         : isa<inst::Scratch>(*buffer)   ? "scratch memory"
                                                         : "the pointer";
      const std::string name =
          parameter ? arguments[parameter->argument].name : fmt::format("{} of {}", kind, file_and_line(buffer->where));
      Json& entry =
          buffers
              .try_emplace(buffer, Json{{"buffer", name}, {"producers", Json::array()}, {"consumers", Json::array()}})
              .first->second;
      const Json user = fmt::format("{} at {}", name_of(graph, node), file_and_line(node.where));
      for (const auto& [applies, role] :
           {std::pair{use != Use::Reads, "producers"}, std::pair{use != Use::Writes, "consumers"}}) {
        if (applies && std::ranges::count(entry[role], user) == 0) entry[role].push_back(user);
      }
    }
  });
  Json all = Json::array();
  for (const auto& [node, entry] : buffers) all.push_back(entry);
  return all;
}

Json host_json(const Subject& subject, Arguments arguments) {
  std::vector<std::string> parameters;
  Json buffers = Json::array();
  std::vector<std::string> words;
  for (const TracedArgument& argument : arguments) {
    parameters.push_back(argument.type == Type::Void ? argument.kind
                                                     : fmt::format("{}<{}>", argument.kind, argument.type));
    const auto word = [&](std::string_view what) { words.push_back(fmt::format("{} of {}", what, argument.name)); };
    if (argument.kind == "Value") word("value");
    if (argument.device.empty()) continue;
    buffers.push_back({{"argument", parameters.size()}, {"bytes", argument.bytes}, {"alignment", argument.alignment}});
    word("address");
    word("bytes");
    for (std::size_t mode = 0; argument.kind == "Tensor" && mode < argument.shape.size(); ++mode) {
      word(fmt::format("extent {}", mode));
      word(fmt::format("stride {}", mode));
    }
  }
  const Graph& graph = subject.graph();
  Json marshalling = Json::array();
  graph.walk(root_region, [&](NodeId id) {
    if (!isa<inst::Parameter>(graph[id])) return;
    const auto word = static_cast<std::size_t>(as<inst::Parameter>(graph[id]).word);
    marshalling.push_back({{"word", word},
                           {"node", fmt::format("%{}", id)},
                           {"holds", word < words.size() ? words[word] : "a captured handle"}});
  });
  Json launches = Json::array();
  for (const OutlinedKernel& kernel : subject.kernels()) launches.push_back(launch_json(graph, kernel));
  return {{"signature", fmt::format("{}({})", quote(graph.name), join(parameters, ", "))},
          {"buffers", buffers},
          {"marshalling", marshalling},
          {"launches", launches}};
}

Json meta_json(Subject& subject) {
  Json resources = Json::array();
  if (!subject.settings().dry_run) {
    for (const KernelReport& kernel : subject.reports()) resources.push_back(resources_json(kernel));
  }
  return {{"options", subject.settings().command_line()},
          {"key", to_hex(subject.key())},
          {"times", times_json(subject)},
          {"resources", resources}};
}

}  // namespace

void write_debug_trace(Subject& subject, Arguments arguments) {
  const Settings& settings = subject.settings();
  const DebugTrace& wanted = settings.debug_trace;
  Json trace{{"function", subject.graph().name}};
  if (wanted.args) trace["ARGS"] = arguments_json(arguments);
  if (wanted.graph) trace["GRAPH"] = graph_json(subject.graph());
  if (wanted.flow) trace["FLOW"] = flow_json(subject.graph(), arguments);
  if (wanted.code) trace["CODE"] = {{"llvm_ir", subject.llvm_ir()}};
  if (wanted.code && !settings.dry_run) trace["CODE"]["ptx"] = subject.ptx();
  if (wanted.host) trace["HOST"] = host_json(subject, arguments);
  if (wanted.meta) trace["META"] = meta_json(subject);
  print_to_stderr(outline_text(trace, wanted.indent));
  write_artifact(subject, artifact_path(subject, settings.dump_dir, "debug_trace_", ".json"),
                 json_text(trace, wanted.indent) + '\n');
}

}  // namespace cutejit::detail

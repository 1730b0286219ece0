// An exported object holds a description of the function, a host function for each target, and a runtime for both.
#include <cutejit/runtime/export.hpp>

#include "codegen/codegen.hpp"
#include "core/files.hpp"
#include "core/format.hpp"
#include "core/support.hpp"
#include "graph/timeline.hpp"
#include "runtime/export_header.hpp"
#include "runtime/export_name.hpp"
#include "runtime/specialisation.hpp"

namespace cutejit::detail {
namespace {

using exported::Slice;

/// Bytes that start with an exported::Function.
class Description {
 public:
  template <class T>
  Slice<T> add(std::span<const T> items) {
    static_assert(std::is_trivially_copyable_v<T>);
    bytes_.resize((bytes_.size() / alignment + 1) * alignment);
    const Slice<T> slice{bytes_.size(), items.size()};
    bytes_.append(reinterpret_cast<const char*>(items.data()), items.size_bytes());
    return slice;
  }

  /// Puts `function` at the start, and returns all the bytes as assembly, under the label `cutejit_function`.
  std::string finish(const exported::Function& function) {
    bytes_.replace(0, sizeof function, reinterpret_cast<const char*>(&function), sizeof function).push_back('\0');
    std::string text = fmt::format(".section .rodata\n.balign {}\ncutejit_function:", alignment);
    for (std::size_t i = 0; i < bytes_.size(); ++i)
      text.append(i % 64 == 0 ? "\n.byte " : ",").append(std::to_string(static_cast<unsigned char>(bytes_[i])));
    return text + '\n';
  }

 private:
  static constexpr std::size_t alignment = 16;
  std::string bytes_ = std::string(sizeof(exported::Function), '\0');
};

template <class... Args>
[[noreturn]] void refuse(std::string_view name, fmt::format_string<const Args&...> reason, const Args&... args) {
  throw ArgumentError(fmt::format("{} cannot be exported: {}", quote(name), fmt::format(reason, args...)));
}

std::vector<exported::Parameter> parameters_of(const CompiledFunction& function) {
  std::vector<exported::Parameter> parameters;
  for (const Signature::Entry& entry : specialisation_of(function).signature.entries()) {
    if (entry.kind == Argument::Kind::Compounds)
      refuse(function.name(),
             "it takes a tensor of structs, arrays or complex numbers. Take one of their numbers instead.");
    // The parts of a list or a struct become parameters of their own, in their order.
    if (entry.type == Type::Void) continue;
    if (entry.kind == Argument::Kind::Scalar && is_narrow_float(entry.type))
      refuse(function.name(), "C has no {}. Take a Float32, and convert it in the kernel.", entry.type);
    exported::Parameter& parameter = parameters.emplace_back(
        exported::Parameter{static_cast<exported::Parameter::Kind>(entry.kind), entry.type, entry.contract, {}});
    to_string(entry.type).copy(parameter.type_name.data(), parameter.type_name.size() - 1);
  }
  if (parameters.size() > exported::max_arguments)
    refuse(function.name(), "it has more than {} run-time parameters.", exported::max_arguments);
  return parameters;
}

/// The nodes for which the host function calls back.
std::vector<NodeId> host_steps(const Graph& graph) {
  std::vector<NodeId> steps;
  graph.walk(root_region, [&](NodeId id) {
    const Node& node = graph[id];
    if (isa<inst::Launch, inst::TensorMap, inst::SmCount, inst::Scratch, inst::Print, inst::Guard, inst::Require>(
            node) &&
        !is_inside<inst::Launch>(graph, node))
      steps.push_back(id);
  });
  return steps;
}

exported::Variant variant_of(const Specialisation& function, Description& description) {
  Program& program = *function.program;
  const Graph& graph = program.graph();
  if (!function.bound_words.empty()) refuse(graph.name, "it has captured a stream. Make that a parameter.");
  if (records_timeline(graph)) {
    refuse(graph.name,
           "it was compiled to record a timeline, which needs this library. Export it without cutejit profile, or "
           "compile it with ProfileDir{{\"\"}}.");
  }
  std::vector<exported::Step> steps;
  for (const NodeId id : host_steps(graph)) {
    const Node& node = graph[id];
    if (isa<inst::Print>(node)) refuse(graph.name, "its host part prints, at {}.", file_and_line(node.where));
    using Kind = exported::Step::Kind;
    if (const auto launch = try_as<inst::Launch>(node)) {
      const std::string& symbol = std::ranges::find(program.kernels(), id, &OutlinedKernel::launch)->symbol;
      steps.push_back({.node = id,
                       .kind = Kind::Launch,
                       .text = description.add<char>(symbol),
                       .least = launch->least_shape(),
                       .cooperative = launch->cooperative,
                       .dependent = launch->dependent});
    } else if (const auto map = try_as<inst::TensorMap>(node)) {
      steps.push_back({.node = id, .kind = Kind::TensorMap, .map = TensorMapSpec{*map}});
    } else if (const auto scratch = try_as<inst::Scratch>(node)) {
      const auto stream = common_stream(graph, program.kernels() | std::views::transform(&OutlinedKernel::launch));
      if (!stream)
        refuse(graph.name, "it calls make_scratch, at {}, and launches on several streams.", file_and_line(node.where));
      steps.push_back(
          {.node = id, .kind = Kind::Scratch, .scratch = {scratch->element, scratch->extents.size(), *stream}});
    } else if (const auto check = check_of(node)) {
      steps.push_back({.node = id,
                       .kind = Kind::FailedCheck,
                       .text = description.add<char>(check->message),
                       .first_shown = check->shown.first_position(),
                       .shown = check->shown.size()});
    } else {
      steps.push_back({.node = id, .kind = Kind::SmCount});
    }
  }
  return {program.target().sm, program.target().is_specific(), description.add<char>(program.cubin()),
          description.add<exported::Step>(steps)};
}

std::string runtime_for(std::string_view name, bool tvm_ffi) {
  constexpr std::string_view placeholder = "CUTEJIT_NAME";
  std::string text{exported::runtime_assembly()};
  if (constexpr std::string_view global = ".globl\t__tvm_ffi_"; !tvm_ffi) text.replace(text.find(global), 6, ".local");
  for (std::size_t at = 0; (at = text.find(placeholder, at)) != std::string::npos; at += name.size())
    text.replace(at, placeholder.size(), name);
  return text;
}

}  // namespace
}  // namespace cutejit::detail

void cutejit::export_to_c(const std::filesystem::path& folder, const std::vector<CompiledFunction>& targets) {
  using namespace detail;
  if (targets.empty() || targets.size() > exported::max_targets)
    throw ArgumentError(fmt::format("an export takes from 1 to {} targets.", exported::max_targets));
  const std::string name{targets.front().name()};
  const bool tvm_ffi = detail::specialisation_of(targets.front()).program->settings().tvm_ffi;
  if (const auto problem = problem_with_name(name, folder, tvm_ffi)) refuse(name, "{}", *problem);
  const auto parameters = parameters_of(targets.front());

  Description description;
  std::vector<exported::Variant> variants;
  std::vector<IrModule::HostPart> hosts;
  std::vector<std::string> arches;
  for (const CompiledFunction& target : targets) {
    if (target.name() != name || parameters_of(target) != parameters)
      refuse(name, "its compile for {} has another name or other arguments than the first.", target.arch());
    const Specialisation& function = detail::specialisation_of(target);
    if (Insider::inside(target).general && &target == &targets.front()) {
      notify(
          fmt::format("warning: {} is exported for any extents and strides, so its copies are narrower than these "
                      "arrays allow. Say what they are multiples of with mark_dynamic(mode, divisibility).",
                      quote(name)));
    }
    variants.push_back(variant_of(function, description));
    hosts.push_back({function.program->graph(), function.program->kernels()});
    arches.emplace_back(target.arch());
  }
  const std::string arch_list = join(arches, ", ");
  const std::string data = description.finish({description.add<char>(name), description.add<char>(arch_list),
                                               description.add<exported::Parameter>(parameters),
                                               description.add<exported::Variant>(variants)});
  IrModule module = IrModule::for_export(hosts, "cutejit_hosts", runtime_for(name, tvm_ffi) + data);
  module.optimize();
  if (std::ranges::any_of(module.undefined_functions(), [](const auto& f) { return f.starts_with("cutejit."); }))
    refuse(name, "its host part converts floats of under 32 bits. Do that in the kernel.");
  try {
    std::filesystem::create_directories(folder);
    publish_file(folder / (name + ".o"), std::move(module).emit());
    publish_file(folder / (name + ".h"), c_header(name, arch_list, parameters));
  } catch (const std::system_error& error) {
    throw CompilationError(fmt::format("cannot write in {}: {}.", quote(folder.string()), error.code().message()),
                           {.stage = "export"});
  }
}

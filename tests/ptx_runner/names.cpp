#include "names.hpp"

#include "machine.hpp"

namespace ptx_runner {
namespace {

/// Makes room for `variable` after `used` bytes, and gives its offset.
std::size_t append_variable(std::size_t& used, const Variable& variable) {
  const std::size_t offset = round_up(used, variable.alignment);
  used = offset + variable.bytes;
  return offset;
}

}  // namespace

Names::Names(Kernel& kernel, const Syntax& module, const GlobalVariables& globals)
    : kernel_(kernel), scopes_(kernel.source->scopes), sink_(kernel.slots++), carry_(kernel.slots++) {
  for (const auto& [name, bytes] : globals) {
    variables_[name] = {Space::global, std::bit_cast<Bits>(bytes.data())};
    kernel.globals.push_back(bytes);
  }
  for (const bool dynamic : {false, true}) {
    for (const auto* declared : {&module.variables, &kernel.source->variables}) {
      for (const Variable& variable : *declared) {
        if (variable.is_dynamic == dynamic && !globals.contains(variable.name)) place(variable);
      }
    }
  }
  // All dynamic arrays start at one address, which suits the strictest of them.
  for (const Variable& variable : module.variables) {
    if (variable.is_dynamic) variables_[variable.name].address = kernel.dynamic_shared_offset;
  }
}

void Names::place(const Variable& variable) {
  require(variable.space != Space::global, "the global variable ", variable.name,
          " must be declared outside its kernel");
  std::size_t& used = variable.space == Space::shared  ? kernel_.dynamic_shared_offset
                      : variable.space == Space::local ? kernel_.local_bytes
                                                       : kernel_.parameter_bytes;
  const std::size_t offset = append_variable(used, variable);
  require(variables_.emplace(variable.name, Place{variable.space, offset}).second, "two variables are named ",
          variable.name);
  if (variable.space == Space::parameter) kernel_.parameters.push_back({offset, variable.bytes});
}

std::optional<Names::Declared> Names::find_register(int scope, const std::string& name) const {
  const auto& [parent, registers, labels, branch_targets] = scopes_[scope];
  if (const auto single = registers.find(name); single != registers.end() && single->second.count == 0)
    return Declared{scope, single->second.bits};
  const std::size_t stem = name.find_last_not_of("0123456789") + 1;
  const auto range = registers.find(name.substr(0, stem));
  if (range != registers.end() && stem < name.size() && std::stoull(name.substr(stem)) < range->second.count)
    return Declared{scope, range->second.bits};
  return parent ? find_register(*parent, name) : std::nullopt;
}

int Names::register_bits(int scope, const std::string& name) const {
  const auto declared = find_register(scope, name);
  return declared ? declared->bits : 0;
}

Slot Names::target(int scope, const std::string& name) {
  if (name == "_") return sink_;
  const auto declared = find_register(scope, name);
  if (!declared) fail("`", name, "` is not declared, or is not supported");
  const auto [found, is_new] = registers_.try_emplace({declared->scope, name}, kernel_.slots);
  if (is_new) kernel_.slots += declared->bits == 128 ? 2 : 1;
  return found->second;
}

Slot Names::source(int scope, const std::string& name, Bits offset) {
  if (const auto variable = variables_.find(name); variable != variables_.end() && !find_register(scope, name)) {
    const Bits address = variable->second.address + offset;
    if (variable->second.space != Space::shared) return constant(address);
    return preset(join(name, "+", offset), [=](Thread thread) { return thread.block().shared_address(address); });
  }
  require(offset == 0, "only a variable can have an offset here");
  if (auto special = special_register(name)) return preset(name, std::move(special));
  return target(scope, name);
}

Slot Names::constant(Bits value) {
  return preset(join(value), [=](Thread /*thread*/) { return value; });
}

Slot Names::preset(const std::string& key, std::function<Bits(Thread)> value) {
  const auto [found, is_new] = presets_.try_emplace(key, kernel_.slots);
  if (is_new) kernel_.presets.push_back({kernel_.slots++, std::move(value)});
  return found->second;
}

int Names::label(int scope, const std::string& name) const {
  const Scope& here = scopes_[scope];
  if (const auto found = here.labels.find(name); found != here.labels.end()) return found->second;
  if (!here.parent) fail("there is no label `", name, "`");
  return label(*here.parent, name);
}

std::vector<int> Names::labels(int scope, const std::string& name) const {
  const Scope& here = scopes_[scope];
  if (const auto found = here.branch_targets.find(name); found != here.branch_targets.end()) {
    std::vector<int> targets;
    for (const std::string& target : found->second) targets.push_back(label(scope, target));
    return targets;
  }
  if (!here.parent) fail("there is no list of labels `", name, "`");
  return labels(*here.parent, name);
}

}  // namespace ptx_runner

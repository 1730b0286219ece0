// The recording functions that need no folding.
#include "core/format.hpp"
#include "core/support.hpp"
#include "graph/builder.hpp"
#include "graph/facts.hpp"

#include <utility>

namespace cutejit::detail {
namespace {

void check_shown(const Refs& values) {
  if (values.size() > inst::most_shown) fail<TraceError>("a message shows at most {} values.", inst::most_shown);
}

}  // namespace

Input::Input(Ref value) : id(Builder::current().use(value)) {}

Inputs::Inputs(std::span<const Ref> values) {
  recorded_.reserve(values.size());
  for (const Ref value : values) recorded_.push_back(Builder::current().use(value));
}

const Graph& traced_graph() { return Builder::current().graph(); }
const Target& traced_target() { return Builder::current().target(); }
inst::Launch traced_launch() { return as<inst::Launch>(Builder::current().kernel()); }
Ref value_of(NodeId operand) { return Builder::current().ref(operand); }

Facts facts_of(Ref value) {
  if (value.is_constant()) return is_float(value.type) ? Facts{} : facts_of_constant(value.integer());
  Builder& builder = Builder::current();
  const NodeId id = builder.use(value);
  return builder.graph()[id].facts;
}

Ref assume_facts(Ref value, Facts known) {
  const Facts before = facts_of(value);
  const Facts after = both(before, known);
  const bool adds_nothing = after.min == before.min && after.max == before.max && after.divisor == before.divisor;
  if (value.is_constant() || adds_nothing || after.min > after.max) return value;
  if (after.min == after.max) return convert(index_constant(after.min), value.type);
  return emit(inst::Assume{value, after}, after);
}

Ref record(Node node, const Facts& facts) {
  node.facts = facts;
  return Builder::current().add(std::move(node));
}

Refs results_of(Ref node) {
  const Input source{node};
  Refs results;
  for (const Type type : listed_results(traced_graph(), traced_graph()[source]))
    results.push_back(emit(inst::Result{.type = type, .of = source, .index = static_cast<int>(results.size())}));
  return results;
}

Ref declare_variable(Type element, std::int64_t slots) { return emit(inst::Variable{element, slots}); }

Type element_of(Ref variable) {
  const Input declared{variable};
  return as<inst::Variable>(traced_graph()[declared]).element;
}

Ref read_variable(Ref variable, Ref slot) { return Builder::current().read(variable, slot); }

void write_variable(Ref variable, Ref slot, Ref value) { Builder::current().write(variable, slot, value); }

Ref reserve_shared(inst::SharedAlloc allocation, std::int64_t alignment) {
  return Builder::current().reserve_shared(allocation, alignment);
}

Ref reserve_shared(Ref bytes, std::int64_t alignment) { return Builder::current().reserve_shared(bytes, alignment); }

void require(Ref condition, std::string message, Refs values, Requirement when) {
  if (condition.is_constant()) {
    if (condition.bits != 0) return;
    for (const Ref value : values) {
      const std::size_t hole = message.find("{}");
      if (hole != std::string::npos)
        message.replace(hole, 2, value.is_constant() ? fmt::to_string(value.integer()) : "?");
    }
    fail<TraceError>("{}", message);
  }
  check_shown(values);
  for (Ref& value : values) value = convert(value, Type::Index);
  Builder::current().require({{condition, values, message}, when});
}

Ref bind_word(std::uint64_t word) { return Builder::current().bind_word(word); }

RegionScope::RegionScope(Node owner)
    : owner_(Builder::current().open(std::move(owner))), depth_(Builder::current().depth()) {}

RegionScope::RegionScope(Ref branch) : owner_(branch), depth_(Builder::current().depth() + 1) {
  Builder::current().open_else(branch);
}

RegionScope::~RegionScope() {
  Builder* builder = Builder::current_or_null();
  if (open_ && builder != nullptr && cursor.trace == owner_.trace) builder->abandon(depth_);
}

Ref RegionScope::close() {
  Builder::current().close(depth_);
  open_ = false;
  return owner_;
}

void expect_no_effect_since(Ref branch) { Builder::current().expect_no_effect_since(branch); }

Ref induction() {
  Builder& builder = Builder::current();
  const Graph& graph = builder.graph();
  const auto range = as<inst::For>(builder.region_owner());
  return emit(inst::Induction{},
              facts_of_induction(graph[range.start].facts, graph[range.stop].facts, graph[range.step].facts));
}

void check_rebinding(const Home& name, const Home& value) {
  if (const Builder* builder = Builder::current_or_null()) builder->check_rebinding(name, value.where());
}

Ref guard(Ref pointer, Ref condition, std::string_view message, const Refs& values) {
  if (condition == constant(true)) return pointer;
  check_shown(values);
  return emit(inst::Guard{pointer, {condition, values, message}});
}

bool is_tracing() { return Builder::current_or_null() != nullptr; }

void warn(const Where& where, std::string_view message) {
  std::string line = fmt::format("warning: {}: {}", file_and_line(where), message);
  Builder* builder = Builder::current_or_null();
  if (builder == nullptr || builder->is_new_warning(line)) notify(line);
}

bool assertions_enabled() {
  const Builder* builder = Builder::current_or_null();
  return builder != nullptr && builder->settings().assertions;
}

}  // namespace cutejit::detail

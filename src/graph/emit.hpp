// Recording instructions into the trace that runs on this thread, and what else the library asks of that trace.
#pragma once

#include "graph/graph.hpp"

namespace cutejit::detail {

/// The graph so far. Throws TraceError outside a trace, as most functions here do.
CUTEJIT_EXPORT const Graph& traced_graph();
const Target& traced_target();

/// Throws TraceError, saying which targets have `what`, unless the trace's target has `feature`.
CUTEJIT_EXPORT void require_feature(Feature feature, std::string_view what);

/// Throws TraceError, saying that the instruction `name` cannot reach into another block.
[[noreturn]] CUTEJIT_EXPORT void refuse_peer_pointer(std::string_view name);

/// Stores the fields of a description in a node, as Decoder reads them. It refuses what the user can have got wrong: a
/// form that the target lacks, or a pointer into another block. All else is the library's doing, and left to `verify`.
class Encoder : public Describer {
 public:
  Encoder(Family family, const Graph& graph) : Describer(graph), node{.family = family} {}

  void variant(auto field) { node.variant = static_cast<std::uint8_t>(field); }
  void text(std::string_view /*name*/, std::string_view field) { node.text = field; }
  void attribute(std::string_view /*name*/, const auto& field) { write(field); }
  void operand(std::string_view /*name*/, const auto& field, TypeSet accepted, Use /*use*/ = Use::None) {
    write(field);
    for (const NodeId id : nodes_in(field)) {
      if (type(id) == Type::PeerPtr && !accepted.contains(Type::PeerPtr)) refuse_peer_pointer(traits_of(node).name);
    }
  }
  void result(Type type) { node.type = type; }
  void chosen_result(Type type, TypeSet /*accepted*/) { node.type = type; }
  void results(Type type, int /*count*/) { node.type = type; }
  static void needs(Feature feature, std::string_view what) { require_feature(feature, what); }

  Node node;

 private:
  /// Most nodes have at most this many operands, and attributes, and they fit the smallest block that malloc gives.
  static constexpr std::size_t usual_count = 3;

  template <class T>
  static void append(std::vector<T>& all, std::type_identity_t<T> one) {
    if (all.empty()) all.reserve(usual_count);
    all.push_back(one);
  }

  void write(const auto& number) { append(node.attributes, static_cast<std::int64_t>(number)); }
  void write(const Input& field) { append(node.operands, field); }
  void write(const Inputs& field) {
    write(field.size());
    node.operands.insert(node.operands.end(), field.ids().begin(), field.ids().end());
  }
  template <class T>
  void write(const List<T>& field) {
    write(field.size());
    node.attributes.insert(node.attributes.end(), field.numbers.begin(), field.numbers.end());
  }
  template <class T>
  void write(const std::optional<T>& field) {
    write(field.has_value());
    if (field) write(*field);
  }
  template <class T, std::size_t count>
  void write(const std::array<T, count>& field) {
    for (const T& element : field) write(element);
  }
};

/// A node for `instruction`, which is in no region yet. Its operands are nodes of `graph`.
template <Instruction X>
Node encode(X instruction, const Graph& graph = traced_graph()) {
  Encoder encoder{family_of<X>, graph};
  instruction.describe(encoder);
  return std::move(encoder.node);
}

/// Appends `node` to the innermost open region. Throws TraceError where it may not stand.
CUTEJIT_EXPORT Ref record(Node node, const Facts& facts = {});

/// Records `instruction`, and returns its result, of which `facts` are known.
template <Instruction X>
Ref emit(X instruction, const Facts& facts = {}) {
  return record(encode(std::move(instruction)), facts);
}

/// Records a Result for each of the results of `node`.
Refs results_of(Ref node);

/// Records an allocation in the kernel that is being traced, at the next offset that has this alignment.
Ref reserve_shared(inst::SharedAlloc allocation, std::int64_t alignment);
/// Records an allocation of a run-time number of bytes. Throws TraceError unless the host can compute that number.
Ref reserve_shared(Ref bytes, std::int64_t alignment);

/// `pointer`, with an assertion that is made only if the result is used.
Ref guard(Ref pointer, Ref condition, std::string_view message, const Refs& values);

/// Whether the trace is to check the bounds of tensors.
bool assertions_enabled();

/// `index`, known to be a multiple of `divisor` once host values have passed checks that this adds. Nothing if it
/// depends on a thread's own values in a way that no such check can settle. "{}" in `message` is the number that fails.
std::optional<Ref> require_multiple(Ref index, std::int64_t divisor, const std::string& message);

/// A word that each call passes to the host function, and so stays out of the graph and its hash.
Ref bind_word(std::uint64_t word);

/// The launch of the kernel that is being traced. Throws TraceError outside a kernel.
inst::Launch traced_launch();

/// An operand of a node of this trace, as a value.
CUTEJIT_EXPORT Ref value_of(NodeId operand);

/// The instruction that computes `value`, if that is an `X`.
template <Instruction X>
std::optional<X> producer_of(Ref value) {
  if (value.is_constant()) return std::nullopt;
  const Input id{value};
  return try_as<X>(traced_graph()[id]);
}

/// Throws TraceError if what was recorded since the If `branch` has an effect, which its else must not swallow.
void expect_no_effect_since(Ref branch);

/// The counter of the For whose region was just opened.
Ref induction();

}  // namespace cutejit::detail

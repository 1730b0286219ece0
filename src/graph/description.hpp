// What a family of instructions is described with.
//
// A family is a struct with a field for each operand and attribute, constant `traits`, and a `describe` that names each
// field to a Describer and says what it may hold. Recording, reading, verifying and printing a node, the analysis of
// flow and the check of its target are each one Describer, so none of them has a case for any family.
#pragma once

#include "core/target.hpp"
#include "graph/node.hpp"

#include <algorithm>
#include <optional>
#include <span>

namespace cutejit::detail {

enum class Effect : std::uint8_t {
  Pure,      ///< Its operands decide its result, so equal nodes are merged.
  Reads,     ///< It is not merged, but it is dropped when its result is unused.
  Writes,    ///< It is always kept.
  Blocking,  ///< It is always kept, and it may wait for other threads.
};

enum class Place : std::uint8_t { Anywhere, Host, Kernel };

/// Who must reach an instruction before it executes.
enum class Party : std::uint8_t {
  Thread,     ///< Each thread executes it alone.
  Mask,       ///< The lanes that its operand `mask` names.
  Warp,       ///< The lanes that have not exited.
  WholeWarp,  ///< All 32 lanes.
  Warpgroup,  ///< All 128 threads.
};

/// What holds for every instruction of a family.
struct Traits {
  std::string_view name;  ///< In dumps and messages. Where users have a name for the instruction, it is that.
  Effect effect = Effect::Writes;
  Place place = Place::Kernel;
  Party party = Party::Thread;
  Feature needs = Feature::Baseline;

  [[nodiscard]] constexpr bool is_always_kept() const { return effect == Effect::Writes || effect == Effect::Blocking; }
  [[nodiscard]] constexpr bool is_collective() const { return party != Party::Thread; }
};

/// An operand. To record an instruction, give it a value of the running trace.
struct Input {
  Input() = default;
  /// Throws TraceError if `value` cannot be used at this point of the trace.
  CUTEJIT_EXPORT Input(Ref value);
  Input(NodeId node, std::size_t at) : id(node), position(static_cast<std::uint32_t>(at)) {}

  operator NodeId() const { return id; }

  NodeId id = no_node;
  std::uint32_t position = 0;  ///< Among the operands of the node that it was read from.
};

/// A list of operands. One that was read from a node is a view of that node.
class Inputs {
 public:
  Inputs() = default;
  Inputs(std::span<const Ref> values);
  Inputs(std::span<Ref> values) : Inputs(std::span<const Ref>{values}) {}
  Inputs(const Refs& values) : Inputs(std::span{values}) {}
  Inputs(std::span<const NodeId> ids, std::size_t first_position) : viewed_(ids), first_position_(first_position) {}

  [[nodiscard]] std::span<const NodeId> ids() const { return recorded_.empty() ? viewed_ : recorded_; }
  [[nodiscard]] std::size_t size() const { return ids().size(); }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] std::size_t first_position() const { return first_position_; }
  Input operator[](std::size_t i) const { return {ids()[i], first_position_ + i}; }

  /// This list's part of `words`, which has a word for each operand of the node.
  template <class Word>
  [[nodiscard]] std::span<Word> among(Word* words) const {
    return {words + first_position_, size()};
  }

 private:
  std::vector<NodeId> recorded_;
  std::span<const NodeId> viewed_;
  std::size_t first_position_ = 0;
};

/// An operand for each of x, y and z.
using InputDims = std::array<Input, 3>;

/// The nodes in an operand field, whichever kind it is.
inline std::span<const Input> nodes_in(const Input& field) { return {&field, 1}; }
inline std::span<const Input> nodes_in(const InputDims& field) { return field; }
inline std::span<const NodeId> nodes_in(const Inputs& field) { return field.ids(); }
inline std::span<const Input> nodes_in(const std::optional<Input>& field) {
  return field ? nodes_in(*field) : std::span<const Input>{};
}

/// An attribute that is a list of `T`. It is a view of numbers that outlive it.
template <class T>
struct List {
  std::span<const std::int64_t> numbers;

  [[nodiscard]] std::size_t size() const { return numbers.size(); }
  T operator[](std::size_t i) const { return static_cast<T>(numbers[i]); }
};

using TypeSet = EnumSet<Type>;

/// The sets of types that many operands accept.
namespace types {
using enum Type;
inline constexpr TypeSet integers{I8, I16, I32, I64, Index, U8, U16, U32, U64};
inline constexpr TypeSet wide_floats{F32, F64};
inline constexpr TypeSet floats = wide_floats | TypeSet{E2M3, E3M2, UE8M0, E4M3, E5M2, F16, BF16, TF32};
inline constexpr TypeSet scalars = integers | floats | Bool;
inline constexpr TypeSet own_shared{SharedPtr};
inline constexpr TypeSet any_shared{SharedPtr, PeerPtr};
inline constexpr TypeSet memory = any_shared | GlobalPtr;
}  // namespace types

/// What an instruction does to the memory that an operand leads to.
enum class Use : std::uint8_t { None, Reads, Writes, Updates };

/// What a family's `describe` talks to. Each derived class hides the calls that it cares about.
///
/// The calls that take a field are made in every case and in one order, since that is the order of a node's storage.
/// Attributes come first, so that the rules of operands can depend on them.
class Describer {
 public:
  explicit Describer(const Graph& graph) : graph_(graph) {}

  /// An enum that says which member of the family this is. Its `name_of` is the node's name in dumps.
  void variant(auto& /*field*/) {}
  /// A bool, integer or enum; an optional one; three integers; or a List.
  void attribute(std::string_view /*name*/, auto& /*field*/) {}
  /// The one attribute that is a string.
  void text(std::string_view /*name*/, std::string_view& /*field*/) {}
  /// An Input, an optional one, InputDims or Inputs.
  void operand(std::string_view /*name*/, auto& /*field*/, TypeSet /*accepted*/, Use /*use*/ = Use::None) {}

  /// The node is a value of this type.
  void result(Type /*type*/) {}
  /// The node is a value of the type in `field`.
  void chosen_result(Type& /*field*/, TypeSet /*accepted*/) {}
  /// The node has `count` results, each of which a Result node picks.
  void results(Type /*type*/, int /*count*/) {}
  /// As `results`, where each has a type of its own.
  void mixed_results(List<Type> /*types*/) {}

  /// The node owns from one to `most` regions.
  void regions(std::size_t /*most*/) {}
  /// A rule that the calls above cannot state. `rule` completes "it breaks the rule that".
  void expect(bool /*holds*/, std::string_view /*rule*/) {}
  /// This form of the instruction, which users know as `what`, needs more than the family's traits say.
  void needs(Feature /*feature*/, std::string_view /*what*/) {}

  /// The type of an operand that has been described already.
  [[nodiscard]] Type type(NodeId operand) const { return graph_[operand].type; }
  /// The instruction that computes such an operand. If that is no `X`, all fields have their defaults.
  template <class X>
  [[nodiscard]] X producer(std::type_identity<X> /*family*/, NodeId operand) const;

 protected:
  const Graph& graph_;
};

/// Names a family to `Describer::producer`.
template <class X>
inline constexpr std::type_identity<X> made_by;

/// The base of a family that has neither operands, attributes nor results.
struct NoFields {
  static void describe(auto& /*describer*/) {}
};

/// A list of families.
template <class... Xs>
struct FamilyList {
  template <class X>
  static constexpr bool contains = (std::same_as<X, Xs> || ...);

  template <class... Ys>
  constexpr FamilyList<Xs..., Ys...> operator+(FamilyList<Ys...> /*more*/) const {
    return {};
  }
};

/// How dumps show the enums that several families use. Each gives no text for a value that does not exist.
std::string_view name_of(Type type);
std::string_view name_of(CacheHint hint);
std::string_view name_of(MemoryOrder order);
std::string_view name_of(ThreadScope scope);
std::string_view name_of(Reduction reduction);
std::string_view name_of(Requirement when);
std::string_view name_of(AtomicKind kind);
std::string_view name_of(ShuffleMode mode);
std::string_view name_of(Op op);
std::string_view name_of(MathFunction function);

}  // namespace cutejit::detail

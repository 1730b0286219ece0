// All families of instructions, and reading a node as its family.
#pragma once

#include "graph/instructions/arithmetic.hpp"
#include "graph/instructions/async_copy.hpp"
#include "graph/instructions/atomic.hpp"
#include "graph/instructions/barrier.hpp"
#include "graph/instructions/control.hpp"
#include "graph/instructions/foreign.hpp"
#include "graph/instructions/host.hpp"
#include "graph/instructions/launch_control.hpp"
#include "graph/instructions/matrix.hpp"
#include "graph/instructions/mbarrier.hpp"
#include "graph/instructions/memory.hpp"
#include "graph/instructions/message.hpp"
#include "graph/instructions/pairs.hpp"
#include "graph/instructions/registers.hpp"
#include "graph/instructions/scalar.hpp"
#include "graph/instructions/tcgen05.hpp"
#include "graph/instructions/tensor_map.hpp"
#include "graph/instructions/tensor_memory.hpp"
#include "graph/instructions/thread.hpp"
#include "graph/instructions/timeline.hpp"
#include "graph/instructions/tma.hpp"
#include "graph/instructions/variable.hpp"
#include "graph/instructions/warp.hpp"
#include "graph/instructions/wgmma.hpp"

namespace cutejit::detail {

/// The families that `Lowering` compiles itself, alike for the GPU, the host and the emulator.
using CommonFamilies = decltype(inst::ScalarFamilies{} + inst::VariableFamilies{} + inst::ControlFamilies{});

using Families =
    decltype(CommonFamilies{} + inst::HostFamilies{} + inst::MessageFamilies{} + inst::ForeignFamilies{} +
             inst::MemoryFamilies{} + inst::ThreadFamilies{} + inst::RegisterFamilies{} + inst::WarpFamilies{} +
             inst::BarrierFamilies{} + inst::MbarrierFamilies{} + inst::AtomicFamilies{} + inst::AsyncCopyFamilies{} +
             inst::TmaFamilies{} + inst::MatrixFamilies{} + inst::WgmmaFamilies{} + inst::ArithmeticFamilies{} +
             inst::TensorMapFamilies{} + inst::PairFamilies{} + inst::TimelineFamilies{} +
             inst::TensorMemoryFamilies{} + inst::Tcgen05Families{} + inst::LaunchControlFamilies{});

/// The families that only tell a tool something, and leave no instruction in a kernel for a GPU.
using Remarks = FamilyList<inst::Name, inst::RacyMemory, inst::RacyAccesses, inst::TimelineNote, inst::TimelineSite>;

template <class X>
concept Instruction = Families::contains<X>;

/// An instruction that each target of kernels, the GPU and the emulator, must supply.
template <class X>
concept KernelInstruction = Instruction<X> && !CommonFamilies::contains<X> && X::traits.place != Place::Host;

/// An array that has `make(std::type_identity<X>{})` for each family `X`, at its number.
template <class Make>
constexpr auto for_all_families(const Make& make) {
  return
      [&]<class... Xs>(FamilyList<Xs...> /*all*/) { return std::array{make(std::type_identity<Xs>{})...}; }(Families{});
}

template <Instruction X>
inline constexpr Family family_of = []<class... Xs>(FamilyList<Xs...> /*all*/) {
  constexpr std::array is_it{std::same_as<X, Xs>...};
  return static_cast<Family>(std::ranges::find(is_it, true) - is_it.begin());
}(Families{});

inline constexpr auto all_traits = []<class... Xs>(FamilyList<Xs...> /*all*/) {
  return std::array{Xs::traits...};
}(Families{});

inline const Traits& traits_of(const Node& node) { return all_traits[static_cast<std::size_t>(node.family)]; }

/// Whether `node` is of one of these families.
template <Instruction... Xs>
bool isa(const Node& node) {
  return ((node.family == family_of<Xs>) || ...);
}

template <class... Xs>
bool is_among(FamilyList<Xs...> /*families*/, const Node& node) {
  return isa<Xs...>(node);
}

/// Fills the fields of a description from a node. In the node's attributes, the length of each list or optional field
/// stands in front of it. Whatever a malformed node lacks is read as zero.
class Decoder {
 public:
  explicit Decoder(const Node& node) : node_(node) {}

  /// Whether the node had exactly what the description has read.
  [[nodiscard]] bool was_exact() const {
    return operands_ == node_.operands.size() && attributes_ == node_.attributes.size();
  }

  template <class Enum>
  void variant(Enum& field) const {
    field = static_cast<Enum>(node_.variant);
  }
  void text(std::string_view /*name*/, std::string_view& field) const { field = node_.text; }
  void attribute(std::string_view /*name*/, auto& field) { read(field); }
  void operand(std::string_view /*name*/, auto& field, TypeSet /*accepted*/, Use /*use*/ = Use::None) { read(field); }
  void chosen_result(Type& field, TypeSet /*accepted*/) const { field = node_.type; }

  // Decoding ignores the rules, so it needs no graph, and the compiler drops the code that states them.
  static void result(Type /*type*/) {}
  static void results(Type /*type*/, int /*count*/) {}
  static void mixed_results(List<Type> /*types*/) {}
  static void regions(std::size_t /*most*/) {}
  static void expect(bool /*holds*/, std::string_view /*rule*/) {}
  static void needs(Feature /*feature*/, std::string_view /*what*/) {}
  static Type type(NodeId /*operand*/) { return Type::Void; }
  template <class X>
  static X producer(std::type_identity<X> /*family*/, NodeId /*operand*/) {
    return {};
  }

 private:
  /// The next `count` of `all`, of which `used` have been read.
  template <class T>
  static std::span<const T> take(const std::vector<T>& all, std::size_t& used, std::size_t count) {
    const bool has_them = used <= all.size() && count <= all.size() - used;
    const std::span<const T> taken = has_them ? std::span{all}.subspan(used, count) : std::span<const T>{};
    used = has_them ? used + count : all.size() + 1;
    return taken;
  }

  std::int64_t next_number() {
    const std::size_t at = attributes_++;
    return at < node_.attributes.size() ? node_.attributes[at] : 0;
  }

  template <class Number>
  void read(Number& field) {
    field = static_cast<Number>(next_number());
  }
  void read(Input& field) {
    const std::size_t at = operands_++;
    field = {at < node_.operands.size() ? node_.operands[at] : no_node, at};
  }
  void read(Inputs& field) {
    const std::size_t first = operands_;
    field = {take(node_.operands, operands_, next_number()), first};
  }
  template <class T>
  void read(List<T>& field) {
    const std::size_t count = next_number();
    field.numbers = take(node_.attributes, attributes_, count);
  }
  template <class T>
  void read(std::optional<T>& field) {
    if (next_number() != 0) read(field.emplace());
  }
  template <class T, std::size_t count>
  void read(std::array<T, count>& field) {
    for (T& element : field) read(element);
  }

  const Node& node_;
  std::size_t operands_ = 0;
  std::size_t attributes_ = 0;
};

/// The fields of `node`, which must be an `X`. Its lists and its text are views of the node.
template <Instruction X>
X as(const Node& node) {
  X instruction{};
  Decoder decoder{node};
  instruction.describe(decoder);
  return instruction;
}

template <Instruction X>
std::optional<X> try_as(const Node& node) {
  return isa<X>(node) ? std::optional{as<X>(node)} : std::nullopt;
}

/// Calls `visitor` with the fields of `node`, whichever family it is of. All calls must return one type.
template <class Visitor>
auto visit(const Node& node, const Visitor& visitor) {
  static constexpr auto table = for_all_families([]<class X>(std::type_identity<X> /*family*/) {
    return +[](const Node& visited, const Visitor& call) { return call(as<X>(visited)); };
  });
  return table[static_cast<std::size_t>(node.family)](node, visitor);
}

/// Has the family of `node` describe it to `describer`.
template <std::derived_from<Describer> D>
void describe_to(D& describer, const Node& node) {
  visit(node, [&](auto instruction) { instruction.describe(describer); });
}

template <class X>
X Describer::producer(std::type_identity<X> /*family*/, NodeId operand) const {
  return try_as<X>(graph_[operand]).value_or(X{});
}

}  // namespace cutejit::detail

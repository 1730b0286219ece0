#include "decoder.hpp"

#include <algorithm>
#include <utility>

namespace ptx_runner {
namespace {

using Form = Operand::Form;

std::optional<Space> space_named(std::string_view name) {
  if (name == "global" || name == "const") return Space::global;
  if (name == "shared" || name == "shared::cta") return Space::shared;
  if (name == "shared::cluster") return Space::cluster;
  if (name == "local") return Space::local;
  if (name == "param" || name == "param::entry") return Space::parameter;
  return std::nullopt;
}

/// Removes the first of `modifiers` that `meaning_of` knows, and gives its meaning.
auto take_first(std::vector<std::string_view>& modifiers, const auto& meaning_of) -> decltype(meaning_of("")) {
  for (auto modifier = modifiers.begin(); modifier != modifiers.end(); ++modifier) {
    if (const auto meaning = meaning_of(*modifier)) {
      modifiers.erase(modifier);
      return meaning;
    }
  }
  return std::nullopt;
}

}  // namespace

Decoder::Decoder(Names& names, const Statement& statement)
    : names_(names), statement_(statement), end_(statement.operands.size()) {
  const std::string_view opcode = statement.opcode;
  for (std::size_t start = 0; start < opcode.size();) {
    modifiers_.push_back(opcode.substr(start, opcode.find('.', start) - start));
    start += modifiers_.back().size() + 1;
  }
}

std::optional<Condition> Decoder::guard() {
  const auto& guard = statement_.guard;
  if (!guard) return std::nullopt;
  return Condition{names_.source(statement_.scope, guard->name), guard->negated};
}

bool Decoder::has(std::string_view modifier) {
  const auto found = std::ranges::find(modifiers_, modifier);
  if (found == modifiers_.end()) return false;
  modifiers_.erase(found);
  return true;
}

std::string_view Decoder::any_of(Words choices) {
  for (const std::string_view choice : choices) {
    if (has(choice)) return choice;
  }
  return {};
}

std::string_view Decoder::one_of(Words choices) {
  if (const std::string_view found = any_of(choices); !found.empty()) return found;
  std::string listed;
  for (const std::string_view choice : choices) listed += join(" .", choice);
  fail("it is supported only with one of", listed);
}

void Decoder::ignore(Words modifiers) {
  for (const std::string_view modifier : modifiers) has(modifier);
}

void Decoder::ignore_ordering() {
  ignore({"weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "sc", "cta", "cluster", "gpu", "sys"});
}

void Decoder::ignore_cache_hints() {
  if (has("L2::cache_hint")) {
    require(end_ > next_, "the cache policy is missing");
    --end_;
  }
  ignore({"ca", "cg", "cs", "lu", "cv", "wb", "wt", "nc"});
  std::erase_if(modifiers_, [](std::string_view word) { return word.starts_with("L1::") || word.starts_with("L2::"); });
}

std::optional<int> Decoder::numbered(std::string_view prefix, std::string_view suffix) {
  return take_first(modifiers_, [&](std::string_view word) -> std::optional<int> {
    if (!word.starts_with(prefix)) return std::nullopt;
    int number = 0;
    const auto [end, error] = std::from_chars(word.begin() + prefix.size(), word.end(), number);
    if (error != std::errc{} || std::string_view{end, word.end()} != suffix) return std::nullopt;
    return number;
  });
}

Type Decoder::type() {
  const std::optional<Type> found = take_first(modifiers_, type_named);
  if (!found) fail("a type is missing, or is not supported");
  return *found;
}

Space Decoder::space() { return take_first(modifiers_, space_named).value_or(Space::generic); }

Rounding Decoder::rounding() {
  if (has("rz")) return Rounding::toward_zero;
  if (has("rm")) return Rounding::down;
  if (has("rp")) return Rounding::up;
  if (has("rna")) return Rounding::nearest_away;
  ignore({"rn"});
  return Rounding::nearest_even;
}

bool Decoder::next_is_predicate() const {
  return peek() != nullptr && names_.register_bits(statement_.scope, peek()->name) == 1;
}

const Operand& Decoder::take() {
  require(next_ < end_, "an operand is missing");
  return statement_.operands[next_++];
}

Slot Decoder::target_of(const Operand& operand) {
  require(operand.form == Form::name && !operand.negated && operand.value == 0, "operand ", next_,
          " must be a register");
  return names_.target(statement_.scope, operand.name);
}

Slot Decoder::source_of(const Operand& operand, const Type& type) {
  if (operand.form == Form::name && !operand.negated)
    return names_.source(statement_.scope, operand.name, operand.value);
  if (operand.form == Form::integer) {
    require(type.format == nullptr || operand.value == 0, "operand ", next_, " is an integer, where a float belongs");
    return constant(operand.value);
  }
  require(operand.form == Form::single || operand.form == Form::real, "operand ", next_,
          " must be a register or a number");
  const FloatFormat& written = operand.form == Form::single ? f32 : f64;
  if (type.format == nullptr || type.format == &written) return constant(operand.value);
  return constant(type.format->encode(written.decode(operand.value)));
}

std::vector<Slot> Decoder::slots_of(const Operand& operand, const std::function<Slot(const Operand&)>& slot_of) {
  std::vector<Slot> slots;
  for (const Operand& part : operand.form == Form::list ? std::span{operand.parts} : std::span{&operand, 1}) {
    slots.push_back(slot_of(part));
    if (names_.register_bits(statement_.scope, part.name) == 128) slots.push_back(slots.back() + 1);
  }
  require(!slots.empty(), "operand ", next_, " is empty");
  return slots;
}

Slot Decoder::target() {
  const std::vector<Slot> slots = targets();
  require(slots.size() == 1, "operand ", next_, " must be one register");
  return slots[0];
}

Slot Decoder::source(const Type& type) {
  const std::vector<Slot> slots = sources(type);
  require(slots.size() == 1, "operand ", next_, " must be one value");
  return slots[0];
}

std::vector<Slot> Decoder::targets() {
  return slots_of(take(), [&](const Operand& part) { return target_of(part); });
}

std::vector<Slot> Decoder::sources(const Type& type) {
  return slots_of(take(), [&](const Operand& part) { return source_of(part, type); });
}

std::pair<Slot, Slot> Decoder::target_pair() {
  const Operand& operand = take();
  if (operand.form == Form::pair) return {target_of(operand.parts[0]), target_of(operand.parts[1])};
  return {target_of(operand), names_.target(statement_.scope, "_")};
}

Condition Decoder::condition() {
  Operand operand = take();
  const bool negated = std::exchange(operand.negated, false);
  return {source_of(operand, {}), negated};
}

Address Decoder::address_of(const Operand& base, Space space) {
  if (base.form == Form::name) return {space, names_.source(statement_.scope, base.name), base.value};
  return {space, source_of(base, {}), 0};
}

Address Decoder::address(Space space) {
  const Operand& operand = take();
  require(operand.form == Form::address && operand.parts.size() == 1, "operand ", next_, " must be an address");
  return address_of(operand.parts[0], space);
}

std::pair<Address, std::vector<Slot>> Decoder::tensor_address() {
  const Operand& operand = take();
  require(operand.form == Form::address && operand.parts.size() == 2, "operand ", next_,
          " must be a map and coordinates");
  return {address_of(operand.parts[0], Space::generic),
          slots_of(operand.parts[1], [&](const Operand& part) { return source_of(part, {}); })};
}

Bits Decoder::immediate() {
  const Operand& operand = take();
  require(operand.form == Form::integer, "operand ", next_, " must be a number");
  return operand.value;
}

int Decoder::label() { return names_.label(statement_.scope, take().name); }

std::vector<int> Decoder::labels() { return names_.labels(statement_.scope, take().name); }

void Decoder::require_all_used() const {
  if (!modifiers_.empty()) fail("the modifier .", modifiers_.front(), " is not supported here");
  require(next_ == end_, "operand ", next_ + 1, " is not supported here");
}

}  // namespace ptx_runner

// Hands out the modifiers and operands of one statement.
#pragma once

#include "memory.hpp"
#include "names.hpp"
#include "numbers.hpp"

namespace ptx_runner {

/// Each modifier and operand is used up when it is asked for, and a statement with any left over is refused. So a form
/// of an instruction that nobody has thought about cannot run as if it were another.
class Decoder {
 public:
  using Words = std::initializer_list<std::string_view>;

  Decoder(Names& names, const Statement& statement);

  [[nodiscard]] std::optional<Condition> guard();

  /// The parts of the opcode that are left.
  [[nodiscard]] const std::vector<std::string_view>& modifiers() const { return modifiers_; }

  bool has(std::string_view modifier);

  /// The one of `choices` that is present, or an empty string.
  std::string_view any_of(Words choices);

  /// The one of `choices` that is present. There must be one.
  std::string_view one_of(Words choices);

  /// Accepts modifiers that change nothing in a functional model.
  void ignore(Words modifiers);

  /// Accepts those of order and scope. Each access takes effect at once and for all, which satisfies any of them.
  void ignore_ordering();

  /// Accepts those about caches, and drops the last operand if that is a cache policy.
  void ignore_cache_hints();

  /// The N of a modifier that is `prefix`, N and `suffix`, such as `.x4` or `.2d`.
  std::optional<int> numbered(std::string_view prefix, std::string_view suffix = "");

  /// The first type that is left.
  Type type();

  /// The first state space that is left, or else the generic one.
  Space space();

  /// The rounding of a floating-point result. It is to nearest if none is named.
  Rounding rounding();

  /// The next operand, or null.
  [[nodiscard]] const Operand* peek() const { return next_ < end_ ? &statement_.operands[next_] : nullptr; }
  [[nodiscard]] bool next_is(Operand::Form form) const { return peek() != nullptr && peek()->form == form; }
  [[nodiscard]] bool next_is_predicate() const;
  [[nodiscard]] std::size_t operands_left() const { return end_ - next_; }

  Slot target();

  /// A floating-point literal is converted to `type`.
  Slot source(const Type& type = {});

  /// `{a, b}`, or one operand without braces. A register of 128 bits counts as two of 64.
  std::vector<Slot> targets();
  std::vector<Slot> sources(const Type& type = {});

  /// `a|b`, or `a` and then the slot that nothing reads.
  std::pair<Slot, Slot> target_pair();

  Condition condition();
  Address address(Space space);

  /// `[map, {x, y}]`
  std::pair<Address, std::vector<Slot>> tensor_address();

  Bits immediate();
  int label();
  std::vector<int> labels();

  /// Drops an operand that changes nothing in a functional model.
  void skip() { take(); }

  Slot constant(Bits value) { return names_.constant(value); }
  [[nodiscard]] Slot carry() const { return names_.carry(); }

  void require_all_used() const;

 private:
  const Operand& take();
  Slot target_of(const Operand& operand);
  Slot source_of(const Operand& operand, const Type& type);
  Address address_of(const Operand& base, Space space);
  std::vector<Slot> slots_of(const Operand& operand, const std::function<Slot(const Operand&)>& slot_of);

  Names& names_;
  const Statement& statement_;
  std::vector<std::string_view> modifiers_;
  std::size_t next_ = 0;
  std::size_t end_;
};

}  // namespace ptx_runner

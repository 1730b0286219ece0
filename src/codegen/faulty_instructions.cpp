#include "codegen/workarounds.hpp"
#include "core/format.hpp"
#include "core/support.hpp"

#include <llvm/ADT/StringExtras.h>

#include <set>

namespace cutejit::detail {
namespace {

/// One line of PTX, in words.
struct Instruction {
  explicit Instruction(llvm::StringRef line) {
    const auto [first, rest] = llvm::getToken(line);
    opcode = first;
    type = first.rsplit('.').second;
    has_several_results = rest.ltrim().starts_with("{");
    llvm::SmallVector<llvm::StringRef> words;
    llvm::SplitString(rest, words, " \t,;{}");
    operands.assign(words.begin(), words.end());
  }

  std::string_view opcode;
  std::string_view type;
  bool has_several_results;
  llvm::SmallVector<std::string_view> operands;  ///< The results first.
};

/// The registers that the assembler may see as the negation of another. It sees through much, so these are all but
/// those that only ever get a constant, a loaded value, a minimum or a signed maximum.
std::set<std::string_view> possible_negations(std::span<const std::string_view> lines) {
  std::set<std::string_view> registers;
  for (const std::string_view line : lines) {
    const auto [opcode, type, has_several_results, operands] = Instruction{line};
    if (operands.size() < 2 || opcode.starts_with("ld.") || opcode.starts_with("min.") || opcode.starts_with("max.s"))
      continue;
    if (opcode.starts_with("mov.") && !operands.back().starts_with('%')) continue;
    registers.insert(operands.begin(), operands.begin() + (has_several_results ? 2 : 1));
  }
  return registers;
}

/// Moves the upper half of the 64-bit `whole` into `half`, by way of the register `%wide`.
std::string upper_half(std::string_view half, std::string_view whole) {
  return fmt::format("shr.u64 %wide, {}, 32; cvt.u32.u64 {}, %wide;", whole, half);
}

/// Shifts the signed `value` of `bits` bits right by a constant. The assembler fuses `shr.s32` with a negation before
/// it and an addition after it, into an instruction that negates after the shift. It fuses nothing with `bfe`.
std::string shifted_right(std::string_view result, std::string_view value, int bits, std::string_view count) {
  if (bits == 32) return fmt::format("bfe.s32 {}, {}, {}, 32;", result, value, count);
  return fmt::format("shr.s{} {}, {}, {};", bits, result, value, count);
}

bool is_zero(std::string_view operand) { return operand == "0" || operand == "0d0000000000000000"; }

bool multiplies_16_rows_of_doubles(std::string_view line) {
  return contains(line, "mma.sync.aligned.m16") && contains(line, ".f64");
}

/// What the remedy for one instruction depends on, in the rest of the text.
struct Surroundings {
  std::set<std::string_view> negations;
  bool has_wide_double_mma;
};

/// The statements to write in the place of `instruction`, if any.
std::optional<std::string> replacement(const Instruction& instruction, const Surroundings& surroundings) {
  const auto& [opcode, type, has_several_results, x] = instruction;
  const auto& [negations, has_wide_double_mma] = surroundings;

  // It folds a choice between sums and zeros into such an mma, and then keeps only the first half of the sums.
  if (has_wide_double_mma && (opcode == "selp.f64" || opcode == "selp.b64") && is_zero(x[1]) != is_zero(x[2])) {
    return fmt::format(".reg .b64 %mask; selp.b64 %mask, {}, {}; and.b64 {}, {}, %mask;",
                       is_zero(x[1]) ? "0, -1" : "-1, 0", x[3], x[0], is_zero(x[1]) ? x[2] : x[1]);
  }

  // The assembler widens the negation of the least 16-bit integer to +32768.
  if (opcode == "neg.s16") return fmt::format("not.b16 {0}, {1}; add.s16 {0}, {0}, 1;", x[0], x[1]);

  // It takes a magnitude never to be negative, though that of the least integer is.
  if (opcode.starts_with("abs.s")) {
    const int bits = parse_integer<int>(type.substr(1)).value_or(0);
    return fmt::format(".reg .s{2} %sign; {3} xor.b{2} {0}, {1}, %sign; sub.s{2} {0}, {0}, %sign;", x[0], x[1], bits,
                       shifted_right("%sign", x[1], bits, std::to_string(bits - 1)));
  }

  if (opcode == "shr.s32" && negations.contains(x[1]) && !x[2].starts_with('%'))
    return shifted_right(x[0], x[1], 32, x[2]);

  // It drops the sign in max(max(a, -b), c), as it fuses the two into one instruction.
  if ((opcode == "min.s32" || opcode == "max.s32") && (negations.contains(x[1]) || negations.contains(x[2]))) {
    return fmt::format(".reg .pred %first; setp.{3}.s32 %first, {1}, {2}; selp.b32 {0}, {1}, {2}, %first;", x[0], x[1],
                       x[2], opcode == "min.s32" ? "lt" : "gt");
  }

  // Where it finds that an operand is 0, it cancels this against a signed minimum with 0, as if they had one order.
  // LLVM has removed those whose 0 it knows.
  if ((opcode == "max.u32" || opcode == "max.u64") && x[1].starts_with('%') && x[2].starts_with('%')) {
    return fmt::format(
        ".reg .{3} %excess; min.{3} %excess, {1}, {2}; sub.{3} %excess, {1}, %excess; add.{3} {0}, {2}, %excess;", x[0],
        x[1], x[2], type);
  }

  // It fuses this product into a 64-bit subtraction, and loses the carry where the subtrahend's low half is 0.
  if (opcode == "mul.hi.u32" || opcode == "mul.hi.s32")
    return fmt::format(".reg .b64 %wide; mul.wide.{} %wide, {}, {}; {}", type, x[1], x[2], upper_half(x[0], "%wide"));

  // In a loop it takes the upper half of `counter * n` to be `counter` times the upper half of `n`.
  if (opcode == "mov.b64" && has_several_results && x.size() == 3 && x[1] != "_")
    return fmt::format(".reg .b64 %wide; {}{}", x[0] == "_" ? "" : fmt::format("cvt.u32.u64 {}, {}; ", x[0], x[2]),
                       upper_half(x[1], x[2]));
  return std::nullopt;
}

}  // namespace

std::string without_faulty_instructions(std::string_view ptx) {
  const std::vector<std::string_view> lines = lines_of(ptx);
  const Surroundings surroundings{possible_negations(lines), std::ranges::any_of(lines, multiplies_16_rows_of_doubles)};
  std::string result;
  result.reserve(ptx.size());
  bool is_inline = false;
  for (const std::string_view line : lines) {
    if (line == "\t// begin inline asm" || line == "\t// end inline asm") is_inline = contains(line, "begin");
    // It stays one line, as errors and reports count lines.
    const std::optional<std::string> other = is_inline ? std::nullopt : replacement(Instruction{line}, surroundings);
    result.append(other ? fmt::format("\t{{ {} }}", *other) : line).push_back('\n');
  }
  return result;
}

}  // namespace cutejit::detail

#include "error.hpp"
#include "lexer.hpp"
#include "numbers.hpp"
#include "syntax.hpp"

#include <bit>
#include <cctype>

namespace ptx_runner {
namespace {

using Form = Operand::Form;

Bits digits(std::string_view text, int base) {
  Bits value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  require(error == std::errc{} && end == text.end(), "`", text, "` is not a number");
  return value;
}

Operand number(std::string_view text) {
  if (text.ends_with('U')) text.remove_suffix(1);
  if (text.find('.') != std::string_view::npos) {
    double value = 0;
    require(std::from_chars(text.begin(), text.end(), value).ptr == text.end(), "`", text, "` is not a number");
    return {.form = Form::real, .value = std::bit_cast<Bits>(value)};
  }
  if (text.size() < 2 || text[0] != '0') return {.form = Form::integer, .value = digits(text, 10)};
  switch (std::tolower(text[1])) {
    case 'f': return {.form = Form::single, .value = digits(text.substr(2), 16)};
    case 'd': return {.form = Form::real, .value = digits(text.substr(2), 16)};
    case 'x': return {.form = Form::integer, .value = digits(text.substr(2), 16)};
    case 'b': return {.form = Form::integer, .value = digits(text.substr(2), 2)};
    default: return {.form = Form::integer, .value = digits(text, 8)};
  }
}

Operand negative(Operand operand) {
  require(operand.form == Form::integer || operand.form == Form::real, "only a number can have a minus sign");
  operand.value = operand.form == Form::real ? operand.value ^ Bits{1} << 63 : -operand.value;
  return operand;
}

std::optional<Space> space_declared_by(std::string_view directive) {
  if (directive == ".global" || directive == ".const") return Space::global;
  if (directive == ".shared") return Space::shared;
  if (directive == ".local") return Space::local;
  return std::nullopt;
}

class Parser {
 public:
  explicit Parser(Lexer& lexer) : in_(lexer) {}

  Syntax module() {
    Syntax syntax;
    while (!in_.peek().empty()) {
      if (skip_annotation() || in_.accept(".visible") || in_.accept(".weak") || in_.accept(".extern")) continue;
      const std::string_view directive = in_.take();
      if (directive == ".version") {
        in_.take();
      } else if (directive == ".target") {
        syntax.target = in_.peek();
        in_.skip_line();
      } else if (directive == ".address_size") {
        in_.expect("64");
      } else if (directive == ".entry") {
        syntax.entries.push_back(entry());
      } else if (directive == ".func" || directive == ".section") {
        skip_definition();  // A `call` is refused where it stands, so no function's body is ever needed.
      } else if (const auto space = space_declared_by(directive)) {
        syntax.variables.push_back(variable(*space));
        in_.expect(";");
      } else {
        fail("`", directive, "` is not supported here");
      }
    }
    return syntax;
  }

 private:
  /// Skips a directive that speaks only to a debugger or to the assembler, if one is next.
  bool skip_annotation() {
    if (in_.peek() == ".loc" || in_.peek() == ".file") {
      in_.skip_line();
      return true;
    }
    if (in_.peek() != ".pragma") return false;
    skip_definition();
    return true;
  }

  /// Skips to the end of a declaration, or of its body if it has one.
  void skip_definition() {
    for (int depth = 0;;) {
      const std::string_view token = in_.take();
      depth += int{token == "{"} - int{token == "}"};
      if (depth == 0 && (token == "}" || token == ";")) return;
    }
  }

  Bits integer() {
    const Operand read = term();
    require(read.form == Form::integer, "expected an integer");
    return read.value;
  }

  Extents extents() {
    Extents read{1, 1, 1};
    for (unsigned& extent : read) {
      extent = static_cast<unsigned>(integer());
      if (!in_.accept(",")) break;
    }
    return read;
  }

  Variable variable(Space space) {
    Variable read{.name = {}, .space = space};
    int element_bytes = 0;
    bool describes_pointee = false;  // What follows `.ptr` is about the memory that a parameter points to.
    while (in_.peek().starts_with('.')) {
      const std::string_view word = in_.take().substr(1);
      if (word == "align") {
        const Bits alignment = integer();
        if (!describes_pointee) read.alignment = alignment;
      } else if (const auto type = type_named(word)) {
        element_bytes = type->bytes();
      } else {
        describes_pointee = describes_pointee || word == "ptr";
        require(describes_pointee, "a variable cannot be `.", word, "`");
      }
    }
    require(element_bytes > 0, "a variable has no type");
    read.name = in_.take();
    read.bytes = element_bytes;
    read.alignment = std::max(read.alignment, read.bytes);
    while (in_.accept("[")) {
      read.is_dynamic = in_.peek() == "]";
      read.bytes *= read.is_dynamic ? 0 : integer();
      in_.expect("]");
    }
    require(!read.is_dynamic || space == Space::shared, "only shared memory may have no size");
    if (in_.accept("=")) add_initial_value(read, operand(), element_bytes);
    return read;
  }

  static void add_initial_value(Variable& variable, const Operand& value, int element_bytes) {
    for (const Operand& part : value.parts) add_initial_value(variable, part, element_bytes);
    if (value.form == Form::list) return;
    const bool fits = value.form == Form::integer || (value.form == Form::single && element_bytes == sizeof(float)) ||
                      (value.form == Form::real && element_bytes == sizeof(double));
    require(fits, "this initial value is not supported");
    for (int i = 0; i < element_bytes; ++i) variable.initial.push_back(field(value.value, 8 * i, 8));
    require(variable.initial.size() <= variable.bytes, "there are too many initial values");
  }

  Entry entry() {
    Entry read{std::string{in_.take()}};
    if (in_.accept("(")) {
      while (in_.accept(".param")) {
        read.variables.push_back(variable(Space::parameter));
        in_.accept(",");
      }
      in_.expect(")");
    }
    while (!in_.accept("{")) {
      if (!skip_annotation()) entry_directive(read);
    }
    body(read, std::nullopt);
    read.statements.push_back({.line = in_.line(), .opcode = "ret"});
    return read;
  }

  void entry_directive(Entry& entry) {
    const std::string_view directive = in_.take();
    if (directive == ".reqntid") {
      entry.required_block = extents();
    } else if (directive == ".maxntid") {
      entry.largest_block = extents();
    } else if (directive == ".reqnctapercluster") {
      entry.required_cluster = extents();
    } else if (directive == ".maxnreg" || directive == ".minnctapersm" || directive == ".maxclusterrank") {
      integer();
    } else {
      require(directive == ".explicitcluster", "`", directive, "` is not supported on a kernel");
    }
  }

  /// Reads from just after an opening brace to just after the one that closes it.
  void body(Entry& entry, std::optional<int> parent) {
    const int scope = static_cast<int>(entry.scopes.size());
    entry.scopes.push_back({parent});
    while (!in_.accept("}")) {
      if (skip_annotation()) continue;
      if (in_.accept("{")) {
        body(entry, scope);
      } else if (in_.accept(".reg")) {
        registers(entry.scopes[scope]);
      } else if (const auto space = space_declared_by(in_.peek())) {
        in_.take();
        entry.variables.push_back(variable(*space));
        in_.expect(";");
      } else {
        label_or_statement(entry, scope);
      }
    }
  }

  void registers(Scope& scope) {
    const std::string_view type = in_.take().substr(1);
    const int bits = type == "b128" ? 128 : type_named(type).value_or(Type{}).bits();
    require(bits > 0, "registers of `.", type, "` are not supported");
    do {
      RegisterDeclaration& declared = scope.registers[std::string{in_.take()}];
      declared.bits = bits;
      if (in_.accept("<")) {
        declared.count = integer();
        in_.expect(">");
      }
    } while (in_.accept(","));
    in_.expect(";");
  }

  void label_or_statement(Entry& entry, int scope) {
    Statement read{in_.line(), scope};
    if (in_.accept("@")) read.guard = term();
    read.opcode = in_.take();
    if (in_.accept(":")) return label(entry, scope, read.opcode);
    if (read.opcode.starts_with('.')) {
      skip_definition();  // It becomes an instruction that is not supported, which spares the module's other kernels.
    } else {
      read.operands = operands_until(";");
    }
    entry.statements.push_back(std::move(read));
  }

  void label(Entry& entry, int scope, const std::string& name) {
    if (in_.accept(".branchtargets")) {
      for (const Operand& target : operands_until(";")) entry.scopes[scope].branch_targets[name].push_back(target.name);
      return;
    }
    const bool is_new = entry.scopes[scope].labels.emplace(name, entry.statements.size()).second;
    require(is_new, "the label `", name, "` is defined twice");
  }

  std::vector<Operand> operands_until(std::string_view end) {
    std::vector<Operand> read;
    while (!in_.accept(end)) {
      if (!read.empty()) in_.expect(",");
      read.push_back(operand());
    }
    return read;
  }

  Operand operand() {
    if (in_.accept("{")) return {.form = Form::list, .parts = operands_until("}")};
    if (in_.accept("(")) return {.form = Form::list, .parts = operands_until(")")};
    if (in_.accept("[")) return {.form = Form::address, .parts = operands_until("]")};
    Operand first = term();
    if (in_.accept("|")) return {.form = Form::pair, .parts = {first, term()}};
    while (in_.accept("+") || in_.peek() == "-") first.value += integer();
    return first;
  }

  Operand term() {
    if (in_.accept("-")) return negative(term());
    const bool negated = in_.accept("!");
    const std::string_view token = in_.take();
    if (std::isdigit(token[0]) != 0) return number(token);
    return {.name = std::string{token}, .negated = negated};
  }

  Lexer& in_;
};

}  // namespace

Syntax parse(std::string_view text) {
  Lexer lexer{text};
  try {
    return Parser{lexer}.module();
  } catch (const Fault& fault) {
    throw Error{join("PTX line ", lexer.line(), ": ", fault.what())};
  }
}

}  // namespace ptx_runner

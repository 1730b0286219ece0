// PTX as it is written, before any instruction has been given a meaning.
#pragma once

#include "bits.hpp"

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ptx_runner {

using Extents = std::array<unsigned, 3>;

/// `shared` is the block's own memory, and `cluster` that of any block in its cluster. Constants count as global.
enum class Space : Byte { generic, global, shared, cluster, local, parameter };

struct Operand {
  enum class Form : Byte {
    name,
    integer,  ///< `value` is the number.
    single,   ///< `value` is the bits of a float.
    real,     ///< `value` is the bits of a double.
    list,     ///< `{a, b}`
    pair,     ///< `a|b`
    address   ///< `[a]`, or `[a, {b, c}]`
  };

  Form form = Form::name;
  std::string name{};
  Bits value = 0;  ///< For a name, the offset that is added to it.
  bool negated = false;
  std::vector<Operand> parts{};
};

struct Statement {
  int line = 0;
  int scope = 0;
  std::optional<Operand> guard{};
  std::string opcode{};  ///< With its modifiers.
  std::vector<Operand> operands{};
};

struct Variable {
  std::string name;
  Space space = Space::global;
  std::size_t bytes = 0;
  std::size_t alignment = 1;
  bool is_dynamic = false;  ///< It is shared memory whose size the launch gives.
  std::vector<Byte> initial{};
};

struct RegisterDeclaration {
  int bits = 0;    ///< 1 for a predicate.
  Bits count = 0;  ///< N for `%r<N>`, and 0 for a single register.
};

/// What one pair of braces declares.
struct Scope {
  std::optional<int> parent{};
  std::map<std::string, RegisterDeclaration> registers{};
  std::map<std::string, int> labels{};  ///< Each gives the index of the statement that follows it.
  std::map<std::string, std::vector<std::string>> branch_targets{};
};

struct Entry {
  std::string name;
  std::vector<Variable> variables{};  ///< Its parameters come first, in their order.
  std::optional<Extents> required_block{};
  std::optional<Extents> largest_block{};
  std::optional<Extents> required_cluster{};
  std::vector<Scope> scopes{};
  std::vector<Statement> statements{};
};

struct Syntax {
  std::string target;
  std::vector<Variable> variables;
  std::vector<Entry> entries;
};

/// Throws Error, with the line, for text that it cannot read.
Syntax parse(std::string_view text);

}  // namespace ptx_runner

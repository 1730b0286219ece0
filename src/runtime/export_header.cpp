#include "runtime/export_header.hpp"

#include "core/format.hpp"
#include "core/support.hpp"

namespace cutejit::detail {
namespace {

using exported::Parameter;

std::string type_constant(Type type) {
  // The shared declarations have no names for these.
  if (type > Type::F64) return fmt::format("the type {} ({})", type_code(type), type);
  std::string name = fmt::format("CUTEJIT_{}", type == Type::TF32 ? Type::F32 : type);
  for (char& c : name) c = static_cast<char>(std::toupper(c));
  return name;
}

/// What all exported headers share. It may never change, since a program can include headers from many releases.
std::string shared_declarations() {
  using enum Type;
  std::string types;
  for (const Type type : {Bool, I8, I16, I32, I64, U8, U16, U32, U64, E4M3, E5M2, F16, BF16, F32, F64})
    types += fmt::format("  {} = {},\n", type_constant(type), type_code(type));
  return fmt::format(R"(#ifndef CUTEJIT_EXPORTED_TYPES
#define CUTEJIT_EXPORTED_TYPES
enum {{
{}}};
enum {{ CUTEJIT_SUCCESS, CUTEJIT_BAD_ARGUMENT, CUTEJIT_DRIVER_FAILURE }};

/* Memory of a GPU. Strides are in elements. */
typedef struct cutejit_tensor {{
  void* data;
  int type;
  int rank;
  int64_t shape[8];
  int64_t strides[8];
}} cutejit_tensor;
#endif
)",
                     types);
}

std::string c_type(const Parameter& parameter) {
  const Type type = parameter.type;
  if (parameter.kind != Parameter::Kind::Scalar) return "const cutejit_tensor*";
  if (is_integer(type)) return fmt::format("{}{}_t", is_signed(type) ? "int" : "uint", bits_of(type));
  return type == Type::Bool ? "bool" : type == Type::F32 ? "float" : "double";
}

std::string demands(const Parameter& parameter) {
  const auto& [has_layout, traits, layout] = parameter.contract;
  std::array<std::vector<std::string>, 2> numbers;
  for (int i = 0; i < 2 * traits.rank; ++i) {
    numbers[i % 2].push_back(layout[i].constant >= 0         ? fmt::to_string(layout[i].constant)
                             : i == 2 * traits.unit_mode + 1 ? "1"
                             : layout[i].divisor > 1         ? fmt::format("{}n", layout[i].divisor)
                                                             : "any");
  }
  return fmt::format(
      "{}{}, aligned to {} bytes{}", type_constant(parameter.type),
      has_layout ? fmt::format(", shape ({}), strides ({})", join(numbers[0], ", "), join(numbers[1], ", ")) : "",
      traits.alignment, traits.narrow ? ", under 2^31 elements" : "");
}

}  // namespace

std::string c_header(std::string_view name, std::string_view targets, std::span<const Parameter> parameters) {
  std::string declared;
  std::string passed;
  std::string notes;
  for (std::size_t i = 1; const Parameter& parameter : parameters) {
    const bool is_scalar = parameter.kind == Parameter::Kind::Scalar;
    declared += fmt::format("{} arg{}, ", c_type(parameter), i);
    passed += fmt::format("{}{}, ", is_scalar ? "&arg" : "arg", i);
    if (!is_scalar) notes += fmt::format("   arg{}: {}.\n", i, demands(parameter));
    ++i;
  }
  using namespace fmt::literals;
  return fmt::format(R"(/* Written by CuteJIT, for {targets}. Link {name}.o with -ldl -lm. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

{shared}
#ifdef __cplusplus
extern "C" {{
#endif
int {name}_call(const void* const* arguments, void* stream);
/* Why this thread's last call failed. */
const char* {name}_error(void);
#ifdef __cplusplus
}}
#endif

/* If another header has a macro of this name, use {name}_call. */
#ifndef {name}
/* Checks the arguments, launches on a cudaStream_t, and returns CUTEJIT_SUCCESS without waiting.
{notes}*/
static inline int {name}({declared}void* stream) {{
  const void* const arguments[] = {{{passed}0}};
  return {name}_call(arguments, stream);
}}
#endif
)",
                     "targets"_a = targets, "name"_a = name, "shared"_a = shared_declarations(), "notes"_a = notes,
                     "declared"_a = declared, "passed"_a = passed);
}

}  // namespace cutejit::detail

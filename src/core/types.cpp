#include <cutejit/core/element_type.hpp>

#include "core/format.hpp"

#include <algorithm>

namespace cutejit::detail {

static_assert(std::ranges::all_of(type_table, [](const TypeInfo& row) { return &row == &info(row.type); }),
              "each type's number is its row");

std::string_view to_string(Type type) { return info(type).name; }

Type type_named(ElementType type) {
  const auto position = static_cast<std::size_t>(type);
  if (position >= AllElements::types.size()) fail<ArgumentError>("{} is not an ElementType.", position);
  return AllElements::types[position];
}

Space space_of(Type pointer) {
  switch (pointer) {
    case Type::GlobalPtr: return Space::Global;
    case Type::SharedPtr:
    case Type::PeerPtr: return Space::Shared;
    case Type::RegisterPtr: return Space::Register;
    case Type::TmemPtr: return Space::TensorMemory;
    default: fail<InternalError>("a value of type {} is used as a pointer.", pointer);
  }
}

}  // namespace cutejit::detail

// Describing a tensor to a debugger.
#include <cutejit/tensor/print.hpp>

#include "core/format.hpp"
#include "graph/builder.hpp"
#include "layout/modes.hpp"

namespace cutejit::detail {

void name_tensor(std::string_view name, const View& tensor) {
  if (!Builder::current().settings().is_debuggable()) return;
  Refs extents;
  Refs strides;
  std::vector<std::int64_t> modes;
  for (const Layout& mode : split(tensor.layout)) {
    const Modes leaves = flat_modes(mode);
    modes.push_back(std::ssize(leaves));
    for (const Mode& leaf : leaves) {
      extents.push_back(ref_of(leaf.extent));
      strides.push_back(ref_of(leaf.stride));
    }
  }
  const Address& address = tensor.address;
  const std::array<std::int64_t, 3> swizzle{address.swizzle.bits(), address.swizzle.base(), address.swizzle.shift()};
  emit(inst::Name{.subject = address.base,
                  .element = address.element,
                  .name = identifier(name),
                  .offset = ref_of(address.offset),
                  .extents = extents,
                  .strides = strides,
                  .modes = {modes},
                  .swizzle = {swizzle}});
}

}  // namespace cutejit::detail

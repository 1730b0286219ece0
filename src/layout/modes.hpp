// Layouts as flat lists of modes, and the arithmetic that the algebra shares.
#pragma once

#include <cutejit/layout/layout.hpp>

namespace cutejit::detail {

struct Mode {
  Index extent;
  Index stride;
  int axis = -1;
};

using Modes = std::vector<Mode>;

Modes flat_modes(const Layout& layout);

/// `1:0` for no mode, a leaf for one, else a list.
Layout layout_of(const Modes& modes);

/// Drops modes of extent 1 and joins neighbours that continue each other, as far as is certain.
Modes merge(const Modes& modes);

/// The top-level modes.
std::vector<Layout> split(const Layout& layout);

/// The leaves, in order.
std::vector<Tuple> leaves(const Tuple& tuple);

/// `profile`'s nesting around the next of `values`, which it consumes.
Tuple nest_like(const Tuple& profile, std::span<const Tuple>& values);

/// The product. Throws LayoutError if constants overflow.
Index times(const Index& a, const Index& b);
Index plus(const Index& a, const Index& b);

/// Throws LayoutError now if `condition` is certainly false, and has it checked at run time if it is uncertain.
void expect(const Condition& condition, FunctionRef<std::string()> problem);

}  // namespace cutejit::detail

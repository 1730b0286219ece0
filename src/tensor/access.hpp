// Accesses at a list of offsets, by the widest instructions that are certainly aligned.
#pragma once

#include <cutejit/tensor/tensor.hpp>

namespace cutejit::detail {

/// The offset of each element, first mode fastest. Throws TraceError unless the shape is constant and small.
Refs all_offsets(const Layout& layout);

Refs gather(const Address& start, const Refs& offsets);
void scatter(const Address& start, const Refs& offsets, const Refs& values);

}  // namespace cutejit::detail

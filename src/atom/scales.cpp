// How the scales of a microscaled matrix lie in memory.
#include <cutejit/atom/scales.hpp>
#include <cutejit/lang/math.hpp>

namespace cutejit {

Layout scale_layout(const Index& rows, const Index& scales, const Where& where) {
  detail::at(where);
  constexpr int block_bytes = scale_block_rows * scale_block_columns;
  const Index blocks_in_row = ceil_div(scales, scale_block_columns);
  return {{{32, 4, ceil_div(rows, scale_block_rows)}, {scale_block_columns, blocks_in_row}},
          {{16, 4, block_bytes * blocks_in_row}, {1, block_bytes}}};
}

}  // namespace cutejit

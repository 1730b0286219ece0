// Checking the operands of `transpose`, and choosing its kernel.
#include <cutejit/kernels/elementwise.hpp>

#include <cutejit/kernels/copies/transpose.hpp>

#include "kernels/operand_facts.hpp"

namespace cutejit::detail {
namespace {

using namespace ready;

/// The side of a square that one thread turns.
template <class T>
constexpr int square_side = std::min<int>(vector_bytes / sizeof(T), 8);

template <class T>
void transpose_kernel(const Tensor<T>& x, const Tensor<T>& y, bool by_squares) {
  if (by_squares) return kernels::transpose_squares(x, y, square_side<T>);
  const auto one_batch = [](const Tensor<T>& any) { return make_tensor(any.data(), append(any.layout(), Layout{})); };
  // The copy writes along the columns of its second tensor, so those are the ones that are contiguous in y.
  const bool by_rows = !y.stride()[0].index().is(1);
  kernels::copy_through_tiles(one_batch(by_rows ? select(x, {1, 0}) : x), one_batch(by_rows ? y : select(y, {1, 0})));
}

template <class T>
void transpose_as(const ArrayInfo& x_info, const ArrayInfo& y_info, Stream stream) {
  static const auto function =
      jit("transpose", [](Tensor<T> x, Tensor<T> y, bool by_squares) { transpose_kernel(x, y, by_squares); }, 0);
  const auto as_bits = [](ArrayInfo info) {
    info.element = type_of<T>;
    return Array<T>{{nullptr, info}};
  };
  const Array<T> x = as_bits(x_info);
  const Array<T> y = as_bits(y_info);
  const bool has_whole_squares = x.shape()[0] % square_side<T> == 0 && x.shape()[1] % square_side<T> == 0;
  function.on(stream)(x, y, has_whole_squares && aligned_mode(x) && aligned_mode(y));
}

}  // namespace

void transpose_bits(const ArrayInfo& x, const ArrayInfo& y, Stream stream) {
  if (x.shape.size() != 2 || y.shape != Extents{x.shape[1], x.shape[0]})
    throw ArgumentError("a transpose takes a matrix of (M,N) to one of (N,M).");
  check_overlaps("the output of a transpose", y,
                 {{"its input", x, x.size == 1 ? Sharing::SameElements : Sharing::None}});
  switch (bytes_of(x.element)) {
    case 1: return transpose_as<std::uint8_t>(x, y, stream);
    case 2: return transpose_as<std::uint16_t>(x, y, stream);
    case 4: return transpose_as<std::uint32_t>(x, y, stream);
    default: return transpose_as<std::uint64_t>(x, y, stream);
  }
}

}  // namespace cutejit::detail

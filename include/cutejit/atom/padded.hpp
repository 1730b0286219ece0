// Floats of 4 and 6 bits as tcgen05 takes them beside 8-bit ones. In global memory they lie side by side, lowest bits
// first. In shared memory each 16 of them are padded to 16 bytes.
#pragma once

#include <cutejit/atom/tma.hpp>
#include <cutejit/core/one_of.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// The floats of 4 and 6 bits, which TMA can pad as it loads them.
template <class T>
concept Paddable = detail::OneOf<T, float_e2m1_t, float_e2m3_t, float_e3m2_t>;

/// The element of a padded tile in shared memory. Layouts count it as a byte. Only TMA writes it, and only a Tcgen05Mma
/// reads it.
template <Paddable T>
struct Padded {};

namespace detail {

template <>
inline constexpr Type type_of<Padded<float_e2m1_t>> = Type::PaddedE2M1;
template <>
inline constexpr Type type_of<Padded<float_e2m3_t>> = Type::PaddedE2M3;
template <>
inline constexpr Type type_of<Padded<float_e3m2_t>> = Type::PaddedE3M2;

TmaPlan padding_plan(const View& bytes, Type padded, const ComposedLayout& tile, Multicast multicast);

}  // namespace detail

/// Makes a TMA copy, as `make_tma_copy` does, whose loads pad the elements. The second mode of `bytes` is contiguous,
/// and holds a multiple of 128 elements of `T`; the coordinates count elements. Its address and its other strides are
/// multiples of 32 bytes. `tile` is K-major, with a swizzle of 128 bytes.
template <Paddable T>
TmaCopy<Padded<T>> make_padding_tma_copy(const Tensor<const std::uint8_t>& bytes, const ComposedLayout& tile,
                                         Multicast multicast = {}, const Where& where = Where::current()) {
  detail::at(where);
  return TmaCopy<Padded<T>>{detail::padding_plan(detail::view_of(bytes), detail::type_of<Padded<T>>, tile, multicast)};
}

}  // namespace cutejit
#pragma GCC visibility pop

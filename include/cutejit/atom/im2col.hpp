// TMA's im2col mode, which loads the A operand of a convolution straight from its images.
#pragma once

#include <cutejit/arch/barrier.hpp>
#include <cutejit/tensor/tensor.hpp>

#include <optional>
#include <utility>
#include <vector>

#pragma GCC visibility push(default)
namespace cutejit {

/// How a convolution's filter moves along one mode of an image.
struct FilterWindow {
  int size = 1;                        ///< The filter's taps along the mode.
  int stride = 1;                      ///< The pixels from one output to the next: 1 to 8.
  int padding = 0;                     ///< The zeros before the first pixel.
  int dilation = 1;                    ///< The pixels from one tap to the next.
  std::optional<int> padding_after{};  ///< The zeros after the last pixel, if they are not as many as `padding`.
};

/// Which tile an im2col load moves.
struct Im2colTile {
  /// The output pixel of its first row. Pixels count through `output_shape()` with the last mode fastest.
  Index pixel;
  Index tap;      ///< The tap of the filter, counted with the last mode fastest.
  Index channel;  ///< The channel of its first column. It lies at a multiple of 16 bytes.
};

namespace detail {

/// An im2col tensor map, and the coordinates that it takes for an output pixel and a tap.
class Im2colPlan {
 public:
  Im2colPlan(const View& images, const ComposedLayout& tile, const std::vector<FilterWindow>& windows);

  [[nodiscard]] const Shape& output_shape() const { return output_shape_; }
  [[nodiscard]] int taps() const;
  void load(const Im2colTile& from, const View& to, const Mbarrier& barrier) const;

 private:
  ComposedLayout tile_;
  std::vector<FilterWindow> windows_;
  Shape output_shape_;
  CacheHint hint_;
  Ref map_;
};

template <class T>
struct Im2colLoad {
  Im2colPlan plan;
  Mbarrier barrier;
};

}  // namespace detail

/// A batch of images as TMA sees it for a convolution. Make it in the host part. A tile has a row for each of a run of
/// output pixels, which holds channels of the input pixel under one tap. The run goes on across lines and images.
/// Padding, and whatever lies past the last image or channel, is loaded as zeros.
template <Element T>
class TmaIm2col {
 public:
  explicit TmaIm2col(detail::Im2colPlan plan) : plan_(std::move(plan)) {}

  /// The number of images, and then the extents of each image's output.
  [[nodiscard]] const Shape& output_shape() const { return plan_.output_shape(); }

  /// The number of taps of the whole filter.
  [[nodiscard]] int taps() const { return plan_.taps(); }

  /// The first argument of `copy` for a load that counts its bytes on `barrier`.
  [[nodiscard]] detail::Im2colLoad<std::remove_const_t<T>> with(const Mbarrier& barrier) const {
    return {plan_, barrier};
  }

 private:
  detail::Im2colPlan plan_;
};

/// Describes `images` to TMA for im2col loads, in the host part. `images` is (N,W,C), (N,H,W,C) or (N,D,H,W,C), with
/// contiguous channels, and meets the rules of `make_tma_copy`. `windows` has one for each mode between N and C. `tile`
/// is a row-major (pixels, channels) layout in shared memory, of up to 1024 by 256, whose rows are as wide as its
/// swizzle if it has one.
template <Element T>
TmaIm2col<T> make_tma_im2col(const Tensor<T>& images, const ComposedLayout& tile,
                             const std::vector<FilterWindow>& windows, const Where& where = Where::current()) {
  detail::at(where);
  return TmaIm2col<T>{{detail::view_of(images), tile, windows}};
}

/// Starts loading the tile `from` into shared memory: `copy(im2col.with(barrier), from, to)`. One thread calls it.
template <Element T>
void copy(const detail::Im2colLoad<T>& load, const Im2colTile& from, const Tensor<T>& to,
          const Where& where = Where::current()) {
  detail::at(where);
  load.plan.load(from, detail::view_of(to), load.barrier);
}

}  // namespace cutejit
#pragma GCC visibility pop

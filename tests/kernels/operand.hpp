// Arrays with any strides, whose elements the host knows too.
#pragma once

#include <cutejit/kernels.hpp>

#include "support/support.hpp"

#include <cmath>
#include <numeric>
#include <random>

namespace test {

template <class T>
class Operand {
 public:
  /// Uniform in [-1, 1], or with seed 0 all NaN, as the gaps are. `order` lists the modes, contiguous one first, and by
  /// default is row-major. Runs of the contiguous mode are padded to a multiple of `pad` elements.
  Operand(const cute::Extents& shape, unsigned seed, int pad = 1, std::vector<int> order = {})
      : strides_(strides_for(shape, pad, std::move(order))),
        host_(strides_.back(), T(NAN)),
        device(cute::describe<T>(shape, std::span{strides_}.first(shape.size()))) {
    std::mt19937 random{seed};
    for (std::int64_t i = 0; seed != 0 && i < device.size(); ++i)
      host_[offset(i)] = T(std::uniform_real_distribution<float>{-1, 1}(random));
    whole_ = cute::to_device(host_);
    device = whole_.view(shape, device.strides());
  }

  double operator()(std::integral auto... coord) const {
    std::size_t mode = 0;
    std::int64_t at = 0;
    ((at += coord * strides_[mode++]), ...);
    return host_[at];
  }

  /// Checks element `i`, last mode fastest, against `expected(i)`, and that the gaps are untouched. An element may be
  /// off by its own rounding, and by `slack`.
  void check(const std::function<double(std::int64_t)>& expected, double slack) const {
    const std::vector<T> found = whole_.to_host();
    const double rounding = std::same_as<T, cute::bfloat16_t> ? 0x1p-8
                            : std::same_as<T, cute::half_t>   ? 0x1p-11
                                                              : 0x1p-24;
    for (std::int64_t i = 0; i < device.size(); ++i) {
      const double exact = expected(i);
      const double ours = found[offset(i)];
      if (!(std::abs(ours - exact) <= std::abs(exact) * rounding + slack))
        FAIL("element " << i << " is " << ours << ", not " << exact);
    }
    CHECK(std::ranges::count_if(found, [](T x) { return !std::isnan(static_cast<float>(x)); }) == device.size());
  }

 private:
  /// The last is the length of the whole.
  static std::vector<std::int64_t> strides_for(const cute::Extents& shape, int pad, std::vector<int> order) {
    for (int mode = std::ssize(order) == 0 ? static_cast<int>(shape.size()) : 0; mode-- > 0;) order.push_back(mode);
    std::vector<std::int64_t> strides(shape.size() + 1, 1);
    for (const int mode : order) {
      strides[mode] = strides.back();
      strides.back() = cute::round_up(strides.back() * shape[mode], pad);
    }
    return strides;
  }

  [[nodiscard]] std::int64_t offset(std::int64_t i) const {
    std::int64_t at = 0;
    for (std::size_t mode = device.shape().size(); mode-- > 0; i /= device.shape()[mode])
      at += i % device.shape()[mode] * strides_[mode];
    return at;
  }

  std::vector<std::int64_t> strides_;
  std::vector<T> host_;
  cute::Array<T> whole_ = cute::describe<T>({0});

 public:
  cute::Array<T> device;
};

/// Fails the test if a function that is compiled while it lives spills, or has its wgmmas serialised.
inline cute::CompileHook forbid_warnings() {
  return cute::CompileHook{[](const cute::CompiledFunction& function) {
    for (const cute::KernelReport& kernel : function.kernels()) {
      CAPTURE(kernel.warnings);
      CHECK(kernel.warnings.empty());
    }
  }};
}

}  // namespace test

// The operands of one GEMM, in several copies with the same data.
#pragma once

#include "cublas.hpp"
#include "gemm_shapes.hpp"
#include "on_device.hpp"

#include <iostream>

namespace bench {

/// Element (`row`, `column`) of A * B^T in f64, where the rows of all batches follow each other.
template <class T>
Float64 exact_product(const Index& row, const Index& column, const Tensor<T>& a, const Tensor<T>& b) {
  const Index batch = row / size<1>(a);
  Var<double> sum;
  for (auto k : range(size<2>(a)))
    sum += cast<double>(a(batch, row % size<1>(a), k)) * cast<double>(b(batch, column, k));
  return sum;
}

template <class T, class C = T>
struct GemmCase {
  explicit GemmCase(const GemmSize& s)
      : copies(copies_for(std::int64_t{s.batches} *
                          (std::int64_t{s.m + s.n} * s.k * sizeof(T) + std::int64_t{s.m} * s.n * sizeof(C)))) {
    const auto operand = [&](int rows, bool transposed, int seed) {
      return random<T>({s.batches, rows, s.k}, seed).view({s.batches, rows, s.k}, s.strides(rows, transposed));
    };
    for (int i = 0; i < copies; ++i) {
      a.push_back(operand(s.m, s.a_transposed, 1));
      b.push_back(operand(s.n, s.b_transposed, 2));
      c.push_back(empty<C>({s.batches, s.m, s.n}));
    }
  }

  static Array<C> as_matrix(const Array<C>& x) {
    return x.view({x.shape()[0] * x.shape()[1], x.shape()[2]}, {x.shape()[2], 1});
  }

  /// The error of `launch` as a plain product.
  [[nodiscard]] double check(const Launch& launch, double limit = 3e-3) const {
    return checked([&] { launch(0); }, as_matrix(c[0]), limit, [](const auto&... all) { return exact_product(all...); },
                   a[0], b[0]);
  }

  /// Checks both, and races them.
  [[nodiscard]] Measurement against_cublas(const std::string& name, const Launch& ours, const Launch& peer,
                                           double limit = 3e-3, double seconds = usual_seconds) const {
    // The peer is checked only to show that it makes the same product. It may round parts of K to the type of C.
    constexpr double leeway_for_peer = 4;
    const auto check_of = [&](const std::string& whose, const Launch& launch, double most) {
      try {
        return check(launch, most);
      } catch (const std::runtime_error& error) {
        throw std::runtime_error(name + ", " + whose + ": " + error.what());
      }
    };
    const double error = check_of("by CuteJIT", ours, limit);
    try {
      check_of("by cuBLAS", peer, leeway_for_peer * limit);
    } catch (const std::runtime_error& rounded) {
      // With hundreds of parts that goes far. It must then be right once that is forbidden.
      check_of("by cuBLAS, with exact parts", cublas({.adds_parts_in_full = true}), limit);
      std::cerr << "note: " << rounded.what() << ". It is right if it may not round its parts of K.\n";
    }
    const auto [ours_us, peer_us] = race(copies, ours, peer, seconds);
    return {name, "cuBLAS", ours_us, peer_us, error, CublasGemm::version()};
  }

  [[nodiscard]] Launch plain() const {
    return [this](int i) { kernels::gemm(a[i], b[i], c[i]); };
  }

  [[nodiscard]] Launch cublas(const CublasExtras& extras = {}) const {
    return [this, gemm = CublasGemm{a[0], b[0], c[0], extras}](int i) { gemm(a[i].data(), b[i].data(), c[i].data()); };
  }

  int copies;
  std::vector<Array<T>> a;
  std::vector<Array<T>> b;
  std::vector<Array<C>> c;
};

}  // namespace bench

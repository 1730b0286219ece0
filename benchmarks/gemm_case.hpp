// The operands of one GEMM, in several copies with the same data.
#pragma once

#include "cublas.hpp"
#include "on_device.hpp"

namespace bench {

struct GemmSize {
  int m;
  int n;
  int k;
  int batches = 1;
  bool a_transposed = false;
  bool b_transposed = false;

  [[nodiscard]] std::string name() const {
    return (batches > 1 ? std::to_string(batches) + '*' : "") + std::to_string(m) + 'x' + std::to_string(n) + 'x' +
           std::to_string(k) + (a_transposed ? "_At" : "") + (b_transposed ? "_Bt" : "");
  }
};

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
      const Array<T> x = random<T>({s.batches, rows, s.k}, seed);
      return transposed ? x.view(x.shape(), {x.strides()[0], 1, rows}) : x;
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

  [[nodiscard]] Launch cublas(const CublasExtras& extras = {}) const {
    return [this, gemm = CublasGemm{a[0], b[0], c[0], extras}](int i) { gemm(a[i].data(), b[i].data(), c[i].data()); };
  }

  int copies;
  std::vector<Array<T>> a;
  std::vector<Array<T>> b;
  std::vector<Array<C>> c;
};

}  // namespace bench

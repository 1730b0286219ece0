// The GEMM in its other types, and with operands that have scales.
#include "gemm_case.hpp"

using namespace bench;
using bf16 = bfloat16_t;
using e4m3 = float_e4m3_t;

namespace {

constexpr int block = kernels::scale_block;
constexpr int group = 128;  ///< The 4-bit weights that share a scale.

template <class T, class C>
void measure_type(const Report& report, double limit) {
  for (const int side : {4096, 8192}) {
    const GemmSize size{side, side, side};
    const GemmCase<T, C> p{size};
    report(
        p.against_cublas(size.name() + '_' + std::string{to_string(element_type_of<T>)}, p.plain(), p.cublas(), limit));
  }
}

Measurement block_scaled(const GemmSize& size) {
  const GemmCase<e4m3, bf16> p{size};
  const auto matrix = GemmCase<e4m3>::as_matrix;
  const auto out = GemmCase<bf16>::as_matrix;
  const auto a_scales = random<float>({size.k / block, size.m}, 3).permute({1, 0});
  const auto b_scales = random<float>({size.n / block, size.k / block}, 4);
  const Launch ours = [&](int i) {
    kernels::block_scaled_gemm(matrix(p.a[i]), a_scales, matrix(p.b[i]), b_scales, out(p.c[i]));
  };
  const Launch peer = p.cublas({.a_scale = a_scales.data(), .b_scale = b_scales.data(), .block_scales = true});
  const auto reference = [](const Index& m, const Index& n, const auto& a, const auto& b, const auto& of_a,
                            const auto& of_b) {
    Var<double> sum;
    for (auto k : range(cutejit::size<2>(a)))
      sum += cast<double>(a(0, m, k)) * cast<double>(b(0, n, k)) * of_a(m, k / block) * of_b(n / block, k / block);
    return Float64{sum};
  };
  double error = 0;
  for (const Launch& launch : {peer, ours})
    error = checked([&] { launch(0); }, out(p.c[0]), 3e-3, reference, p.a[0], p.b[0], a_scales, b_scales);
  const auto [ours_us, peer_us] = race(p.copies, ours, peer);
  return {size.name(), "cuBLAS", ours_us, peer_us, error, CublasGemm::version()};
}

/// The peer multiplies the bf16 operands that ours were quantised from. So `limit` has to allow for that rounding.
template <class F>
Measurement microscaled(const GemmSize& size, const std::string& format, double limit) {
  const GemmCase<bf16> p{size};
  const auto matrix = GemmCase<bf16>::as_matrix;
  const auto quantized = [&](const std::vector<Array<bf16>>& all, int rows) {
    std::vector<kernels::MicroscaledMatrix<F>> rounded;
    for (const Array<bf16>& x : all)
      kernels::quantize(matrix(x), rounded.emplace_back(kernels::MicroscaledMatrix<F>::allocate(rows, size.k)));
    return rounded;
  };
  const auto a = quantized(p.a, size.m);
  const auto b = quantized(p.b, size.n);
  const Launch ours = [&](int i) { kernels::microscaled_gemm(a[i], b[i], matrix(p.c[i])); };
  const double error = p.check(ours, limit);
  const auto [ours_us, peer_us] = race(p.copies, ours, p.cublas());
  return {size.name() + '_' + format, "cuBLAS in bf16", ours_us, peer_us, error, CublasGemm::version()};
}

/// The peer multiplies bf16 weights of the same shape.
void measure_int4(const Report& report, int n, int k) {
  const auto weights = random<std::int8_t>({n, k}, 5);
  kernels::elementwise(weights,
                       kernels::fuse([](Value<std::int8_t> any) { return cast<std::int8_t>(any >> 4); }, weights));
  const auto scales = random<bf16>({n, k / group}, 6);
  std::vector<kernels::Int4Weights<bf16>> packed;
  while (std::ssize(packed) < copies_for(weights.size() / 2))
    packed.push_back(kernels::pack_int4(weights, scales, group));
  const auto reference = [](const Index& row, const Index& column, const auto& a, const auto& w, const auto& of_w) {
    Var<double> sum;
    for (auto i : range(size<1>(w)))
      sum += cast<double>(a(0, row, i)) * cast<double>(cast<bf16>(cast<float>(w(column, i)) * of_w(column, i / group)));
    return Float64{sum};
  };

  for (const int m : {1, 16, 64}) {
    const GemmSize size{m, n, k};
    const GemmCase<bf16> p{size};
    const auto matrix = GemmCase<bf16>::as_matrix;
    std::size_t next = 0;
    const Launch ours = [&](int i) {
      kernels::int4_gemm(matrix(p.a[i]), packed[next++ % packed.size()], matrix(p.c[i]));
    };
    const double error = checked([&] { ours(0); }, matrix(p.c[0]), 3e-3, reference, p.a[0], weights, scales);
    const auto [ours_us, peer_us] = race(p.copies, ours, p.cublas(), 0.2);
    report({size.name(), "cuBLAS in bf16", ours_us, peer_us, error, CublasGemm::version()});
  }
}

}  // namespace

void gemm_types_suite(const Report& report) {
  measure_type<std::int8_t, std::int32_t>(report, 0);
  measure_type<tfloat32_t, float>(report, 1e-4);
  measure_type<float, float>(report, 1e-5);
  measure_type<double, double>(report, 1e-13);
}

void gemm_block_scaled_suite(const Report& report) {
  for (const GemmSize& size : {GemmSize{4096, 7168, 16384}, {4096, 4096, 7168}, {128, 7168, 16384}})
    report(block_scaled(size));
}

void gemm_microscaled_suite(const Report& report) {
  for (const GemmSize& size : {GemmSize{4096, 4096, 4096}, {8192, 8192, 8192}, {128, 7168, 16384}}) {
    report(microscaled<kernels::Mxfp8>(size, "mxfp8", 0.06));
    report(microscaled<kernels::Nvfp4>(size, "nvfp4", 0.2));
  }
}

void gemm_int4_suite(const Report& report) {
  measure_int4(report, 28672, 8192);
  measure_int4(report, 4096, 4096);
}

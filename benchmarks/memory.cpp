// The kernels that are bound by memory, against a copy of as many bytes.
#include "library.hpp"
#include "on_device.hpp"

using namespace bench;
using bf16 = bfloat16_t;

namespace {

using Matrix = Tensor<bf16>;

/// For each row, in f64: the means of x, of its square and of its exponential.
const auto row_means = jit("row_means", [](Matrix x, Tensor<double> means) {
  launch({.grid = size<0>(x), .block = 256, .min_blocks = 1}, [&] {
    const auto sums = make_fragment<double>(3);
    for (auto column : range(thread_idx().x, size<1>(x), 256)) {
      const Float64 value = x(block_idx().x, column);
      sums(0) += value;
      sums(1) += value * value;
      sums(2) += exp(value);
    }
    const auto totals = block_reduce(sums, Plus{});
    if_(thread_idx().x == 0, [&] { local_tile(means(block_idx().x, _), 3, 0) = totals / cast<double>(size<1>(x)); });
  });
});

void measure(const Report& report, const Library& driver, int rows, int columns) {
  const std::array x{random<bf16>({rows, columns}, 1), random<bf16>({rows, columns}, 1)};
  const std::array y{empty<bf16>({rows, columns}), empty<bf16>({rows, columns})};
  const auto weight = random<bf16>({columns}, 2);
  const auto bias = random<bf16>({columns}, 3);
  const auto means = empty<double>({rows, 3});
  row_means(x[0], means);
  const auto turned = [&](int i) { return y[i].view({columns, rows}, {rows, 1}); };
  const Launch copy = [&](int i) {
    driver.call("cuMemcpyDtoDAsync_v2", y[i].data(), x[i].data(), x[i].size() * sizeof(bf16), nullptr);
  };
  const auto run = [&](const std::string& name, const Launch& ours, const Array<bf16>& out, auto reference,
                       const auto&... inputs) {
    const double error = checked([&] { ours(0); }, out, 3e-3, reference, x[0], inputs...);
    const auto [ours_us, peer_us] = race(2, ours, copy, 0.2);
    report(
        {name + '_' + std::to_string(rows) + 'x' + std::to_string(columns), "a device copy", ours_us, peer_us, error});
  };

  run(
      "softmax", [&](int i) { kernels::softmax(x[i], y[i]); }, y[0],
      [](Index r, Index c, Matrix in, Tensor<double> m) {
        return exp(cast<double>(in(r, c))) / m(r, 2) / cast<double>(size<1>(in));
      },
      means);
  run(
      "rms_norm", [&](int i) { kernels::rms_norm(x[i], weight, y[i]); }, y[0],
      [](Index r, Index c, Matrix in, Tensor<double> m, Matrix w) { return in(r, c) / sqrt(m(r, 1) + 1e-5) * w(c); },
      means, weight);
  run(
      "layer_norm", [&](int i) { kernels::layer_norm(x[i], weight, bias, y[i]); }, y[0],
      [](Index r, Index c, Matrix in, Tensor<double> m, Matrix w, Matrix b) {
        return (in(r, c) - m(r, 0)) / sqrt(m(r, 1) - m(r, 0) * m(r, 0) + 1e-5) * w(c) + b(c);
      },
      means, weight, bias);
  run(
      "transpose", [&](int i) { kernels::transpose(x[i], turned(i)); }, turned(0),
      [](Index r, Index c, Matrix in) { return Float64{in(c, r)}; });
  run(
      "elementwise",
      [&](int i) { kernels::elementwise(y[i], kernels::fuse([](Float32 v) { return kernels::silu(v); }, x[i])); }, y[0],
      [](Index r, Index c, Matrix in) { return in(r, c) / (1 + exp(-cast<double>(in(r, c)))); });
}

}  // namespace

void memory_suite(const Report& report) {
  const Library driver{"libcuda.so.1"};
  for (const int columns : {4096, 32768, 131072}) measure(report, driver, (1 << 27) / columns, columns);
  measure(report, driver, 2048, 50257);
  measure(report, driver, 8191, 8193);
}

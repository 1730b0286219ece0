#include "support/support.hpp"

#include <cmath>
#include <numbers>

using namespace cutejit;
using std::vector;

namespace {

/// Each row has a counter, a key and their result, from the file `kat_vectors` of the authors' library Random123.
const vector<unsigned> known_answers{0x00000000, 0x00000000, 0x00000000, 0x00000000, 0x00000000,
                                     0x00000000, 0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8,  //
                                     0xffffffff, 0xffffffff, 0xffffffff, 0xffffffff, 0xffffffff,
                                     0xffffffff, 0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd,  //
                                     0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344, 0xa4093822,
                                     0x299f31d0, 0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1};
constexpr int row_words = 10;

constexpr int threads = 128;
constexpr int draws_each = 64;

/// A kernel that stores `draw(generator, number)` for the first numbers of each thread's own sequence.
template <class T, class Draw>
vector<T> drawn(const Draw& draw) {
  constexpr int each = 16 / sizeof(T);
  const auto out = zeros<T>({threads, draws_each, each});
  const auto body = [&](Tensor<T> to, UInt64 seed) {
    launch({.block = threads}, [&] {
      const Philox generator{seed, thread_idx().x};
      for (auto number : range(draws_each)) {
        const auto values = draw(generator, number);
        for (int i = 0; i < each; ++i) to(thread_idx().x, number, i) = values[i];
      }
    });
  };
  test::call({}, body, out, std::uint64_t{0x123456789abcdef});
  return out.to_host();
}

/// The greatest distance between the sample's distribution and `cdf`, times the root of the sample's size. For a true
/// sample, it exceeds 2 with a chance of under one in a thousand.
template <class T>
double kolmogorov(vector<T> sample, double (*cdf)(double)) {
  std::ranges::sort(sample);
  const auto count = static_cast<double>(sample.size());
  double distance = 0;
  for (std::size_t i = 0; i < sample.size(); ++i)
    distance = std::max(distance, std::abs(cdf(sample[i]) - (static_cast<double>(i) + 0.5) / count));
  return distance * std::sqrt(count);
}

template <class T>
void check_normal(const vector<T>& sample) {
  CHECK(std::ranges::all_of(sample, [](T x) { return std::isfinite(x); }));
  CHECK(kolmogorov(sample, [](double x) { return std::erfc(-x / std::sqrt(2.0)) / 2; }) < 2);
  for (const std::size_t lag : {1, 2}) {
    double products = 0;
    for (std::size_t i = lag; i < sample.size(); ++i) products += sample[i] * sample[i - lag];
    CHECK(std::abs(products) < 4 * std::sqrt(sample.size()));
  }
}

}  // namespace

TEST_CASE("Philox gives the published answers") {
  const auto found = test::run<unsigned>({.block = 3}, known_answers, 24, [](const auto& in, const auto& out) {
    const auto x = local_tile(in, row_words, thread_idx().x);
    const auto wide = [&](int low) { return UInt64{x(low + 1)} << 32 | x(low); };
    const auto direct = philox4x32({x(0), x(1), x(2), x(3)}, {x(4), x(5)});
    const auto by_generator = Philox{wide(4), wide(2)}.bits(wide(0));
    for (int i = 0; i < 4; ++i) {
      out(8 * thread_idx().x + i) = direct[i];
      out(8 * thread_idx().x + 4 + i) = by_generator[i];
    }
  });
  CHECK(found == test::tabulate<unsigned>(24, [](int i) { return known_answers[i / 8 * row_words + 6 + i % 4]; }));
}

TEST_CASE("uniform numbers are the upper bits of a draw") {
  const auto words =
      test::on_both_devices([] { return drawn<unsigned>([](const Philox& p, const Index& n) { return p.bits(n); }); });
  const auto floats = drawn<float>([](const Philox& p, const Index& n) { return p.uniform(n); });
  const auto doubles = drawn<double>([](const Philox& p, const Index& n) { return p.uniform_double(n); });
  CHECK(floats == test::tabulate<float>(std::ssize(words), [&](int i) { return (words[i] >> 8) * 0x1p-24; }));
  CHECK(doubles == test::tabulate<double>(std::ssize(words) / 2, [&](int i) {
          return words[2 * i + 1] * 0x1p-32 + (words[2 * i] >> 11) * 0x1p-53;
        }));
  CHECK(kolmogorov(floats, [](double x) { return x; }) < 2);
}

TEST_CASE("normal numbers have their distribution, and neighbours are uncorrelated") {
  check_normal(drawn<float>([](const Philox& p, const Index& n) { return p.normal(n); }));
  check_normal(drawn<double>([](const Philox& p, const Index& n) { return p.normal_double(n); }));
}

TEST_CASE("normal numbers are the Box-Muller transform of a draw, and need no local memory") {
  const auto words = drawn<unsigned>([](const Philox& p, const Index& n) { return p.bits(n); });
  vector<float> found;
  CHECK_THAT(
      test::stderr_of([&] { found = drawn<float>([](const Philox& p, const Index& n) { return p.normal(n); }); }),
      !Says("local memory"));
  double worst = 0;
  for (std::size_t i = 0; i < found.size(); i += 2) {
    const double radius = std::sqrt(-2 * std::log(std::fma(static_cast<float>(words[i]), 0x1p-32F, 0x1p-33F)));
    const double angle = (words[i + 1] >> 8) * 0x1p-23 * std::numbers::pi;
    worst = std::max(
        {worst, std::abs(found[i] - radius * std::sin(angle)), std::abs(found[i + 1] - radius * std::cos(angle))});
  }
  CHECK(worst < 1e-5);
}

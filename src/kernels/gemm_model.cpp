// A model of the Hopper GEMM's time, in cycles of an SM. Its constants are a fit to timings on an H100.
#include "kernels/gemm_model.hpp"

#include <cmath>

namespace cutejit::detail::ready {
namespace {

using kernels::GemmConfig;

double real(std::int64_t n) { return static_cast<double>(n); }

/// The time of things that go on at once: the longest, and a little more if others come close.
double overlapped(std::initializer_list<double> times) {
  double sum = 0;
  for (const double time : times) {
    const double fourth_power = time * time * time * time;
    sum += fourth_power * fourth_power;
  }
  return std::sqrt(std::sqrt(std::sqrt(sum)));
}

class Model {
 public:
  Model(const GemmShape& shape, const GemmConfig& config) : s_(shape), c_(config) {
    const int cluster = c_.cluster_m * c_.cluster_n * c_.split_k;
    // Large clusters leave some SMs of each group unused.
    const std::int64_t slots = std::max((cluster > 2 ? s_.sm_count * 10 / 11 : s_.sm_count) / cluster, 1) * cluster;
    const std::int64_t tiles = round_up(ceil_div(s_.m, c_.tile_m), c_.cluster_m) *
                               round_up(ceil_div(s_.n, width()), c_.cluster_n) * s_.batches * c_.split_k;
    waves_ = real(ceil_div(tiles, slots));
    idle_waves_ = waves_ > 1 ? waves_ - real(tiles) / real(slots) : 0;
    busy_ = real(std::clamp<std::int64_t>(tiles, 1, slots));
    steps_ = c_.trim_k ? real(round_up(s_.k_bytes, 32)) / c_.tile_k_bytes
                       : real(ceil_div(s_.k_bytes, c_.tile_k_bytes * c_.split_k));
  }

  [[nodiscard]] double cycles() const {
    const double step = step_cycles();
    // SMs that are idle in the last wave leave the others more power. In a long kernel, the L2 cache takes some away.
    const double unthrottled = (waves_ - 0.108 * idle_waves_) * steps_ * step;
    const double work = unthrottled * (1 + 0.0351 * l2_cycles() / step * std::min(unthrottled / 3e5, 3.0));
    const double bytes =
        real(s_.batches) * (real(s_.m + s_.n * s_.parts) * real(s_.k_bytes) + real(s_.m * s_.n * s_.c_bytes));
    const double memory = bytes / std::min<double>(2160, 57.9 * busy_) + 0.47 * l2_cycles() * steps_;
    const bool has_cluster = c_.cluster_m * c_.cluster_n * c_.split_k > 1;
    return std::max(work, memory) + 0.239 * std::min(work, memory) + ending_cycles(steps_ * step) +
           (has_cluster ? 2160 : 0);
  }

 private:
  [[nodiscard]] int width() const { return c_.tile_n / s_.parts; }

  [[nodiscard]] double l2_cycles() const {
    const double rows = real(std::min<std::int64_t>(c_.tile_m, s_.m)) / c_.cluster_n +
                        real(std::min<std::int64_t>(width(), s_.n) * s_.parts) / c_.cluster_m;
    return rows * c_.tile_k_bytes * (s_.straddles_lines ? 5.24 : 1) * busy_ / 20400;
  }

  /// The rows that TMA fills with zeros in an average tile, once the last has moved back by a multiple of `unit`.
  [[nodiscard]] double zero_rows(std::int64_t extent, int length, int unit) const {
    const std::int64_t start = (ceil_div(extent, length) - 1) * length;
    const std::int64_t beyond = start + length - extent;
    return real(beyond - (c_.aligned ? std::min(beyond, start) / unit * unit : 0)) / (extent < length ? 1 : waves_);
  }

  [[nodiscard]] double step_cycles() const {
    const double depth = c_.tile_k_bytes;
    const double tensor = c_.tile_m * c_.tile_n * depth / 4096;
    const double adding = sums_in_steps(c_, s_.element_bytes) ? 1.05 * c_.tile_n + 63.7 : 0;
    const double one_consumer = consumer_rows(c_) / 64.0 * (0.569 * c_.tile_n * depth / 64 + adding) + 158;
    const double shared = (c_.tile_m / 64.0 * (64 + c_.tile_n) + c_.tile_m + c_.tile_n) * depth / 128;
    const double zeros =
        zero_rows(s_.m, c_.tile_m, overlap_rows) + zero_rows(s_.n, width(), overlap_columns) * s_.parts;
    const double tma = (c_.tile_m + c_.tile_n + 1.08 * zeros) * depth / 72.9;
    const double latency = 1830 / real(GemmMemory{c_}.stages - 1);
    return overlapped({tensor, one_consumer, 0.808 * shared, l2_cycles(), tma, latency}) + 0.041 * shared +
           0.0492 * l2_cycles();
  }

  /// What the ends of all of a block's tiles leave exposed, if the main loop of each takes `loop`.
  [[nodiscard]] double ending_cycles(double loop) const {
    const double area = c_.tile_m * width();
    const double storing = 222 + area * (0.0492 + (s_.stores_by_columns ? 0.0638 : 0) + (width() % 16 != 0 ? 0.03 : 0));
    const double computing = area * ((s_.fused ? 0.2 : 0) + (c_.aligned ? 0 : s_.stores_by_columns ? 2 : 0.5));
    const double gathering = c_.split_k > 1 ? 768 + 0.145 * c_.tile_m * c_.tile_n : 0;
    const int queued =
        std::max(pieces_sent_at_once(c_, s_.element_bytes, width(), s_.c_bytes) - GemmMemory{c_}.store_buffers, 0);
    const double between =
        c_.pingpong ? std::max(2.21 * (storing + computing) - loop, 0.0) : 0.423 * storing + 112 * queued + computing;
    return (between + gathering) * (waves_ - 1) + storing + computing + gathering;
  }

  const GemmShape& s_;
  const GemmConfig& c_;
  double waves_;
  double idle_waves_;
  double busy_;   ///< SMs.
  double steps_;  ///< Of each tile.
};

}  // namespace

double modelled_cycles(const GemmShape& shape, const GemmConfig& config) { return Model{shape, config}.cycles(); }

}  // namespace cutejit::detail::ready

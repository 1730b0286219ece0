// The times of several configs on one problem, and how they are written down.
#pragma once

#include <cutejit/kernels/gemm.hpp>

#include "gemm_shapes.hpp"

#include <iostream>

namespace bench {

struct ConfigTime {
  kernels::GemmConfig config;
  double microseconds = 0;
};

/// What a problem multiplies. C is always bf16.
enum Flavour : std::uint8_t { Plain, BiasAndGelu, Fp8, Fp8FastSums };

struct Timings {
  [[nodiscard]] bool is_fp8() const { return flavour == Fp8 || flavour == Fp8FastSums; }

  [[nodiscard]] kernels::GemmProblem problem() const {
    const auto [a, b, c] = size.described<bfloat16_t>();
    if (!is_fp8()) return {.a = a, .b = b, .c = c, .fused = flavour == BiasAndGelu};
    const auto [narrow_a, narrow_b, unused] = size.described<float_e4m3_t>();
    return {.a = narrow_a, .b = narrow_b, .c = c, .fast_accumulation = flavour == Fp8FastSums};
  }

  GemmSize size{};
  int flavour = Plain;
  double peer_microseconds = 0;
  std::vector<ConfigTime> configs{};
};

inline constexpr const char* timings_header =
    "m\tn\tk\tbatches\ta_transposed\tb_transposed\tflavour\tcublas_us\ttma\tfast_accumulation\taligned\t"
    "tile_m\ttile_n\ttile_k_bytes\tconsumers\tpingpong\tcluster_m\tcluster_n\tsplit_k\tgroup\t"
    "trim_k\tswap_ab\tsplit_waves\tpad_a\tpad_b\tdirect\tus";

/// References to the columns of one line, in the order of the header.
auto columns_of(auto& timings, auto& time) {
  auto& s = timings.size;
  auto& c = time.config;
  return std::tie(s.m, s.n, s.k, s.batches, s.a_transposed, s.b_transposed, timings.flavour, timings.peer_microseconds,
                  c.tma, c.fast_accumulation, c.aligned, c.tile_m, c.tile_n, c.tile_k_bytes, c.consumers, c.pingpong,
                  c.cluster_m, c.cluster_n, c.split_k, c.group, c.trim_k, c.swap_ab, c.split_waves, c.pad_a, c.pad_b,
                  c.direct, time.microseconds);
}

/// The problems of a table, each with the configs of its lines.
std::vector<Timings> read_table(std::istream& lines);

/// `count` problems that are drawn from `seed`, and the layers and awkward sizes, each with a spread of configs, or
/// with `only_choices` with just the one that the model chooses.
std::vector<Timings> drawn_problems(std::uint64_t seed, int count, bool only_choices);

/// The problems of `table` on which the model's choice among the timed configs is 3% or more behind cuBLASLt,
/// each with its best few configs and many others.
std::vector<Timings> lost_problems(std::vector<Timings> table);

/// Times each config of each problem, and writes the table. With `only_compile` it just fills the cache with their
/// kernels, so the GPU need not be idle.
void time_all(std::vector<Timings> all, bool only_compile, std::ostream& out);

/// Fits the constants of the model to the times of a sweep, and rewrites the header that holds them. They are for an
/// H100, whose memory is `memory_speed` times slower than that of the GPU of the sweep.
void fit(const std::vector<Timings>& table, double memory_speed, const std::string& header);

}  // namespace bench

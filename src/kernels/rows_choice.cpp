// Choosing the config of softmax and the norms.
#include <cutejit/kernels/rows.hpp>

#include "kernels/operand_facts.hpp"

#include <bit>
#include <numeric>

namespace cutejit::kernels {
namespace {

using namespace detail::ready;

/// Whether its rows are contiguous, and offsets into it fit 32 bits.
bool has_simple_addresses(const OperandFacts& x) {
  if (x.shape.size() == 0 || x.strides[x.shape.size() - 1] != 1) return false;
  const double span = std::inner_product(x.shape.begin(), x.shape.end(), x.strides.begin(), 1.0, std::plus{},
                                         [](double extent, double stride) { return (extent - 1) * stride; });
  return span < 0x1p31;
}

/// Whether all but the ends of the rows can move in vectors, and the rows are long enough for that to pay.
bool suits_ragged(const RowProblem& p) {
  constexpr std::int64_t least_bytes = 1024;
  const std::size_t last = p.x.shape.size() - 1;
  if (p.x.shape != p.y.shape || p.x.shape[last] * p.x.element_bytes < least_bytes) return false;
  for (std::size_t mode = 0; mode < last; ++mode) {
    if (p.x.shape[mode] > 1 && (p.x.strides[mode] - p.y.strides[mode]) * p.x.element_bytes % vector_bytes != 0)
      return false;
  }
  return p.x.aligned && p.y.aligned && unit_mode(p.x) == last && unit_mode(p.y) == last;
}

}  // namespace

RowConfig choose_rows(const RowProblem& problem) {
  const auto& [x, y, weight, bias, hopper] = problem;
  const std::array operands{x, y, weight.value_or(x), bias.value_or(x)};
  if (x.shape.size() == 0) return {};
  const bool is_whole = std::ranges::all_of(operands, [](const OperandFacts& any) {
    return any.shape.size() > 0 && aligned_mode(any) == 0 && has_whole_vectors(any);
  });
  const bool ragged = !is_whole && suits_ragged(problem);
  const bool aligned = is_whole || ragged;
  const std::int64_t loads = x.shape[x.shape.size() - 1] / (aligned ? vector_bytes / x.element_bytes : 1);
  // One block takes a row for as long as its registers and shared memory can hold it. The blocks of a cluster wait for
  // each other, so only longer rows gain from one.
  const int usual = aligned ? 2 : 16;
  const auto sharers = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(ceil_div(loads, usual)));
  // The most loads that a row may have for two blocks to fit on an SM.
  constexpr int most_for_two_blocks = 7168;
  RowConfig config{.aligned = aligned,
                   .threads = static_cast<int>(
                       std::min<std::int64_t>(sharers, aligned && loads > most_for_two_blocks ? 1024 : 512))};
  // Single elements have no stretches in shared memory, so a thread holds more of them where its registers allow.
  const int most = !aligned && !bias && std::ranges::all_of(operands, has_simple_addresses) ? 2 * usual : usual;
  config.loads = static_cast<int>(std::clamp<std::int64_t>(ceil_div(loads, config.threads), 1, most));
  const std::int64_t stretches = std::max<std::int64_t>(ceil_div(loads, config.threads * config.loads), 1);
  const int room = aligned ? (hopper ? 224 << 10 : 96 << 10) / (config.threads * config.loads * vector_bytes) : 0;
  if (stretches <= 1 + room) {
    config.stretches = static_cast<int>(stretches);
  } else {
    constexpr int least_for_cluster = 8 * 512 * 4;
    // With a bias too, four vectors need more registers than the assembler gives a block of 512 threads.
    config = {.aligned = aligned,
              .threads = aligned && bias ? 256 : 512,
              .loads = 4,
              .cluster = hopper && (aligned || loads > least_for_cluster) ? 8 : 1};
  }
  config.ragged = ragged;
  config.exact = !ragged && loads > 0 && loads % (config.loads * config.threads * config.cluster) == 0;
  return config;
}

}  // namespace cutejit::kernels

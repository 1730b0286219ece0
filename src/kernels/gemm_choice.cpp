// Choosing a GEMM's config: a model of its time, in cycles of an SM.
#include "kernels/gemm_kernels.hpp"

#include <list>
#include <mutex>

namespace cutejit::detail::ready {
namespace {

using kernels::GemmConfig;
using kernels::GemmProblem;

/// The problem as the Hopper kernel sees it, after any swap of A and B.
struct Sizes {
  explicit Sizes(const GemmProblem& p) : parts(p.gated ? 2 : 1) {
    const std::size_t last = p.c.shape.size() - 1;
    const bool swapped = !p.gated && p.c.strides[last - 1] == 1 &&
                         (p.c.strides[last] != 1 || (p.c.shape[last] == 1 && p.c.shape[last - 1] > 1));
    m = p.c.shape[swapped ? last : last - 1];
    n = p.c.shape[swapped ? last - 1 : last];
    k_bytes = p.a.shape[last] * p.a.element_bytes;
    batches = last == 2 ? p.c.shape[0] : 1;
    b_is_k_major = aligned_mode(swapped ? p.a : p.b) == 0;
    stores_by_tma = fits_tma(p.c) && has_whole_vectors(p.c) && aligned_mode(p.c) == (swapped ? 1 : 0);
  }

  std::int64_t m, n, k_bytes, batches;
  int parts;
  bool b_is_k_major;
  bool stores_by_tma;
};

double real(std::int64_t n) { return static_cast<double>(n); }

bool sums_in_steps(const GemmProblem& p, const GemmConfig& c) { return p.a.element_bytes == 1 && !c.fast_accumulation; }

/// The constants are a fit to some 700 timings of 18 problems on an H100.
double cycles(const GemmProblem& p, const Sizes& s, const GemmConfig& c) {
  const int width = c.tile_n / s.parts;
  const int cluster = c.cluster_m * c.cluster_n * c.split_k;
  const std::int64_t tiles = round_up(ceil_div(s.m, c.tile_m), c.cluster_m) *
                             round_up(ceil_div(s.n, width), c.cluster_n) * s.batches * c.split_k;
  // Large clusters leave some SMs of each group unused.
  const std::int64_t slots = std::max((cluster > 2 ? p.sm_count * 10 / 11 : p.sm_count) / cluster, 1) * cluster;
  const double waves = real(ceil_div(tiles, slots));
  const double busy = real(std::clamp<std::int64_t>(tiles, 1, slots));
  const double steps = real(ceil_div(s.k_bytes, c.tile_k_bytes * c.split_k));

  // One stage. The tensor cores, shared memory and the L2 cache work at once, but all draw on one budget of power.
  const double depth = c.tile_k_bytes;
  const double rows = real(std::min<std::int64_t>(c.tile_m, s.m));
  const double tensor = c.tile_m * c.tile_n * depth / 4096 * (c.consumers == 1 ? 1.1 : 1);
  const double shared = (c.tile_m / 64.0 * (64 + c.tile_n) + c.tile_m + c.tile_n) * depth / 128;
  const double straddling = s.k_bytes % 128 == 0 ? 1 : 2.1;  // Rows that start inside a cache line need two.
  const double l2 = (rows / c.cluster_n + real(c.tile_n) / c.cluster_m) * depth * straddling * busy / 8600;
  const double tma = (c.tile_m + c.tile_n + 4.6 * (c.tile_m - rows)) * depth / 60;  // Filling zeros is slow.
  const double waits = sums_in_steps(p, c) ? 3.0 * c.tile_m / (c.pingpong ? 1 : c.consumers) : 0;
  const double step = std::max({tensor, 0.73 * shared, l2, tma}) + 0.1 * shared + 0.12 * l2 + waits + 9;

  const int chunk = std::gcd(width, 64);
  const double epilogue = 130 + c.tile_m * width * ((p.fused ? 0.37 : 0.03) + 2.4 / chunk) * (c.aligned ? 1 : 4);
  const double gathering = c.split_k > 1 ? 2900 + 0.22 * c.tile_m * c.tile_n : 0;
  const double exposed =
      c.pingpong ? std::max(epilogue - steps * step, 0.0) * waves + 3 * epilogue : (epilogue + gathering) * waves;
  const double memory = real(s.batches) *
                        (real(s.m + s.n * s.parts) * real(s.k_bytes) + real(s.m * s.n * p.c.element_bytes)) /
                        std::min(1100.0, 30 * busy);
  // SMs that are idle in the last wave leave the others more power.
  const double idle = waves > 1 ? waves - real(tiles) / real(slots) : 0;
  const double work = (waves - 0.13 * idle) * steps * step;
  const double cluster_start = cluster == 1 ? 0 : waves > 1 ? 1500 : 4800;
  return std::max(work, memory) + 0.26 * std::min(work, memory) + exposed + cluster_start;
}

/// A consumer thread's accumulators must leave it room for the rest.
bool fits_registers(const GemmProblem& p, const GemmConfig& c) {
  const int rows = c.pingpong ? c.tile_m : c.tile_m / c.consumers;
  const int accumulators = (rows + (sums_in_steps(p, c) ? 64 : 0)) * c.tile_n / warpgroup;
  const bool is_busy = c.split_k > 1 || !c.aligned;
  return accumulators <= (c.consumers == 3 ? (is_busy ? 80 : 120) : (is_busy ? 128 : 208));
}

std::vector<GemmConfig> hopper_configs(const GemmProblem& p, const Sizes& s) {
  struct Team {
    int tile_m, consumers;
    bool pingpong;
  };
  constexpr std::array<Team, 6> teams{
      {{128, 2, false}, {256, 2, false}, {192, 3, false}, {64, 1, false}, {128, 2, true}, {64, 2, true}}};
  constexpr std::array<std::array<int, 3>, 6> clusters{
      {{2, 1, 1}, {1, 2, 1}, {1, 1, 1}, {1, 1, 2}, {1, 1, 4}, {1, 1, 8}}};
  std::vector<GemmConfig> configs;
  for (const auto [tile_m, consumers, pingpong] : teams) {
    for (int tile_n = 256; tile_n > 0; tile_n -= (s.b_is_k_major ? 16 : 64) * s.parts) {
      for (const auto [cluster_m, cluster_n, split_k] : clusters) {
        for (const int depth : {128, 256}) {
          const GemmConfig c{true,      s.stores_by_tma, p.fast_accumulation,
                             tile_m,    tile_n,          depth,
                             consumers, pingpong,        cluster_m,
                             cluster_n, split_k,         std::max(2048 / (tile_m * cluster_m), 1)};
          const bool can_split = split_k == 1 || (!pingpong && 4 * consumers % split_k == 0);
          if (can_split && fits_registers(p, c) && (depth == 128 || !p.gated) && gemm_stages(c) >= 4)
            configs.push_back(c);
        }
      }
    }
  }
  return configs;
}

}  // namespace

int gemm_stages(const GemmConfig& c) {
  constexpr int shared_bytes = 227 << 10;
  constexpr int barriers = 512;
  const int others =
      (c.aligned ? 4 * c.consumers * store_ring_bytes : 0) + (c.split_k > 1 ? c.tile_m * c.tile_n * 4 : 0);
  return std::min((shared_bytes - 2 * barriers - others) / ((c.tile_m + c.tile_n) * c.tile_k_bytes), 16);
}

}  // namespace cutejit::detail::ready

namespace cutejit::kernels {

using namespace detail::ready;

std::string to_string(const GemmConfig& c) {
  using std::to_string;
  if (!c.tma) return c.aligned ? "mma.sync with cp.async" : "mma.sync";
  return to_string(c.tile_m) + 'x' + to_string(c.tile_n) + 'x' + to_string(c.tile_k_bytes) + "B by " +
         (c.pingpong ? "pingpong" : to_string(c.consumers)) + ", cluster " + to_string(c.cluster_m) + 'x' +
         to_string(c.cluster_n) + ", split " + to_string(c.split_k) + ", group " + to_string(c.group);
}

std::vector<GemmConfig> gemm_candidates(const GemmProblem& p) {
  const std::size_t modes = p.c.shape.size();
  if (modes < 2 || modes > 3 || p.a.shape.size() != modes || p.b.shape.size() != modes) return {{}};
  // Only 16-bit operands can be transposed on their way to the tensor cores.
  const bool readable = p.a.element_bytes == 2 || (aligned_mode(p.a) == 0 && aligned_mode(p.b) == 0);
  if (!p.hopper || !readable || !fits_tma(p.a) || !fits_tma(p.b))
    return {{.aligned = readable && has_whole_vectors(p.a) && has_whole_vectors(p.b)}};
  const Sizes sizes{p};
  std::vector<std::pair<double, GemmConfig>> timed;
  for (const GemmConfig& config : hopper_configs(p, sizes)) timed.emplace_back(cycles(p, sizes, config), config);
  std::ranges::stable_sort(timed, {}, &std::pair<double, GemmConfig>::first);
  std::vector<GemmConfig> configs(timed.size());
  std::ranges::transform(timed, configs.begin(), &std::pair<double, GemmConfig>::second);
  return configs;
}

GemmConfig choose_gemm(const GemmProblem& problem) { return gemm_candidates(problem).front(); }

}  // namespace cutejit::kernels

namespace cutejit::detail {

kernels::GemmProblem gemm_problem(kernels::GemmProblem problem, const kernels::GemmCall& call, Device device) {
  problem.fast_accumulation = call.fast_accumulation && problem.a.element_bytes == 1;
  problem.hopper = default_arch(device) == "sm_90a";
  problem.sm_count = device.sm_count();
  return problem;
}

// Going through the model takes longer than a launch, and a program meets the same few shapes again and again.
kernels::GemmConfig gemm_config(const kernels::GemmProblem& problem, const kernels::GemmCall& call,
                                const void* function,
                                FunctionRef<kernels::GemmConfig(const std::vector<kernels::GemmConfig>&)> tune) {
  if (call.config) return *call.config;
  struct Choice {
    kernels::GemmProblem problem;
    const void* tuned_for;
    kernels::GemmConfig config;
  };
  constexpr std::size_t most_remembered = 1024;
  constexpr std::size_t most_tried = 32;
  thread_local std::list<Choice> recent;
  const void* tuned_for = call.autotune ? function : nullptr;
  const auto found =
      std::ranges::find_if(recent, [&](const Choice& c) { return c.problem == problem && c.tuned_for == tuned_for; });
  if (found != recent.end()) {
    recent.splice(recent.begin(), recent, found);
    return found->config;
  }
  std::vector<kernels::GemmConfig> candidates = gemm_candidates(problem);
  candidates.resize(std::min(candidates.size(), call.autotune ? most_tried : 1));
  if (recent.size() == most_remembered) recent.pop_back();
  return recent.emplace_front(Choice{problem, tuned_for, candidates.size() > 1 ? tune(candidates) : candidates.front()})
      .config;
}

}  // namespace cutejit::detail

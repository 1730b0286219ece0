// Timing a spread of configs on each of many problems.
#include "gemm_case.hpp"
#include "gemm_model/timings.hpp"
#include "kernels/gemm_model.hpp"

#include <iomanip>
#include <set>

namespace bench {
namespace {

using bf16 = bfloat16_t;
using kernels::GemmConfig;
using e4m3 = float_e4m3_t;

/// Runs on A, B and C. A fused kernel also takes a bias.
using Kernel = std::function<void(const AnyArray& a, const AnyArray& b, const Array<bf16>& c, const Array<bf16>& bias)>;

/// Two thirds are drawn as `gemm_any` draws them, and the rest are like the layers of a model.
std::vector<Timings> problems_for(SizeDraws& draws, int count) {
  std::vector<Timings> all;
  for (const GemmSize& size : layer_sizes) all.push_back({size});
  for (const GemmSize& size : awkward_sizes) all.push_back({size});
  for (const int flavour : {BiasAndGelu, Fp8, Fp8FastSums}) {
    for (const int side : {4096, 8192}) all.push_back({{side, side, side}, flavour});
  }
  const auto width = [&] { return round_up(draws.between(512, 20'000), 128); };
  constexpr std::array layer_flavours{Plain, BiasAndGelu, Plain, Fp8, Plain, Plain, Plain, Fp8FastSums, Plain, Plain};
  for (int i = 0; i < count; ++i) {
    all.push_back(i % 3 != 0 ? Timings{draws.any()}
                             : Timings{{draws.between(8, 6000), width(), width()},
                                       layer_flavours[i / 3 % layer_flavours.size()]});
  }
  // With one column, an array is contiguous along its rows, which `stand_in_for` does not follow.
  std::erase_if(all, [](const Timings& timings) { return timings.size.n == 1 || timings.size.k == 1; });
  return all;
}

/// The present model's favourites, and its best of several other kinds, so that the fit sees where it is wrong.
std::vector<ConfigTime> configs_for(const kernels::GemmProblem& problem, SizeDraws& draws) {
  constexpr std::size_t favourites = 3;
  constexpr std::size_t most = 13;
  const detail::ready::GemmShape shape{problem};
  const std::vector<GemmConfig> all = kernels::gemm_candidates(problem);
  const double best = detail::ready::modelled_cycles(shape, all.front());
  std::vector<ConfigTime> chosen;
  std::set<std::array<int, 6>> kinds;
  std::set<std::array<bool, 4>> families;
  std::set<std::pair<int, int>> round_tiles;
  std::size_t directs = 0;
  for (const GemmConfig& c : all) {
    const double slowdown = detail::ready::modelled_cycles(shape, c) / best;
    const int sharing = c.split_k > 1 ? 2 : c.cluster_m * c.cluster_n > 1 ? 1 : 0;
    const bool is_new_kind =
        kinds.insert({c.tile_m, c.tma ? c.pingpong : c.tile_n, c.swap_ab, sharing, c.split_waves, c.pad_a}).second;
    const bool is_new_family = families.insert({c.tma, c.direct, c.split_waves > 0, c.pad_a || c.pad_b}).second;
    // Tiles whose sides are powers of two often do better than the model expects.
    const bool is_round = c.tma && std::has_single_bit<unsigned>(c.tile_n) && slowdown < 1.2 &&
                          round_tiles.emplace(c.tile_m, c.tile_n).second;
    const bool is_good_direct = c.direct && slowdown < 1.5 && directs++ < favourites;
    if (chosen.size() < favourites || is_good_direct || (is_round && round_tiles.size() <= favourites) ||
        (is_new_family && slowdown < 2.5) ||
        (is_new_kind && chosen.size() < most && slowdown < 1.5 && draws.chance(0.4)))
      chosen.push_back({c});
  }
  return chosen;
}

/// Adds the model's best few configs for each way to cluster, cut and pad, and its best for each team of consumers.
void add_rivals(Timings& timings) {
  constexpr std::size_t most = 44;
  constexpr int of_each_way = 2;
  constexpr double most_slowdown = 1.7;
  const detail::ready::GemmShape shape{timings.problem()};
  const std::vector<GemmConfig> all = kernels::gemm_candidates(timings.problem());
  const double limit = most_slowdown * detail::ready::modelled_cycles(shape, all.front());
  std::map<std::array<int, 8>, int> ways;
  std::set<std::array<int, 6>> teams;
  for (const GemmConfig& c : all) {
    if (timings.configs.size() == most || detail::ready::modelled_cycles(shape, c) > limit) break;
    const bool pads = c.pad_a || c.pad_b;
    const int of_way =
        ways[{c.tma, c.direct, c.cluster_m, c.cluster_n, c.split_k, c.split_waves > 0, c.pad_a, c.pad_b}]++;
    const bool is_new_team =
        teams.insert({c.tma, c.tile_m, c.tma ? c.pingpong : c.tile_n, c.swap_ab, c.tile_k_bytes, pads}).second;
    if ((of_way < (pads ? 1 : of_each_way) || is_new_team) &&
        std::ranges::count(timings.configs, c, &ConfigTime::config) == 0)
      timings.configs.push_back({c});
  }
}

/// A size that needs the same code as `size`, and has more rows than any other.
GemmSize stand_in_for(const GemmSize& size) {
  constexpr int vector = 8;
  const auto like = [](int extent, int length) { return extent % vector == 0 ? length : length + 1; };
  return {like(size.a_transposed ? size.m : 1, 1 << 17),
          like(size.n, 64),
          like(size.k, 64),
          2,
          size.a_transposed,
          size.b_transposed};
}

std::string key_of(const Timings& timings, const GemmConfig& config) {
  return stand_in_for(timings.size).name() + ' ' + std::to_string(timings.flavour) +
         (config.aligned ? " aligned " : " ") + to_string(config);
}

template <class T>
Kernel compile_kernel(const GemmSize& size, const GemmConfig& config, const auto& epilogue_for) {
  const auto [a, b, unused] = size.described<T>();
  const auto layer = kernels::prepare_gemm(a, b, size.described<bf16>()[2], epilogue_for(describe<bf16>({size.n})),
                                           {.config = config});
  return [=](const AnyArray& x, const AnyArray& y, const Array<bf16>& z, const Array<bf16>& bias) {
    layer(x.as<T>(), y.as<T>(), z, epilogue_for(bias));
  };
}

Kernel compile_kernel(const Timings& timings, const GemmConfig& config) {
  const GemmSize size = stand_in_for(timings.size);
  const auto plain = [](const Array<bf16>& /*bias*/) { return kernels::fuse(detail::PlainEpilogue{}); };
  const auto fused = [](const Array<bf16>& bias) {
    return kernels::fuse(
        [](Float32 sum, const kernels::GemmPlace& at, Tensor<bf16> added) { return kernels::gelu(sum + added(at.n)); },
        bias);
  };
  if (timings.is_fp8()) return compile_kernel<e4m3>(size, config, plain);
  return timings.flavour == Plain ? compile_kernel<bf16>(size, config, plain)
                                  : compile_kernel<bf16>(size, config, fused);
}

using Kernels = std::map<std::string, Kernel>;

Kernels compile_all(const std::vector<Timings>& all) {
  Kernels kernels;
  std::vector<std::pair<const Timings*, GemmConfig>> wanted;
  for (const Timings& timings : all) {
    for (const ConfigTime& time : timings.configs) {
      if (kernels.try_emplace(key_of(timings, time.config)).second) wanted.emplace_back(&timings, time.config);
    }
  }
  std::cerr << "compiling " << wanted.size() << " kernels\n";
  on_all_cores(wanted.size(), [&](std::size_t i) {
    const auto& [timings, config] = wanted[i];
    kernels.at(key_of(*timings, config)) = compile_kernel(*timings, config);
  });
  return kernels;
}

/// The median of a few rounds, in each of which every launch has one burst.
std::vector<double> times_of(const std::vector<Launch>& launches, int copies) {
  constexpr int rounds = 3;
  constexpr double burst_us = 1000;
  Bursts bursts{copies};
  for (const Launch& launch : launches) launch(0);
  const double usual = bursts.time(launches.front(), true, 1);
  const int length = static_cast<int>(std::clamp<double>(burst_us / usual, 3, Bursts::usual_length));
  std::vector<std::array<double, rounds>> samples(launches.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < launches.size(); ++i)
      samples[i][round] = bursts.time(launches[i], usual < small_us, length);
  }
  std::vector<double> medians;
  for (auto& times : samples) {
    std::ranges::sort(times);
    medians.push_back(times[rounds / 2]);
  }
  return medians;
}

/// Fills in the times. The peer has no epilogue.
template <class T>
void measure(Timings& timings, const Kernels& kernels) {
  const GemmCase<T, bf16> p{timings.size};
  const auto bias = random<bf16>({timings.size.n}, 3);
  std::vector<Launch> launches;
  for (const ConfigTime& time : timings.configs)
    launches.emplace_back(
        [&, kernel = kernels.at(key_of(timings, time.config))](int i) { kernel(p.a[i], p.b[i], p.c[i], bias); });
  launches.push_back(p.cublas());
  const std::vector<double> times = times_of(launches, p.copies);
  timings.peer_microseconds = times.back();
  for (std::size_t i = 0; i < timings.configs.size(); ++i) timings.configs[i].microseconds = times[i];
}

}  // namespace

std::vector<Timings> drawn_problems(std::uint64_t seed, int count, bool only_choices) {
  SizeDraws draws{seed};
  std::vector<Timings> all = problems_for(draws, count);
  for (Timings& timings : all) {
    timings.configs = only_choices ? std::vector{ConfigTime{kernels::choose_gemm(timings.problem())}}
                                   : configs_for(timings.problem(), draws);
  }
  return all;
}

std::vector<Timings> lost_problems(std::vector<Timings> table) {
  std::erase_if(table, [](const Timings& timings) {
    constexpr double level = 0.97;
    const detail::ready::GemmShape shape{timings.problem()};
    const auto modelled = [&](const ConfigTime& time) { return detail::ready::modelled_cycles(shape, time.config); };
    return timings.peer_microseconds / std::ranges::min(timings.configs, {}, modelled).microseconds > level;
  });
  for (Timings& timings : table) {
    constexpr std::size_t kept = 2;
    std::ranges::sort(timings.configs, {}, &ConfigTime::microseconds);
    timings.configs.resize(std::min(timings.configs.size(), kept));
    add_rivals(timings);
  }
  return table;
}

void time_all(std::vector<Timings> all, bool only_compile, std::ostream& out) {
  const Kernels kernels = compile_all(all);
  if (only_compile) return;
  if (Device::current().is_emulator()) throw std::runtime_error("a sweep needs a Hopper GPU.");

  out << timings_header << '\n' << std::setprecision(5);
  for (Timings& timings : all) {
    try {
      timings.is_fp8() ? measure<e4m3>(timings, kernels) : measure<bf16>(timings, kernels);
    } catch (const ArgumentError& error) {
      // One problem that is refused should not cost the rest of a long run.
      std::cerr << "left out " << timings.size.name() << ": " << error.what() << '\n';
      continue;
    }
    for (const ConfigTime& time : timings.configs) {
      std::apply([&](const auto& first, const auto&... rest) { ((out << first), ..., (out << '\t' << rest)); },
                 columns_of(timings, time));
      out << '\n' << std::flush;
    }
  }
}

}  // namespace bench

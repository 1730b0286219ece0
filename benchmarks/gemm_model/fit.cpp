// Fitting the constants of the model to measured times.
#include "gemm_model/timings.hpp"
#include "kernels/gemm_model.hpp"

#include <fstream>
#include <iomanip>
#include <sstream>

namespace bench {
namespace {

using namespace detail::ready;

using Numbers = std::array<double, sizeof(GemmConstants) / sizeof(double)>;

struct Problem {
  Timings timings;
  GemmShape shape;
  double best;          ///< The least of its times.
  double memory_speed;  ///< Of the GPU that it was timed on, over that of an H100.
};

/// How well a set of constants does, as means over the problems of logarithms of ratios.
struct Score {
  Score(const std::vector<Problem>& problems, const Numbers& numbers) {
    for (const Problem& problem : problems) add(problem, std::bit_cast<GemmConstants>(numbers));
    for (double* mean : {&error, &soft_regret, &regret, &speed}) *mean /= static_cast<double>(problems.size());
  }

  void add(const Problem& problem, GemmConstants constants) {
    constants.dram_bytes_per_cycle *= problem.memory_speed;
    // Configs that the model puts within about this share of each other count as equally likely to be chosen.
    constexpr double softness = 0.015;
    const std::vector<ConfigTime>& configs = problem.timings.configs;
    std::vector<double> modelled;
    for (const ConfigTime& time : configs)
      modelled.push_back(
          std::log(modelled_cycles(problem.shape, time.config, constants, true) / cycles_per_microsecond));
    const auto chosen = std::ranges::min_element(modelled);
    double weights = 0;
    double losses = 0;
    for (std::size_t i = 0; i < configs.size(); ++i) {
      const double weight = std::exp((*chosen - modelled[i]) / softness);
      const double loss = std::log(configs[i].microseconds / problem.best);
      weights += weight;
      // The square keeps a few large losses from being traded for many small gains.
      losses += weight * loss * (1 + 5 * loss);
      error += std::abs(modelled[i] - std::log(configs[i].microseconds)) / static_cast<double>(configs.size());
    }
    soft_regret += losses / weights;
    const double time = configs[chosen - modelled.begin()].microseconds;
    regret += std::log(time / problem.best);
    speed += std::log(problem.timings.peer_microseconds / time);
  }

  double error = 0;        ///< Between the model's times and the measured ones.
  double soft_regret = 0;  ///< As `regret`, but it changes smoothly with the constants.
  double regret = 0;       ///< Between the time of the model's choice and the best.
  double speed = 0;        ///< Between cuBLASLt's time and that of the model's choice.
};

/// What is minimised. The error keeps the model true for configs that were not timed, and the distance keeps a constant
/// where it was if the times say nothing of it.
double loss_of(const std::vector<Problem>& problems, const Numbers& numbers, const Numbers& start) {
  constexpr double regret_weight = 2;
  constexpr double distance_weight = 2e-4;
  double distance = 0;
  for (std::size_t i = 0; i < numbers.size(); ++i) distance += std::pow(std::log(numbers[i] / start[i]), 2);
  const Score score{problems, numbers};
  return score.error + regret_weight * score.soft_regret + distance_weight * distance;
}

/// Scales one constant at a time. Its step grows while that helps, and otherwise turns round and shrinks.
Numbers descend(const std::vector<Problem>& problems, const Numbers& start) {
  constexpr int rounds = 150;
  constexpr double first_step = 0.2;
  constexpr double least_step = 0.005;
  Numbers numbers = start;
  Numbers steps;
  steps.fill(first_step);
  double loss = loss_of(problems, numbers, start);
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      Numbers tried = numbers;
      tried[i] *= std::exp(steps[i]);
      const double tried_loss = loss_of(problems, tried, start);
      const bool helps = tried_loss < loss;
      if (helps) std::tie(numbers, loss) = std::tie(tried, tried_loss);
      steps[i] *= helps ? 1.5 : -0.7;
      if (std::abs(steps[i]) < least_step) steps[i] = std::copysign(first_step, steps[i]);
    }
  }
  return numbers;
}

void report(const char* when, const Score& score) {
  std::cout << std::fixed << std::setprecision(3) << when << ": times are off by a factor of " << std::exp(score.error)
            << ". The chosen config takes " << std::exp(score.regret) << " times the best that was timed, and runs at "
            << std::exp(score.speed) << " times the speed of cuBLASLt.\n";
}

void rewrite(const std::string& header, const Numbers& numbers) {
  std::ifstream old{header};
  std::ostringstream text;
  std::size_t count = 0;
  for (std::string line; std::getline(old, line); text << '\n') {
    const std::size_t equals = line.find("= ");
    if (line.starts_with("  double ") && count < numbers.size()) {
      text << line.substr(0, equals + 2) << std::setprecision(numbers[count] < 1e4 ? 4 : 6) << numbers[count]
           << line.substr(line.find(';'));
      ++count;
    } else {
      text << line;
    }
  }
  if (count != numbers.size()) throw std::runtime_error(header + " does not hold the constants of this model.");
  if (!(std::ofstream{header} << text.str() << std::flush)) throw std::runtime_error("cannot write " + header);
}

}  // namespace

std::vector<Timings> read_table(std::istream& lines) {
  std::string line;
  if (!std::getline(lines, line) || line != timings_header) throw std::runtime_error("this is no table of a sweep.");
  std::vector<Timings> table;
  while (std::getline(lines, line)) {
    Timings timings;
    ConfigTime time;
    std::istringstream fields{line};
    std::apply([&](auto&... columns) { (fields >> ... >> columns); }, columns_of(timings, time));
    if (!fields || !(time.microseconds > 0)) throw std::runtime_error("cannot read the line: " + line);
    if (table.empty() || table.back().problem() != timings.problem()) table.push_back(timings);
    table.back().configs.push_back(time);
  }
  if (table.empty()) throw std::runtime_error("the table has no times.");
  return table;
}

void fit(const std::vector<Timings>& table, double memory_speed, const std::string& header) {
  std::vector<Problem> problems;
  for (const Timings& timings : table) {
    const double best = std::ranges::min(timings.configs, {}, &ConfigTime::microseconds).microseconds;
    problems.push_back({timings, GemmShape{timings.problem()}, best, memory_speed});
  }
  const auto start = std::bit_cast<Numbers>(GemmConstants{});
  report("before", Score{problems, start});
  const Numbers fitted = descend(problems, start);
  report("after", Score{problems, fitted});
  rewrite(header, fitted);
}

}  // namespace bench

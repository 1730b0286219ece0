// A family of kernels has right variants, which must give their result, and planted bugs, which must be reported at
// the lines that `blame` marks. No schedule may change either.
#pragma once

#include "emulator/plant.hpp"

namespace test {

using Ints = const cute::Tensor<int>&;

struct Bug {
  std::string name;
  std::string words;  ///< What its report must say.
};

/// A jit function of two arrays: `x`, which holds 0, 1, 2 and so on, and `y`, which holds zeros.
struct Family {
  std::function<void(Plant&, Ints x, Ints y)> function;
  int result;  ///< What each right variant leaves in `y(0)`.
  std::vector<std::string> right;
  std::vector<Bug> bugs;
};

/// The size of both arrays.
inline constexpr int elements = 8192;

/// Calls `run` under several schedules, with a function that calls the variant on fresh arrays and returns `y(0)`,
/// and with whether the schedule runs the threads in order.
void under_each_schedule(const Family& family, Plant& variant, const auto& run) {
  using namespace cutejit;
  const auto numbers = [] { return to_device(tabulate<int>(elements, [](int i) { return i; })); };
  const auto function = compile(jit("planted", [&](Tensor<int> x, Tensor<int> y) { family.function(variant, x, y); }),
                                numbers(), zeros<int>({elements}));
  for (const auto& [seed, workers] : {std::pair{"0", "1"}, {"0", "3"}, {"1", "1"}, {"2", "4"}}) {
    CAPTURE(seed, workers);
    const ScopedVariable with_seed{"CUTE_EMULATOR_SEED", seed};
    const ScopedVariable with_workers{"CUTE_EMULATOR_WORKERS", workers};
    const auto call = [&] {
      const auto y = zeros<int>({elements});
      function(numbers(), y);
      return y.to_host()[0];
    };
    run(call, seed == std::string{"0"} && workers == std::string{"1"});
  }
}

inline void check_family(const Family& family) {
  using namespace cutejit;
  const DeviceScope scope{Device{"emulator"}};
  for (const std::string& name : family.right) {
    CAPTURE(name);
    Plant variant{name};
    under_each_schedule(family, variant, [&](const auto& call, bool /*in_order*/) {
      int result = -1;
      CHECK(error_of<EmulationError>([&] { result = call(); }) == "(nothing was thrown)");
      CHECK(result == family.result);
    });
  }
  for (const Bug& planted : family.bugs) {
    CAPTURE(planted.name);
    Plant bug{planted.name};
    under_each_schedule(family, bug, [&](const auto& call, bool in_order) {
      const std::string message = error_of<EmulationError>(call);
      in_order ? bug.check(message, planted.words) : bug.check_lines_in_any_order(message);
    });
  }
}

}  // namespace test

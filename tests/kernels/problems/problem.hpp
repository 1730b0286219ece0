// One random problem for a ready kernel: its random choices, its arrays, and the text that describes it.
#pragma once

#include <cutejit/kernels.hpp>

#include "support/text.hpp"

#include <functional>
#include <random>

namespace test::problems {

using cutejit::Extents;
using Number = std::int64_t;

/// How large a problem is. What its device cannot run is only assembled, as it would be for an H100.
enum class Scale : std::uint8_t {
  Small,  ///< It runs on the emulator too.
  Large,  ///< It fills a GPU.
  Giant,  ///< It may pass 2^31 elements, and never runs.
};

class Problem {
 public:
  /// The seed alone decides the problem, so that it is the same on every device.
  explicit Problem(std::uint64_t seed);

  /// From `least` to `most`, evenly.
  Number integer(Number least, Number most);
  /// From `least` up to `most`, evenly.
  double real(double least, double most);
  bool chance(double probability) { return real(0, 1) < probability; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[integer(0, std::ssize(choices) - 1)];
  }
  /// Calls `f.template operator()<T>()` for one of the types.
  template <class... Ts>
  void pick_type(const auto& f) {
    Number which = integer(0, sizeof...(Ts) - 1);
    ((which-- == 0 ? f.template operator()<Ts>() : void()), ...);
  }

  /// An extent up to `most`: often at or beside a multiple of a power of two, and now and then 0 or 1.
  Number extent(Number most);
  /// The one of the three that goes with this problem's scale.
  [[nodiscard]] Number by_scale(Number small, Number large, Number giant) const;
  /// Changes a field of a config to one of `likely`, or to a value at an extreme. The kernel may then refuse or warn.
  void tamper(int& field, std::initializer_list<int> likely);
  void tamper(bool& field);
  /// The config is one that tuning would time, and drop if it spills.
  void allow_warnings() { may_warn_ = true; }

  /// Adds to the description.
  template <class... Args>
  void note(fmt::format_string<const Args&...> format, const Args&... args) {
    description_ += "\n  " + fmt::format(format, args...);
  }
  [[nodiscard]] const std::string& description() const { return description_; }

  /// Calls the kernel, and returns whether it has run, so that there is a result to check. Throws if it warns or is
  /// refused, unless its config was tampered with.
  bool launch(const std::function<void()>& call);

  [[nodiscard]] Scale scale() const { return scale_; }
  /// Otherwise its arrays are only described.
  [[nodiscard]] bool has_memory() const { return has_memory_; }
  /// Whether all its arrays suit the fast paths. One odd array among several is enough to leave those.
  [[nodiscard]] bool is_tidy() const { return is_tidy_; }
  [[nodiscard]] bool has_run() const { return has_run_; }

 private:
  std::mt19937_64 random_;
  Scale scale_;
  bool has_memory_;
  bool is_tidy_;
  bool tampered_ = false;
  bool may_warn_ = false;
  bool has_run_ = false;
  std::string description_;
};

/// Each draws a problem, runs it, and throws if the result is wrong.
void gemm_problem(Problem& problem);
void gated_gemm_problem(Problem& problem);
void other_types_problem(Problem& problem);
void grouped_gemm_problem(Problem& problem);
void block_scaled_problem(Problem& problem);
void quantize_problem(Problem& problem);
void int4_problem(Problem& problem);
void attention_problem(Problem& problem);
void serving_problem(Problem& problem);
void backward_problem(Problem& problem);
void softmax_problem(Problem& problem);
void rms_norm_problem(Problem& problem);
void layer_norm_problem(Problem& problem);
void transpose_problem(Problem& problem);
void elementwise_problem(Problem& problem);

}  // namespace test::problems

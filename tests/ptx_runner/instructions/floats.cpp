// Floating-point arithmetic. It is done in doubles and then rounded, so the `.approx` forms are better than a GPU's.
#include "instructions/floats.hpp"

#include "instructions/table.hpp"

#include <cfenv>

namespace ptx_runner {
namespace {

using Inputs = std::array<double, 3>;
using Operation = double (*)(const Inputs&);

/// Makes the processor round in one direction while it lives. Rounding twice in one direction is the same as once.
class ProcessorRounding {
 public:
  explicit ProcessorRounding(Rounding rounding) : is_directed_(rounding != Rounding::nearest_even) {
    if (is_directed_)
      std::fesetround(rounding == Rounding::up ? FE_UPWARD : rounding == Rounding::down ? FE_DOWNWARD : FE_TOWARDZERO);
  }
  ProcessorRounding(const ProcessorRounding&) = delete;
  ProcessorRounding& operator=(const ProcessorRounding&) = delete;
  ~ProcessorRounding() {
    if (is_directed_) std::fesetround(FE_TONEAREST);
  }

 private:
  bool is_directed_;
};

/// An operation on each element of one to three registers.
class Arithmetic {
 public:
  Arithmetic(Decoder& in, int arity, Operation operation)
      : operation_(operation),
        rounding_(in.rounding()),
        flushes_(in.has("ftz")),
        saturates_(in.has("sat")),
        rectifies_(in.has("relu")),
        type_(in.type()),
        target_(in.target()) {
    in.ignore({"approx", "full"});
    // A second type, as in `fma.rn.f32.bf16`, is that of all the sources but the last.
    const std::optional<Type> narrow = type_named(in.any_of({"f16", "bf16"}));
    for (int i = 0; i < arity; ++i) {
      const Type type = i + 1 < arity ? narrow.value_or(type_) : type_;
      sources_.push_back({in.source(type), type});
    }
  }

  void operator()(Warp& warp, Mask lanes) const {
    const ProcessorRounding mode{rounding_};
    for (const int lane : BitsOf{lanes}) {
      const Thread thread{warp, lane};
      Bits result = 0;
      for (int i = 0; i < type_.elements; ++i) result |= element(thread, i) << i * type_.element_bits;
      thread[target_] = result;
    }
  }

 private:
  struct Source {
    Slot slot;
    Type type;
  };

  [[nodiscard]] Bits flushed(Bits code) const { return flushes_ ? type_.format->flushed(code) : code; }

  [[nodiscard]] Bits element(Thread thread, int index) const {
    Inputs inputs{NAN, NAN, NAN};
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      const auto& [slot, type] = sources_[i];
      inputs[i] = type.format->decode(flushed(type.element(thread[slot], index)));
    }
    double result = operation_(inputs);
    if (saturates_) result = saturated(result);
    if (rectifies_) result = rectified(result);
    return flushed(type_.format->encode(result, rounding_));
  }

  Operation operation_;
  Rounding rounding_;
  bool flushes_;
  bool saturates_;
  bool rectifies_;
  Type type_;
  Slot target_;
  std::vector<Source> sources_;
};

/// a * b + c for formats narrower than a double, whose product is exact. An inexact sum is given an odd last bit, so
/// that rounding it again cannot mistake it for a tie.
double narrow_fma(const Inputs& x) {
  const double product = x[0] * x[1];
  const double sum = product + x[2];
  if (!std::isfinite(sum) || (std::bit_cast<Bits>(sum) & 1) != 0) return sum;
  const double lost = std::abs(product) > std::abs(x[2]) ? x[2] - (sum - product) : product - (sum - x[2]);
  return lost == 0 ? sum : std::nextafter(sum, lost * INFINITY);
}

Action fused_multiply_add(Decoder& in) {
  if (std::ranges::count(in.modifiers(), "f64") == 0) return Arithmetic{in, 3, narrow_fma};
  return Arithmetic{in, 3, [](const Inputs& x) { return std::fma(x[0], x[1], x[2]); }};
}

/// The third input is a NaN if the instruction has only two, so it is passed over.
template <double (*choose)(double, double)>
Action extreme(Decoder& in) {
  const int arity = in.operands_left() > 3 ? 3 : 2;
  const auto of_all = [](const Inputs& x) { return choose(choose(x[0], x[1]), x[2]); };
  const auto of_two_or_nan = [](const Inputs& x) { return std::isunordered(x[0], x[1]) ? NAN : choose(x[0], x[1]); };
  const auto of_three_or_nan = [](const Inputs& x) {
    return std::isunordered(x[0], x[1]) || std::isnan(x[2]) ? NAN : choose(choose(x[0], x[1]), x[2]);
  };
  const auto of_magnitudes = [](const Inputs& x) {
    return choose(choose(std::abs(x[0]), std::abs(x[1])), std::abs(x[2]));
  };
  if (in.has("NaN")) return Arithmetic{in, arity, arity == 2 ? Operation{of_two_or_nan} : Operation{of_three_or_nan}};
  return Arithmetic{in, arity, arity == 3 && in.has("abs") ? Operation{of_magnitudes} : Operation{of_all}};
}

template <auto operation>
Action unary(Decoder& in) {
  return Arithmetic{in, 1, [](const Inputs& x) { return operation(x[0]); }};
}

template <auto operation>
Action binary(Decoder& in) {
  return Arithmetic{in, 2, [](const Inputs& x) { return operation(x[0], x[1]); }};
}

}  // namespace

Instructions float_instructions() {
  return {{"add", binary<std::plus{}>},
          {"sub", binary<std::minus{}>},
          {"mul", binary<std::multiplies{}>},
          {"div", binary<std::divides{}>},
          {"fma", fused_multiply_add},
          {"mad", fused_multiply_add},
          {"min", extreme<minimum>},
          {"max", extreme<maximum>},
          {"copysign", binary<[](double sign, double x) { return std::copysign(x, sign); }>},
          {"neg", unary<std::negate{}>},
          {"abs", unary<[](double x) { return std::abs(x); }>},
          {"rcp", unary<[](double x) { return 1 / x; }>},
          {"sqrt", unary<[](double x) { return std::sqrt(x); }>},
          {"rsqrt", unary<[](double x) { return 1 / std::sqrt(x); }>},
          {"ex2", unary<[](double x) { return std::exp2(x); }>},
          {"lg2", unary<[](double x) { return std::log2(x); }>},
          {"sin", unary<[](double x) { return std::sin(x); }>},
          {"cos", unary<[](double x) { return std::cos(x); }>},
          {"tanh", unary<[](double x) { return std::tanh(x); }>}};
}

}  // namespace ptx_runner

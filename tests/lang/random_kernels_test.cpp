// Seeded random kernels against plain C++. Each piece of a program is made twice: to be traced, and to be run natively.
#include "support/support.hpp"

#include <cmath>

using namespace cutejit;

namespace {

constexpr int threads = 32;
constexpr int inputs = 4;
constexpr int variables_per_type = 2;
constexpr std::int64_t host_number = -7;

using Types =
    std::tuple<std::int8_t, std::int16_t, int, std::int64_t, std::uint8_t, std::uint16_t, unsigned, std::uint64_t,
               Index, float_e4m3_t, float_e5m2_t, half_t, bfloat16_t, tfloat32_t, float, double>;
constexpr int variable_count = variables_per_type * std::tuple_size_v<Types>;

template <class T>
using Native = std::conditional_t<std::same_as<T, Index>, std::int64_t, T>;

/// Calls `f` with the type of this number.
template <std::size_t i = 0, class F>
auto with_type(std::size_t number, const F& f) {
  if constexpr (i + 1 < std::tuple_size_v<Types>) {
    if (number != i) return with_type<i + 1>(number, f);
  }
  return f(std::type_identity<std::tuple_element_t<i, Types>>{});
}

template <class T, std::size_t i = 0>
constexpr std::size_t number_of() {
  if constexpr (std::same_as<T, std::tuple_element_t<i, Types>>) {
    return i;
  } else {
    return number_of<T, i + 1>();
  }
}

template <class To, class From>
To converted(From x) {
  if constexpr (!std::is_arithmetic_v<From>) {
    return converted<To>(static_cast<float>(x));
  } else if constexpr (!std::is_arithmetic_v<To>) {
    return To{static_cast<float>(x)};
  } else if constexpr (std::integral<To> && std::floating_point<From>) {
    using Limits = std::numeric_limits<To>;
    const long double exact = x;
    return std::isnan(x)            ? 0
           : exact <= Limits::min() ? Limits::min()
           : exact >= Limits::max() ? Limits::max()
                                    : static_cast<To>(x);
  } else {
    return static_cast<To>(x);
  }
}

enum class Binary : std::uint8_t { Add, Sub, Mul, Div, Min, Max, Rem, And, Or, Xor, Shl, Shr };

template <std::integral T>
T natively(Binary op, T a, T b) {
  __extension__ using Wide = __int128;
  const Wide x = a;  // NOLINT(bugprone-signed-char-misuse)
  const Wide y = b;  // NOLINT(bugprone-signed-char-misuse)
  const int shift = y < 0 || y > 64 ? 64 : static_cast<int>(y);
  const std::array<Wide, 12> results{x + y,
                                     x - y,
                                     static_cast<std::uint64_t>(x) * static_cast<std::uint64_t>(y),
                                     y == 0 ? 0 : x / y,
                                     std::min(x, y),
                                     std::max(x, y),
                                     y == 0 ? x : x % y,
                                     x & y,
                                     x | y,
                                     x ^ y,
                                     shift == 64 ? 0 : static_cast<std::uint64_t>(x) << shift,
                                     x >> shift};
  return static_cast<T>(results[static_cast<int>(op)]);
}

template <class T>
T natively(Binary op, T a, T b) {
  using Real = std::conditional_t<std::same_as<T, double>, double, float>;
  const Real x = a;
  const Real y = b;
  const bool first_is_less = x < y || (x == y && std::signbit(x));
  const auto ignoring_nan = [&](bool first) { return std::isnan(y) || (first && !std::isnan(x)) ? x : y; };
  return T(std::array{x + y, x - y, x * y, x / y, ignoring_nan(first_is_less),
                      ignoring_nan(!first_is_less)}[static_cast<int>(op)]);
}

template <class V>
V traced(Binary op, const V& a, const V& b) {
  using T = V::value_type;
  switch (op) {
    case Binary::Add: return cast<T>(a + b);
    case Binary::Sub: return cast<T>(a - b);
    case Binary::Mul: return cast<T>(a * b);
    case Binary::Div: return cast<T>(a / b);
    case Binary::Min: return min(a, b);
    case Binary::Max: return max(a, b);
    case Binary::Rem: return cast<T>(a % b);
    case Binary::And: return cast<T>(a & b);
    case Binary::Or: return cast<T>(a | b);
    case Binary::Xor: return cast<T>(a ^ b);
    case Binary::Shl: return cast<T>(a << b);
    default: return cast<T>(a >> b);
  }
}

template <class... Ts>
using VariablesOf = std::tuple<std::array<Var<Ts>, variables_per_type>...>;
template <class... Ts>
VariablesOf<Ts...> variables_for(const std::tuple<Ts...>&);

struct Tracing {
  Tensor<std::int64_t> input;
  Int64 host;
  decltype(variables_for(Types{})) variables{};
  std::vector<Index> counters{};
};

struct Running {
  int thread;
  const std::vector<std::int64_t>& input;
  std::array<long double, variable_count> variables{};  ///< Exact for every type.
  std::vector<std::int64_t> counters{};
};

template <class T>
struct Term {
  std::function<detail::ValueFor<T>(Tracing&)> trace;
  std::function<Native<T>(Running&)> run;
  /// Set for a product that a sum would fuse with: its factors.
  std::function<std::pair<Native<T>, Native<T>>(Running&)> factors{};
};

enum class Flow : std::uint8_t { Next, Break, Continue };

struct Statement {
  std::function<void(Tracing&)> trace;
  std::function<Flow(Running&)> run;
};

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  std::int64_t number() {
    constexpr std::array<std::int64_t, 8> edges{0, -1, 127, 255, 65535, INT32_MAX, INT32_MIN, INT64_MIN};
    return pick(4) == 0   ? edges[pick(8)]
           : pick(4) == 0 ? static_cast<std::int64_t>(random_()) >> pick(60)
                          : pick(40) - 9;
  }

  Statement block(int depth, int length) {
    std::vector<Statement> all;
    for (int i = 0; i < length; ++i) all.push_back(statement(depth));
    return {[=](Tracing& t) {
              for (const Statement& s : all) s.trace(t);
            },
            [=](Running& r) {
              Flow flow = Flow::Next;
              for (auto s = all.begin(); s != all.end() && flow == Flow::Next; ++s) flow = s->run(r);
              return flow;
            }};
  }

 private:
  int pick(int count) { return static_cast<int>(random_() % count); }

  template <class T>
  Term<T> leaf() {
    using N = Native<T>;
    const std::int64_t constant = number();
    const int i = pick(inputs);
    const std::size_t slot = number_of<T>() * variables_per_type + i % variables_per_type;
    switch (pick(loops_ > 0 ? 8 : 7)) {
      case 0:
        return {[=](Tracing&) { return cast<T>(Int64{constant}); }, [=](Running&) { return converted<N>(constant); }};
      case 1: return {[](Tracing& t) { return cast<T>(t.host); }, [](Running&) { return converted<N>(host_number); }};
      case 2:
        return {[](Tracing&) { return cast<T>(thread_idx().x); }, [](Running& r) { return converted<N>(r.thread); }};
      case 3:
      case 4:
        return {[=](Tracing& t) { return cast<T>(t.input(thread_idx().x * inputs + i)); },
                [=](Running& r) { return converted<N>(r.input[r.thread * inputs + i]); }};
      case 7:
        return {[](Tracing& t) { return cast<T>(t.counters.back()); },
                [](Running& r) { return converted<N>(r.counters.back()); }};
      default:
        return {[=](Tracing& t) { return std::get<number_of<T>()>(t.variables)[i % variables_per_type].get(); },
                [=](Running& r) { return converted<N>(r.variables[slot]); }};
    }
  }

  template <class T>
  Term<T> term(int depth) {
    using N = Native<T>;
    const int kind = depth == 0 ? 0 : pick(8);
    if (kind == 0) return leaf<T>();
    if (kind <= 2) {
      return with_type((number_of<T>() + 1 + pick(15)) % 16, [&]<class From>(std::type_identity<From>) {
        const Term<From> x = term<From>(depth - 1);
        return Term<T>{[=](Tracing& t) { return cast<T>(x.trace(t)); },
                       [=](Running& r) { return converted<N>(x.run(r)); }};
      });
    }
    const Term<T> a = term<T>(depth - 1);
    const Term<T> b = term<T>(depth - 1);
    if (kind == 3) {
      const Term<bool> c = condition(depth - 1);
      return {[=](Tracing& t) { return select(c.trace(t), a.trace(t), b.trace(t)); },
              [=](Running& r) { return c.run(r) ? a.run(r) : b.run(r); }};
    }
    const auto op = static_cast<Binary>(pick(std::integral<N> ? 12 : 6));
    Term<T> result{[=](Tracing& t) { return traced(op, a.trace(t), b.trace(t)); },
                   [=](Running& r) { return natively(op, a.run(r), b.run(r)); }};
    if constexpr (std::floating_point<T>) {
      if (op == Binary::Mul) result.factors = [=](Running& r) { return std::pair{a.run(r), b.run(r)}; };
      if (op <= Binary::Sub && (a.factors || b.factors)) {
        result.run = [=, sign = T(op == Binary::Sub ? -1 : 1)](Running& r) {
          const auto [x, y] = a.factors ? a.factors(r) : b.factors(r);
          return a.factors ? std::fma(x, y, sign * b.run(r)) : std::fma(sign * x, y, a.run(r));
        };
      }
    }
    return result;
  }

  Term<bool> condition(int depth) {
    return with_type(pick(16), [&]<class T>(std::type_identity<T>) {
      const Term<T> a = term<T>(depth);
      const Term<T> b = term<T>(depth);
      const auto compare = [op = pick(4)]<class R>(const auto& x, const auto& y, std::type_identity<R>) {
        return op == 0 ? R{x < y} : op == 1 ? R{x >= y} : op == 2 ? R{x != y} : R{!(x > y)};
      };
      return Term<bool>{[=](Tracing& t) { return compare(a.trace(t), b.trace(t), std::type_identity<Boolean>{}); },
                        [=](Running& r) { return compare(a.run(r), b.run(r), std::type_identity<bool>{}); }};
    });
  }

  Statement assignment() {
    const int slot = pick(variable_count);
    return with_type(slot / variables_per_type, [&]<class T>(std::type_identity<T>) {
      const Term<T> x = term<T>(3);
      return Statement{
          [=](Tracing& t) { std::get<number_of<T>()>(t.variables)[slot % variables_per_type] = x.trace(t); },
          [=](Running& r) {
            r.variables[slot] = converted<long double>(x.run(r));
            return Flow::Next;
          }};
    });
  }

  Statement loop(int depth) {
    const Term<Index> start = term<Index>(1);
    const Term<Index> stop = term<Index>(1);
    const int step = std::array{1, 2, -1, -3}[pick(4)];
    const bool as_while = pick(3) == 0;
    ++loops_;
    const Statement body = block(depth - 1, 3);
    --loops_;
    return {[=](Tracing& t) {
              const Index first = start.trace(t) % 5;
              const Index last = stop.trace(t) % 5;
              const auto iteration = [&](const Index& i) {
                t.counters.push_back(i);
                body.trace(t);
                t.counters.pop_back();
              };
              if (as_while) {
                Var<Index> next = first;
                while_([&] { return step > 0 ? next < last : next > last; },
                       [&] {
                         next += step;
                         iteration(next - step);
                       });
              } else {
                for (auto i : range(first, last, step)) iteration(i);
              }
            },
            [=](Running& r) {
              const std::int64_t last = stop.run(r) % 5;
              Flow flow = Flow::Next;
              for (std::int64_t i = start.run(r) % 5; (step > 0 ? i < last : i > last) && flow != Flow::Break;
                   i += step) {
                r.counters.push_back(i);
                flow = body.run(r);
                r.counters.pop_back();
              }
              return Flow::Next;
            }};
  }

  Statement statement(int depth) {
    const int kind = depth == 0 ? 9 : pick(10);
    if (kind == 0) return loop(depth);
    if (kind == 1) {
      const std::array conditions{condition(1), condition(1)};
      const std::array bodies{block(depth - 1, 2), block(depth - 1, 1), block(depth - 1, 2)};
      return {[=](Tracing& t) {
                if_(conditions[0].trace(t), [&] {
                  bodies[0].trace(t);
                }).else_if(conditions[1].trace(t), [&] {
                    bodies[1].trace(t);
                  }).else_([&] { bodies[2].trace(t); });
              },
              [=](Running& r) {
                return bodies[conditions[0].run(r) ? 0 : conditions[1].run(r) ? 1 : 2].run(r);
              }};
    }
    if (kind > 3 || loops_ == 0) return assignment();
    const Term<bool> c = condition(1);
    return {[=](Tracing& t) { if_(c.trace(t), [&] { kind == 2 ? break_() : continue_(); }); },
            [=](Running& r) { return !c.run(r)   ? Flow::Next
                                     : kind == 2 ? Flow::Break
                                                 : Flow::Continue; }};
  }

  std::mt19937_64 random_;
  int loops_ = 0;
};

/// An integer, or the bits of a real number as a double, with one NaN for all.
template <class T>
Int64 comparable(const Var<T>& variable) {
  if constexpr (std::integral<Native<T>>) {
    return cast<std::int64_t>(variable);
  } else {
    return select(isnan(variable), -1, bit_cast<std::int64_t>(cast<double>(variable)));
  }
}

std::int64_t comparable(int slot, long double value) {
  if (slot / variables_per_type > static_cast<int>(number_of<Index>())) {
    return std::isnan(value) ? -1 : std::bit_cast<std::int64_t>(static_cast<double>(value));
  }
  return value < 0 ? static_cast<std::int64_t>(value) : static_cast<std::int64_t>(static_cast<std::uint64_t>(value));
}

}  // namespace

TEST_CASE("random kernels agree with plain C++") {
  const bool emulated = Device::current().is_emulator();
  for (unsigned seed = 0; seed < (emulated ? 150U : 120U); ++seed) {
    Generator generator{seed};
    const auto input =
        test::tabulate<std::int64_t>(std::int64_t{threads} * inputs, [&](int) { return generator.number(); });
    const Statement program = generator.block(3, 14);
    std::vector<std::int64_t> expected;
    for (int thread = 0; thread < threads; ++thread) {
      Running running{thread, input};
      program.run(running);
      for (int slot = 0; slot < variable_count; ++slot) expected.push_back(comparable(slot, running.variables[slot]));
    }
    const auto function = jit([&](Tensor<std::int64_t> in, Tensor<std::int64_t> out, Int64 host) {
      launch({.block = threads}, [&] {
        Tracing tracing{in, host};
        program.trace(tracing);
        int slot = 0;
        const auto store = [&](const auto& variables) {
          for (const auto& variable : variables) out(thread_idx().x, slot++) = comparable(variable);
        };
        std::apply([&](const auto&... variables) { (store(variables), ...); }, tracing.variables);
      });
    });
    for (int level = emulated ? 3 : 0; level <= 3; level += 3) {
      const auto out = zeros<std::int64_t>({threads, variable_count});
      const auto in = to_device(input);
      const auto compiled = compile(function, OptLevel{level}, in, out, host_number);
      compiled(in, out, host_number);
      if (emulated && seed < 10) CHECK(!compiled.cubin().empty());
      const auto found = out.to_host();
      const auto [ours, theirs] = std::ranges::mismatch(found, expected);
      const auto position = ours - found.begin();
      CAPTURE(seed, level, position / variable_count, position % variable_count);
      ours == found.end() ? [] { SUCCEED(); }() : [&] { CHECK(*ours == *theirs); }();
    }
  }
}

// Cache hints, memory orders, scopes and reductions, and the tags of the graph's operations that headers need.
#pragma once

#include <cstdint>
#include <string_view>

#pragma GCC visibility push(default)
namespace cutejit {

/// How an access to global memory uses the caches. Only `ReadOnly` can change a result, if its promise is broken.
enum class CacheHint : std::uint8_t {
  Normal,      ///< The hardware decides.
  EvictFirst,  ///< Streamed data, not needed again soon.
  EvictLast,   ///< Data that should stay.
  BypassL1,    ///< Kept only in the L2 cache.
  ReadOnly,    ///< Nothing writes it while the kernel runs.
};

/// Which other accesses an atomic operation or a fence keeps in order, as for `std::memory_order`.
enum class MemoryOrder : std::uint8_t {
  Relaxed,  ///< Orders nothing else.
  Acquire,  ///< Later accesses stay after it.
  Release,  ///< Earlier accesses stay before it.
  AcqRel,   ///< Both `Acquire` and `Release`.
  SeqCst,   ///< As `AcqRel`, and all such operations have one total order.
};
/// The threads that an atomic operation or a fence is ordered for.
enum class ThreadScope : std::uint8_t {
  Block,    ///< The threads of this block.
  Cluster,  ///< The threads of this cluster.
  Device,   ///< All threads on this GPU.
  System,   ///< The threads of all GPUs, and of the host.
};
/// The ways in which hardware can combine two values.
enum class Reduction : std::uint8_t {
  Add,  ///< The sum.
  Min,  ///< The lesser.
  Max,  ///< The greater.
  And,  ///< `&` of the bits.
  Or,   ///< `|` of the bits.
  Xor,  ///< `^` of the bits.
};

/// PTX's name for `reduction`, such as "add".
std::string_view to_string(Reduction reduction);

}  // namespace cutejit

namespace cutejit::detail {

/// The operations on two scalars of one type.
enum class Op : std::uint8_t { Add, Sub, Mul, MulHigh, Div, Rem, Min, Max, And, Or, Xor, Shl, Shr, Eq, Ne, Lt, Le };

constexpr bool is_bitwise(Op op) { return op == Op::And || op == Op::Or || op == Op::Xor; }
constexpr bool is_shift(Op op) { return op == Op::Shl || op == Op::Shr; }
constexpr bool is_comparison(Op op) { return op == Op::Eq || op == Op::Ne || op == Op::Lt || op == Op::Le; }

/// When the condition of a `require` is checked. The emulator checks every kind.
enum class Requirement : std::uint8_t {
  Always,     ///< It is checked wherever a thread reaches it.
  Assertion,  ///< As `Always` if host values decide it. Otherwise a GPU checks it only with EnableAssertions.
  /// What an instruction asks of the function's arguments, such as aligned strides. It is checked as `Always` is, and
  /// also before a launch of which the host cannot tell whether any thread will reach it.
  OnArguments,
};

enum class AtomicKind : std::uint8_t { Add, Min, Max, And, Or, Xor, Exchange, CompareExchange, Load, Store };

enum class ShuffleMode : std::uint8_t { Index, Up, Down, Xor };

enum class MathFunction : std::uint8_t {
  // clang-format off
  Abs, Sqrt, Rsqrt, Cbrt, Exp, Exp2, Expm1, Log, Log2, Log10, Log1p, Pow,
  Sin, Cos, Tan, Asin, Acos, Atan, Atan2, Sinh, Cosh, Tanh, Erf, Erfc,
  Floor, Ceil, Trunc, Round, Rint, Fmod, Hypot, Copysign,
  Asinh, Acosh, Atanh, Tgamma, Lgamma, Remainder,
  FastExp2, FastLog2, FastSin, FastCos, FastTanh, FastSqrt, FastRsqrt, FastRcp,
  PopCount, LeadingZeros, TrailingZeros, BitReverse, BytePermute,
  // clang-format on
};

}  // namespace cutejit::detail
#pragma GCC visibility pop

// Records a program as a jit function.
#include "random_programs/program.hpp"
#include "support/text.hpp"

#include <deque>

namespace random_programs {
namespace {

using namespace cutejit;
using detail::Op;
using detail::Ref;
using detail::ref_of;

/// What the operators call once they have erased their operands' types. A program has too many pairs of types to
/// instantiate the operators themselves.
Ref operate(Kind kind, const detail::Operand& a, const detail::Operand& b) {
  switch (kind) {
    case Kind::Add: return detail::arithmetic(Op::Add, a, b);
    case Kind::Sub: return detail::arithmetic(Op::Sub, a, b);
    case Kind::Mul: return detail::arithmetic(Op::Mul, a, b);
    case Kind::Div: return detail::arithmetic(Op::Div, a, b);
    case Kind::Rem: return detail::arithmetic(Op::Rem, a, b);
    case Kind::And: return detail::arithmetic(Op::And, a, b);
    case Kind::Or: return detail::arithmetic(Op::Or, a, b);
    case Kind::Xor: return detail::arithmetic(Op::Xor, a, b);
    case Kind::Shl: return detail::arithmetic(Op::Shl, a, b);
    case Kind::Shr: return detail::arithmetic(Op::Shr, a, b);
    case Kind::Min: return detail::arithmetic(Op::Min, a, b);
    case Kind::Max: return detail::arithmetic(Op::Max, a, b);
    case Kind::Eq: return detail::compare(Op::Eq, a, b);
    case Kind::Ne: return detail::compare(Op::Ne, a, b);
    case Kind::Lt: return detail::compare(Op::Lt, a, b);
    case Kind::Le: return detail::compare(Op::Le, a, b);
    case Kind::MulHigh: return detail::binary(Op::MulHigh, a.ref, b.ref);
    case Kind::RotateLeft: return detail::rotate(a.ref, b.ref, true);
    default: return detail::rounded_quotient(a, b, kind == Kind::CeilDiv);
  }
}

/// `f(std::type_identity<T>{})`, for the C++ type `T` of `type`.
template <std::size_t i = 1, class F>
auto with_type(Type type, const F& f) {
  using T = std::tuple_element_t<i, detail::ElementsByType>;
  if constexpr (detail::type_of<T> != Type::F64) {
    if (type != detail::type_of<T>) return with_type<i + 1>(type, f);
  }
  return f(std::type_identity<T>{});
}

template <class V>
Ref unary(Kind kind, const V& x) {
  if constexpr (Truth<V>) {
    return ref_of(!x);
  } else if constexpr (Integer<V>) {
    if (kind == Kind::Complement) return ref_of(~x);
    if (kind == Kind::Popcount) return ref_of(popcount(x));
    if (kind == Kind::LeadingZeros) return ref_of(countl_zero(x));
    if (kind == Kind::BitReverse) return ref_of(bit_reverse(x));
    return kind == Kind::Abs ? ref_of(abs(x)) : ref_of(-x);
  } else {
    if (kind == Kind::Sqrt) return ref_of(sqrt(x));
    if (kind == Kind::Floor) return ref_of(floor(x));
    if (kind == Kind::Rint) return ref_of(rint(x));
    return kind == Kind::Abs ? ref_of(abs(x)) : ref_of(-x);
  }
}

Ref bits_of_real(Ref x) {
  if (x.type == Type::F32) return ref_of(select(isnan(Float32{x}), -1, bit_cast<int>(Float32{x})));
  const Float64 wide{detail::convert(x, Type::F64)};
  return ref_of(select(isnan(wide), -1, bit_cast<std::int64_t>(wide)));
}

Ref sum_by_mma(const Int32& x) {
  const TiledMma mma = make_tiled_mma(make_mma_atom<half_t, half_t, float>());
  const auto a = make_fragment<half_t>(make_shape(8, 1, 1));
  const auto b = make_fragment<half_t>(make_shape(4, 1, 1));
  const auto c = make_fragment<float>(make_shape(4, 1, 1));
  fill(a, cast<half_t>(x % 16));
  fill(b, 1);
  gemm(mma, c, a, b);
  return ref_of(c(0));
}

/// A `Var` of a type that is known only at run time.
struct AnyVar {
  std::function<Ref()> read;
  std::function<void(Ref)> assign;
  std::function<void(Ref)> increase;
  std::function<void()> swap_with_twin;
};

class Tracer {
 public:
  Tracer(const Program& program, const Tensor<std::int64_t>& inputs, const Tensor<std::int64_t>& output,
         const detail::Refs& parameters)
      : program_(program),
        inputs_(inputs(thread_, _)),
        row_(output(thread_, _)),
        parameters_(parameters),
        fragment_(detail::allocate_registers(program.fragment, make_layout(fragment_size))) {
    for (std::size_t i = 0; i < program.variables.size(); i += 2) declare_twins(program.variables[i]);
  }

  void run() {
    execute(program_.body);
    for (int i = 0; i < std::ssize(variables_); ++i) {
      if (!is_assigned(program_.body, i)) continue;
      const Ref x = variables_[i].read();
      row_(cells_per_thread + i) =
          Int64{is_float(x.type) ? bits_of_real(detail::convert(x, Type::F64)) : detail::convert(x, Type::I64)};
    }
  }

 private:
  void declare_twins(Type type) {
    with_type(type, [&]<class T>(std::type_identity<T>) {
      using V = detail::ValueFor<T>;
      const auto twins = std::make_shared<std::array<Var<T>, 2>>();
      for (const int i : {0, 1}) {
        variables_.push_back({[=] { return ref_of((*twins)[i]); }, [=](Ref x) { (*twins)[i] = V{x}; },
                              [=](Ref x) { (*twins)[i] += V{x}; }, [=] { std::swap((*twins)[0], (*twins)[1]); }});
      }
    });
  }

  detail::Operand operand(const Node& node) {
    if (node.kind == Kind::Native)
      return node.type == Type::I32 ? detail::Operand{static_cast<int>(node.number)} : detail::Operand{node.number};
    detail::Operand traced{Int32{}};
    traced.ref = evaluate(node);
    return traced;
  }

  static Index position(Position which) {
    switch (which) {
      case Position::ThreadX: return thread_idx().x;
      case Position::ThreadY: return thread_idx().y;
      case Position::Block: return block_idx().x;
      case Position::Lane: return lane_idx();
      case Position::Warp: return warp_idx();
      case Position::BlockWidth: return block_dim().x;
      default: return grid_dim().x;
    }
  }

  Ref leaf(const Node& node) {
    const auto which = static_cast<std::size_t>(node.number);
    switch (node.kind) {
      case Kind::Parameter: return parameters_[which];
      case Kind::Input: return ref_of(inputs_(node.number));
      case Kind::Position: return ref_of(position(static_cast<Position>(which)));
      case Kind::Counter: return which < counters_.size() ? counters_[which] : detail::index_constant(0);
      case Kind::Variable: return variables_[which].read();
      default: return detail::convert(detail::constant(node.number), node.type);
    }
  }

  Ref evaluate(const Node& node) {
    const Ref value = node.parts.empty() ? leaf(node) : compound(node);
    if (value.type != node.type) throw std::logic_error(fmt::format("a value is {}, not {}", value.type, node.type));
    return value;
  }

  Ref compound(const Node& node) {
    const detail::Operand first = operand(node.parts[0]);
    const Ref x = first.ref;
    switch (node.kind) {
      case Kind::Cast: return detail::convert(x, node.type);
      case Kind::Bits: return bits_of_real(x);
      case Kind::FromBits: return detail::bitcast(x, node.type);
      case Kind::Assume: return ref_of(assume(Index{x}, node.number));
      case Kind::Select: {
        const Ref if_true = evaluate(node.parts[1]);
        return detail::choose(x, if_true, evaluate(node.parts[2]));
      }
      case Kind::LoadIf:
        return with_type(node.type, [&]<class T>(std::type_identity<T>) {
          return ref_of(load_if(Boolean{x}, [&] { return detail::ValueFor<T>{evaluate(node.parts[1])}; }));
        });
      case Kind::Element: return fragment_.advanced(Index{x}).load();
      case Kind::Cell: return ref_of(row_(Index{x}));
      case Kind::Increase: variables_[node.number].increase(x); return variables_[node.number].read();
      case Kind::Shuffle:
      case Kind::ShuffleXor: {
        const auto mode = node.kind == Kind::Shuffle ? detail::ShuffleMode::Index : detail::ShuffleMode::Xor;
        return detail::shuffle(mode, x, Index{evaluate(node.parts[1])}, {});
      }
      case Kind::Ballot: return ref_of(ballot(Boolean{x}));
      case Kind::WarpMax:
        return x.type == Type::I32 ? ref_of(redux(Reduction::Max, Int32{x})) : ref_of(redux(Reduction::Max, UInt32{x}));
      case Kind::Mma: return sum_by_mma(Int32{x});
      default: break;
    }
    if (node.parts.size() == 2) return operate(node.kind, first, operand(node.parts[1]));
    return with_type(x.type, [&]<class T>(std::type_identity<T>) { return unary(node.kind, detail::ValueFor<T>{x}); });
  }

  /// It goes on by recursion, so that the whole chain is one statement.
  void go_on(detail::Branches&& chain, std::span<const Node> rest) {
    if (rest.empty()) return;
    if (rest.size() == 1) return std::move(chain).else_([&] { execute(rest[0]); });
    go_on(std::move(chain).else_if(Boolean{evaluate(rest[0])}, [&] { execute(rest[1]); }), rest.subspan(2));
  }

  void count(const Node& node) {
    const std::array<Index, 3> bounds{Index{evaluate(node.parts[0])}, Index{evaluate(node.parts[1])},
                                      Index{evaluate(node.parts[2])}};
    const Range steps = range(bounds[0], bounds[1], bounds[2]);
    for (auto i : node.number == 0 ? steps : steps.unroll(static_cast<int>(node.number))) {
      counters_.push_front(ref_of(i));
      execute_in_loop(node.parts[3]);
      counters_.pop_front();
    }
  }

  void execute_in_loop(const Node& body) {
    ++loops_;
    execute(body);
    --loops_;
  }

  void execute(const Node& statement) {
    const std::vector<Node>& parts = statement.parts;
    switch (statement.kind) {
      case Kind::Assign: return variables_[statement.number].assign(evaluate(parts[0]));
      case Kind::Swap: return variables_[statement.number].swap_with_twin();
      case Kind::SetElement:
      case Kind::SetCell: {
        const Index index{evaluate(parts[0])};
        const Ref x = evaluate(parts[1]);
        return statement.kind == Kind::SetCell ? row_(index) = Int64{x} : fragment_.advanced(index).store(x);
      }
      case Kind::If:
        return go_on(if_(Boolean{evaluate(parts[0])}, [&] { execute(parts[1]); }), std::span{parts}.subspan(2));
      case Kind::For: return count(statement);
      case Kind::While: return while_([&] { return Boolean{evaluate(parts[0])}; }, [&] { execute_in_loop(parts[1]); });
      case Kind::Break:
      case Kind::Continue:
        if (loops_ > 0) statement.kind == Kind::Break ? break_() : continue_();
        return;
      case Kind::Return: return return_();
      case Kind::Require: return require(Boolean{evaluate(parts[0])}, "the program's own check");
      default:
        for (const Node& part : parts) execute(part);
    }
  }

  const Program& program_;
  const Index thread_ = block_idx().x * (program_.width * program_.height) + thread_rank();
  Tensor<std::int64_t> inputs_;
  Tensor<std::int64_t> row_;
  const detail::Refs& parameters_;
  detail::Address fragment_;
  std::vector<AnyVar> variables_;
  std::deque<Ref> counters_;  ///< Innermost first.
  int loops_ = 0;
};

/// Its first number says which of the programs to launch.
auto compiled(std::span<const Program> programs, const Options& options, const Array<std::int64_t>& matrix) {
  const auto body = [programs](Index which, Tensor<std::int64_t> inputs, Tensor<std::int64_t> output, Index blocks,
                               Index width, Index p0, Index p1, Int32 p2, UInt32 p3, UInt64 p4, Float32 p5) {
    const detail::Refs parameters{ref_of(p0), ref_of(p1), ref_of(p2), ref_of(p3), ref_of(p4), ref_of(p5)};
    for (const Program& program : programs) {
      const bool is_constant = program.has_constant_shape;
      const LaunchConfig config{.grid = is_constant ? Index{program.blocks} : blocks,
                                .block = {is_constant ? Index{program.width} : width, program.height}};
      if_(which == &program - programs.data(),
          [&] { launch(config, [&] { Tracer{program, inputs, output, parameters}.run(); }); });
    }
  };
  return compile(jit("random", body), options, 0, matrix, matrix, 1, 1, 0, 0, 0, 0U, 0U, 0.0F);
}

}  // namespace

std::vector<std::vector<Outcome>> run(std::span<const Program> programs, const Options& options) {
  const auto function = compiled(programs, options, empty<std::int64_t>({3, 3}));
  std::vector<std::vector<Outcome>> all;
  for (const Program& program : programs) {
    std::vector<Outcome>& outcomes = all.emplace_back();
    for (const auto& [p, inputs] : program.calls) {
      const auto output = zeros<std::int64_t>({program.threads(), program.row_size()});
      try {
        function(&program - programs.data(), to_device(inputs, {program.threads(), inputs_per_thread}), output,
                 program.blocks, program.width, p[0], p[1], static_cast<int>(p[2]), static_cast<unsigned>(p[3]),
                 static_cast<std::uint64_t>(p[4]), static_cast<float>(p[5]));
        outcomes.emplace_back(output.to_host());
      } catch (const Error& error) {
        if (std::string_view{error.what()}.find("the program's own check") == std::string_view::npos) throw;
        outcomes.emplace_back();
      }
    }
  }
  return all;
}

std::size_t assemble(const Program& program) {
  return compiled({&program, 1}, {NoCache}, describe<std::int64_t>({3, 3})).cubin().size();
}

}  // namespace random_programs

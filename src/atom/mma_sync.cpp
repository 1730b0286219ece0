// The MMAs that work on registers alone: a warp's mma.sync, and one thread's multiply-add.
#include <cutejit/atom/sparse.hpp>

#include "atom/mma_step.hpp"
#include "atom/sparse_step.hpp"
#include "atom/support.hpp"
#include "core/format.hpp"
#include "graph/emit.hpp"

namespace cutejit::detail {
namespace {

class MultiplyAdd final : public MmaInstruction {
 public:
  using MmaInstruction::MmaInstruction;

  void issue(const MmaOperands& operands) const override {
    Refs a = load_all(operands.a);
    Refs b = load_all(operands.b);
    Refs c = starting_sums(operands);
    operands.for_each_step([&](int m, int n, int k) {
      const Ref left = convert(values_at(a, operands.a, m, k).front(), c_type);
      const Ref right = convert(values_at(b, operands.b, n, k).front(), c_type);
      Ref& sum = values_at(c, operands.c, m, n).front();
      sum =
          is_float(c_type) ? fused_multiply_add(left, right, sum) : binary(Op::Add, binary(Op::Mul, left, right), sum);
    });
    store_all(operands.c, c);
  }
};

class MmaSync final : public MmaInstruction {
 public:
  /// `form` has the types and the shape. Of its operands, only whether there is metadata counts.
  explicit MmaSync(inst::Mma form) : MmaInstruction(form.types.a, form.types.b, form.types.c), form_(std::move(form)) {
    if (form_.metadata) make_sparse(*this, form_.m);
  }

  void issue(const MmaOperands& operands) const override {
    Refs a = load_all(operands.a);
    Refs b = load_all(operands.b);
    Refs c = in_registers(starting_sums(operands));
    a = in_registers(a);
    b = in_registers(b);
    Refs metadata = form_.metadata ? metadata_registers(operands) : Refs{};
    emit_warp_steps(operands, form_, a, b, c, [&](inst::Mma& step, int m, int /*n*/, int k) {
      if (step.metadata) step.metadata = values_at(metadata, operands.a, m, k).front();
    });
    store_all(operands.c, is_packed(c_type) ? unpack_registers(c, c_type) : c);
  }

 private:
  static bool is_packed(Type element) { return inst::matrix_register(element) != element; }
  static Refs in_registers(const Refs& values) {
    return !values.empty() && is_packed(values.front().type) ? pack_registers(values) : values;
  }

  inst::Mma form_;
};

/// Four neighbouring lanes share a row, and each holds `run` of its columns at a time.
Layout fragment(int rows, int columns, int run) {
  const Layout values{{run, rows / 8, columns / (4 * run)}, {rows, 8, rows * 4 * run}};
  return make_layout(Layout{{4, 8}, {rows * run, 1}}, coalesce(values));
}

MmaAtom atom_of(const inst::Mma& form) {
  const int packed = inst::elements_per_register(form.types.a);
  constexpr int neighbouring_sums = 2;
  return {std::make_shared<MmaSync>(form),
          {form.m, form.n, form.k},
          fragment(form.m, form.stored_k(), packed),
          fragment(form.n, form.k, packed),
          fragment(form.m, form.n, neighbouring_sums)};
}

inst::ProductTypes dense_types(Type a, Type b, Type c) {
  const inst::ProductTypes types{a, b, c};
  if (!types.are_doubles() && !types.suit_tensor_cores())
    fail<TraceError>("no mma.sync multiplies {} by {} into {}.", a, b, c);
  return types;
}

}  // namespace

MmaAtom mma_atom(Type a, Type b, Type c, int k) {
  using inst::Mma;
  const inst::ProductTypes types = dense_types(a, b, c);
  const int usual = Mma::usual_k(types);
  if (k == 0) k = usual;
  const Mma form{
      .types = types, .m = types.are_doubles() && k == usual ? Mma::small_rows : Mma::rows, .n = Mma::columns, .k = k};
  if (!form.has_possible_shape()) {
    fail<TraceError>("the K of an mma.sync on {} is {}, not {}.", a,
                     types.are_doubles() ? "4, 8 or 16" : fmt::format("{} or {}", usual, usual / 2), k);
  }
  return atom_of(form);
}

MmaAtom mma_atom(Type a, Type b, Type c, const Shape& shape_mnk) {
  using inst::Mma;
  const inst::ProductTypes types = dense_types(a, b, c);
  const int usual = Mma::usual_k(types);
  std::vector<Shape> possible;
  for (const int m : {Mma::small_rows, Mma::rows}) {
    for (const int k : {usual / 2, usual, 2 * usual, 4 * usual}) {
      const Mma form{.types = types, .m = m, .n = Mma::columns, .k = k};
      if (form.has_possible_shape() && possible.emplace_back(make_shape(m, form.n, k)) == shape_mnk)
        return atom_of(form);
    }
  }
  fail<TraceError>("an mma.sync on {} has the shapes {}, not {}.", a, join(possible, ", "), shape_mnk);
}

MmaAtom sparse_mma_atom(Type a, Type b, Type c) {
  using inst::Mma;
  const inst::ProductTypes types{a, b, c};
  if (!types.suit_sparse_mma()) fail<TraceError>("no sparse mma.sync multiplies {} by {} into {}.", a, b, c);
  return atom_of({.types = types,
                  .m = Mma::rows,
                  .n = Mma::columns,
                  .k = inst::sparsity * Mma::usual_k(types),
                  .metadata = Input{}});
}

MmaAtom fma_atom(Type a, Type b, Type c) {
  if (c == Type::Bool || (!is_float(c) && (is_float(a) || is_float(b)))) {
    fail<TraceError>("no multiply-add takes {} by {} into {}.", a, b, c);
  }
  const Layout one{{1, 1}, {0, 0}};
  return {std::make_shared<MultiplyAdd>(a, b, c), {1, 1, 1}, one, one, one};
}

}  // namespace cutejit::detail

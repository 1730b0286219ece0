// A warp's matrix instructions.
#pragma once

#include "graph/description.hpp"

namespace cutejit::detail::inst {

/// ldmatrix and stmatrix move matrices of 8 rows of 16 bytes, and each lane holds one register of each.
constexpr bool is_matrix_count(std::size_t count) { return count == 1 || count == 2 || count == 4; }

struct LoadMatrix {
  static constexpr Traits traits{.name = "ldmatrix", .effect = Effect::Blocking, .party = Party::WholeWarp};
  Input row;  ///< Lane `i` names row `i % 8` of matrix `i / 8`.
  int matrices = 0;
  bool transpose = false;

  void describe(auto& d) {
    d.attribute("matrices", matrices);
    d.attribute("transpose", transpose);
    d.operand("row", row, types::own_shared, Use::Reads);
    d.results(Type::U32, matrices);
    d.expect(is_matrix_count(matrices), "it moves 1, 2 or 4 matrices");
  }
};

struct StoreMatrix {
  static constexpr Traits traits{
      .name = "stmatrix", .effect = Effect::Blocking, .party = Party::WholeWarp, .needs = Feature::StoreMatrix};
  Input row;  ///< As for LoadMatrix.
  Inputs registers;
  bool transpose = false;

  void describe(auto& d) {
    d.attribute("transpose", transpose);
    d.operand("row", row, types::own_shared, Use::Writes);
    d.operand("registers", registers, Type::U32);
    d.expect(is_matrix_count(registers.size()), "it moves 1, 2 or 4 matrices");
  }
};

constexpr bool is_fp8(Type type) { return type == Type::E4M3 || type == Type::E5M2; }

/// The types of the elements of a product `C += A * B`.
struct ProductTypes {
  Type a{};
  Type b{};
  Type c{};

  [[nodiscard]] constexpr bool are_doubles() const { return a == Type::F64 && b == a && c == a; }

  /// Whether both mma.sync and wgmma take them.
  [[nodiscard]] constexpr bool suit_tensor_cores() const {
    constexpr TypeSet int8{Type::I8, Type::U8};
    if (int8.contains(a)) return int8.contains(b) && c == Type::I32;
    if (is_fp8(a)) return is_fp8(b) && (c == Type::F32 || c == Type::F16);
    return a == b && is_narrow_float(a) && (c == Type::F32 || (c == Type::F16 && a == Type::F16));
  }

  /// Whether the sparse mma.sync takes them. Unlike wgmma, it sums 8-bit floats only in `float`.
  [[nodiscard]] constexpr bool suit_sparse_mma() const { return suit_tensor_cores() && (!is_fp8(a) || c == Type::F32); }

  void describe_types(auto& d) {
    d.attribute("a_type", a);
    d.attribute("b_type", b);
    d.attribute("c_type", c);
  }
};

/// The type of the registers that hold a matrix of `element`. Narrower elements than 32 bits are packed.
constexpr Type matrix_register(Type element) {
  return element == Type::F64 || element == Type::F32 || element == Type::I32 ? element : Type::U32;
}

/// How many elements such a register holds.
constexpr int elements_per_register(Type element) {
  return bits_of(matrix_register(element)) / std::max(bits_of(element), 1);
}

/// A sparse A stores one in this many of its elements.
inline constexpr int sparsity = 2;

/// The metadata of a sparse A has this many bits for each group of neighbouring columns. They are the positions of the
/// group's two stored elements, two bits each and the lesser first. A tf32 counts as two halves.
inline constexpr int sparse_group_bits = 4;
/// The columns in such a group.
constexpr int sparse_group_columns(Type a) { return a == Type::TF32 ? 2 : 4; }

/// mma.sync. Its results are the new registers of C.
struct Mma {
  static constexpr Traits traits{.name = "mma", .effect = Effect::Blocking, .party = Party::WholeWarp};
  Inputs a{};
  Inputs b{};
  Inputs c{};
  ProductTypes types;
  int m = 0;
  int n = 0;
  int k = 0;
  /// If A is sparse: where its stored elements lie. Where two lanes of four supply that, they are the first two.
  std::optional<Input> metadata{};

  static constexpr int rows = 16;
  static constexpr int columns = 8;
  /// The one shape with fewer rows, for doubles.
  static constexpr int small_rows = 8;
  static constexpr int small_k = 4;
  /// The K of 32 bytes, which every type has.
  static constexpr int usual_k(const ProductTypes& types) {
    return types.are_doubles() ? small_k : 8 * elements_per_register(types.a);
  }

  [[nodiscard]] constexpr bool has_possible_shape() const {
    const int usual = usual_k(types);
    if (n != columns) return false;
    if (metadata) return m == rows && k == sparsity * usual;
    if (!types.are_doubles()) return m == rows && (k == usual || k == usual / 2);
    return m == small_rows ? k == small_k : m == rows && (k == usual || k == 2 * usual || k == 4 * usual);
  }

  void describe(auto& d) {
    d.attribute("m", m);
    d.attribute("n", n);
    d.attribute("k", k);
    types.describe_types(d);
    d.operand("a", a, matrix_register(types.a));
    d.operand("b", b, matrix_register(types.b));
    d.operand("c", c, matrix_register(types.c));
    d.operand("metadata", metadata, Type::U32);
    d.results(matrix_register(types.c), static_cast<int>(c.size()));
    d.expect(metadata ? types.suit_sparse_mma() : types.are_doubles() || types.suit_tensor_cores(),
             "the tensor cores multiply its types");
    d.expect(has_possible_shape(), "the hardware has its shape");
    d.expect(holds(a, types.a, m * stored_k()) && holds(b, types.b, n * k) && holds(c, types.c, m * n),
             "the warp's registers hold each matrix exactly");
    if (is_fp8(types.a)) d.needs(Feature::Fp8, "mma.sync on 8-bit floats");
    if (types.are_doubles() && m == rows) d.needs(Feature::LargeDoubleMma, "mma.sync on 16 rows of doubles");
  }

  /// The columns of A that its registers hold.
  [[nodiscard]] int stored_k() const { return metadata ? k / sparsity : k; }

  static bool holds(const Inputs& registers, Type element, int elements) {
    return static_cast<int>(registers.size()) * elements_per_register(element) * warp_threads == elements;
  }
};

/// PTX's kinds of MMA on Blackwell, each of which takes some types of operands. Those from MxF8F6F4 on have scales.
enum class MmaKind : std::uint8_t { F16, TF32, I8, F8F6F4, MxF8F6F4, MxF4, MxF4NvF4 };

constexpr std::string_view name_of(MmaKind kind) {
  switch (kind) {
    case MmaKind::F16: return "f16";
    case MmaKind::TF32: return "tf32";
    case MmaKind::I8: return "i8";
    case MmaKind::F8F6F4: return "f8f6f4";
    case MmaKind::MxF8F6F4: return "mxf8f6f4";
    case MmaKind::MxF4: return "mxf4";
    case MmaKind::MxF4NvF4: return "mxf4nvf4";
  }
  return {};
}

constexpr bool has_scales(MmaKind kind) { return kind >= MmaKind::MxF8F6F4; }

/// The elements of K that share a scale: in the MX formats, and in NVFP4.
inline constexpr int long_scale_run = 32;
inline constexpr int short_scale_run = 16;

constexpr bool is_scale_run(MmaKind kind, int run) {
  return run == (has_scales(kind) ? long_scale_run : 0) || (kind == MmaKind::MxF4NvF4 && run == short_scale_run);
}

/// An e4m3 stands for ue4m3, which lacks its sign.
constexpr bool are_scales_of(MmaKind kind, Type scale, int run) {
  return is_scale_run(kind, run) && (scale == Type::UE8M0 || (scale == Type::E4M3 && run == short_scale_run));
}

/// The kind for an A of this type, with a scale for each `run` elements, or with none if that is 0.
constexpr MmaKind kind_for(Type a, int run) {
  if (run != 0) return a != Type::E2M1 ? MmaKind::MxF8F6F4 : run == long_scale_run ? MmaKind::MxF4 : MmaKind::MxF4NvF4;
  return is_integer(a)      ? MmaKind::I8
         : a == Type::TF32  ? MmaKind::TF32
         : bytes_of(a) == 2 ? MmaKind::F16
                            : MmaKind::F8F6F4;
}

/// sm_120's mma.sync on small floats, of 16 by 8 by 32 bytes, with or without scales. Its results are the new C.
struct SmallMma {
  static constexpr Traits traits{
      .name = "small_mma", .effect = Effect::Blocking, .party = Party::WholeWarp, .needs = Feature::ScaledMma};
  static constexpr int k_bytes = 32;
  Inputs a{};
  Inputs b{};
  Inputs c{};
  ProductTypes types;
  Type scale = Type::Void;
  int scale_run = 0;
  /// The first lane of each four has the scales of a row of A and of B, and the second those of the row of A eight
  /// below.
  std::optional<Input> a_scales{};
  std::optional<Input> b_scales{};
  int first_byte = 0;  ///< Of the scales, in both registers.

  [[nodiscard]] constexpr MmaKind kind() const { return kind_for(types.a, scale_run); }
  [[nodiscard]] constexpr int k() const { return k_bytes * 8 / bits_of(types.a); }

  /// The assembler does not have ue8m0 for each 16 elements yet.
  [[nodiscard]] constexpr bool is_possible() const {
    constexpr TypeSet bytes{Type::E4M3, Type::E5M2, Type::E2M3, Type::E3M2};
    const bool are_packed = types.a == Type::E2M1 && types.b == Type::E2M1 && scale_run != 0;
    const bool has_its_scales = scale_run == 0 || (are_scales_of(kind(), scale, scale_run) &&
                                                   (scale == Type::UE8M0) == (scale_run == long_scale_run));
    return (are_packed || (bytes.contains(types.a) && bytes.contains(types.b))) && types.c == Type::F32 &&
           has_its_scales;
  }

  void describe(auto& d) {
    types.describe_types(d);
    d.attribute("scale_type", scale);
    d.attribute("scale_run", scale_run);
    d.attribute("first_byte", first_byte);
    d.operand("a", a, Type::U32);
    d.operand("b", b, Type::U32);
    d.operand("c", c, Type::F32);
    d.operand("a_scales", a_scales, Type::U32);
    d.operand("b_scales", b_scales, Type::U32);
    d.results(Type::F32, static_cast<int>(c.size()));
    d.expect(is_possible(), "the tensor cores multiply its types");
    d.expect(a.size() == 4 && b.size() == 2 && c.size() == 4, "the warp's registers hold each matrix exactly");
    d.expect(a_scales.has_value() == (scale_run != 0) && b_scales.has_value() == (scale_run != 0),
             "it has the scales of its kind");
  }
};

using MatrixFamilies = FamilyList<LoadMatrix, StoreMatrix, Mma, SmallMma>;

}  // namespace cutejit::detail::inst

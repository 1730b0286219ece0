// `tcgen05.mma`. Each block of a pair has half of A's rows, half of B's N, and its own rows of D for all N.
#include "descriptors.hpp"
#include "instructions/cta_group.hpp"
#include "instructions/products.hpp"
#include "instructions/table.hpp"

#include <cmath>

namespace ptx_runner {
namespace {

using Input = InstructionDescriptor::Input;
using Row = std::array<Byte, InstructionDescriptor::row_bytes>;

constexpr int cell_bytes = 4;
constexpr int lanes = TensorMemory::lanes;
constexpr int quarter_lanes = TensorMemory::quarter_lanes;
constexpr int half_quarter = quarter_lanes / 2;

/// One issue of the instruction, with the values that its operands had.
class Product {
 public:
  Product(MmaKind kind, std::vector<Block*> blocks, Bits descriptor)
      : kind_(kind), blocks_(std::move(blocks)), shape_(descriptor, kind, static_cast<int>(blocks_.size())) {}

  void operator()() const {
    const int own_n = shape_.n / static_cast<int>(blocks_.size());
    Factor all_b{shape_.n, shape_.k};
    for (int n = 0; n < shape_.n; ++n)
      read_shared(*blocks_[n / own_n], MatrixDescriptor{b}, shape_.b, n % own_n, all_b.row(n));
    for (std::size_t member = 0; member < blocks_.size(); ++member) multiply(member, all_b);
  }

  Bits d = 0;
  Bits a = 0;  ///< A descriptor, or an address in tensor memory.
  Bits b = 0;
  bool a_is_in_tensor_memory = false;
  Bits a_scales = 0;
  Bits b_scales = 0;
  int scales_per_row = 0;
  double d_weight = 0;  ///< What the old D is multiplied by. With 0 it is not read.
  std::bitset<2 * lanes> disabled_lanes;

 private:
  [[nodiscard]] int own_m() const { return shape_.m / static_cast<int>(blocks_.size()); }

  /// A pair with 64 rows each keeps the second half of N in the upper 64 lanes.
  [[nodiscard]] bool is_folded() const { return blocks_.size() == 2 && own_m() < lanes; }

  /// The lane of a row of A or D. One block with 64 rows uses half of each quarter, and the address says which.
  [[nodiscard]] int lane_of(TensorAddress matrix, int row) const {
    const bool is_spread = blocks_.size() == 1 && own_m() < lanes;
    require(matrix.lane == 0 || (is_spread && matrix.lane == half_quarter), "a matrix cannot start in lane ",
            matrix.lane);
    return matrix.lane + (is_spread ? row % half_quarter + row / half_quarter * quarter_lanes : row);
  }

  void decode_row(const Row& bytes, const Input& input, std::span<double> values) const {
    const int per_chunk = shape_.k * chunk_bytes / InstructionDescriptor::row_bytes;
    for (int k = 0; k < shape_.k; ++k) {
      const double value =
          input.type.value_of(packed_element(&bytes[k / per_chunk * chunk_bytes], k % per_chunk, input.bits));
      values[k] = input.is_negated ? -value : value;
    }
  }

  void read_shared(Block& block, const MatrixDescriptor& matrix, const Input& input, int row,
                   std::span<double> values) const {
    require(matrix.has_wide_atoms() == (input.is_mn_major && kind_ == MmaKind::tf32),
            "swizzle mode 1 is for MN-major tf32, which can have no other");
    Row bytes{};
    const int piece = input.is_mn_major ? input.bits / 8 : chunk_bytes;
    for (int i = 0; i * piece < std::ssize(bytes); ++i) {
      const Bits offset = input.is_mn_major ? matrix.mn_major(row * piece, i) : matrix.k_major(row, i * piece);
      std::copy_n(block.shared(offset, piece), piece, &bytes[i * piece]);
    }
    decode_row(bytes, input, values);
  }

  void read_tensor_memory(TensorMemory& memory, int row, std::span<double> values) const {
    const TensorAddress start{a};
    require(!shape_.a.is_mn_major, "an A in tensor memory must be K-major");
    require(shape_.a.bits >= 8 || is_packed(kind_), "padded 4- and 6-bit values in tensor memory are not supported");
    require(start.lane == TensorAddress{d}.lane, "A and D must start in the same lane");
    const int lane = lane_of(start, row);
    Row bytes{};
    for (int i = 0; i * cell_bytes < std::ssize(bytes); ++i) {
      const std::uint32_t cell = memory.cell(lane, start.column + i);
      require(!is_folded() || cell == memory.cell(lane + own_m(), start.column + i), "lanes 64 to 127 must repeat A");
      store_bytes(&bytes[i * cell_bytes], cell_bytes, cell);
    }
    decode_row(bytes, shape_.a, values);
  }

  /// The scales of row `r` are bytes of the cell in column `r / 32` and lane `r % 32`, in every quarter.
  void apply_scales(TensorMemory& memory, Bits address, const Input& input, int rows, Factor& factor) const {
    constexpr int address_bits = 30;  // CuTe leaves the scale's id in the two above them.
    const TensorAddress start{field(address, 0, address_bits)};
    require(shape_.scale == &ue8m0 || scales_per_row == cell_bytes, "ue4m3 scales must be for 16 values each");
    require(input.scale_id % scales_per_row == 0, "the scale id ", input.scale_id, " is not a multiple of ",
            scales_per_row);
    for (int row = 0; row < rows; ++row) {
      const auto codes_in = [&](int quarter) {
        const Bits cell =
            memory.cell(start.lane + quarter * quarter_lanes + row % quarter_lanes, start.column + row / quarter_lanes);
        return field(cell, 8 * input.scale_id, 8 * scales_per_row);
      };
      for (int quarter = 1; quarter < TensorMemory::quarters; ++quarter)
        require(codes_in(quarter) == codes_in(0), "the scales of row ", row,
                " differ between the quarters of tensor memory");
      for (int i = 0; i < scales_per_row; ++i)
        factor.scale(row, i, scales_per_row, shape_.scale->decode(field(codes_in(0), 8 * i, 8)));
    }
  }

  void multiply(std::size_t member, Factor all_b) const {
    Block& block = *blocks_[member];
    TensorMemory& memory = block.tensor_memory;
    Factor own_a{own_m(), shape_.k};
    for (int m = 0; m < own_m(); ++m) {
      if (a_is_in_tensor_memory) {
        read_tensor_memory(memory, m, own_a.row(m));
      } else {
        read_shared(block, MatrixDescriptor{a}, shape_.a, m, own_a.row(m));
      }
    }
    if (has_scales(kind_)) {
      apply_scales(memory, a_scales, shape_.a, own_m(), own_a);
      apply_scales(memory, b_scales, shape_.b, shape_.n, all_b);
    }
    const TensorAddress start{d};
    const int columns = is_folded() ? shape_.n / 2 : shape_.n;
    for (int m = 0; m < own_m(); ++m) {
      const int first_lane = lane_of(start, m);
      for (int n = 0; n < shape_.n; ++n) {
        const int lane = first_lane + n / columns * own_m();
        if (disabled_lanes[member * lanes + lane]) continue;
        std::uint32_t& cell = memory.cell(lane, start.column + n % columns);
        const double addend = d_weight == 0 ? 0 : d_weight * shape_.d.value_of(cell);
        cell = accumulate(own_a.row(m), all_b.row(n), addend, shape_.d, shape_.saturates);
      }
    }
  }

  MmaKind kind_;
  std::vector<Block*> blocks_;
  InstructionDescriptor shape_;
};

MmaKind take_kind(Decoder& in) {
  // In the order of `MmaKind`.
  const Decoder::Words names{"kind::f16",      "kind::tf32", "kind::i8",      "kind::f8f6f4",
                             "kind::mxf8f6f4", "kind::mxf4", "kind::mxf4nvf4"};
  return static_cast<MmaKind>(std::ranges::find(names, in.one_of(names)) - names.begin());
}

int take_scales_per_row(Decoder& in, MmaKind kind) {
  in.one_of({"block_scale"});
  const int k = is_packed(kind) ? 64 : 32;
  const int usual = k / 32;
  const std::string_view block = in.any_of({"block16", "block32"});
  const std::optional<int> count = block.empty() ? in.numbered("scale_vec::", "X") : k / (block == "block16" ? 16 : 32);
  const bool fits = kind == MmaKind::mxf4nvf4 ? count == usual || count == 2 * usual : count.value_or(usual) == usual;
  require(fits, "this kind needs another size of the blocks that share a scale");
  return count.value_or(usual);
}

class TensorMma {
 public:
  explicit TensorMma(Decoder& in)
      : group_(in),
        kind_(take_kind(in)),
        d_(in.address(Space::generic)),
        a_is_in_tensor_memory_(in.next_is(Operand::Form::address)),
        a_(a_is_in_tensor_memory_ ? in.address(Space::generic) : Address{Space::generic, in.source(), 0}),
        b_(in.source()),
        descriptor_(in.source()) {
    if (has_scales(kind_)) {
      scales_per_row_ = take_scales_per_row(in, kind_);
      a_scales_ = in.address(Space::generic);
      b_scales_ = in.address(Space::generic);
    } else if (in.next_is(Operand::Form::list)) {
      disabled_lanes_ = in.sources();
      require(std::ssize(disabled_lanes_) == group_.size * TensorMemory::quarters, "it needs a mask for each 32 lanes");
    }
    accumulates_ = in.condition();
    if (in.peek() != nullptr) d_weight_ = std::ldexp(1, -static_cast<int>(in.immediate()));
  }

  void operator()(Thread t) const {
    Product product{kind_, group_.blocks(t.block()), t.word(descriptor_)};
    product.d = d_.of(t);
    product.a = a_.of(t);
    product.b = t[b_];
    product.a_is_in_tensor_memory = a_is_in_tensor_memory_;
    product.a_scales = a_scales_.of(t);
    product.b_scales = b_scales_.of(t);
    product.scales_per_row = scales_per_row_;
    product.d_weight = t.holds(accumulates_) ? d_weight_ : 0;
    for (std::size_t i = 0; i < disabled_lanes_.size(); ++i) {
      for (const int lane : BitsOf{t.word(disabled_lanes_[i])}) product.disabled_lanes.set(i * quarter_lanes + lane);
    }
    t.cluster().in_flight.push_back(t.warp.deferred(std::move(product)));
  }

 private:
  CtaGroup group_;
  MmaKind kind_;
  Address d_;
  bool a_is_in_tensor_memory_;
  Address a_;
  Slot b_;
  Slot descriptor_;
  Address a_scales_{};
  Address b_scales_{};
  int scales_per_row_ = 0;
  std::vector<Slot> disabled_lanes_;
  Condition accumulates_{};
  double d_weight_ = 1;
};

Action multiply_in_tensor_memory(Decoder& in) { return per_thread(TensorMma{in}); }

}  // namespace

Instructions tensor_mma_instructions() { return {{"tcgen05.mma", multiply_in_tensor_memory}}; }

}  // namespace ptx_runner

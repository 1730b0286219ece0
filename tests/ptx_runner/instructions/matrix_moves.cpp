// `ldmatrix` and `stmatrix`. Each lane gives the address of one row of 16 bytes, and holds parts of other rows.
#include "instructions/table.hpp"
#include "swizzle.hpp"

namespace ptx_runner {
namespace {

constexpr int register_bytes = 4;

/// The row, counted through all the matrices, and the byte in it.
struct Position {
  int row;
  int byte;
};

/// Where byte `i` of register `j` belongs, for the lane that is number `q` in quad `g`.
using Arrangement = Position (*)(int g, int q, int j, int i);

Position plain(int g, int q, int j, int i) { return {8 * j + g, 4 * q + i}; }
Position transposed_halves(int g, int q, int j, int i) { return {8 * j + 2 * q + i / 2, 2 * g + i % 2}; }
Position transposed_16x16_bytes(int g, int q, int j, int i) { return {j / 2 * 16 + 4 * q + i, g + j % 2 * 8}; }
Position transposed_16x8_bytes(int g, int q, int j, int i) { return {8 * j + 2 * q + i % 2, g + i / 2 * 8}; }

struct Form {
  explicit Form(Decoder& in) : registers(in.numbered("x").value_or(0)) {
    in.ignore({"sync", "aligned"});
    const std::string_view shape = in.one_of({"m8n8", "m8n16", "m16n16", "m16n8"});
    if (shape == "m8n8") {
      in.one_of({"b16"});
      arrangement = in.has("trans") ? transposed_halves : plain;
      return;
    }
    if (in.one_of({"b8", "b8x16"}) == "b8x16")
      value_bits = in.one_of({"b4x16_p64", "b6x16_p32"}) == "b4x16_p64" ? 4 : 6;
    if (shape == "m8n16") return;
    in.one_of({"trans"});
    arrangement = shape == "m16n16" ? transposed_16x16_bytes : transposed_16x8_bytes;
    registers *= shape == "m16n16" ? 2 : 1;
  }

  /// The lanes from 0 that give an address.
  [[nodiscard]] int rows() const { return 8 * registers; }

  void check(const std::vector<Slot>& given) const {
    require(std::ssize(given) == registers && rows() <= warp_size, "the registers do not match the number of matrices");
  }

  int registers;
  Arrangement arrangement = plain;
  int value_bits = 8;  ///< Narrower values are packed at the start of their row, and each is loaded into a byte.
};

Action load_matrices(Decoder& in) {
  const Form form{in};
  const std::vector<Slot> to = in.targets();
  form.check(to);
  return [=, address = in.address(in.space())](Warp& warp, Mask lanes) {
    if (!warp.gather_whole(lanes)) return;
    std::array<const Byte*, warp_size> rows{};
    for (int lane = 0; lane < form.rows(); ++lane)
      rows[lane] = readable({warp, lane}, address, chunk_bytes, chunk_bytes);
    for (int j = 0; j < form.registers; ++j) {
      for (int lane = 0; lane < warp_size; ++lane) {
        Bits value = 0;
        for (int i = 0; i < register_bytes; ++i) {
          const auto [row, byte] = form.arrangement(lane / 4, lane % 4, j, i);
          value |= packed_element(rows[row], byte, form.value_bits) << 8 * i;
        }
        warp.at(to[j], lane) = value;
      }
    }
  };
}

Action store_matrices(Decoder& in) {
  const Form form{in};
  const Address address = in.address(in.space());
  const std::vector<Slot> from = in.sources();
  form.check(from);
  return [=](Warp& warp, Mask lanes) {
    if (!warp.gather_whole(lanes)) return;
    std::array<Byte*, warp_size> rows{};
    for (int lane = 0; lane < form.rows(); ++lane)
      rows[lane] = writable({warp, lane}, address, chunk_bytes, chunk_bytes);
    for (int j = 0; j < form.registers; ++j) {
      for (int lane = 0; lane < warp_size; ++lane) {
        for (int i = 0; i < register_bytes; ++i) {
          const auto [row, byte] = form.arrangement(lane / 4, lane % 4, j, i);
          rows[row][byte] = field(warp.at(from[j], lane), 8 * i, 8);
        }
      }
    }
  };
}

}  // namespace

Instructions matrix_move_instructions() { return {{"ldmatrix", load_matrices}, {"stmatrix", store_matrices}}; }

}  // namespace ptx_runner

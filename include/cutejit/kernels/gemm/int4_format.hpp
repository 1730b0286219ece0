// How `pack_int4` lays out 4-bit weights, and how a thread turns its share of them into an operand.
//
// The weights are cut into blocks of 64 rows by 128 of K. A block is 32 lines of 32 words, and a further line for each
// scale that a row has in it. Each of 128 threads finds there, in two vectors, the 8 words that it gives to 8
// instructions as their A operand. A word of scales holds those of a thread's two rows.
#pragma once

#include <cutejit/blocks/early_launch.hpp>
#include <cutejit/blocks/fragment_rows.hpp>
#include <cutejit/blocks/warp_roles.hpp>
#include <cutejit/kernels/int4_gemm.hpp>

namespace cutejit::kernels {

/// The layout of one block, for weights of which each `group` along K share a scale.
class Int4Block {
 public:
  /// The rows of a block.
  static constexpr int rows = wgmma_rows;
  /// The weights in each row of a block.
  static constexpr int depth = 128;
  /// The words of a line.
  static constexpr int line_words = 32;

  /// Describes the blocks for a `group` that is 32, 64 or a multiple of 128.
  explicit Int4Block(int group) : group_(group), scales_(std::max(depth / group, 1)) {}

  /// The lines of a block.
  [[nodiscard]] int lines() const { return weight_lines + scales_; }

  /// What one thread needs of a block, in its registers.
  struct Share {
    Tensor<std::uint32_t> weights;  ///< A word for each instruction.
    Tensor<std::uint32_t> scales;   ///< A word for each group.
  };

  /// Registers for a Share.
  [[nodiscard]] Share make_share() const {
    return {make_fragment<std::uint32_t>({vector, steps / vector}), make_fragment<std::uint32_t>(scales_)};
  }

  /// Loads the share of `thread`, from 0 to 127, of the block that starts at `block`.
  void load(const Pointer<std::uint32_t>& block, const Index& thread, const Share& to) const {
    copy(weights_at(block, thread), to.weights);
    copy(scales_at(block, thread), to.scales);
  }

  /// A share's weights times their scales, as the A operand of mma.sync or wgmma.
  template <Int4Activation T>
  [[nodiscard]] Tensor<T> expand(const Share& share) const {
    const auto operand = make_fragment_A<T>(depth);
    const Shape values{{2, 2, 2}};
    for (int step = 0; step < steps; ++step) {
      const auto nibbles = make_tensor(recast_ptr<uint4b_t>(share.weights.data() + step), nibble_layout());
      const auto scales =
          make_tensor(recast_ptr<T>(share.scales.data() + step * scales_ / steps), Layout{values, {{0, 1, 0}}});
      make_tensor(operand(_, 0, step).data(), make_layout(values)) = (cast<T>(nibbles) - zero_point) * scales;
    }
    return operand;
  }

  /// Launches the kernel that writes `packed`, which is (blocks of rows, blocks of K, lines, words). It stops, as a
  /// `require` does, at a weight that 4 bits cannot hold. What lies beyond `weights` is zeros.
  template <Int4Activation T>
  void pack(const Tensor<const std::int8_t>& weights, const Tensor<const T>& scales,
            const Tensor<std::uint32_t>& packed) const {
    const Shape blocks{size<1>(packed), size<0>(packed)};
    launch_early({.grid = size(blocks), .block = warpgroup_size, .min_blocks = 1}, [&] {
      const Coord which = idx2crd(block_idx().x, blocks);
      const Index thread = thread_idx().x;
      const Index row = which[1].index() * rows + thread / warp_size * rows_per_warp + first_row_of_lane();
      const Index first_k = which[0].index() * depth;
      const Pointer<std::uint32_t> block = packed(which[1], which[0], _, _).data();
      await_inputs();
      for (auto step : range(steps).unroll(1)) {
        UInt32 word = 0;
        for (int i = 0; i < size(nibble_layout()); ++i) {
          const Coord place{row + row_offset(i / 2 % 2), first_k + step * (depth / steps) + first_column_of_lane() +
                                                             column_offset(i / 4 * 2 + i % 2)};
          const Int32 weight = load_if(elem_less(place, weights.shape()), [&] { return weights(place); });
          require(weight >= -zero_point && weight < zero_point, "the weight at ({},{}) is {}, and not from -8 to 7.",
                  place[0].index(), place[1].index(), weight);
          word = word | UInt32{weight + zero_point} << static_cast<int>(4 * nibble_layout()(i).value());
        }
        weights_at(block, thread)(step) = word;
      }
      if_(lane_idx() % lanes_per_row == 0, [&] {
        for (int j = 0; j < scales_; ++j) {
          const auto pair = make_fragment<T>(2);
          for (int i = 0; i < 2; ++i) {
            const Coord place{row + row_offset(i), first_k / group_ + j};
            pair(i) = load_if(elem_less(place, scales.shape()), [&] { return scales(place); });
          }
          scales_at(block, thread)(j) = recast<std::uint32_t>(pair)(0);
        }
      });
    });
  }

 private:
  static constexpr int weight_lines = 32;
  static constexpr int steps = 8;       ///< The instructions that a block feeds.
  static constexpr int vector = 4;      ///< The words of one load.
  static constexpr int zero_point = 8;  ///< Is added to each weight, so that it is stored without a sign.

  /// From a thread's value of an instruction to its nibble. The two values of a register lie 16 bits apart, so one
  /// instruction converts both.
  static Layout nibble_layout() { return {{{2, 2, 2}}, {{4, 1, 2}}}; }

  static Tensor<std::uint32_t> weights_at(const Pointer<std::uint32_t>& block, const Index& thread) {
    return make_tensor(block + thread * vector, Layout{{vector, steps / vector}, {1, vector * warpgroup_size}});
  }
  [[nodiscard]] Tensor<std::uint32_t> scales_at(const Pointer<std::uint32_t>& block, const Index& thread) const {
    return make_tensor(block + weight_lines * line_words + thread / lanes_per_row, Layout{scales_, line_words});
  }

  int group_;
  int scales_;  ///< The scales of each row of a block.
};

}  // namespace cutejit::kernels

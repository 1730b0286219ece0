// The two kinds of descriptor that tcgen05 takes. The assembler does not look inside them, so these refuse bad ones.
#pragma once

#include "numbers.hpp"
#include "swizzle.hpp"

namespace ptx_runner {

/// Where a matrix lies in shared memory.
class MatrixDescriptor {
 public:
  explicit MatrixDescriptor(Bits descriptor);

  /// The offset in shared memory of a byte of one row, if rows are contiguous along K.
  [[nodiscard]] Bits k_major(int row, int byte) const;

  /// The offset of a byte along M or N, at one `k`, if that direction is the contiguous one.
  [[nodiscard]] Bits mn_major(int byte, int k) const;

  /// Whether it has the swizzle of 32-byte atoms, which is for transposed tf32 alone.
  [[nodiscard]] bool has_wide_atoms() const { return swizzle_.atom > chunk_bytes; }

 private:
  Bits start_;
  Bits leading_offset_;
  Bits stride_offset_;
  Swizzle swizzle_;
};

enum class MmaKind : Byte { f16, tf32, i8, f8f6f4, mxf8f6f4, mxf4, mxf4nvf4 };

constexpr bool has_scales(MmaKind kind) { return kind >= MmaKind::mxf8f6f4; }

/// Whether its 4-bit values lie two to a byte. Other kinds give 16 bytes to each 16 values that are smaller than bytes.
constexpr bool is_packed(MmaKind kind) { return kind >= MmaKind::mxf4; }

/// The shape and the types of one `tcgen05.mma`.
struct InstructionDescriptor {
  /// One instruction reads this much of each row of A and B.
  static constexpr int row_bytes = 32;

  struct Input {
    Type type;
    int bits = 0;  ///< Of a value, without padding.
    bool is_negated = false;
    bool is_mn_major = false;
    int scale_id = 0;  ///< The first byte of a cell that holds its scales.
  };

  /// `blocks` is the instruction's `cta_group`.
  InstructionDescriptor(Bits descriptor, MmaKind kind, int blocks);

  int m;  ///< Of all the blocks together, as `n` is.
  int n;
  int k;
  Input a;
  Input b;
  Type d;
  bool saturates = false;
  const FloatFormat* scale = nullptr;
};

}  // namespace ptx_runner

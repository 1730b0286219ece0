// `mma.sync`, whose matrices are spread over a warp's registers. A lane is number `q` in quad `g`.
#include "instructions/products.hpp"
#include "instructions/table.hpp"

namespace ptx_runner {
namespace {

constexpr int m = 16;
constexpr int n = 8;
constexpr int quad_lanes = 4;
constexpr int register_bits = 32;
constexpr int accumulator_values = m * n / warp_size;

/// The operands that say where the scales of A or of B are.
struct Scales {
  explicit Scales(Decoder& in) : data(in.source()), selectors(in.sources()) {
    require(selectors.size() == 2, "scales need a byte and a thread as selectors");
  }

  Slot data;
  std::vector<Slot> selectors;
};

class WarpMma {
 public:
  explicit WarpMma(Decoder& in)
      : k_(in.numbered("m16n8k").value_or(0)),
        d_type_(in.type()),
        a_type_(in.type()),
        b_type_(in.type()),
        c_type_(in.type()),
        saturates_(in.has("satfinite")),
        d_(in.targets()),
        a_(in.sources()),
        b_(in.sources()),
        c_(in.sources(c_type_)) {
    require(k_ > 0 && d_type_.bits() <= register_bits, "only the shapes m16n8, and no f64, are supported");
    in.ignore({"aligned"});
    in.one_of({"row"});
    in.one_of({"col"});
    const std::string_view kind = in.any_of({"kind::f8f6f4", "kind::mxf8f6f4", "kind::mxf4", "kind::mxf4nvf4"});
    container_bits_ = kind.ends_with("f8f6f4") ? 8 : a_type_.bits();
    const auto fills = [](const std::vector<Slot>& registers, int values, int bits) {
      return std::ssize(registers) * register_bits * warp_size == values * bits;
    };
    require(fills(a_, m * k_, container_bits_) && fills(b_, n * k_, container_bits_) &&
                fills(c_, m * n, c_type_.bits()) && fills(d_, m * n, d_type_.bits()),
            "the registers do not match the shape");
    if (kind.starts_with("kind::mx")) take_scales(in, kind);
  }

  void operator()(Warp& warp, Mask lanes) const {
    if (!warp.gather_whole(lanes)) return;
    Factor a = gather(warp, a_, a_type_, m);
    Factor b = gather(warp, b_, b_type_, n);
    if (!scales_.empty()) {
      apply_scales(warp, scales_[0], a, m);
      apply_scales(warp, scales_[1], b, n);
    }
    for (int lane = 0; lane < warp_size; ++lane) multiply({warp, lane}, a, b);
  }

 private:
  void take_scales(Decoder& in, std::string_view kind) {
    in.one_of({"block_scale"});
    scale_format_ = in.one_of({"ue8m0", "ue4m3"}) == "ue8m0" ? &ue8m0 : &ue4m3;
    const int usual = kind == "kind::mxf8f6f4" ? 1 : kind == "kind::mxf4" ? 2 : 0;
    scales_per_row_ = in.numbered("scale_vec::", "X").value_or(usual);
    require(scales_per_row_ > 0, "it needs a .scale_vec");
    scales_.emplace_back(in);
    scales_.emplace_back(in);
  }

  /// Each register holds 8 rows, and a quad's lanes hold one of those. Registers go through the rows, and then along K.
  Factor gather(Warp& warp, const std::vector<Slot>& registers, const Type& type, int rows) const {
    Factor factor{rows, k_};
    const int values = register_bits / container_bits_;
    const int row_groups = rows / 8;
    // In a byte, e2m1 lies where the top four bits of a 6-bit value would.
    const int shift = type.format == &e2m1 && container_bits_ == 8 ? 2 : 0;
    for (int j = 0; j < std::ssize(registers); ++j) {
      for (int lane = 0; lane < warp_size; ++lane) {
        const auto row = factor.row(lane / quad_lanes + j % row_groups * 8);
        const int first = (j / row_groups * quad_lanes + lane % quad_lanes) * values;
        for (int i = 0; i < values; ++i)
          row[first + i] =
              type.value_of(field(warp.at(registers[j], lane), i * container_bits_, container_bits_) >> shift);
      }
    }
    return factor;
  }

  /// Quad `g` has the scales of rows `g` and `g + 8`, in adjacent lanes, from the one that the thread selector picks.
  void apply_scales(Warp& warp, const Scales& scales, Factor& factor, int rows) const {
    const int row_groups = rows / 8;
    const int byte = small_field(warp.at(scales.selectors[0], 0), 0, 16);
    const int thread = small_field(warp.at(scales.selectors[1], 0), 0, 16);
    require(byte % scales_per_row_ == 0 && byte < register_bits / 8, "the byte selector cannot be ", byte);
    require(thread * row_groups < quad_lanes, "the thread selector cannot be ", thread);
    for (int row = 0; row < rows; ++row) {
      const Bits codes = warp.at(scales.data, row % 8 * quad_lanes + thread * row_groups + row / 8);
      for (int i = 0; i < scales_per_row_; ++i)
        factor.scale(row, i, scales_per_row_, scale_format_->decode(field(codes, 8 * (byte + i), 8)));
    }
  }

  void multiply(Thread t, Factor& a, Factor& b) const {
    std::array<Bits, accumulator_values> results{};
    for (int i = 0; i < accumulator_values; ++i) {
      const int c_bit = i * c_type_.bits();
      const int d_bit = i * d_type_.bits();
      const double addend = c_type_.value_of(t[c_[c_bit / register_bits]] >> c_bit % register_bits);
      const auto row = a.row(t.lane / quad_lanes + i / 2 * 8);
      const auto column = b.row(t.lane % quad_lanes * 2 + i % 2);
      results[d_bit / register_bits] |= accumulate(row, column, addend, d_type_, saturates_) << d_bit % register_bits;
    }
    for (std::size_t j = 0; j < d_.size(); ++j) t[d_[j]] = results[j];
  }

  int k_;
  Type d_type_;
  Type a_type_;
  Type b_type_;
  Type c_type_;
  bool saturates_;
  std::vector<Slot> d_;
  std::vector<Slot> a_;
  std::vector<Slot> b_;
  std::vector<Slot> c_;
  int container_bits_;          ///< The room that a value of A or B has in its register.
  std::vector<Scales> scales_;  ///< Those of A and of B, or none.
  const FloatFormat* scale_format_ = nullptr;
  int scales_per_row_ = 0;
};

Action multiply_in_warp(Decoder& in) { return WarpMma{in}; }

}  // namespace

Instructions warp_mma_instructions() { return {{"mma.sync", multiply_in_warp}}; }

}  // namespace ptx_runner

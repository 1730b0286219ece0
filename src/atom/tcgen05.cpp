// Blackwell's MMA: where its operands lie in tensor memory, and the descriptors that its types and layouts imply.
#include <cutejit/atom/tcgen05.hpp>
#include <cutejit/lang/math.hpp>

#include "arch/tensor_memory.hpp"
#include "atom/matrix_descriptor.hpp"
#include "atom/support.hpp"
#include "core/format.hpp"
#include "graph/emit.hpp"
#include "graph/tcgen05_form.hpp"

namespace cutejit::detail {
namespace {

using inst::TensorMemory;

constexpr int quarter = TensorMemory::lanes / 4;

int per_cell(Type element) { return TensorMemory::cell_bytes / bytes_of(element); }

/// The form before the operands are known: all K-major and in shared memory, with scales only if the types need them.
Tcgen05Form form_of(const Tcgen05Types& types, const Tcgen05Config& config, Type scale, int run) {
  return {.kind = inst::kind_for(types.a, run),
          .types = {types.a, types.b, types.d},
          .scale = scale,
          .scale_run = run,
          .m = config.m,
          .n = config.n,
          .paired = config.group == BlockGroup::Pair,
          .negate_a = config.negate_a,
          .negate_b = config.negate_b,
          .saturate = config.saturate};
}

void check(const Tcgen05Form& form) {
  if (const auto problem = form.problem()) fail<TraceError>("there is no such tcgen05.mma: {}.", *problem);
}

std::uint32_t code_of(Type operand) {
  switch (operand) {
    case Type::BF16:
    case Type::I8:
    case Type::E5M2:
    case Type::E2M1: return 1;
    case Type::TF32: return 2;
    case Type::PaddedE2M3: return 3;
    case Type::PaddedE3M2: return 4;
    case Type::PaddedE2M1: return 5;
    default: return 0;
  }
}

/// The instruction descriptor. The scales of A and of B start at these bytes of their cells.
std::uint32_t descriptor_of(const Tcgen05Form& form, const std::array<int, 2>& scale_bytes) {
  const bool is_scaled = inst::has_scales(form.kind);
  const int sum_code = form.types.c == Type::F16 ? 0 : form.types.c == Type::F32 ? 1 : 2;
  std::uint32_t bits = 0;
  const auto set = [&](int first_bit, auto value) { bits |= static_cast<std::uint32_t>(value) << first_bit; };
  set(3, form.saturate);
  set(4, is_scaled ? scale_bytes[1] : sum_code);
  set(7, code_of(form.types.a));
  set(10, code_of(form.types.b));
  set(13, form.negate_a);
  set(14, form.negate_b);
  set(15, form.a_is_mn_major);
  set(16, form.b_is_mn_major);
  set(17, form.n / 8);
  set(23, form.scale == Type::UE8M0);
  set(24, form.m / 16);
  set(29, scale_bytes[0]);
  return bits;
}

/// The lanes of a block's rows. With 64 rows for one block, each quarter of the lanes has 16.
Layout row_lanes(const Tcgen05Config& config, int rows, Type element) {
  const std::int64_t lane = std::int64_t{TensorMemory::lane_stride} * per_cell(element);
  if (config.m >= TensorMemory::lanes) return {rows, lane};
  return {{quarter / 2, 4}, {lane, quarter * lane}};
}

void expect_shape(const View& tile, std::string_view name, const Index& rows, const Index& columns) {
  if (rank(tile.layout) == 2 && (size<0>(tile.layout) == rows && size<1>(tile.layout) == columns).is_certain()) return;
  fail<TraceError>("this tcgen05.mma needs a tile of ({},{}) for {}, and this one is {}. Slice off any further mode.",
                   rows, columns, name, tile.layout.shape());
}

void expect_layout(const View& tile, std::string_view name, const Layout& wanted, std::string_view remedy) {
  expect_shape(tile, name, size<0>(wanted), size<1>(wanted));
  if (!same_function(tile.layout, wanted))
    fail<TraceError>("tcgen05.mma cannot use {} in the layout {}. It needs {}, as {} gives.", name, tile.layout, wanted,
                     remedy);
}

/// The part of a (rows,K) tile that step `i` uses.
View step_of(const View& tile, int i, int depth) {
  const Slice slice = tile_of(tile.layout, {_, depth}, {0, i});
  return {tile.address.advanced(Index{slice.offset.linear}), slice.layout};
}

/// Where the scales of one step start: a cell, and a byte of it.
std::pair<Ref, int> place_of_scales(const View& scales, int rows, std::string_view name) {
  const Layout wanted = tmem_scale_layout(rows, scale_block_columns);
  const Sum offset = split_sum(ref_of(scales.address.offset));
  const int byte = static_cast<int>(offset.constant % TensorMemory::cell_bytes);
  const Index count = size<1>(scales.layout);
  if (!same_function(scales.layout[0], wanted[0]) || !same_function(scales.layout[1], make_layout(count)) ||
      byte % count != 0) {
    fail<TraceError>("tcgen05.mma cannot use {} in the layout {}. It needs that of tmem_scale_layout for {} rows.",
                     name, scales.layout, rows);
  }
  return {tmem_cell(scales.address.advanced(-byte), name), byte};
}

}  // namespace

Layout tmem_scale_layout(int rows, int scales) {
  const int columns = round_up(rows, scale_block_rows) / quarter;
  constexpr int cell = TensorMemory::cell_bytes;
  return {{{quarter, columns}, {scale_block_columns, ceil_div(scales, scale_block_columns)}},
          {{TensorMemory::lane_stride * cell, cell}, {1, columns * cell}}};
}

Tcgen05Plan::Tcgen05Plan(const Tcgen05Types& types, const Tcgen05Config& config) : types_(types), config_(config) {
  check(types.a == Type::E2M1 ? form_of(types, config, Type::UE8M0, inst::long_scale_run)
                              : form_of(types, config, Type::Void, 0));
}

Layout Tcgen05Plan::d_layout() const {
  const int rows = config_.group == BlockGroup::Pair ? config_.m / 2 : config_.m;
  const Layout lanes = row_lanes(config_, rows, types_.d);
  const int cell = per_cell(types_.d);
  // A pair that has 64 rows in each block keeps the second half of N in the upper lanes.
  if (rows == config_.m || rows == TensorMemory::lanes) return make_layout(lanes, Layout{config_.n, cell});
  return make_layout(lanes, Layout{{config_.n / 2, 2}, {cell, rows * TensorMemory::lane_stride * cell}});
}

Layout Tcgen05Plan::a_layout(int k) const {
  return make_layout(row_lanes(config_, TensorMemory::lanes, types_.a), make_layout(k));
}

void Tcgen05Plan::issue(const View& d, const View& a, const View& b, std::span<const View> scales,
                        const Boolean& accumulate) const {
  const int depth = inst::Tcgen05Mma::k_bytes / bytes_of(a.address.element);
  const std::int64_t k = rank(a.layout) == 2 ? size<1>(a.layout).value() : 0;
  if (k == 0 || k % depth != 0)
    fail<TraceError>("tcgen05.mma takes an A of (rows,K), where K is a multiple of 32 bytes, and this one is {}.",
                     a.layout.shape());
  const auto steps = static_cast<int>(k / depth);
  const int per_step = scales.empty() || rank(scales.front().layout) != 2
                           ? 0
                           : static_cast<int>(size<1>(scales.front().layout).value()) / steps;
  if (scales.empty() ? types_.a == Type::E2M1 : per_step == 0)
    fail<TraceError>(
        "this tcgen05.mma needs scales of (rows, scales along K), with at least one for each 32 bytes of K.");

  Tcgen05Form form = form_of(types_, config_, Type::Void, 0);
  if (!scales.empty()) form = form_of(types_, config_, scales.front().address.element, form.k() / per_step);
  if (works_in_pairs("tcgen05.mma") != form.paired)
    fail<TraceError>("this MMA must have the BlockGroup that the kernel has allocated its tensor memory for.");
  form.a_in_tensor_memory = a.address.space() == Space::TensorMemory;
  check(form);
  const int rows = form.m / form.blocks();
  expect_layout(d, "D", d_layout(), "Tcgen05Mma::d_layout");
  expect_shape(b, "B", form.n / form.blocks(), k);
  form.a_in_tensor_memory ? expect_layout(a, "A", a_layout(static_cast<int>(k)), "Tcgen05Mma::a_layout")
                          : expect_shape(a, "A", rows, k);
  for (std::size_t i = 0; i < scales.size(); ++i)
    expect_shape(scales[i], i == 0 ? "the scales of A" : "the scales of B",
                 round_up(i == 0 ? rows : form.n, scale_block_rows), per_step * steps);

  for (int i = 0; i < steps; ++i) {
    const TileDescriptor from_a = form.a_in_tensor_memory
                                      ? TileDescriptor{tmem_cell(step_of(a, i, depth).address, "A"), Major::K}
                                      : describe_tile(step_of(a, i, depth), TileReader::Tcgen05, "A");
    const TileDescriptor from_b = describe_tile(step_of(b, i, depth), TileReader::Tcgen05, "B");
    form.a_is_mn_major = from_a.major == Major::MN;
    form.b_is_mn_major = from_b.major == Major::MN;
    check(form);
    inst::Tcgen05Mma step{.d = tmem_cell(d.address, "D"),
                          .a = from_a.bits,
                          .b = from_b.bits,
                          .descriptor = {},
                          .accumulate = i == 0 ? ref_of(accumulate) : constant(true),
                          .kind = form.kind,
                          .paired = form.paired,
                          .scale_run = form.scale_run};
    std::array<int, 2> scale_bytes{};
    if (!scales.empty()) {
      std::tie(step.a_scales, scale_bytes[0]) =
          place_of_scales(step_of(scales[0], i, per_step), rows, "the scales of A");
      std::tie(step.b_scales, scale_bytes[1]) =
          place_of_scales(step_of(scales[1], i, per_step), form.n, "the scales of B");
    }
    step.descriptor = constant(descriptor_of(form, scale_bytes));
    emit(step);
  }
}

}  // namespace cutejit::detail

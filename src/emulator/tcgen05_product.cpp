#include "emulator/tcgen05_product.hpp"

#include "core/format.hpp"
#include "emulator/cluster.hpp"
#include "emulator/numbers.hpp"
#include "emulator/report.hpp"

namespace cutejit::detail {
namespace {

using inst::TensorMemory;

constexpr std::uint32_t quarter = TensorMemory::lanes / 4;
constexpr std::uint32_t a_columns = inst::Tcgen05Mma::k_bytes / TensorMemory::cell_bytes;

double value_of(std::uint32_t bits, Type type) { return operand_value(bits, is_padded(type) ? info(type).lane : type); }

}  // namespace

Tcgen05Product::Tcgen05Product(const Thread& thread, const inst::Tcgen05Mma& mma, std::span<Block> blocks)
    : thread_(&thread),
      node_(thread.node),
      form_(form_of(thread, mma)),
      blocks_(blocks),
      accumulate_(thread.word(mma.accumulate) != 0),
      halves_(form_.paired && form_.m == TensorMemory::lanes ? 2 : 1),
      d_(thread.word(mma.d)),
      a_place_(thread.word(mma.a)) {
  for (const Block& block : blocks) {
    if (!form_.a_in_tensor_memory)
      a_.emplace_back(thread, block, thread.operand(mma.a), rows(), form_.k(), form_.types.a, form_.a_is_mn_major);
    b_.emplace_back(thread, block, thread.operand(mma.b), form_.n / form_.blocks(), form_.k(), form_.types.b,
                    form_.b_is_mn_major);
  }
  if (mma.a_scales && mma.b_scales) {
    const auto [of_a, of_b] = scale_bytes_of(thread.word(mma.descriptor));
    scales_ = {{TmemPlace{thread.word(*mma.a_scales)}, of_a}, {TmemPlace{thread.word(*mma.b_scales)}, of_b}};
  }
  if (form_.a_in_tensor_memory && a_place_.lane != d_.lane)
    fault(thread,
          fmt::format("A starts in lane {} of tensor memory and D in lane {}, and they must have the same lanes.",
                      a_place_.lane, d_.lane));
}

std::vector<TmemArea> Tcgen05Product::areas(TmemPlace start, std::uint32_t columns) const {
  if (form_.m >= TensorMemory::lanes) return {{start.lane, TensorMemory::lanes, start.column, columns}};
  std::vector<TmemArea> strips;
  for (std::uint32_t row = 0; row < rows(); row += quarter / 2)
    strips.push_back({lane_of(start, row, 0), quarter / 2, start.column, columns});
  return strips;
}

std::uint32_t Tcgen05Product::lane_of(TmemPlace start, std::uint32_t row, std::uint32_t half) const {
  if (form_.m >= TensorMemory::lanes) return row + half * rows();
  return start.lane + row % (quarter / 2) + row / (quarter / 2) * quarter;
}

void Tcgen05Product::check(const Access& started) const {
  const std::array<std::uint16_t, 4> identity{static_cast<std::uint16_t>(d_.lane),
                                              static_cast<std::uint16_t>(d_.column),
                                              static_cast<std::uint16_t>(form_.m), static_cast<std::uint16_t>(form_.n)};
  const EmulatedTensorMemory::Use on_sums{started, std::bit_cast<std::uint64_t>(identity)};
  for (Block& block : blocks_) {
    EmulatedTensorMemory& memory = block.tensor_memory();
    for (const TmemArea& area : form_.a_in_tensor_memory ? areas(a_place_, a_columns) : std::vector<TmemArea>{})
      memory.read(*thread_, area, {started});
    for (std::size_t i = 0; i < scales_.size(); ++i) {
      const std::uint32_t scaled = i == 0 ? rows() : form_.n;
      memory.read(
          *thread_,
          {scales_[i].start.lane, TensorMemory::lanes, scales_[i].start.column, (scaled + quarter - 1) / quarter},
          {started});
    }
    for (const TmemArea& area : areas(d_, form_.n / halves_)) {
      if (accumulate_) memory.read(*thread_, area, on_sums);
      memory.write(*thread_, area, on_sums);
    }
  }
  for (const std::vector<SharedTile>* tiles : {&a_, &b_}) {
    for (const SharedTile& tile : *tiles) tile.check(*thread_, started);
  }
}

std::vector<double> Tcgen05Product::read_a(std::size_t block, std::uint32_t half) const {
  std::vector<double> values(std::size_t{rows()} * form_.k());
  const auto set = [&](std::uint32_t row, std::uint32_t k, std::uint32_t bits) {
    values[k * rows() + row] = value_of(bits, form_.types.a);
  };
  if (!a_.empty()) a_[block].for_each_element(set);
  for (std::uint32_t i = 0; a_.empty() && i < values.size(); ++i) {
    const std::uint32_t row = i % rows();
    const std::uint32_t bit = i / rows() * bits_of(form_.types.a);
    const std::uint32_t cell =
        blocks_[block].tensor_memory().cell(lane_of(a_place_, row, half), a_place_.column + bit / bits_of(Type::U32));
    set(row, i / rows(), cell >> bit % bits_of(Type::U32));
  }
  return values;
}

std::vector<double> Tcgen05Product::read_b() const {
  std::vector<double> values(static_cast<std::size_t>(form_.n) * form_.k());
  for (std::size_t block = 0; block < b_.size(); ++block) {
    b_[block].for_each_element([&](std::size_t row, std::size_t k, std::uint32_t bits) {
      values[k * form_.n + block * form_.n / b_.size() + row] = value_of(bits, form_.types.b);
    });
  }
  return values;
}

/// Each quarter of the lanes has its own copy of all scales.
void Tcgen05Product::apply(const Scales& scales, EmulatedTensorMemory& memory, std::vector<double>& values) const {
  const auto count = static_cast<std::uint32_t>(values.size() / form_.k());
  for (int first = 0; first < form_.k(); first += form_.scale_run) {
    for (std::uint32_t row = 0; row < count; ++row) {
      const auto copy_in = [&](std::uint32_t part) {
        const std::uint32_t cell = memory.cell(part * quarter + row % quarter, scales.start.column + row / quarter);
        return static_cast<std::uint8_t>(cell >> (scales.byte + first / form_.scale_run) * CHAR_BIT);
      };
      if (copy_in(1) != copy_in(0) || copy_in(2) != copy_in(0) || copy_in(3) != copy_in(0)) {
        fault_at(*thread_, *node_,
                 fmt::format("the scales of row {} differ between the quarters of tensor memory, and each "
                             "needs a copy of them all.",
                             row));
      }
      if (form_.scale == Type::E4M3 && std::signbit(widen_float(copy_in(0), Type::E4M3)))
        fault_at(*thread_, *node_,
                 fmt::format("row {} has a negative scale, and the hardware's scales have no sign.", row));
      const double factor = widen_float(copy_in(0), form_.scale);
      for (int k = first; k < first + form_.scale_run; ++k) values[k * count + row] *= factor;
    }
  }
}

void Tcgen05Product::add_to(std::uint32_t& cell, double sum) const {
  const std::uint32_t before = accumulate_ ? cell : 0;
  if (form_.saturate) {
    using Limits = std::numeric_limits<std::int32_t>;
    cell = static_cast<std::int32_t>(
        std::clamp<double>(static_cast<std::int32_t>(before) + sum, Limits::min(), Limits::max()));
  } else {
    cell = accumulated(before, static_cast<float>(form_.negate_a == form_.negate_b ? sum : -sum), form_.types.c);
  }
}

void Tcgen05Product::operator()() const {
  using Sums = std::array<double, 8>;  // Every N is a multiple of that, and so the compiler can use vectors.
  const std::vector<double> unscaled = read_b();
  const std::uint32_t columns = form_.n / halves_;
  for (std::size_t i = 0; i < blocks_.size() * halves_; ++i) {
    const auto half = static_cast<std::uint32_t>(i % halves_);
    EmulatedTensorMemory& memory = blocks_[i / halves_].tensor_memory();
    std::vector<double> a = read_a(i / halves_, half);
    std::vector<double> b = unscaled;
    if (!scales_.empty()) {
      apply(scales_.front(), memory, a);
      apply(scales_.back(), memory, b);
    }
    for (std::uint32_t row = 0; row < rows(); ++row) {
      for (std::uint32_t first = 0; first < columns; first += std::tuple_size_v<Sums>) {
        Sums sums{};
        for (std::size_t k = 0; k < a.size() / rows(); ++k) {
          const double left = a[k * rows() + row];
          const double* right = &b[k * form_.n + std::size_t{half} * columns + first];
          for (std::size_t j = 0; j < sums.size(); ++j) sums[j] += left * right[j];
        }
        for (std::uint32_t j = 0; j < sums.size(); ++j)
          add_to(memory.cell(lane_of(d_, row, half), d_.column + first + j), sums[j]);
      }
    }
  }
}

}  // namespace cutejit::detail

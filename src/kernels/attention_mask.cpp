// Working out the cells of an AttentionMask. A first pass finds the cells that need bits, and a second one stores
// those.
#include <cutejit/blocks/warp_roles.hpp>
#include <cutejit/kernels/attention_mask.hpp>

namespace cutejit::detail {
namespace {

using kernels::mask_cell;

constexpr int words_per_row = mask_cell / warp_size;

// The first two stored cells stand for all that are hidden, and all that are wholly visible.
constexpr int hidden_cell = 0;
constexpr int visible_cell = 1;
constexpr int first_own_cell = 2;

/// `stored` is (batch, heads, lines, cells). A thread lists each line.
void list_cells(Tensor<const std::int32_t> stored, Tensor<std::int32_t> counts, Tensor<std::int32_t> cells) {
  constexpr int threads = 64;
  const Shape lines = select(stored.shape(), {0, 1, 2});
  launch({.grid = ceil_div(size(lines), threads), .block = threads}, [&] {
    const Index number = block_idx().x * threads + thread_idx().x;
    if_(number >= size(lines), [] { return_(); });
    const Coord at = idx2crd(number, lines);
    Var<int> count;
    const auto add = [&](const Index& place, const Int32& cell) {
      cells(at[0], at[1], at[2], count.get(), 0) = place;
      cells(at[0], at[1], at[2], count.get(), 1) = cell;
      ++count;
    };
    for (const bool with_bits : {true, false}) {
      for (auto place : range(size<3>(stored))) {
        const Int32 cell = stored(at[0], at[1], at[2], place);
        if_(with_bits ? cell >= first_own_cell : cell == visible_cell, [&] { add(place, cell); });
      }
      counts(at[0], at[1], at[2], with_bits ? 0 : 1) = count;
    }
    // A kernel visits at least one cell. This one counts among those with bits, so that all its tiles are masked.
    if_(count == 0, [&] {
      add(0, hidden_cell);
      fill(counts(at[0], at[1], at[2], _), 1);
    });
  });
}

kernels::MaskLines lines_of(const Array<std::int32_t>& stored, const Array<std::uint32_t>& bits, Stream stream) {
  static const auto function = jit(
      "attention_mask_lines",
      [](Tensor<const std::int32_t> from, Tensor<std::int32_t> counts, Tensor<std::int32_t> cells) {
        list_cells(from, counts, cells);
      },
      0);
  const Extents& s = stored.shape();
  const auto counts = empty<std::int32_t>({s[0], s[1], s[2], 2});
  const auto cells = empty<std::int32_t>({s[0], s[1], s[2], s[3], 2});
  function.on(stream)(stored, counts, cells);
  bits.slice(0, hidden_cell, hidden_cell + 1).fill(0, stream);
  bits.slice(0, visible_cell, visible_cell + 1).fill(~0U, stream);
  return {counts, cells, bits};
}

}  // namespace

void evaluate_mask(const MaskCells& cells, const std::function<Boolean(const kernels::ScorePlace&)>& is_visible) {
  // A block takes a cell, and each thread one of its queries.
  launch({.grid = size(cells.stored), .block = mask_cell}, [&] {
    const Coord at = idx2crd(block_idx().x, cells.stored.shape());
    const Condition stores_bits = size(cells.bits_by_queries) > 0;
    const Index own_cell = load_if(stores_bits, [&] { return cells.stored(at); });
    if_(stores_bits && own_cell < first_own_cell, [] { return_(); });

    const Index query = at[2].index() * mask_cell + thread_idx().x;
    Var<bool> sees_any;
    Var<bool> sees_all = true;
    for (auto word : range(words_per_row).unroll(1)) {
      Var<std::uint32_t> of_query;
      Var<std::uint32_t> of_key;
      for (auto bit : range(warp_size).unroll(4)) {
        const Index key = at[3].index() * mask_cell + word * warp_size + bit;
        const Boolean sees = load_if(
            query < cells.queries && key < cells.keys,
            [&] { return is_visible({at[0].index(), at[1].index(), query, key}); }, false);
        of_query |= cast<std::uint32_t>(sees) << UInt32{bit};
        of_key = select(bit == lane_idx(), ballot(sees), of_key);
      }
      sees_any = sees_any || of_query != 0;
      sees_all = sees_all && of_query == ~0U;
      if_(stores_bits, [&] {
        cells.bits_by_queries(own_cell, thread_idx().x, word) = of_query;
        cells.bits_by_keys(own_cell, word * warp_size + lane_idx(), warp_idx()) = of_key;
      });
    }
    if_(stores_bits, [] { return_(); });
    const Boolean is_hidden = !sync_threads_or(sees_any);
    const Boolean is_whole = sync_threads_and(sees_all);
    if_(thread_idx().x == 0, [&] {
      const auto next_own = [&] { return first_own_cell + atomic_add(cells.count(0), 1); };
      cells.stored(at) = load_if(!is_hidden && !is_whole, next_own, select(is_whole, visible_cell, hidden_cell));
    });
  });
}

kernels::AttentionMask make_attention_mask(const Extents& shape, Stream stream,
                                           FunctionRef<void(const MaskCellArrays&)> evaluate) {
  if (shape.size() != 4 || !std::ranges::all_of(shape, [](std::int64_t extent) { return extent > 0; }))
    throw ArgumentError("the shape of a mask is (batch, heads, queries, keys), and none of those is below 1.");
  const auto stored =
      empty<std::int32_t>({shape[0], shape[1], ceil_div(shape[2], mask_cell), ceil_div(shape[3], mask_cell)});
  const auto count = empty<std::int32_t>({1});
  const auto bits_for = [](std::int64_t cells) { return empty<std::uint32_t>({cells, mask_cell, words_per_row}); };
  count.fill(0, stream);
  evaluate({stored, count, bits_for(0), bits_for(0), shape[2], shape[3]});

  std::array<std::int32_t, 1> own_cells{};
  count.copy_to(own_cells, stream);
  const auto by_queries = bits_for(first_own_cell + own_cells[0]);
  const auto by_keys = bits_for(first_own_cell + own_cells[0]);
  evaluate({stored, count, by_queries, by_keys, shape[2], shape[3]});
  const kernels::AttentionMask mask{lines_of(stored, by_queries, stream),
                                    lines_of(stored.permute({0, 1, 3, 2}), by_keys, stream), shape[2], shape[3]};
  record_event(stream).synchronize();
  return mask;
}

}  // namespace cutejit::detail

// The end of each tile of the Hopper GEMM: through the user's lambda, and out to C.
#pragma once

#include <cutejit/kernels/gemm/cluster_sums.hpp>
#include <cutejit/kernels/gemm/operands.hpp>
#include <cutejit/kernels/gemm/resources.hpp>

#include <map>

namespace cutejit::kernels {

/// What the host prepares for the ends of tiles.
template <GemmOutput C>
struct HopperEpilogue {
  /// Plans the stores, and makes their tensor maps, in the host part.
  HopperEpilogue(const GemmResult<C>& to, const GemmConfig& tiles, const HopperBudget& budget)
      : result(to),
        config(tiles),
        width(tiles.tile_n / to.products),
        sent_at_once(budget.pieces_sent_at_once({width, sizeof(C)})) {
    // Unrounded pieces would take every spare register, and leave none for the user's lambda.
    if (to.epilogue && std::same_as<C, SumFor<C>>) sent_at_once = std::numeric_limits<int>::max();
    // So would the limits of a group's columns, beside the widest tiles.
    constexpr int most_sums_beside_limits = 176;
    if (to.group_mode == 1 && consumer_rows(tiles) * tiles.tile_n / warpgroup_size > most_sums_beside_limits)
      sent_at_once = std::numeric_limits<int>::max();
    const OutputAlignment alignment = config.aligned ? OutputAlignment::Vectors : OutputAlignment::None;
    if (budget.store_buffers > 0) store.emplace(to.c, AccumulatorStoreConfig{width, budget.store_buffers, alignment});
  }

  /// Fetches the tensor maps ahead of their first use. One thread calls it.
  void prefetch_descriptors() const {
    if (store) store->prefetch_descriptors();
  }

  GemmResult<C> result;  ///< Where the sums go.
  GemmConfig config;     ///< The kernel's config.
  int width;             ///< The columns of a tile of C.
  /// The pieces of C that leave as their tile ends; the rest wait in registers. Pieces are numbered through all of a
  /// warp's strips.
  int sent_at_once;
  /// What stores C through shared memory. It is missing if the stages leave no room for its buffers.
  std::optional<AccumulatorStore<C>> store;
};

/// One warp's part of the epilogue: strips of 16 rows, 64 rows apart. All SMs end their tiles at once, and the tensor
/// cores would idle while the stores queue. So what does not fit the buffers waits in spare registers, and leaves
/// during the next tile's first steps.
template <GemmOutput C>
class TileWriter {
  using Sum = SumFor<C>;

 public:
  /// Allocates the warp's buffers and registers. Call it in the kernel, before the first tile.
  TileWriter(const HopperEpilogue<C>& epilogue, const Consumer& consumer)
      : epilogue_(epilogue),
        result_(epilogue.result),
        store_(epilogue.store ? &*epilogue.store : nullptr),
        consumer_(consumer),
        strips_(consumer_rows(epilogue.config) / wgmma_rows) {
    if (!store_) return;
    ring_.emplace(store_->allocate(warps_per_warpgroup * epilogue.config.consumers)(_, _, consumer.warp));
    for (int number = epilogue.sent_at_once; number < strips_ * store_->pieces(); ++number)
      held_.emplace(number, store_->make_registers(number % store_->pieces()));
  }

  /// Puts the sums of `work` through the epilogue, and starts storing them. `share` says which of the tile's rows this
  /// consumer has.
  void write(const Tensor<Sum>& sums, const GemmWork& work, const Index& share) {
    const GemmConfig& config = epilogue_.config;
    const Index row = share * consumer_rows(config) + consumer_.warp % warps_per_warpgroup * rows_per_warp;
    if_(work.is_part, [&] { write_part(sums, work, row); }).else_([&] {
      const Condition has_total = config.split_k == 1 ? Condition{true} : sum_in_cluster(sums, consumer_.warp, config);
      if_(has_total, [&] { write_whole(sums, work, row); });
    });
  }

  /// Stores a piece that the last tile left in registers. Call it in each step of a tile's main loop. A held piece
  /// leaves in every second one, or else in the last.
  void send_held(const Index& step, const Index& steps) const {
    if (held_.empty()) return;
    if_(step < 2 * std::ssize(held_) && is_holding_, [&] {
      for (const auto& held : held_)
        if_(step == min(steps - 1, 2 * (held.first - epilogue_.sent_at_once) + 1), [&] { send(held.first); });
    });
  }

  /// Stores the pieces that are still held, and waits until the buffers are free. Call it after the last tile.
  void finish() const {
    if_(is_holding_, [&] {
      for (const auto& held : held_) send(held.first);
    });
    if (store_) store_->drain();
  }

 private:
  /// Where a warp's first strip belongs in C. A tile that overlaps the one before leaves its start to that.
  template <class Number>
  struct Place {
    Number row;
    Number column;
    Number batch;
    Number skipped_rows;
    Number skipped_columns;
    Number group_end;
  };

  /// This thread's elements of a strip, in the order of its accumulators.
  template <class X>
  static Tensor<X> own_part(const Tensor<X>& strip) {
    return make_tiled_mma(make_mma_atom<half_t>()).get_slice(lane_idx()).partition_C(strip);
  }

  [[nodiscard]] StorePlace strip_of(const auto& place, int strip) const {
    constexpr int all_columns = 256;
    const auto end_in = [&](int mode) {
      return result_.group_mode == mode ? std::optional{Index{place.group_end}} : std::nullopt;
    };
    return {{Index{place.row} + wgmma_rows * strip, Index{place.column}, Index{place.batch}},
            select(wgmma_rows * strip < Index{place.skipped_rows}, all_columns, Index{place.skipped_columns}),
            end_in(0),
            end_in(1)};
  }

  void send(int number) const {
    store_->send(number % store_->pieces(), held_.at(number), ring_.value(),
                 strip_of(held_place_, number / store_->pieces()), number);
  }

  void write_part(const Tensor<Sum>& sums, const GemmWork& work, const Index& row) {
    for (int strip = 0; strip < strips_; ++strip) {
      const Index first = row + wgmma_rows * strip;
      const auto to = local_tile(result_.part_of(work), {rows_per_warp, _}, {first / rows_per_warp, 0});
      if_(work.rows.start + first < size<0>(result_.c), [&] { copy(sums(_, strip, 0), own_part(to)); });
    }
    is_holding_ = false;
  }

  void write_whole(const Tensor<Sum>& sums, const GemmWork& work, const Index& row) {
    const Place<Index> place{work.rows.start + row,   work.columns.start,   work.batch,
                             work.rows.overlap - row, work.columns.overlap, work.group_end.value_or(0)};
    if (store_) store_->drain();
    for (int strip = 0; strip < strips_; ++strip) {
      const StorePlace to = strip_of(place, strip);
      const auto places =
          make_tensor(Pointer<Coord>{to.corner}, make_identity_layout({rows_per_warp, epilogue_.width}));
      // A strip that lies wholly inside gets code of its own, in which the places of the user's lambda need no limits.
      const Condition is_inside =
          result_.epilogue && epilogue_.config.aligned
              ? elem_less(places(rows_per_warp - 1, epilogue_.width - 1), result_.limits_of(work))
              : Condition{false};
      const auto write = [&](bool inside) { write_strip(sums, strip, own_part(places), to, work, inside); };
      if_(is_inside, [&] { write(true); }).else_([&] { write(false); });
    }
    is_holding_ = true;
    held_place_.row = place.row;
    held_place_.column = place.column;
    held_place_.batch = place.batch;
    held_place_.skipped_rows = place.skipped_rows;
    held_place_.skipped_columns = place.skipped_columns;
    held_place_.group_end = place.group_end;
  }

  /// A thread's accumulators run through the columns in order, so the second half of a gated tile is the second half of
  /// those.
  void write_strip(const Tensor<Sum>& sums, int strip, const Tensor<Coord>& places, const StorePlace& to,
                   const GemmWork& work, bool inside) const {
    const int count = epilogue_.width / 2;
    const Index second = size<0>(sums) - count;
    // Adding 0 to each sum keeps the compilers from serialising the wgmmas in two cases. Where threads store single
    // elements, ptxas would move their conversions into the main loop. Where K is a constant and unrounded pieces are
    // held, LLVM would copy those while the next tile's first wgmma is in flight. A shuffle hides an integer 0 from it.
    const bool holds_sums = std::same_as<C, Sum> && !held_.empty() && work.steps.is_constant();
    const bool adds_zero = !store_ || holds_sums;
    const Value<Sum> zero = std::integral<Sum> && holds_sums ? shuffle(Value<Sum>{0}, 0) : Value<Sum>{0};
    const auto sum = [&](const Index& i) {
      const Value<Sum> plain = sums(i, strip, 0);
      return adds_zero ? Value<Sum>{plain + zero} : plain;
    };
    // At an edge the user's lambda also runs for elements that are not this thread's, and it may read them from C. Such
    // a result is never stored, so that race is harmless. The emulator cannot tell, since it passes through shared
    // memory.
    const bool may_race = store_ && result_.epilogue;
    std::vector<Value<Sum>> elements;
    const auto element = [&](int i) {
      for (auto next = std::ssize(elements); next <= i; ++next) {
        const auto compute = [&] { return result_.element(sum(next), sum(second + next), places(next), work, inside); };
        elements.push_back(may_race ? allow_races(compute) : compute());
      }
      return elements[i];
    };
    if (!store_) {
      for (int i = 0; i < count; ++i) result_.store_if_inside(element(i), places(i), work);
      return;
    }
    // Where registers allow, all elements come before any store, so that the loads of the user's lambda overlap.
    constexpr int most_sums_at_once = 128;
    if (inside && size(sums) <= most_sums_at_once) element(count - 1);
    const auto rounded = [&](int i) { return Value<C>{element(i)}; };
    for (int piece = 0; piece < store_->pieces(); ++piece) {
      const int number = strip * store_->pieces() + piece;
      if (number < epilogue_.sent_at_once) {
        store_->send(piece, store_->round(piece, rounded), ring_.value(), to, number);
      } else {
        store_->round(piece, rounded, held_.at(number));
      }
    }
  }

  const HopperEpilogue<C>& epilogue_;
  const GemmResult<C>& result_;
  const AccumulatorStore<C>* store_;
  Consumer consumer_;
  int strips_;
  std::optional<Tensor<C>> ring_;  ///< The warp's buffers, if there is a `store_`.
  std::map<int, Tensor<C>> held_;  ///< The pieces that wait in registers, by their numbers.
  Place<Var<int>> held_place_;
  Var<bool> is_holding_;
};

}  // namespace cutejit::kernels

// How Hopper's attention loads its tiles of K and V by TMA, from whole batches, packed sequences or pages.
#pragma once

#include <cutejit/blocks/early_launch.hpp>
#include <cutejit/blocks/shared_tiles.hpp>
#include <cutejit/blocks/warp_roles.hpp>
#include <cutejit/kernels/attention/scores.hpp>

namespace cutejit::kernels {

/// The TMA loads of K and V. A weight of zero does not cancel a NaN, so V must arrive as zeros beyond a sequence's end.
/// Where only the device knows that end, each sequence gets a tensor map of its own for V, or with pages for its last
/// page.
template <AttentionElement T>
class KeyLoads {
 public:
  /// Makes the tensor maps, in the host part. If there are arrays of sequences, it launches a kernel that checks them
  /// and writes each sequence's own map.
  KeyLoads(const AttentionOperands<T>& operands, const AttentionConfig& config)
      : operands_(operands),
        table_(operands.scores.sequences),
        is_paged_(table_.given().pages.has_value()),
        box_(is_paged_ ? Shape{config.page_run, std::gcd(config.size, widest_box)}
                       : Shape{config.tile_keys, config.size}),
        k_(make_tma_copy(operands.k, swizzled_layout<T>(Major::K, box_))),
        v_(make_tma_copy(operands.v, swizzled_layout<T>(Major::K, box_))) {
    if (table_.has_key_lengths()) maps_.emplace(make_scratch<std::uint64_t>({table_.count(), tensor_map_words}));
    if (maps_ || table_.given().query_starts) prepare_sequences();
  }

  /// Fetches the tensor maps ahead of their first use. One thread calls it.
  void prefetch_descriptors() const {
    k_.prefetch_descriptor();
    v_.prefetch_descriptor();
  }

  /// The loads for one group of a sequence that has keys. The producer makes it, and uses it for one piece of work.
  class Source {
   public:
    Source(const KeyLoads& loads, const Sequence& sequence, const Index& group)
        : loads_(loads),
          sequence_(sequence),
          group_(group),
          own_(loads.maps_ ? acquire_tensor_map(loads.slot_of(sequence.number), loads.v_, loads.own_shape(sequence))
                           : loads.v_) {}

    /// Starts loading the tile of K that begins at `key`.
    void load_keys(const Index& key, const Mbarrier& barrier, const Tensor<T>& to) const {
      if (!loads_.is_paged_) return load(loads_.k_, sequence_.keys.first + key, sequence_.keys.batch, barrier, to);
      for_each_run(key, to,
                   [&](const Index& first, const Tensor<T>& run) { load_page(loads_.k_, first, barrier, run); });
    }

    /// Starts loading the tile of V that begins at `key`.
    void load_values(const Index& key, const Mbarrier& barrier, const Tensor<T>& to) const {
      if (!loads_.maps_) return load(own_, key, sequence_.keys.batch, barrier, to);
      const Index origin = loads_.first_own_key(sequence_);
      if (!loads_.is_paged_) return load(own_, key - origin, 0, barrier, to);
      for_each_run(key, to, [&](const Index& first, const Tensor<T>& run) {
        if_(first >= origin, [&] { load(own_, first - origin, 0, barrier, run); }).else_([&] {
          load_page(loads_.v_, first, barrier, run);
        });
      });
    }

   private:
    void for_each_run(const Index& key, const Tensor<T>& to,
                      const std::function<void(const Index&, const Tensor<T>&)>& f) const {
      const Index length = size<0>(loads_.box_);
      for (auto run : range(size<0>(to) / length).unroll(1))
        f(key + run * length, local_tile(to, {length, _}, {run, 0}));
    }

    /// A page that no query sees is not looked up. One beyond the last stands in for it, which TMA fills with zeros.
    void load_page(const TmaCopy<T>& tma, const Index& key, const Mbarrier& barrier, const Tensor<T>& to) const {
      const SequenceTable& table = loads_.table_;
      const Index place = key / table.page_size();
      const Condition is_seen = key < sequence_.keys.length && place >= loads_.first_seen_page(sequence_);
      const Index page = load_if(is_seen, [&] { return Int32{table.page(sequence_.number, place)}; }, -1);
      load(tma, key % table.page_size(), select(page < 0, size<3>(loads_.operands_.k), page), barrier, to);
    }

    void load(const TmaCopy<T>& tma, const Index& row, const Index& batch, const Mbarrier& barrier,
              const Tensor<T>& to) const {
      const auto rest = domain_offset({row, 0}, tma.coordinates()(_, _, group_, batch));
      if (!loads_.is_paged_) return copy(tma.with(barrier), local_tile(rest, loads_.box_, {0, 0}), to);
      for (int i = 0; i < size<1>(to) / size<1>(loads_.box_); ++i)
        copy(tma.with(barrier), local_tile(rest, loads_.box_, {0, i}), local_tile(to, loads_.box_, {0, i}));
    }

    const KeyLoads& loads_;
    Sequence sequence_;
    Index group_;
    TmaCopy<T> own_;
  };

 private:
  static constexpr int widest_box = 128 / sizeof(T);  ///< The columns of the widest swizzle.

  [[nodiscard]] Pointer<std::uint64_t> slot_of(const Index& sequence) const {
    return maps_.value()(sequence, _).data();
  }

  [[nodiscard]] Index first_seen_page(const Sequence& sequence) const {
    return operands_.scores.band_of(sequence).of(0).first / table_.page_size();
  }

  /// Where the keys of a sequence's own map start.
  [[nodiscard]] Index first_own_key(const Sequence& sequence) const {
    return is_paged_ ? max(sequence.keys.length - 1, 0) / table_.page_size() * table_.page_size() : 0;
  }

  [[nodiscard]] Shape own_shape(const Sequence& sequence) const {
    return {max(sequence.keys.length - first_own_key(sequence), 1), size<1>(operands_.v), size<2>(operands_.v), 1};
  }

  /// Launches the kernel that checks each sequence and its pages, and writes its map. A warp takes each sequence.
  void prepare_sequences() const {
    launch_early({.grid = table_.count(), .block = warp_size}, [&] {
      await_inputs();
      const Sequence sequence = table_[block_idx().x];
      if (is_paged_) {
        const Index end = select(sequence.queries.length == 0, 0, ceil_div(sequence.keys.length, table_.page_size()));
        for (auto place : range(first_seen_page(sequence) + lane_idx(), end, warp_size))
          table_.check_page(sequence.number, table_.page(sequence.number, place));
      }
      if_(lane_idx() == 0, [&] {
        operands_.scores.check(sequence.number);
        if (maps_) if_(sequence.keys.length > 0, [&] { write_own_map(sequence); });
      });
    });
  }

  void write_own_map(const Sequence& sequence) const {
    const Tensor<T>& v = operands_.v;
    const Index batch =
        is_paged_ ? clamp(table_.page(sequence.number, first_own_key(sequence) / table_.page_size()), 0, size<3>(v) - 1)
                  : sequence.keys.batch;
    const Pointer<T> start = v(sequence.keys.first, _, _, batch).data();
    write_tensor_map(slot_of(sequence.number), v_, make_tensor(start, Layout{own_shape(sequence), v.stride()}));
  }

  const AttentionOperands<T>& operands_;
  const SequenceTable& table_;
  bool is_paged_;
  Shape box_;  ///< What one copy loads.
  TmaCopy<T> k_;
  TmaCopy<T> v_;
  std::optional<Tensor<std::uint64_t>> maps_;
};

}  // namespace cutejit::kernels

// Loading tiles of a sequence's rows by TMA, with zeros beyond its end.
#pragma once

#include <cutejit/blocks/early_launch.hpp>
#include <cutejit/blocks/shared_tiles.hpp>
#include <cutejit/kernels/attention/sequences.hpp>

namespace cutejit::kernels {

/// Loads tiles of a pair of tensors of (length, size, heads, batch) that have the same rows. Where only the device
/// knows the lengths, each sequence gets tensor maps of its own, since a weight of zero would not cancel a NaN beyond
/// its end.
template <AttentionElement T>
class SequenceLoads {
 public:
  /// Makes the tensor maps, in the host part. `span_of` gives the rows of a sequence. With `own_maps`, it launches a
  /// kernel that writes maps for each sequence.
  SequenceLoads(const std::array<Tensor<T>, 2>& pair, const Shape& tile, const Index& sequences, bool own_maps,
                const std::function<RowSpan(const Index& sequence)>& span_of)
      : pair_(pair),
        models_{make_tma_copy(pair[0], swizzled_layout<T>(Major::K, tile)),
                make_tma_copy(pair[1], swizzled_layout<T>(Major::K, tile))} {
    if (!own_maps) return;
    constexpr int threads = 32;
    maps_.emplace(make_scratch<std::uint64_t>({sequences, 2, tensor_map_words}));
    launch_early({.grid = ceil_div(sequences, threads), .block = threads}, [&] {
      const Index number = block_idx().x * threads + thread_idx().x;
      await_inputs();
      if_(number >= sequences, [] { return_(); });
      const RowSpan span = span_of(number);
      for (int i = 0; i < 2; ++i) {
        const Pointer<T> start = pair[i](min(span.first, size<0>(pair[i]) - 1), _, _, span.batch).data();
        write_tensor_map((*maps_)(number, i, _).data(), models_[i],
                         make_tensor(start, Layout{shape_of(span), pair[i].stride()}));
      }
    });
  }

  /// Starts loading the tile of both tensors that begins at `row`, into `to`.
  using Load = std::function<void(const Index& row, const Index& head, const Mbarrier& barrier,
                                  const std::array<Tensor<T>, 2>& to)>;

  /// In the producer: the loads for one sequence, whose rows are `span`.
  [[nodiscard]] Load of(const Index& sequence, const RowSpan& span) const {
    const auto map = [&](int i) {
      return maps_ ? acquire_tensor_map((*maps_)(sequence, i, _).data(), models_[i], shape_of(span)) : models_[i];
    };
    return [maps = std::array{map(0), map(1)}, batch = maps_ ? 0 : span.batch](
               const Index& row, const Index& head, const Mbarrier& barrier, const std::array<Tensor<T>, 2>& to) {
      for (int i = 0; i < 2; ++i) {
        const auto rest = domain_offset({row, 0}, maps[i].coordinates()(_, _, head, batch));
        copy(maps[i].with(barrier), local_tile(rest, product_each(to[i].shape()), {0, 0}), to[i]);
      }
    };
  }

 private:
  /// The shape of a sequence's own map. A map cannot be empty, and that of an empty sequence is never used.
  [[nodiscard]] Shape shape_of(const RowSpan& span) const {
    return {max(span.length, 1), size<1>(pair_[0]), size<2>(pair_[0]), 1};
  }

  std::array<Tensor<T>, 2> pair_;
  std::array<TmaCopy<T>, 2> models_;
  std::optional<Tensor<std::uint64_t>> maps_;
};

}  // namespace cutejit::kernels

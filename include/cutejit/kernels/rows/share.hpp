// Which elements of a row each thread takes, and how it loads and stores them.
#pragma once

#include <cutejit/blocks/shared_tiles.hpp>
#include <cutejit/kernels/rows.hpp>

#include <bit>

namespace cutejit::kernels {

/// A number for each column, such as a norm's weight.
template <RowElement T>
struct ColumnValues {
  Tensor<T> values;               ///< The numbers, as many as a row has elements.
  bool starts_on_vector = false;  ///< They are contiguous, and their address is a multiple of 16 bytes.
};

/// One thread's share of a part of a row: a few loads, each of `vector` neighbours.
template <RowElement T>
class RowShare {
 public:
  /// One load of a thread.
  struct Load {
    /// Where the load starts. A load that is not inside repeats one that is, so that no branch keeps the loads from
    /// being in flight together.
    Index place;
    Condition is_inside;  ///< Whether it belongs to this thread.
  };

  /// Makes a share of `loads`, whose places count from the column `origin`.
  RowShare(int vector, const Index& origin, std::vector<Load> loads)
      : vector_(vector), origin_(origin), loads_(std::move(loads)) {}

  /// Loads the thread's elements of `part`, which is the row from the origin on, and is aligned for its loads.
  [[nodiscard]] TensorValue<float> load(const Tensor<T>& part) const {
    const auto held = registers();
    for (int i = 0; i < count(); ++i) copy(atom(), piece(part, i), local_tile(held, {vector_, 1}, {0, i}));
    return cast<float>(held);
  }

  /// Loads the thread's elements of a whole row of weights, however that is aligned.
  [[nodiscard]] TensorValue<float> load_beside(const ColumnValues<T>& row) const {
    const auto held = registers();
    const bool shifts = row.starts_on_vector && vector_ > 1 && !origin_.is_constant();
    for (int i = 0; i < count(); ++i) {
      if (shifts) {
        copy(shifted(piece(domain_offset(origin_ / vector_ * vector_, row.values), i).data()), held(_, i));
      } else {
        copy(piece(domain_offset(origin_, row.values), i), held(_, i));
      }
    }
    return cast<float>(held);
  }

  /// Starts loading the thread's elements of `part` into `stash`, in shared memory, and commits the cp.async copies.
  void start_load(const Tensor<T>& part, const Tensor<T>& stash) const {
    for (int i = 0; i < count(); ++i) copy(make_copy_atom<T>(CpAsync{}), piece(part, i), stash(_, i));
    cp_async_commit();
  }

  /// Which loads are inside, as (1, loads).
  [[nodiscard]] TensorValue<bool> inside() const {
    const auto flags = make_fragment<bool>({1, count()});
    for (int i = 0; i < count(); ++i) flags(i) = loads_[i].is_inside;
    return flags;
  }

  /// Stores those of `values` that are inside. `part` is as for `load`.
  void store(const TensorValue<float>& values, const Tensor<T>& part) const {
    const auto held = registers();
    held = values;
    for (int i = 0; i < count(); ++i)
      if_(loads_[i].is_inside, [&] { copy(atom(), local_tile(held, {vector_, 1}, {0, i}), piece(part, i)); });
  }

 private:
  [[nodiscard]] int count() const { return static_cast<int>(loads_.size()); }
  [[nodiscard]] Tensor<T> registers() const { return make_fragment<T>({vector_, count()}); }
  [[nodiscard]] CopyAtom atom() const { return make_copy_atom<T>(UniversalCopy{vector_ * sizeof_bits<T>}); }
  [[nodiscard]] Tensor<T> piece(const Tensor<T>& part, int i) const {
    return local_tile(domain_offset(loads_[i].place, part), vector_, 0);
  }

  /// The vector that starts `origin_ % vector_` elements after `first`. Two whole vectors and a shift cost far less
  /// than single elements.
  [[nodiscard]] Tensor<T> shifted(const Pointer<T>& first) const {
    constexpr int word_bytes = 4;
    constexpr int words = vector_bytes / word_bytes;
    const UInt32 bytes = origin_ % vector_ * static_cast<int>(sizeof(T));
    const auto both = make_fragment<std::uint32_t>(2 * words);
    copy(recast<std::uint32_t>(make_tensor(first, make_layout(2 * vector_))), both);
    for (const int distance : {2, 1}) {
      for (int i = 0; i < words + distance; ++i)
        both(i) = select((bytes & (distance * word_bytes)) != 0, both(i + distance), both(i));
    }
    const UInt32 halves = select(bytes % word_bytes != 0, 0x5432U, 0x3210U);
    for (int i = 0; i < words; ++i) both(i) = byte_perm(both(i), both(i + 1), halves);
    return make_tensor(recast_ptr<T>(both.data()), make_layout(vector_));
  }

  int vector_;
  Index origin_;
  std::vector<Load> loads_;
};

/// One row of x and of y, and how it is shared out. Its body is made of whole vectors. With `ragged`, the few elements
/// before and after the body are its ends. The last of those is at least a vector, so that a load of weights may reach
/// that far beyond the body.
template <RowElement T>
class RowParts {
 public:
  /// Shares out row `row` of tensors whose modes are (rows, columns).
  RowParts(const Tensor<T>& all_x, const Tensor<T>& all_y, const Index& row, const RowConfig& config)
      : config_(config),
        vector_(config.aligned ? vector_bytes / sizeof(T) : 1),
        head_(config.ragged ? round_up(all_x.layout()(row, 0), body_alignment(config)) - all_x.layout()(row, 0)
                            : Index{0}),
        vectors_(max(size<1>(all_x) - head_ - (config.ragged ? vector_ : 0), 0) / vector_),
        x(coalesce(all_x(row, _))),
        y(coalesce(all_y(row, _))),
        x_body(body_of(all_x, row)),
        y_body(body_of(all_y, row)) {}

  /// This thread's share of the body in one pass.
  [[nodiscard]] RowShare<T> share(const Index& pass) const {
    const Index block = pass * config_.cluster + block_rank_in_cluster();
    std::vector<typename RowShare<T>::Load> loads;
    for (int i = 0; i < config_.loads; ++i) {
      const Index number = (block * config_.loads + i) * config_.threads + thread();
      loads.push_back(
          {(config_.exact ? number : min(number, vectors_ - 1)) * vector_, config_.exact || number < vectors_});
    }
    return {vector_, head_, std::move(loads)};
  }

  /// This thread's share of the ends, whose places count from the start of the row.
  [[nodiscard]] RowShare<T> ends() const {
    const Index column = thread() + select(thread() < head_, 0, vectors_ * vector_);
    return {1, 0, {{min(column, size(x) - 1), column < size(x) && block_rank_in_cluster() == 0}}};
  }

 private:
  /// The body starts on a cache line, so that a warp's accesses share no sector, if there are threads for ends that
  /// long.
  static int body_alignment(const RowConfig& config) {
    constexpr int line_bytes = 128;
    return std::min<int>(std::bit_floor<unsigned>(config.threads / 2), line_bytes / sizeof(T));
  }

  [[nodiscard]] Index thread() const { return thread_idx().x % config_.threads; }

  [[nodiscard]] Tensor<T> body_of(const Tensor<T>& all, const Index& row) const {
    if (!config_.ragged) return coalesce(all(row, _));
    return make_tensor(all.data() + assume(all.layout()(row, 0) + head_, vector_), make_layout(vectors_ * vector_));
  }

  RowConfig config_;
  int vector_;
  Index head_;     ///< The elements before the body.
  Index vectors_;  ///< The vectors of the body.

 public:
  Tensor<T> x;       ///< The whole row of the input.
  Tensor<T> y;       ///< The whole row of the output.
  Tensor<T> x_body;  ///< The input's body.
  Tensor<T> y_body;  ///< The output's body.
};

}  // namespace cutejit::kernels

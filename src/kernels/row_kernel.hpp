// The kernel behind softmax and the norms: it reads a row, combines one summary from each thread, and writes the row.
#pragma once

#include <cutejit/kernels/rows.hpp>

#include "kernels/support.hpp"

namespace cutejit::detail::ready {

/// One thread's share of a stretch of a row, as (elements of a load, loads).
template <class T>
class RowShare {
 public:
  RowShare(const kernels::RowConfig& config, const Index& columns, const Index& first_load)
      : config_(config),
        vector_(config.aligned ? vector_bytes / sizeof(T) : 1),
        loads_(columns / vector_),
        first_(first_load) {}

  /// Beyond the row it repeats the last load, so that no branch keeps the loads from being in flight together.
  [[nodiscard]] TensorValue<float> load(const Tensor<T>& row) const {
    const auto held = make_fragment<T>({vector_, config_.loads});
    for (int i = 0; i < config_.loads; ++i)
      copy(atom(), piece(row, config_.exact ? number(i) : min(number(i), loads_ - 1)),
           local_tile(held, {vector_, 1}, {0, i}));
    return cast<float>(held);
  }

  /// As (1, loads).
  [[nodiscard]] TensorValue<bool> inside() const {
    const auto flags = make_fragment<bool>({1, config_.loads});
    for (int i = 0; i < config_.loads; ++i) flags(i) = is_inside(i);
    return flags;
  }

  void store(const TensorValue<float>& values, const Tensor<T>& row) const {
    const auto held = make_fragment<T>({vector_, config_.loads});
    held = values;
    for (int i = 0; i < config_.loads; ++i)
      if_(is_inside(i), [&] { copy(atom(), local_tile(held, {vector_, 1}, {0, i}), piece(row, number(i))); });
  }

 private:
  [[nodiscard]] CopyAtom atom() const { return make_copy_atom<T>(UniversalCopy{vector_ * sizeof_bits<T>}); }
  [[nodiscard]] Index number(int load) const { return first_ + load * config_.threads; }
  [[nodiscard]] Condition is_inside(int load) const { return config_.exact || number(load) < loads_; }
  [[nodiscard]] Tensor<T> piece(const Tensor<T>& row, const Index& which) const {
    return local_tile(row, vector_, which);
  }

  kernels::RowConfig config_;
  int vector_;
  Index loads_;
  Index first_;
};

/// `Method` has `summarise(x, inside)`, which gives a TensorValue; `combine` for its elements; and `apply(x, total,
/// share)`.
template <class T, class Method>
void row_kernel(const Tensor<T>& x, const Tensor<T>& y, const kernels::RowConfig& config, const Method& method) {
  const int last = rank(x) - 1;
  const Index columns = size(x.shape()[last]);
  const int vector = config.aligned ? vector_bytes / sizeof(T) : 1;
  const int block_loads = config.threads * config.loads;
  const int stretch = block_loads * config.cluster * vector;
  require(
      columns % vector == 0 && (!config.resident || columns <= stretch) && (!config.exact || columns % stretch == 0),
      "this config does not suit rows of {} elements. Use choose_rows.", columns);
  const auto by_rows = [&](const Tensor<T>& t) {
    return last == 0 ? make_tensor(t.data(), prepend(t.layout(), Layout{})) : group_modes(t, 0, last);
  };
  const Index rows = select(columns == 0, 0, size<0>(by_rows(x)));
  const int block_rows = config.cluster > 1 ? 1 : std::max(128 / config.threads, 1);

  launch_early({.grid = ceil_div(rows, block_rows) * config.cluster,
                .block = block_rows * config.threads,
                .cluster = config.cluster},
               [&] {
                 const Index row = cluster_idx().x * block_rows + thread_idx().x / config.threads;
                 const auto row_of = [&](const Tensor<T>& t) { return coalesce(by_rows(t)(min(row, rows - 1), _)); };
                 const auto share = [&](const Index& pass) {
                   const Index block = pass * config.cluster + block_rank_in_cluster();
                   return RowShare<T>{config, columns, block * block_loads + thread_idx().x % config.threads};
                 };
                 const auto among_threads = [&](const auto& summary) {
                   return config.cluster > 1 ? cluster_reduce(summary, method.combine)
                                             : block_reduce(summary, method.combine, config.threads);
                 };
                 const auto write = [&](const TensorValue<float>& values, const auto& total, const RowShare<T>& mine) {
                   if_(block_rows == 1 || row < rows,
                       [&] { mine.store(method.apply(values, total, mine), row_of(y)); });
                 };
                 await_inputs();
                 const TensorValue values = share(0).load(row_of(x));
                 const auto summary = method.summarise(values, share(0).inside());
                 if (config.resident) return write(values, among_threads(summary), share(0));

                 const auto running = make_fragment<typename decltype(summary)::value_type>(summary.shape());
                 running = summary;
                 const Index passes = ceil_div(columns, stretch);
                 for (auto pass : range(1, passes).unroll(1)) {
                   const auto next = method.summarise(share(pass).load(row_of(x)), share(pass).inside());
                   for (int i = 0; i < size(running); ++i) running(i) = method.combine(running(i), next[i]);
                 }
                 const auto total = among_threads(running.load());
                 // Backwards, since the end of the row is still in the L2 cache.
                 for (auto pass : range(passes - 1, -1, -1).unroll(1))
                   write(share(pass).load(row_of(x)), total, share(pass));
               });
}

}  // namespace cutejit::detail::ready

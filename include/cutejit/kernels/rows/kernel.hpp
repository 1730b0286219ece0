// The kernel behind softmax and the norms: it reads a row, combines one summary from each thread, and writes the row.
#pragma once

#include <cutejit/blocks/early_launch.hpp>
#include <cutejit/blocks/warp_roles.hpp>
#include <cutejit/kernels/rows/share.hpp>

namespace cutejit::kernels {

/// The arithmetic of a row kernel. `summarise` makes a few values of a thread's elements, leaving out those that are
/// not `inside`; `combine` makes one such value of two; `finish` makes a total of the row's summary; and `apply` gives
/// the output for a thread's elements.
template <class M, class T>
concept RowMethod =
    requires(const M& method, const TensorValue<float>& x, const TensorValue<bool>& inside, const RowShare<T>& share) {
      { method.apply(x, method.finish(method.summarise(x, inside)), share) } -> std::same_as<TensorValue<float>>;
      method.combine(method.summarise(x, inside)[0], method.summarise(x, inside)[0]);
    };

/// What the threads of one row do. `stash` is a thread's shared memory, as (vector, loads, stretches but the first).
template <RowElement T>
void process_row(const RowParts<T>& row, const Tensor<T>& stash, const Index& passes, const RowConfig& config,
                 const std::invocable<Tensor<T>> auto& method_for) {
  const auto stashed = static_cast<int>(size<2>(stash).value());
  const TensorValue first = row.share(0).load(row.x_body);
  for (int i = 0; i < stashed; ++i) row.share(1 + i).start_load(row.x_body, stash(_, _, i));
  const std::optional ends = config.ragged ? std::optional{row.ends().load(row.x)} : std::nullopt;

  const RowMethod<T> auto method = method_for(row.x);
  const auto summary = method.summarise(first, row.share(0).inside());
  const auto running = make_fragment<typename decltype(summary)::value_type>(summary.shape());
  running = summary;
  const auto add = [&](const TensorValue<float>& more, const RowShare<T>& share) {
    const auto next = method.summarise(more, share.inside());
    for (int i = 0; i < size(running); ++i) running(i) = method.combine(running(i), next[i]);
  };
  const Boolean has_end = ends ? row.ends().inside()[0] : Boolean{false};
  if_(has_end, [&] { add(ends.value(), row.ends()); });
  for (int i = 0; i < stashed; ++i) {
    cp_async_wait(stashed - 1 - i);
    add(cast<float>(stash(_, _, i)), row.share(1 + i));
  }
  const bool reads_twice = config.stretches == 0;
  if (reads_twice) {
    for (auto pass : range(1, passes).unroll(1)) add(row.share(pass).load(row.x_body), row.share(pass));
  }

  const auto total = method.finish(config.cluster > 1 ? cluster_reduce(running.load(), method.combine)
                                                      : block_reduce(running.load(), method.combine, config.threads));
  // If y is x, other threads have read what this one is about to write. Larger groups have just met at a barrier.
  if (config.threads <= warp_size) sync_warp();
  const auto write = [&](const TensorValue<float>& values, const RowShare<T>& share, const Tensor<T>& to) {
    share.store(method.apply(values, total, share), to);
  };
  if_(has_end, [&] { write(ends.value(), row.ends(), row.y); });
  if (reads_twice) {
    // Backwards, since the end of the row is still in the L2 cache.
    for (auto pass : range(passes - 1, -1, -1).unroll(1))
      write(row.share(pass).load(row.x_body), row.share(pass), row.y_body);
    return;
  }
  write(first, row.share(0), row.y_body);
  if (stashed == 0) return;
  for (auto i : range(stashed).unroll(1)) write(cast<float>(stash(_, _, i)), row.share(1 + i), row.y_body);
}

/// Launches the kernel along the last mode. `method_for(row)` gives a RowMethod. It is called once in the kernel,
/// before anything is written to that row. `has_wide_offsets` says that a tensor spans 2^31 elements or more.
template <RowElement T>
void launch_rows(const Tensor<T>& x, const Tensor<T>& y, const RowConfig& config,
                 const std::invocable<Tensor<T>> auto& method_for, bool has_wide_offsets = false) {
  const int last = rank(x) - 1;
  const Index columns = size(x.shape()[last]);
  const int vector = config.aligned ? vector_bytes / sizeof(T) : 1;
  const std::int64_t stretch = std::int64_t{config.threads} * config.loads * config.cluster * vector;
  const Index body = columns / vector * vector;
  require((config.ragged || body == columns) && (config.stretches == 0 || body <= stretch * config.stretches) &&
              (!config.exact || (columns % stretch == 0 && columns >= stretch * config.stretches)),
          "this config does not suit rows of {} elements. Use choose_rows.", columns);
  const auto as_matrix = [&](const Tensor<T>& t) {
    return last == 0 ? make_tensor(t.data(), prepend(t.layout(), Layout{})) : group_modes(t, 0, last);
  };
  const Index rows = select(columns == 0, 0, size<0>(as_matrix(x)));
  constexpr int least_threads = 128;
  const int block_rows = config.cluster > 1 ? 1 : std::max(least_threads / config.threads, 1);
  const int threads = block_rows * config.threads;
  // Left to itself, the assembler spills a few registers to fit one more block. So where addresses take many, because
  // elements are single or offsets have 64 bits, it is told that this many threads on an SM will do.
  constexpr int roomy_threads = 512;
  const bool needs_room = config.aligned ? has_wide_offsets && config.stretches != 1 : config.loads > 4;
  // A ragged row's weights would take all the registers that they can, and leave room for only one block.
  const int resident_threads = needs_room                                  ? roomy_threads
                               : config.ragged && threads >= roomy_threads ? 2 * roomy_threads
                                                                           : 0;

  launch_early({.grid = ceil_div(rows, block_rows) * config.cluster,
                .block = threads,
                .cluster = config.cluster,
                .min_blocks = resident_threads > 0 ? std::max(resident_threads / threads, 1) : 0},
               [&] {
                 const Index row = cluster_idx().x * block_rows + thread_idx().x / config.threads;
                 const RowParts<T> parts{as_matrix(x), as_matrix(y), row, config};
                 const Shape stash{vector, threads, config.loads, std::max(config.stretches - 1, 0)};
                 const auto own_stash = make_smem_tensor<T>(make_layout(stash))(_, thread_idx().x, _, _);
                 await_inputs();
                 if (block_rows > 1) if_(row >= rows, [] { return_(); });
                 process_row(parts, own_stash, ceil_div(body, stretch), config, method_for);
               });
}

}  // namespace cutejit::kernels

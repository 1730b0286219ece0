// A scheduler whose clusters take over the tiles of those that have not started, from sm_100 on.
#pragma once

#include <cutejit/cutejit.hpp>

namespace cutejit {

/// A scheduler that launches a cluster for each tile. One that is running goes on to cancel others and do their tiles,
/// so the kernel is persistent on whichever SMs are free, and none waits for a slow one.
class StealingTileScheduler {
 public:
  /// Schedules `tiles_m` by `tiles_n` tiles, in the host part. It ignores `config.blocks_per_sm`.
  StealingTileScheduler(const Index& tiles_m, const Index& tiles_n, const TileSchedulerConfig& config = {},
                        const Where& where = Where::current())
      : order_((detail::at(where), detail::TileOrder::checked(tiles_m, tiles_n, config))) {}

  /// The grid to launch with. It is empty if there are no tiles.
  [[nodiscard]] Dim3 grid() const { return {order_.count() * cluster().x, cluster().y}; }
  /// The cluster to launch with.
  [[nodiscard]] Dim3 cluster() const { return order_.cluster(); }

  /// The tiles of one cluster, which each of its roles loops over: `for (auto tile : tiles)`. No role may leave that
  /// loop early. In a cluster of several blocks, end the kernel with `cluster_sync`.
  class Tiles {
   public:
    /// Every thread of the cluster constructs it, before the threads branch into their roles. `readers` threads of the
    /// whole cluster run the loop.
    Tiles(const StealingTileScheduler& scheduler, int readers, const Where& where = Where::current())
        : order_(scheduler.order_),
          blocks_(static_cast<int>((order_.cluster().x * order_.cluster().y).value())),
          answers_(make_smem_tensor<std::uint64_t>(make_layout({cancel_answer_words, stages}), answer_bytes, where)),
          barriers_(make_smem_tensor<std::uint64_t>(make_layout({stages, 2}))) {
      require(grid_dim().x == scheduler.grid().x && block_in_cluster_dim().x == order_.cluster().x &&
                  block_in_cluster_dim().y == order_.cluster().y,
              "this kernel must be launched with the scheduler's grid() and cluster().");
      if_(thread_rank() == 0, [&] {
        for (int stage = 0; stage < stages; ++stage) {
          answered(stage).init(1);
          read_by_all(stage).init(readers + 1);
        }
        mbarrier_init_fence();
      });
      blocks_ > 1 ? cluster_sync() : sync_threads();
    }

    /// Asks for tiles until there are no more. One thread of each block calls it, which is not among the readers.
    void serve(const Where& where = Where::current()) const {
      const auto ask = [&] {
        for (auto i : range(order_.count()).unroll(1)) {
          read_by_all(i % stages).wait((i / stages & 1) ^ 1);
          for (int block = 0; block < blocks_; ++block)
            in_block(answered(i % stages), block).arrive_and_expect_tx(answer_bytes);
          try_cancel_cluster(answers_(_, i % stages).data(), answered(i % stages));
          std::ignore = next_cluster(i);
        }
      };
      if_(block_rank_in_cluster() == 0, ask, where);
    }

    /// Opens a run-time loop over this block's tiles.
    [[nodiscard]] detail::TileIterator<Tiles> begin(const Where& where = Where::current()) const {
      return {*this, {detail::ref_of(Index{0}), detail::ref_of(order_.count() + 1), detail::ref_of(Index{1})}, where};
    }
    /// Ends the loop that `begin` opens.
    [[nodiscard]] static detail::LoopEnd end() { return {}; }

   private:
    friend detail::TileIterator<Tiles>;

    static constexpr int stages = 2;
    static constexpr int answer_bytes = cancel_answer_words * sizeof(std::uint64_t);

    [[nodiscard]] Mbarrier answered(const Index& stage) const { return Mbarrier{barriers_(_, 0).data() + stage}; }
    [[nodiscard]] Mbarrier read_by_all(const Index& stage) const { return Mbarrier{barriers_(_, 1).data() + stage}; }
    [[nodiscard]] Mbarrier in_block(const Mbarrier& own, int block) const {
      return blocks_ > 1 ? Mbarrier{map_shared_rank(own.storage(), block)} : own;
    }

    /// The cluster that request number `i` has cancelled. It leaves the loop if there is none.
    [[nodiscard]] Index next_cluster(const Index& i) const {
      answered(i % stages).wait(i / stages & 1);
      const CancelAnswer answer{answers_(_, i % stages).data()};
      const Boolean was_cancelled = answer.was_cancelled();
      fence_proxy_async();
      in_block(read_by_all(i % stages), 0).arrive();
      if_(!was_cancelled, [] { break_(); });
      return answer.first_block().x / order_.cluster().x;
    }

    [[nodiscard]] TileCoord tile(const Index& taken) const {
      Var<int> number = cluster_idx().x;
      if_(taken > 0, [&] { number = next_cluster(max(taken - 1, 0)); });
      return order_.tile(number, block_in_cluster_idx());
    }

    detail::TileOrder order_;
    int blocks_;
    Tensor<std::uint64_t> answers_;
    Tensor<std::uint64_t> barriers_;
  };

 private:
  detail::TileOrder order_;
};

}  // namespace cutejit

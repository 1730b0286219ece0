// Warp specialisation: one warpgroup loads, and the others compute.
#pragma once

#include <cutejit/cutejit.hpp>

namespace cutejit {

/// The threads of a warp.
inline constexpr int warp_size = 32;
/// The warps that issue a wgmma together.
inline constexpr int warps_per_warpgroup = 4;
/// The threads of a warpgroup.
inline constexpr int warpgroup_size = warps_per_warpgroup * warp_size;
/// The rows of one wgmma.
inline constexpr int wgmma_rows = 64;
/// The bytes of shared memory that a block on Hopper has for tiles, with room left for its barriers.
inline constexpr int hopper_tile_bytes = (227 << 10) - 1024;

/// A thread's place among those that compute.
struct Consumer {
  Index number;  ///< The number of its warpgroup among the consumers, from 0.
  Index warp;    ///< Its warp, counted through all consumers.
  Index thread;  ///< Its place in its warpgroup.
};

/// A block of one producer warpgroup and 1 to 3 consumer warpgroups. Launch it with `threads()` threads and
/// `min_blocks = 1`.
class WarpRoles {
 public:
  /// Plans a block with `consumers` consumer warpgroups. Throws TraceError unless that is 1 to 3.
  explicit WarpRoles(int consumers, const Where& where = Where::current()) : consumers_(consumers) {
    if (consumers < 1 || consumers > 3)
      throw TraceError("a block has 1 to 3 consumer warpgroups, not " + std::to_string(consumers) + ".", where);
  }

  /// The threads of the whole block, the producer's included.
  [[nodiscard]] int threads() const { return warpgroup_size + consumer_threads(); }
  /// The threads of all consumers together.
  [[nodiscard]] int consumer_threads() const { return consumers_ * warpgroup_size; }
  /// The warps of all consumers together.
  [[nodiscard]] int consumer_warps() const { return consumers_ * warps_per_warpgroup; }

  /// The most columns that a wgmma can have. The assembler fits each instruction into the registers that a thread
  /// starts with, however many it acquires later.
  [[nodiscard]] int widest_wgmma() const { return consumers_ == 3 ? 200 : 256; }

  /// Runs `body` in one thread that has no other work. It is the place to prefetch tensor maps.
  static void on_spare_thread(const std::function<void()>& body, const Where& where = Where::current()) {
    if_(thread_idx(where).x == warp_size, body, where);
  }

  /// Runs `produce` in one thread of the first warpgroup, and `consume` in every thread of the others. The first
  /// warpgroup hands its registers to the others, and keeps at least `producer_registers`: a multiple of 8.
  void run(const std::function<void()>& produce, const std::function<void(const Consumer&)>& consume,
           int producer_registers = fewest_registers, const Where& where = Where::current()) const {
    run_with_helpers({produce}, consume, producer_registers, where);
  }

  /// Runs the roles as `run` does, with up to four `helpers`, each of which runs in one thread of its own warp. On
  /// Blackwell one loads, and one starts the MMAs.
  void run_with_helpers(const std::vector<std::function<void()>>& helpers,
                        const std::function<void(const Consumer&)>& consume, int producer_registers,
                        const Where& where = Where::current()) const {
    if (std::ssize(helpers) > warps_per_warpgroup)
      throw TraceError("the first warpgroup has room for four helpers.", where);
    // With one consumer, every thread starts with all the registers that it can use.
    const bool moves_registers = consumers_ > 1;
    const int pool = (1 + consumers_) * (registers_per_sm / threads() / register_unit * register_unit);
    const int consumer_registers = (pool - producer_registers) / consumers_ / register_unit * register_unit;
    const Index role = warpgroup_idx(where);
    if_(role == 0, [&] {
      if (moves_registers) release_registers(pool - consumers_ * consumer_registers);
      for (int warp = 0; warp < std::ssize(helpers); ++warp) {
        const Condition is_its_warp = warp_idx() == warp;
        if_(is_its_warp && elect_one(), helpers[warp]);
      }
    }).else_([&] {
      if (moves_registers) acquire_registers(consumer_registers);
      consume({role - 1, warp_idx() - warps_per_warpgroup, thread_idx().x % warpgroup_size});
    });
  }

  /// The fewest registers that a thread can have.
  static constexpr int fewest_registers = 24;

 private:
  static constexpr int registers_per_sm = 1 << 16;
  static constexpr int register_unit = 8;

  int consumers_;
};

}  // namespace cutejit

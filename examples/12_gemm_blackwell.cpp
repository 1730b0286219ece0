// A persistent GEMM for the sm_100 family, which checks itself. It has run on the emulator, and not on such a GPU.
//
// A pair of blocks computes 256x256 tiles of C. In each block one thread feeds a ring of shared-memory stages by TMA,
// with the block's own rows of A and its half of B. One thread of the pair starts the MMAs, which read both blocks'
// stages and sum into both blocks' tensor memory. That has room for two tiles, so eight warps of each block store one
// while the next is summed. There is a pair in the grid for each tile, but those that run take over the others' tiles.
#include "gemm_program.hpp"
#include "ladder/common.hpp"

#include <cutejit/blocks.hpp>

using namespace cutejit;

namespace {

using bf16 = bfloat16_t;

constexpr int pair = 2;      // Blocks in a cluster, along M.
constexpr int tile_m = 128;  // Of each block.
constexpr int tile_n = 256;
constexpr int tile_k = 64;
constexpr int own_n = tile_n / pair;  // The rows of B that each block loads.
constexpr int stages = 6;
constexpr int sum_stages = 2;

constexpr int consumers = 2;  // Warpgroups that store.
constexpr int helper_registers = 56;

ComposedLayout swizzled(const Shape& shape) { return swizzled_layout<bf16>(Major::K, shape); }

/// What the host prepares. Whatever the kernel uses of it becomes a parameter.
struct Plan {
  Tcgen05Mma<bf16> mma;
  TmaCopy<bf16> load_a;
  TmaCopy<bf16> load_b;
  AccumulatorStore<bf16> store_c;
  StealingTileScheduler scheduler;
  Index k_tiles;
};

/// What the roles of a block share. Every thread makes it.
struct Block {
  Block(const Plan& plan, const WarpRoles& roles)
      : sums(memory.make_tensor<float>(plan.mma.d_layout(), sum_stages)),
        buffers(plan.store_c.allocate(roles.consumer_warps())),
        finished(sum_stages, roles.consumer_threads()),
        // The tiles are read by each block's consumers and its producer, and by the pair's issuer.
        tiles(plan.scheduler, pair * (roles.consumer_threads() + 1) + 1) {}

  Tensor<bf16> a = make_smem_tensor<bf16>(swizzled({tile_m, tile_k, stages}));
  Tensor<bf16> b = make_smem_tensor<bf16>(swizzled({own_n, tile_k, stages}));
  TensorMemory memory{sum_stages * tile_n, BlockGroup::Pair};
  Tensor<float> sums;    // (M,N,stage), in tensor memory.
  Tensor<bf16> buffers;  // Through which each warp sends its rows of C.
  Tcgen05LoadPipeline loaded{a, b};
  AccumulatorPipeline finished;
  StealingTileScheduler::Tiles tiles;
};

/// Run by one thread of each block.
void produce(const Plan& plan, Block& block) {
  for (auto tile : block.tiles) {
    const Index half = tile.n * pair + block_rank_in_cluster();
    auto a = local_tile(plan.load_a.coordinates(), {tile_m, tile_k}, {tile.m, _});  // (M,K,k)
    auto b = local_tile(plan.load_b.coordinates(), {own_n, tile_k}, {half, _});     // (N,K,k)
    for (auto k : range(plan.k_tiles).unroll(1)) {
      auto [stage, barrier] = block.loaded.producer_acquire();
      copy(plan.load_a.with(barrier), a(_, _, k), block.a(_, _, stage));
      copy(plan.load_b.with(barrier), b(_, _, k), block.b(_, _, stage));
    }
  }
}

/// Run by one thread of the pair. It never waits for an MMA: each release takes effect when those before it are done.
void issue(const Plan& plan, Block& block) {
  for ([[maybe_unused]] auto tile : block.tiles) {
    auto sums = block.sums(_, _, block.finished.producer_acquire());
    for (auto k : range(plan.k_tiles).unroll(1)) {
      auto stage = block.loaded.consumer_wait();
      gemm(plan.mma, sums, block.a(_, _, stage), block.b(_, _, stage), {.accumulate = k > 0});
      block.loaded.consumer_release();
    }
    block.finished.producer_commit();
  }
}

/// Run by each warp that stores. It can reach 32 rows of tensor memory, and shares them with a warp of the other
/// warpgroup.
void consume(const Plan& plan, Block& block, const Consumer& consumer) {
  const Index strip = strip_of_warp(consumer.number);
  for (auto tile : block.tiles) {
    auto sums = load_sums(tmem_strip(block.sums(_, _, block.finished.consumer_wait()), strip));
    block.finished.consumer_release();
    plan.store_c.store([&](int i) { return cast<bf16>(sums(i)); }, block.buffers(_, _, consumer.warp),
                       {{tile.m * tile_m + strip * rows_per_warp, tile.n * tile_n}});
  }
  plan.store_c.drain();
}

void blackwell_gemm(const Tensor<bf16>& a, const Tensor<bf16>& b, const Tensor<bf16>& c) {
  ladder::require_product(a, b, c);
  const Plan plan{
      .mma = Tcgen05Mma<bf16>{{.m = pair * tile_m, .n = tile_n, .group = BlockGroup::Pair}},
      .load_a = make_tma_copy(a, swizzled({tile_m, tile_k})),
      .load_b = make_tma_copy(b, swizzled({own_n, tile_k})),
      .store_c = {c, {.width = tile_n, .buffers = 2, .alignment = OutputAlignment::Starts}},
      .scheduler = {ceil_div(size<0>(c), tile_m), ceil_div(size<1>(c), tile_n), {.cluster = pair}},
      .k_tiles = max(ceil_div(size<1>(a), tile_k), 1),  // TMA refuses K = 0. Now the compiler knows it too.
  };

  const WarpRoles roles{consumers};
  launch(
      {.grid = plan.scheduler.grid(), .block = roles.threads(), .cluster = plan.scheduler.cluster(), .min_blocks = 1},
      [&] {
        WarpRoles::on_spare_thread([&] {
          plan.load_a.prefetch_descriptor();
          plan.load_b.prefetch_descriptor();
          plan.store_c.prefetch_descriptors();
        });
        Block block{plan, roles};
        roles.run_with_helpers(
            {[&] { produce(plan, block); }, [&] { if_(is_issuing_block(), [&] { issue(plan, block); }); },
             [&] { block.tiles.serve(); }},
            [&](const Consumer& consumer) { consume(plan, block, consumer); }, helper_registers);
        block.memory.release();
      });
}

/// Whether a target, such as sm_100a, has tcgen05.
bool has_tcgen05(std::string_view arch) { return arch.starts_with("sm_10") || arch.starts_with("sm_11"); }

}  // namespace

int main(int argc, char** argv) {
  const auto choose_device = [] {
    return has_tcgen05(Device::current().arch()) ? Device::current() : Device{"emulator"};
  };
  const auto prepare = [](const GemmProblem& problem) {
    const std::string_view usual = default_arch(Device::current());
    const auto function =
        jit("blackwell_gemm", [](Tensor<bf16> a, Tensor<bf16> b, Tensor<bf16> c) { blackwell_gemm(a, b, c); });
    const auto compiled = compile(function, Options{GPUArch{std::string{has_tcgen05(usual) ? usual : "sm_100a"}}},
                                  problem.a.device, problem.b.device, problem.c.device);
    return [compiled, &problem] { compiled(problem.a.device, problem.b.device, problem.c.device); };
  };
  return run_gemm_program(argc, argv, "tcgen05", prepare, choose_device);
}

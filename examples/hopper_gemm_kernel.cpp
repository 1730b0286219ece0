// Step 6 of the ladder: a persistent, warp-specialised GEMM for Hopper, in clusters.
//
// Each block computes 128x256 tiles of C. One thread of its first warpgroup feeds a ring of shared-memory stages by
// TMA; the other two warpgroups each multiply 64 of the rows with wgmma. Blocks work in pairs on the same columns, so
// each fetches half of B's tile for both. TMA fills and clips at ragged edges, so the main loop has no predicates.
#include "hopper_gemm_kernel.hpp"

#include <cutejit/blocks/accumulator_store.hpp>
#include <cutejit/blocks/warp_roles.hpp>

#include "ladder/common.hpp"

using namespace cutejit;

namespace {

using bf16 = bfloat16_t;

constexpr int tile_m = 128;
constexpr int tile_n = 256;
constexpr int tile_k = 64;
constexpr int stages = 4;
constexpr int pair = 2;  // Blocks in a cluster, along M.

constexpr int consumers = 2;
constexpr int rows = tile_m / consumers;  // Of each consumer.

ComposedLayout swizzled(const Shape& shape) { return swizzled_layout<bf16>(Major::K, shape); }

/// What the host prepares. Whatever the kernel uses of it becomes a parameter.
struct Plan {
  TmaCopy<bf16> load_a;
  TmaCopy<bf16> load_b;
  AccumulatorStore<bf16> store_c;
  PersistentTileScheduler tiles;
  Index k_tiles;
};

struct SharedMemory {
  Tensor<bf16> a;
  Tensor<bf16> b;
  Tensor<bf16> c;  // The stages leave no room for a whole tile of C, so each warp sends its rows through small buffers.
};

/// Run by one thread.
void produce(const Plan& plan, const SharedMemory& shared, TmaLoadPipeline& pipeline) {
  for (auto tile : plan.tiles) {
    auto a = local_tile(plan.load_a.coordinates(), {tile_m, tile_k}, {tile.m, _});  // (M,K,k)
    auto b = local_tile(plan.load_b.coordinates(), {tile_n, tile_k}, {tile.n, _});  // (N,K,k)
    for (auto k : range(plan.k_tiles).unroll(1)) {
      auto [stage, barrier] = pipeline.producer_acquire();
      copy(plan.load_a.with(barrier), a(_, _, k), shared.a(_, _, stage));
      copy(plan.load_b.with(barrier), b(_, _, k), shared.b(_, _, stage));
    }
  }
}

/// Run by one warpgroup.
void consume(const Plan& plan, const SharedMemory& shared, TmaLoadPipeline& pipeline, const Consumer& consumer) {
  const TiledMma mma = make_tiled_mma(make_wgmma_atom<bf16>(tile_n));
  const ThrMma mine = mma.get_slice(consumer.thread);
  auto a = mine.partition_A(local_tile(shared.a, {rows, tile_k}, {consumer.number, 0}));  // (V,M,K,stage)
  auto b = mine.partition_B(shared.b);                                                    // (V,N,K,stage)
  auto accumulators = partition_fragment_C(mma, {rows, tile_n});

  for (auto tile : plan.tiles) {
    for (auto k : range(plan.k_tiles).unroll(1)) {
      auto stage = pipeline.consumer_wait();
      wgmma_fence();
      gemm(mma, accumulators, a(_, _, _, stage), b(_, _, _, stage), {.accumulate = k > 0});
      wgmma_commit();
      wgmma_wait(1);  // This step stays in flight, and the one before is done with its stage.
      if_(k > 0, [&] { pipeline.consumer_release(); });
    }
    wgmma_wait(0);
    pipeline.consumer_release();
    plan.store_c.store([&](int i) { return cast<bf16>(accumulators(i)); }, shared.c(_, _, consumer.warp),
                       {{tile.m * tile_m + consumer.warp * rows_per_warp, tile.n * tile_n}});
  }
  plan.store_c.drain();
}

}  // namespace

void hopper_gemm_body(const Tensor<bf16>& a, const Tensor<bf16>& b, const Tensor<bf16>& c) {
  ladder::require_product(a, b, c);
  const Plan plan{
      .load_a = make_tma_copy(a, swizzled({tile_m, tile_k})),
      .load_b = make_tma_copy(b, swizzled({tile_n, tile_k}), Multicast{pair}),
      .store_c = {c, {.width = tile_n, .buffers = 2, .alignment = OutputAlignment::Starts}},
      .tiles = {ceil_div(size<0>(c), tile_m), ceil_div(size<1>(c), tile_n), {.cluster = pair}},
      .k_tiles = max(ceil_div(size<1>(a), tile_k), 1),  // TMA refuses K = 0. Now the compiler knows it too.
  };

  const WarpRoles roles{consumers};
  launch({.grid = plan.tiles.grid(), .block = roles.threads(), .cluster = plan.tiles.cluster(), .min_blocks = 1}, [&] {
    WarpRoles::on_spare_thread([&] {
      plan.load_a.prefetch_descriptor();
      plan.load_b.prefetch_descriptor();
      plan.store_c.prefetch_descriptors();
    });
    const SharedMemory shared{make_smem_tensor<bf16>(swizzled({tile_m, tile_k, stages})),
                              make_smem_tensor<bf16>(swizzled({tile_n, tile_k, stages})),
                              plan.store_c.allocate(roles.consumer_warps())};
    TmaLoadPipeline pipeline{{.consumer_threads = roles.consumer_threads()}, shared.a, shared.b};

    roles.run([&] { produce(plan, shared, pipeline); },
              [&](const Consumer& consumer) { consume(plan, shared, pipeline, consumer); });
    cluster_sync();  // The other block may still be signalling this one's barriers.
  });
}

// A persistent, warp-specialised GEMM for Hopper.
//
// Each block computes 128x256 tiles of C. One thread of its first warpgroup feeds a ring of shared-memory stages by
// TMA; the other two warpgroups each multiply 64 of the rows with wgmma. Blocks work in pairs on the same columns, so
// each fetches half of B's tile for both. TMA fills and clips at ragged edges, so the main loop has no predicates.
#include "hopper_gemm_kernel.hpp"

using namespace cutejit;

namespace {

using bf16 = bfloat16_t;

constexpr int tile_m = 128;
constexpr int tile_n = 256;
constexpr int tile_k = 64;
constexpr int stages = 4;
constexpr int pair = 2;  // Blocks in a cluster, along M.

constexpr int warpgroup = 128;
constexpr int consumers = 2;
constexpr int rows = tile_m / consumers;  // Of each consumer.

// The stages leave no room for a whole tile of C, so it leaves in chunks, through two buffers for each consumer.
constexpr int chunk_n = 64;
constexpr int chunk_stages = 2;
constexpr int vector = 8;  // TMA stores 16 bytes at a time.

ComposedLayout swizzled(const Shape& shape) { return tile_to_shape(smem_layout_atom<bf16>(Major::K), shape); }

/// What the host prepares. Whatever the kernel uses of it becomes a parameter.
struct Plan {
  TmaCopy<bf16> load_a;
  TmaCopy<bf16> load_b;
  TmaCopy<bf16> store_c;
  Tensor<bf16> c;
  Index whole_n;  // The columns of C that lie in whole vectors.
  PersistentTileScheduler tiles;
  Index k_tiles;
};

struct SharedMemory {
  Tensor<bf16> a = make_smem_tensor<bf16>(swizzled({tile_m, tile_k, stages}));
  Tensor<bf16> b = make_smem_tensor<bf16>(swizzled({tile_n, tile_k, stages}));
  Tensor<bf16> c = make_smem_tensor<bf16>(swizzled({rows, chunk_n, chunk_stages, consumers}));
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

/// Takes one consumer's accumulators to C: rounded in registers, into shared memory by stmatrix, and out by TMA.
class Epilogue {
 public:
  Epilogue(const Plan& plan, const SharedMemory& shared, const Index& consumer, const Index& thread)
      : plan_(plan),
        thread_(thread),
        buffers_(shared.c(_, _, _, consumer)),
        chunk_mma_(make_tiled_mma(make_wgmma_atom<bf16>(chunk_n))),
        to_shared_(make_tiled_copy_C(make_copy_atom<bf16>(StMatrix{}), chunk_mma_)),
        mine_(to_shared_.get_slice(thread)),
        pipeline_(chunk_stages, NamedBarrier{1 + consumer, warpgroup}, thread == 0) {}

  /// The consumer's (rows, tile_n) part of the tile starts at `row` and `column` of C.
  void store(const Tensor<float>& accumulators, const Index& row, const Index& column) const {
    auto places = local_tile(domain_offset({row, column}, plan_.store_c.coordinates()), {rows, chunk_n}, {0, _});
    // A thread's accumulators run through the columns in order, so each chunk is a run of them.
    auto rounded = partition_fragment_C<bf16>(chunk_mma_, {rows, chunk_n});
    auto chunks = logical_divide(accumulators, size(rounded));
    auto from = mine_.retile(rounded);
    auto to = mine_.partition_D(buffers_);
    for (int chunk = 0; chunk < size<1>(chunks); ++chunk) {
      const int stage = chunk % chunk_stages;
      pipeline_.producer_acquire();
      if_(column + chunk * chunk_n < size<1>(plan_.c), [&] {
        rounded = cast<bf16>(chunks(_, chunk));
        copy(to_shared_, from, to(_, _, _, stage));
      });
      pipeline_.producer_commit(
          [&] { if_(plan_.whole_n > 0, [&] { copy(plan_.store_c, buffers_(_, _, stage), places(_, _, chunk)); }); });
    }
    store_ragged_end(row + thread_, column);
  }

  void finish() const { pipeline_.producer_tail(); }

 private:
  /// Threads store the last columns of C, where those are less than a vector. No later chunk has overwritten them.
  void store_ragged_end(const Index& row, const Index& column) const {
    const Index first = plan_.whole_n;
    if_(first / tile_n == column / tile_n && thread_ < rows && row < size<0>(plan_.c), [&] {
      for (auto n : range(first, size<1>(plan_.c)).unroll(1))
        plan_.c(row, n) = buffers_(thread_, n % chunk_n, first / chunk_n % chunk_stages);
    });
  }

  const Plan& plan_;
  Index thread_;
  Tensor<bf16> buffers_;
  TiledMma chunk_mma_;
  TiledCopy to_shared_;
  ThrCopy mine_;
  TmaStorePipeline pipeline_;
};

/// Run by one warpgroup.
void consume(const Plan& plan, const SharedMemory& shared, TmaLoadPipeline& pipeline, const Index& consumer) {
  const Index thread = thread_idx().x % warpgroup;
  const TiledMma mma = make_tiled_mma(make_wgmma_atom<bf16>(tile_n));
  const ThrMma mine = mma.get_slice(thread);
  auto a = mine.partition_A(local_tile(shared.a, {rows, tile_k}, {consumer, 0}));  // (V,M,K,stage)
  auto b = mine.partition_B(shared.b);                                             // (V,N,K,stage)
  auto accumulators = partition_fragment_C(mma, {rows, tile_n});
  const Epilogue epilogue{plan, shared, consumer, thread};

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
    epilogue.store(accumulators, tile.m * tile_m + consumer * rows, tile.n * tile_n);
  }
  epilogue.finish();
}

}  // namespace

void hopper_gemm_body(const Tensor<bf16>& a, const Tensor<bf16>& b, const Tensor<bf16>& c) {
  require(size<0>(a) == size<0>(c) && size<0>(b) == size<1>(c) && size<1>(a) == size<1>(b),
          "A is ({},{}), B is ({},{}) and C is ({},{}), which are not (M,K), (N,K) and (M,N).", size<0>(a), size<1>(a),
          size<0>(b), size<1>(b), size<0>(c), size<1>(c));
  const Index whole_n = size<1>(c) / vector * vector;
  const Plan plan{
      .load_a = make_tma_copy(a, swizzled({tile_m, tile_k})),
      .load_b = make_tma_copy(b, swizzled({tile_n, tile_k}), Multicast{pair}),
      .store_c = make_tma_copy(make_tensor(c.data(), {{size<0>(c), max(whole_n, vector)}, c.stride()}),
                               swizzled({rows, chunk_n})),
      .c = c,
      .whole_n = whole_n,
      .tiles = {ceil_div(size<0>(c), tile_m), ceil_div(size<1>(c), tile_n), {.cluster = pair}},
      .k_tiles = max(ceil_div(size<1>(a), tile_k), 1),  // TMA refuses K = 0. Now the compiler knows it too.
  };

  launch({.grid = plan.tiles.grid(),
          .block = (1 + consumers) * warpgroup,
          .cluster = plan.tiles.cluster(),
          .min_blocks = 1},
         [&] {
           if_(thread_idx().x == 0, [&] {
             plan.load_a.prefetch_descriptor();
             plan.load_b.prefetch_descriptor();
             plan.store_c.prefetch_descriptor();
           });
           const SharedMemory shared;
           TmaLoadPipeline pipeline{{.consumer_threads = consumers * warpgroup}, shared.a, shared.b};

           const Index role = warpgroup_idx();
           if_(role == 0, [&] {
             release_registers(40);
             const Condition first_warp = warp_idx() == 0;
             if_(first_warp && elect_one(), [&] { produce(plan, shared, pipeline); });
           }).else_([&] {
             acquire_registers(232);
             consume(plan, shared, pipeline, role - 1);
           });
           cluster_sync();  // The other block may still be signalling this one's barriers.
         });
}

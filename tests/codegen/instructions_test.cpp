// The PTX of each instruction. Every kernel here is also assembled, and none is run.
#include "graph/families.hpp"
#include "support/support.hpp"

#include <cutejit/blocks/tmem_strips.hpp>

#include <regex>
#include <set>

using namespace cutejit;
namespace inst = detail::inst;

namespace {

constexpr int tile_side = 64;

/// What the kernel of a case may use.
struct Kernel {
  Tensor<unsigned> global;
  TmaCopy<half_t> tma;
  TmaIm2col<half_t> im2col;
  UInt32 word = global(thread_idx().x);
  Tensor<unsigned> shared = make_smem_tensor<unsigned>(make_layout(128));
  Tensor<half_t> tile = make_smem_tensor<half_t>(tile_layout());
  Mbarrier barrier{make_smem_tensor<std::uint64_t>(make_layout(1)).data()};

  static ComposedLayout tile_layout() {
    return tile_to_shape(smem_layout_atom<half_t>(Major::K), make_shape(tile_side, tile_side));
  }

  /// Stores a result, so that it is not dropped.
  void keep(const auto& value) const { global(0) = cast<unsigned>(value); }
  /// `count` aligned words of each memory.
  [[nodiscard]] Tensor<unsigned> in_global(int count, CacheHint hint = {}) const {
    return make_tensor(with_cache_hint(global, hint).data(), make_layout(count));
  }
  [[nodiscard]] Tensor<unsigned> in_shared(int count) const { return make_tensor(shared.data(), make_layout(count)); }
  [[nodiscard]] Tensor<unsigned> in_peer(int count) const {
    return make_tensor(map_shared_rank(shared.data(), 1), make_layout(count));
  }
  [[nodiscard]] std::array<UInt32, 2> two_words(int first) const { return {global(first), global(first + 1)}; }
  [[nodiscard]] Pointer<std::uint64_t> slot() const {
    return recast<std::uint64_t>(in_global(2 * tensor_map_words)).data();
  }
  [[nodiscard]] Tensor<Coord> box() const {
    return local_tile(tma.coordinates(), make_shape(tile_side, tile_side), make_coord(0, 0));
  }

  template <class A, class C = float>
  void multiply(const MmaAtom& atom) const {
    const auto filled = [&](const Layout& layout) {
      const auto fragment = make_fragment<A>(make_shape(size<1>(layout), 1, 1));
      fill(fragment, cast<A>(word));
      return fragment;
    };
    const auto c = make_fragment<C>(make_shape(size<1>(atom.c_layout), 1, 1));
    gemm(tiled(atom), c, filled(atom.a_layout), filled(atom.b_layout));
    keep(c(0));
  }

  /// Allocates tensor memory for a pair, multiplies into it, and moves a strip out and back.
  void use_tensor_memory() const {
    const Tcgen05Mma<half_t> mma{{128, 128, BlockGroup::Pair}};
    TensorMemory memory{128, BlockGroup::Pair};
    const auto sums = memory.make_tensor<float>(mma.d_layout());
    gemm(mma, sums, tile, tile);
    copy_scales(make_tensor(recast_ptr<float_ue8m0_t>(shared.data()), scale_layout(128, 4)),
                memory.make_tensor<float_ue8m0_t>(tmem_scale_layout(128, 4)));
    tcgen05_commit(barrier);
    const auto strip = make_tensor(sums.data(), Layout{{16, 8}, {tmem_lane_stride<float>, 1}});
    store_sums(load_sums(strip), strip);
    tmem_wait_stores();
    memory.release();
  }

  [[nodiscard]] Pointer<std::uint64_t> answer() const { return recast_ptr<std::uint64_t>(shared.data()); }
  [[nodiscard]] Tensor<float_e2m1_t> nibbles() const {
    return recast<float_e2m1_t>(recast<std::uint8_t>(in_global(2)));
  }

  /// `atom`, with metadata for `steps` instructions if it is sparse.
  [[nodiscard]] TiledMma tiled(const MmaAtom& atom, int steps = 1) const {
    const auto metadata = make_tensor(recast<std::uint16_t>(in_global(4)).data(), make_layout({2, 1, steps}));
    return atom.detail->metadata_layout ? make_tiled_mma(atom).with(metadata) : make_tiled_mma(atom);
  }

  void multiply_by_warpgroup(OperandSource a_source, bool is_sparse = false) const {
    const TiledMma mma = tiled(
        is_sparse ? make_sparse_wgmma_atom<half_t>(tile_side, a_source) : make_wgmma_atom<half_t>(tile_side, a_source),
        2);
    const auto stored =
        local_tile(tile, make_shape(tile_side, is_sparse ? tile_side / 2 : tile_side), make_coord(0, 0));
    const ThrMma mine = mma.get_slice(thread_idx().x);
    const auto a = a_source == OperandSource::Shared ? mine.partition_A(stored) : mine.partition_fragment_A(stored);
    if (a_source == OperandSource::Registers) fill(a, cast<half_t>(word));
    const auto c = partition_fragment_C(mma, make_shape(tile_side, tile_side));
    wgmma_fence();
    gemm(mma, c, a, mine.partition_B(tile));
    wgmma_commit();
    wgmma_wait(0);
    keep(c(0));
  }
};

/// A kernel, the family that it records, and a pattern that its PTX has. In that, a dot is a dot, and `R` is a
/// register.
struct Case {
  template <class X>
  Case(std::type_identity<X> /*family*/, std::string expected, void (*kernel)(const Kernel&),
       const char* target = "sm_90a")
      : family(X::traits.name), pattern(std::move(expected)), body(kernel), arch(target) {}

  std::string_view family;
  std::string pattern;
  void (*body)(const Kernel&);
  const char* arch;
};

template <class X>
constexpr std::type_identity<X> of;

using K = const Kernel&;

std::vector<Case> cases() {
  // clang-format off
  return {
      {of<inst::Require>, "atom.global.exch[^@]*@R exit;[^@]*trap;", [](K k) { require(k.word > 1U, "small"); }},
      {of<inst::Guard>, "trap;", [](K k) { k.keep(k.shared(k.word)); }},
      {of<inst::Print>, "vprintf", [](K k) { cutejit::printf("{}\n", k.word); }},
      {of<inst::InlinePtx>, "brev.b32 R, R;", [](K k) { k.keep(inline_ptx<unsigned(unsigned)>("brev.b32 %0, %1;")(k.word)); }},

      {of<inst::SharedAlloc>, ".extern .shared .align 1024", [](K k) { k.keep(k.shared(1)); }},
      {of<inst::ConstantTable>, ".global .align 8 .b8 constants", [](K k) { k.keep(make_constant_tensor(std::array{3, 5, 8})(k.word)); }},
      {of<inst::MapShared>, "mapa.shared::cluster", [](K k) { k.keep(k.in_peer(4)(1)); }},
      {of<inst::Load>, "ld.shared::cluster.b32", [](K k) { k.keep(k.in_peer(4)(1)); }},
      {of<inst::Load>, "ld.global.v4.b32", [](K k) { copy(make_copy_atom<unsigned>(UniversalCopy{128}), k.in_global(4), k.in_shared(4)); }},
      {of<inst::Load>, "ld.global.nc.b32", [](K k) { k.keep(k.in_global(4, CacheHint::ReadOnly)(1)); }},
      {of<inst::Load>, "ld.global.L2::cache_hint.b32", [](K k) { k.keep(k.in_global(4, CacheHint::EvictFirst)(1)); }},
      {of<inst::Store>, "st.shared.v4.b32", [](K k) { copy(make_copy_atom<unsigned>(UniversalCopy{128}), k.in_global(4), k.in_shared(4)); }},
      {of<inst::Store>, "st.global.L1::no_allocate.b32", [](K k) { k.in_global(4, CacheHint::BypassL1)(1) = k.word; }},
      {of<inst::Prefetch>, "prefetch.global.L2", [](K k) { prefetch(k.global(1)); }},

      {of<inst::Position>, "%ctaid.y", [](K k) { k.keep(block_idx().y); }},
      {of<inst::Position>, "%cluster_ctarank", [](K k) { k.keep(block_rank_in_cluster()); }},
      {of<inst::Probe>, "%globaltimer", [](K k) { k.keep(global_timer()); }},
      {of<inst::Sleep>, "nanosleep.u32 R;", [](K k) { nanosleep(k.word); }},
      {of<inst::WaitForPriorGrid>, "griddepcontrol.wait;", [](K) { wait_for_prior_grid(); }},
      {of<inst::LaunchDependentGrids>, "griddepcontrol.launch_dependents;", [](K) { launch_dependent_grids(); }},

      {of<inst::PairArithmetic>, "max.f16x2", [](K k) { recast<half_t>(k.in_global(2)) = max(recast<half_t>(k.in_shared(2)), 0); }},
      {of<inst::Lop3>, "lop3.b32 R, R, R, R, 0xea;", [](K k) { k.keep(lop3(k.word, k.global(1), k.global(2), 0xea)); }},
      {of<inst::SetRegisters>, "setmaxnreg.dec.sync.aligned.u32 40;", [](K) { release_registers(40); }},

      {of<inst::SinCos>, "fma.rn.f32", [](K k) { const auto [s, c] = sincos(cast<float>(k.word)); k.keep(s / c); }},
      {of<inst::AddWithCarry>, "add.cc.u32 t0, R, R; addc.cc.u32 t1, R, R; addc.u32 t2, 0, 0;", [](K k) { k.keep(add_with_carry(k.two_words(1), k.two_words(3)).carry); }},
      {of<inst::SubWithBorrow>, "sub.cc.u32 t0, 0, R; subc.cc.u32 t0, R, R;", [](K k) { k.keep(sub_with_borrow(k.two_words(1), k.two_words(3), k.word > 1U).carry); }},
      {of<inst::MadWithCarry>, "mad.hi.cc.u32 t1, R, R, t1; madc.hi.cc.u32 t2, R, R, t2;", [](K k) { k.keep(mad_with_carry(k.two_words(1), k.word, k.two_words(3)).carry); }},

      {of<inst::SyncWarp>, "bar.warp.sync R;", [](K k) { sync_warp(k.word); }},
      {of<inst::Shuffle>, "shfl.sync.bfly.b32 R, R, 4, 31, -1;", [](K k) { k.keep(shuffle_xor(k.word, 4)); }},
      {of<inst::Shuffle>, "shfl.sync.up.b32 R, R, 1, 6144, -1;", [](K k) { k.keep(shuffle_up(k.word, 1, {.width = 8})); }},
      {of<inst::Vote>, "vote.sync.uni.pred", [](K k) { k.keep(vote_uniform(k.word > 1U)); }},
      {of<inst::Vote>, "vote.sync.ballot.b32", [](K k) { k.keep(ballot(k.word > 1U)); }},
      {of<inst::Match>, "match.any.sync.b32", [](K k) { k.keep(match_any(k.word)); }},
      {of<inst::Redux>, "redux.sync.min.u32", [](K k) { k.keep(redux(Reduction::Min, k.word)); }},
      {of<inst::Redux>, "redux.sync.max.s32", [](K k) { k.keep(redux(Reduction::Max, cast<int>(k.word))); }},
      {of<inst::ActiveMask>, "activemask.b32", [](K k) { k.keep(active_mask()); }},
      {of<inst::Elect>, "elect.sync", [](K k) { k.keep(elect_one()); }},

      {of<inst::Barrier>, "bar.sync 0;", [](K) { sync_threads(); }},
      {of<inst::Barrier>, "bar.sync 3, 64;", [](K) { NamedBarrier{3, 64}.sync(); }},
      {of<inst::BarrierArrive>, "bar.arrive 3, 64;", [](K) { NamedBarrier{3, 64}.arrive(); }},
      {of<inst::BarrierCount>, "bar.red.popc.u32", [](K k) { k.keep(sync_threads_count(k.word > 1U)); }},
      {of<inst::ClusterArrive>, "barrier.cluster.arrive.relaxed;", [](K) { cluster_arrive_relaxed(); }},
      {of<inst::ClusterWait>, "barrier.cluster.wait;", [](K) { cluster_sync(); }},
      {of<inst::GridBarrier>, "atom.add.release.gpu.u32", [](K) { grid_sync(); }},

      {of<inst::MbarrierInit>, "mbarrier.init.shared.b64", [](K k) { k.barrier.init(1); }},
      {of<inst::MbarrierInitFence>, "fence.mbarrier_init.release.cluster;", [](K) { mbarrier_init_fence(); }},
      {of<inst::MbarrierArrive>, "mbarrier.arrive.expect_tx", [](K k) { k.barrier.arrive_and_expect_tx(16); }},
      {of<inst::MbarrierArrive>, R"(mbarrier.arrive\S*.shared::cluster.b64 _)", [](K k) { k.barrier.arrive_at(1); }},
      {of<inst::MbarrierExpect>, "mbarrier.expect_tx", [](K k) { k.barrier.expect_tx(16); }},
      {of<inst::MbarrierWait>, "mbarrier.try_wait.parity", [](K k) { k.barrier.wait(1); }},
      {of<inst::MbarrierTest>, "mbarrier.test_wait.parity", [](K k) { k.keep(k.barrier.test(1)); }},
      {of<inst::AsyncStore>, "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32", [](K k) { store_async(k.in_peer(4), k.in_global(4), Mbarrier{map_shared_rank(k.barrier.storage(), 1)}); }},

      {of<inst::Atomic>, "atom.relaxed.gpu.global.add.u32", [](K k) { atomic_add(k.global(1), k.word); }},
      {of<inst::Atomic>, "atom.relaxed.gpu.shared::cluster.xor.b32", [](K k) { atomic_xor(k.in_peer(4)(1), k.word); }},
      {of<inst::Atomic>, "atom.acq_rel.cta.shared.cas.b32", [](K k) { atomic_cas(k.shared(1), 0U, k.word, {MemoryOrder::AcqRel, ThreadScope::Block}); }},
      {of<inst::Atomic>, "st.release.gpu.global.b32", [](K k) { atomic_store(k.global(1), k.word); }},
      {of<inst::Atomic>, "atom.relaxed.gpu.global.exch.b128", [](K k) { atomic_exchange_128(recast<std::uint64_t>(k.in_global(4))(0), {k.word, 1}); }},
      {of<inst::Atomic>, "atom.relaxed.gpu.shared::cluster.cas.b128", [](K k) { atomic_cas_128(recast<std::uint64_t>(k.in_peer(4))(0), {1, 2}, {k.word, 3}); }},
      {of<inst::Fence>, "fence.sc.sys;", [](K) { fence({MemoryOrder::SeqCst, ThreadScope::System}); }},
      {of<inst::ProxyFence>, "fence.proxy.async.shared::cta;", [](K) { fence_proxy_async(); }},

      {of<inst::AsyncCopy>, "cp.async.cg.shared.global", [](K k) { copy(make_copy_atom<unsigned>(CpAsync{}), k.in_global(4), k.in_shared(4)); }},
      {of<inst::AsyncCopy>, "cp.async.ca.shared.global", [](K k) { copy(make_copy_atom<unsigned>(CpAsync{64}), k.in_global(2), k.in_shared(2)); }},
      {of<inst::AsyncCommit>, "cp.async.commit_group;", [](K) { cp_async_commit(); }},
      {of<inst::AsyncWait>, "cp.async.wait_group 2;", [](K) { cp_async_wait(2); }},
      {of<inst::AsyncArrive>, "cp.async.mbarrier.arrive.noinc.shared.b64", [](K k) { cp_async_arrive(k.barrier); }},

      {of<inst::TensorMapPrefetch>, "prefetch.param.tensormap", [](K k) { k.tma.prefetch_descriptor(); }},
      {of<inst::TensorMapWrite>, R"(tensormap.replace.tile.global_stride.global.b1024.b64 \[R\], 0, R;[^;]*fence.proxy.tensormap::generic.release.gpu;)", [](K k) { write_tensor_map(k.slot(), k.tma, make_tensor(recast<half_t>(k.global).data(), make_layout({k.word, 8}, LayoutRight{}))); }},
      {of<inst::TensorMapAcquire>, R"(fence.proxy.tensormap::generic.acquire.gpu \[R\], 128; cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;)", [](K k) { copy(acquire_tensor_map(k.slot(), k.tma, {8, 8}).with(k.barrier), k.box(), k.tile); }},
      {of<inst::TmaLoad>, "cp.async.bulk.tensor.2d.shared::cta.global.tile.mbarrier", [](K k) { copy(k.tma.with(k.barrier), k.box(), k.tile); }},
      {of<inst::TmaLoad>, R"(cp.async.bulk.tensor.3d.shared::cta.global.im2col.mbarrier\S* \S*, \[R, \{R, R, R\}\], \S*, \{R\};)", [](K k) { copy(k.im2col.with(k.barrier), {k.word, 1, 0}, k.tile); }},
      {of<inst::TmaStore>, "cp.async.bulk.tensor.2d.global.shared::cta.tile.bulk_group", [](K k) { copy(k.tma, k.tile, k.box()); }},
      {of<inst::TmaStore>, "cp.reduce.async.bulk.tensor.2d.global.shared::cta.max", [](K k) { copy(k.tma.with(Reduction::Max), k.tile, k.box()); }},
      {of<inst::TmaPrefetch>, "cp.async.bulk.prefetch.tensor.2d.L2.global", [](K k) { prefetch(k.tma, k.box()); }},
      {of<inst::BulkLoad>, "cp.async.bulk.shared::cta.global.mbarrier", [](K k) { bulk_copy(k.in_global(8), k.in_shared(8), k.barrier); }},
      {of<inst::BulkStore>, "cp.async.bulk.global.shared::cta.bulk_group", [](K k) { bulk_copy(k.in_shared(8), k.in_global(8)); }},
      {of<inst::BulkPrefetch>, "cp.async.bulk.prefetch.L2.global", [](K k) { bulk_prefetch(k.in_global(8)); }},
      {of<inst::BulkCommit>, "cp.async.bulk.commit_group;", [](K) { tma_store_commit(); }},
      {of<inst::BulkWait>, "cp.async.bulk.wait_group.read 1;", [](K) { tma_store_wait_read(1); }},

      {of<inst::LoadMatrix>, "ldmatrix.sync.aligned.m8n8.x2.shared.b16", [](K k) { copy(make_copy_atom<unsigned>(LdMatrix{2}), k.in_shared(4), make_fragment<unsigned>(2)); }},
      {of<inst::StoreMatrix>, "stmatrix.sync.aligned.m8n8.x4.shared.b16", [](K k) { copy(make_copy_atom<unsigned>(StMatrix{}), make_fragment<unsigned>(4), k.in_shared(4)); }},
      {of<inst::Mma>, "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32", [](K k) { k.multiply<bfloat16_t>(make_mma_atom<bfloat16_t>()); }},
      {of<inst::Mma>, "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64", [](K k) { k.multiply<double, double>(make_mma_atom<double, double, double>()); }},
      {of<inst::Mma>, "mma.sync.aligned.m16n8k16.row.col.f64.f64.f64.f64", [](K k) { k.multiply<double, double>(make_mma_atom<double, double, double>(16)); }},
      {of<inst::Mma>, R"(mma.sp::ordered_metadata.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32 (\{[^}]*\}, ){4}R, 0;)", [](K k) { k.multiply<half_t>(make_sparse_mma_atom<half_t>()); }},

      {of<inst::Wgmma>, R"(wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 \{[^}]*\}, R, R,)", [](K k) { k.multiply_by_warpgroup(OperandSource::Shared); }},
      {of<inst::Pin>, R"(wgmma.mma_async\S* \{[^}]*\}, \{R, R, R, R\}, R,)", [](K k) { k.multiply_by_warpgroup(OperandSource::Registers); }},
      {of<inst::Wgmma>, R"(wgmma.mma_async.sp.sync.aligned.m64n64k32.f32.f16.f16 \{[^}]*\}, R, R, R, 0, p, 1, 1, 0, 0;)", [](K k) { k.multiply_by_warpgroup(OperandSource::Shared, true); }},
      {of<inst::Wgmma>, R"(wgmma.mma_async.sp\S* \{[^}]*\}, \{R, R, R, R\}, R, R, 0, p, 1, 1, 0;)", [](K k) { k.multiply_by_warpgroup(OperandSource::Registers, true); }},
      {of<inst::WgmmaFence>, "wgmma.fence.sync.aligned;", [](K) { wgmma_fence(); }},
      {of<inst::WgmmaCommit>, "wgmma.commit_group.sync.aligned;", [](K) { wgmma_commit(); }},
      {of<inst::WgmmaWait>, "wgmma.wait_group.sync.aligned 1;", [](K) { wgmma_wait(1); }},

      {of<inst::TmemAllocate>, R"(tcgen05.alloc.cta_group::2.sync.aligned.shared::cta.b32 \[R\], 128;)", [](K k) { k.use_tensor_memory(); }, "sm_100a"},
      {of<inst::TmemRelinquish>, "tcgen05.relinquish_alloc_permit.cta_group::2.sync.aligned;", [](K k) { k.use_tensor_memory(); }, "sm_100a"},
      {of<inst::TmemFree>, "tcgen05.dealloc.cta_group::2.sync.aligned.b32 R, 128;", [](K k) { k.use_tensor_memory(); }, "sm_100a"},
      {of<inst::TmemLoad>, R"(tcgen05.ld.sync.aligned.16x256b.x1.b32 \{R, R, R, R\}, \[R\];)", [](K k) { k.use_tensor_memory(); }, "sm_100a"},
      {of<inst::TmemStore>, R"(tcgen05.st.sync.aligned.16x256b.x1.b32 \[R\], \{R, R, R, R\};)", [](K k) { k.use_tensor_memory(); }, "sm_100a"},
      {of<inst::TmemWait>, "tcgen05.wait::st.sync.aligned;", [](K k) { k.use_tensor_memory(); }, "sm_100a"},
      {of<inst::TmemFence>, "tcgen05.fence::before_thread_sync;", [](K k) { k.use_tensor_memory(); }, "sm_100a"},
      {of<inst::TmemCopy>, R"(tcgen05.cp.cta_group::2.32x128b.warpx4 \[R\], R;)", [](K k) { k.use_tensor_memory(); }, "sm_100a"},
      {of<inst::Tcgen05Mma>, R"(tcgen05.mma.cta_group::2.kind::f16 \[R\], R, R,)", [](K k) { k.use_tensor_memory(); }, "sm_100a"},
      {of<inst::Tcgen05Commit>, "tcgen05.commit.cta_group::2.mbarrier::arrive::one.shared::cluster.multicast::cluster.b64", [](K k) { k.use_tensor_memory(); }, "sm_100a"},
      {of<inst::TryCancel>, R"(clusterlaunchcontrol.try_cancel[^;]*multicast::cluster::all.b128 \[R\], \[R\];)", [](K k) { try_cancel_cluster(k.answer(), k.barrier); }, "sm_100a"},
      {of<inst::WasCancelled>, "query_cancel.is_canceled.pred.b128", [](K k) { k.keep(CancelAnswer{k.answer()}.was_cancelled()); }, "sm_120"},
      {of<inst::CancelledBlock>, "query_cancel.get_first_ctaid.v4.b32.b128", [](K k) { k.keep(CancelAnswer{k.answer()}.first_block().y); }, "sm_120"},
      {of<inst::FloatPair>, "fma.rn.f32x2 R, R, R, R;", [](K k) { const auto x = recast<float>(k.in_global(2)); x = paired::fma(x, x, x); }, "sm_100"},
      {of<inst::PackE2m1>, "cvt.rn.satfinite.e2m1x2.f32", [](K k) { k.nibbles().store(recast<float>(k.in_shared(16))); }, "sm_120a"},
      {of<inst::UnpackE2m1>, "cvt.rn.f16x2.e2m1x2", [](K k) { k.keep(Float32{k.nibbles()(1)}); }, "sm_120a"},
      {of<inst::SmallMma>, "mma.sync.aligned.m16n8k32.row.col.kind::f8f6f4.f32.e3m2.e3m2.f32", [](K k) { k.multiply<float_e3m2_t>(make_small_mma_atom<float_e3m2_t>()); }, "sm_120a"},

      {of<inst::TimelineOpen>, R"(@R st.global.v2.b64 \[R\+0\])", [](K) {}},
      {of<inst::TimelineClock>, R"(%clock64; bar.sync 0;[^;]*pmevent 0;[^;]*%clock64;)", [](K) { sync_threads(); }},
      {of<inst::TimelineMark>, R"(@R st.global.b64 \[R\+8\])", [](K) { profile_range("r", [] {}); }},
      {of<inst::TimelineBatch>, R"(mov.u32 R, %clock;[^@]*@R st.global.v4.b32 \[R\+0\])", [](K) { sync_threads(); wgmma_wait(0); }},
      {of<inst::TimelineClose>, R"(@R st.global.b64 \[R\+32\])", [](K) {}},
  };
  // clang-format on
}

CompiledFunction compiled(const Case& one) {
  const bool cooperative = one.family == inst::GridBarrier::traits.name;
  const auto function = jit("test", [&](Tensor<unsigned> words, Tensor<half_t> matrix) {
    const auto tma = make_tma_copy(matrix, Kernel::tile_layout());
    const auto image = make_tensor(matrix.data(), make_layout({1, tile_side, tile_side}, LayoutRight{}));
    const auto im2col = make_tma_im2col(image, Kernel::tile_layout(), {{.size = 3}});
    launch(
        {.grid = {2, 2}, .block = 128, .cluster = {cooperative ? 1 : 2}, .cooperative = cooperative, .min_blocks = 1},
        [&] { one.body({words, tma, im2col}); });
  });
  Options options{GPUArch{one.arch}};
  if (one.family == inst::Guard::traits.name) options = {GPUArch{"sm_90a"}, EnableAssertions};
  if (one.family.starts_with("timeline")) options.set(ProfileDir{"unused"});
  return compile(function, options, zeros<unsigned>({128}), zeros<half_t>({tile_side, tile_side}));
}

std::regex regex_of(std::string pattern) {
  pattern = std::regex_replace(pattern, std::regex{R"(\.)"}, R"(\.)");
  pattern = std::regex_replace(pattern, std::regex{" "}, R"(\s*)");
  return std::regex{std::regex_replace(pattern, std::regex{"R"}, R"(%\w+)")};
}

}  // namespace

TEST_CASE("each instruction has its PTX") {
  const DeviceScope scope{Device{"emulator"}};
  for (const Case& one : cases()) {
    INFO(one.family << ": " << one.pattern);
    const CompiledFunction function = compiled(one);
    const std::string ptx{function.ptx()};
    INFO(ptx);
    CHECK(std::regex_search(ptx, regex_of(one.pattern)));
    CHECK_FALSE(function.cubin().empty());
    // A dump names these two by their register.
    if (one.family != inst::Position::traits.name && one.family != inst::Probe::traits.name)
      CHECK_THAT(function.graph(), Says(" " + std::string{one.family}));
  }
}

TEST_CASE("each family of instructions has a case") {
  // Remarks leave no PTX, and a call of a library's function is tested where one is linked.
  std::set<std::string_view> tested{inst::Name::traits.name,         inst::RacyMemory::traits.name,
                                    inst::RacyAccesses::traits.name, inst::TimelineNote::traits.name,
                                    inst::TimelineSite::traits.name, inst::ExternCall::traits.name};
  for (const Case& one : cases()) tested.insert(one.family);
  detail::for_all_families([&]<class X>(std::type_identity<X> /*family*/) {
    INFO(X::traits.name);
    CHECK((!detail::KernelInstruction<X> || tested.contains(X::traits.name)));
    return 0;
  });
}

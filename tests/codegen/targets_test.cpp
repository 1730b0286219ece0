// The table of targets, against NVIDIA's assembler.
#include "assembler/assembler.hpp"
#include "core/format.hpp"
#include "support/support.hpp"

using namespace cutejit;
using detail::Feature;
using detail::Target;

namespace {

bool assembles(const Target& target, std::string_view instruction) {
  const std::string ptx = fmt::format(R"(.version 9.0
.target {}
.address_size 64
.entry probe() .maxntid 128 .minnctapersm 1 {{
  .reg .pred p;
  .reg .b16 h;
  .reg .b32 r;
  .reg .b64 d;
  {}
}})",
                                      target.name, instruction);
  try {
    return !detail::assemble(ptx, {{}, target}).cubin.empty();
  } catch (const CompilationError&) {
    return false;
  }
}

}  // namespace

TEST_CASE("a target has a feature just where the assembler takes its instruction") {
  const auto [feature, instruction] = GENERATE(table<Feature, std::string_view>({
      {Feature::Baseline, "cp.async.commit_group;"},
      {Feature::Fp8, "cvt.rn.satfinite.e4m3x2.f32 h, r, r;"},
      {Feature::Bf16Atomics, "atom.global.add.noftz.bf16 h, [d], h;"},
      {Feature::WideAtomics, ".reg .b128 q; atom.global.exch.b128 q, [d], q;"},
      {Feature::LargeDoubleMma,
       ".reg .f64 f; mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {f, f, f, f}, {f, f}, {f}, {f, f, f, f};"},
      {Feature::Clusters, "barrier.cluster.arrive;"},
      {Feature::DependentLaunch, "griddepcontrol.wait;"},
      {Feature::Elect, "elect.sync r|p, -1;"},
      {Feature::StoreMatrix, "stmatrix.sync.aligned.m8n8.x1.shared.b16 [r], {r};"},
      {Feature::Tma, "cp.async.bulk.commit_group;"},
      {Feature::TransactionBarriers, "mbarrier.expect_tx.shared.b64 [r], 16;"},
      {Feature::SetRegisters, "setmaxnreg.dec.sync.aligned.u32 40;"},
      {Feature::TensorMapChanges, "tensormap.replace.tile.global_address.global.b1024.b64 [d], d;"},
      {Feature::Wgmma, "wgmma.fence.sync.aligned;"},
      {Feature::FloatPairs, "add.rn.f32x2 d, d, d;"},
      {Feature::SmallFloats, "cvt.rn.satfinite.e2m3x2.f32 h, r, r;"},
      {Feature::LaunchControl,
       "clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [r], [r];"},
      {Feature::LaunchControlMulticast,
       "clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.multicast::cluster::all.b128 "
       "[r], [r];"},
      {Feature::TensorMemory, "tcgen05.wait::ld.sync.aligned;"},
      {Feature::Tcgen05Integers, "tcgen05.mma.cta_group::1.kind::i8 [r], d, d, r, p;"},
      {Feature::ScaledMma,
       "mma.sync.aligned.m16n8k32.row.col.kind::f8f6f4.f32.e2m3.e2m3.f32 {r, r, r, r}, {r, r, r, r}, {r, r}, {r, r, r, "
       "r};"},
  }));
  for (const Target& target : Target::all()) {
    INFO(instruction << " on " << target.name);
    CHECK(target.has(feature) == assembles(target, instruction));
  }
}

TEST_CASE("a kernel releases registers on each target that can, and is refused on the others") {
  const DeviceScope scope{Device{"emulator"}};
  for (const Target& target : Target::all()) {
    INFO(target.name);
    const auto trace = [&] {
      return test::trace_host([] { launch({.block = 128, .min_blocks = 1}, [] { release_registers(40); }); },
                              {GPUArch{std::string{target.name}}});
    };
    if (target.has(Feature::SetRegisters)) {
      const CompiledFunction function = trace();
      CHECK_THAT(std::string{function.ptx()}, Says("setmaxnreg.dec", fmt::format(".target {}", target.name)));
      CHECK_FALSE(function.cubin().empty());
    } else {
      CHECK_THAT(error_of<TraceError>(trace), Says(target.name, "sm_90a", "sm_120f"));
    }
  }
}

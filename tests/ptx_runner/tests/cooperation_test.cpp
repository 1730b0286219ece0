// Threads, warps and blocks that work together, and the errors of those that do it wrongly.
#include "tests/harness.hpp"

namespace ptx_runner {
namespace {

const Launch two_warps{.block = {64, 1, 1}, .shared_bytes = 1024};
const Launch pair{.grid = {2, 1, 1}, .block = {32, 1, 1}, .cluster = {2, 1, 1}, .shared_bytes = 1024};

/// Checks what `code` leaves in %r0 of each of 64 threads.
void check_threads(const std::string& code, const Launch& launch, int (*expected)(int thread)) {
  INFO(code);
  Words all(64);
  for (int i = 0; i < std::ssize(all); ++i) all[i] = expected(i);
  CHECK(run_body(code + " st.global.b32 [%mine], %r0;", all.size(), launch) == all);
}

TEST_CASE("lanes exchange values, even after they have parted") {
  check_threads("shfl.sync.up.b32 %r0, %t, 1, 0x1800, -1;", two_warps, [](int t) { return t % 8 == 0 ? t : t - 1; });
  check_threads("shfl.sync.idx.b32 %r0, %t, 3, 0x101f, -1;", two_warps, [](int t) { return t / 16 * 16 + 3; });
  check_threads("redux.sync.max.u32 %r0, %t, -1;", two_warps, [](int t) { return t | 31; });
  check_threads("setp.gt.u32 %p0, %t, 35; vote.sync.ballot.b32 %r0, !%p0, -1;", two_warps,
                [](int t) { return t < 32 ? -1 : 15; });
  check_threads(
      "mov.b32 %r1, %t; elect.sync _|%p0, -1; @%p0 bra aside; back: shfl.sync.bfly.b32 %r0, %r1, 1, 31, -1; bra end;"
      "aside: mov.b32 %r1, 99; bra back; end:",
      two_warps, [](int t) { return t % 32 == 1 ? 99 : t ^ 1; });
}

TEST_CASE("barriers hold warps back, and count votes") {
  check_threads(
      "setp.lt.u32 %p0, %t, 32; @%p0 bar.sync 3, 64; @!%p0 st.shared.b32 [%s], 7; @!%p0 bar.arrive 3, 64; "
      "ld.shared.b32 %r0, [%s];",
      two_warps, [](int /*t*/) { return 7; });
  check_threads("setp.lt.u32 %p0, %t, 40; bar.red.popc.u32 %r0, 0, %p0;", two_warps, [](int /*t*/) { return 40; });
  check_threads("mov.b32 %r0, 1; setp.gt.u32 %p0, %t, 9; @%p0 ret; bar.sync 0;", two_warps,
                [](int t) { return int{t <= 9}; });
}

TEST_CASE("a block writes to its peer, and arrives on its mbarrier") {
  check_threads(
      join("elect.sync _|%p0, -1; @%p0 mbarrier.init.shared.b64 [%s], 32;", sync_cluster,
           "xor.b32 %r1, %rank, 1; mapa.shared::cluster.u32 %r2, %s, %r1; st.shared::cluster.b32 [%r2+8], %rank;",
           "mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%r2];", wait_for("%s"),
           "ld.shared.b32 %r0, [%s+8];", sync_cluster),
      pair, [](int t) { return 1 - t / 32; });
}

TEST_CASE("cp.async is done only when it is waited for") {
  const Buffer input{16, 1};
  CHECK(run_body("cp.async.cg.shared.global [%s], [%in], 16, 2; cp.async.commit_group; ld.shared.b32 %r0, [%s];"
                 "cp.async.wait_group 0; ld.shared.b32 %r1, [%s]; st.global.v2.b32 [%out], {%r0, %r1};",
                 2, {.shared_bytes = 16, .memory = {input.bytes}}) == Words{0xffffffff, 0x0101});
}

TEST_CASE("cluster launch control hands each cancelled cluster to one that runs") {
  constexpr unsigned blocks = 22;
  Statistics statistics;
  const Words visits =
      run_body(join(".reg .b128 answer; setp.eq.u32 %p0, %rank, 0; mov.b32 %r0, %ctaid.x; mov.b32 %r1, 0; "
                    "mbarrier.init.shared.b64 [%s], 1;",
                    "work: mad.wide.u32 %d0, %r0, 4, %out; red.global.add.u32 [%d0], 1; "
                    "mbarrier.arrive.expect_tx.shared.b64 _, [%s], 16;",
                    sync_cluster,
                    "@%p0 "
                    "clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.multicast::cluster:"
                    ":all.b128 [%s+16], [%s];",
                    wait_for("%s", "%r1"),
                    "xor.b32 %r1, %r1, 1; ld.shared.v2.b64 {%d1, %d2}, [%s+16]; mov.b128 answer, {%d1, %d2};",
                    "clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 %p1, answer; @!%p1 ret;",
                    "clusterlaunchcontrol.query_cancel.get_first_ctaid.v4.b32.b128 {%r0, _, _, _}, answer; add.u32 "
                    "%r0, %r0, %rank; bra work;"),
               blocks, {.grid = {blocks, 1, 1}, .cluster = {2, 1, 1}, .shared_bytes = 32, .resident_blocks = 4}, {},
               &statistics);
  CHECK(visits == Words(blocks, 1));
  CHECK(statistics.cancelled_clusters == 9);
}

TEST_CASE("tensor memory is handed out from the top") {
  const std::string group = ".cta_group::2.sync.aligned";
  check_threads(join("tcgen05.alloc", group, ".shared::cta.b32 [%s], 128; ld.shared.b32 %r0, [%s];", sync_cluster,
                     "tcgen05.dealloc", group, ".b32 %r0, 128;"),
                pair, [](int /*t*/) { return 384; });
}

TEST_CASE("an error names its line and its reason") {
  const std::string allocate =
      "setp.lt.u32 %p0, %t, 32; @%p0 tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%s], 32; bar.sync 0;";
  const auto [code, reason] = GENERATE_COPY(table<std::string, std::string>(
      {{"wgmma.fence.sync.aligned;", "not supported"},
       {"add.sat.s32 %r0, 1, 2;", "modifier .sat"},
       {"add.u32 %r0, 1, 2, 3;", "operand 4"},
       {"add.u32 %r16, 1, 2;", "`%r16` is not declared"},
       {"add.u32 %r0 1;", "expected `,`"},
       {"st.global.b32 [%out+4], 0;", "out of bounds"},
       {"ld.shared.b32 %r0, [%s+1024];", "out of bounds"},
       {"ld.shared.b32 %r0, [%s+2];", "not a multiple of 4"},
       {"trap;", "trapped"},
       {"bar.sync 1, 96;", "deadlock"},
       {"mbarrier.init.shared.b64 [%s], 1;" + wait_for("%s"), "deadlock"},
       {wait_for("%s"), "initialised no mbarrier"},
       {"mbarrier.init.shared.b64 [%s], 1; st.shared.b32 [%s], 0;" + wait_for("%s"), "overwritten"},
       {allocate + "ret;", "has not freed"},
       {allocate + "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r0}, [480];", "cannot reach lane 0"},
       {allocate + "@%p0 tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r0}, [0];", "not allocated"}}));
  INFO(code);
  CHECK_THROWS_WITH(run_body(code + '\n', 1, two_warps), ContainsSubstring("PTX line 2") && ContainsSubstring(reason));
}

TEST_CASE("a block that has exited cannot be reached") {
  CHECK_THROWS_WITH(
      run_body(
          "setp.eq.u32 %p0, %rank, 0; @%p0 ret; mapa.shared::cluster.u32 %r0, %s, 0; st.shared::cluster.b32 [%r0], 0;",
          1, pair),
      ContainsSubstring("rank 0 has exited"));
}

}  // namespace
}  // namespace ptx_runner

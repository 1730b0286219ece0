// TMA's copies, and the small types in a warp's registers.
#include "tests/harness.hpp"

#include <random>

namespace ptx_runner {
namespace {

using Element = TensorMap::Element;

/// PTX for one thread that copies `bytes` from %s + 1024 to its block's part of the output.
std::string write_out(int bytes) {
  return join("mad.wide.u32 %d0, %rank, ", bytes,
              ", %out; cp.async.bulk.global.shared::cta.bulk_group [%d0], [%s+1024], ", bytes,
              "; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;");
}

/// 6 rows of 10 words, which count from 1, with 12 words from one row to the next.
struct SmallTensor {
  SmallTensor() {
    for (int i = 0; i < 72; ++i) memory.put(i, 32, i + 1);
  }

  Buffer memory{72 * 4};
  TensorMap map{.address = memory.address(),
                .extents = {10, 6},
                .strides = {0, 48},
                .box = {8, 8},
                .element = Element::u32,
                .rank = 2,
                .swizzle = {32}};
};

TEST_CASE("a multicast for pairs fills with zeros, swizzles, and counts in the even blocks") {
  const SmallTensor tensor;
  // The last block loads for all four. Only the even ones expect bytes, and those of both blocks of their pair.
  const Words tiles = run_body(
      join(
          "and.b32 %r0, %rank, 1; setp.eq.u32 %p0, %r0, 0; setp.eq.u32 %p1, %rank, 3; mbarrier.init.shared.b64 [%s], "
          "1;",
          "@%p0 mbarrier.arrive.expect_tx.shared.b64 _, [%s], 512;", sync_cluster,
          "mapa.shared::cluster.u32 %r1, %s, 2;",
          "@%p1 "
          "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster.cta_group::2",
          "[%s+1024], [%map, {4, -1}], [%r1], 15; @!%p0 bra landed;", wait_for("%s"), "landed:", sync_cluster,
          write_out(256)),
      4 * 64, {.grid = {4, 1, 1}, .cluster = {4, 1, 1}, .shared_bytes = 2048, .memory = {tensor.memory.bytes}},
      tensor.map);
  Words expected;
  for (int i = 0; i < 4 * 64; ++i) {
    const int row = i % 64 / 8 - 1;
    const int column = 4 + (i % 8 ^ i % 64 / 32 * 4);
    expected.push_back(row >= 0 && row < 6 && column < 10 ? row * 12 + column + 1 : 0);
  }
  CHECK(tiles == expected);
}

TEST_CASE("a store of a tile stops at the tensor's edges") {
  const SmallTensor tensor;
  run_body("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%map, {8, 4}], [%s];", 1,
           {.shared_bytes = 256, .memory = {tensor.memory.bytes}}, tensor.map);
  for (int i = 0; i < 72; ++i)
    CHECK(tensor.memory.get(i, 32) == (i / 12 >= 4 && i % 12 / 2 == 4 ? 0xffffffff : i + 1U));
}

TEST_CASE("padded 4-bit values are counted as packed, and ldmatrix gives each a byte") {
  Buffer values{64};
  for (int i = 0; i < 128; ++i) values.put(i, 4, i + i / 16);
  const Words fragments = run_body(
      join("elect.sync _|%p0, -1; @%p0 mbarrier.init.shared.b64 [%s], 1; @%p0 mbarrier.arrive.expect_tx.shared.b64 _, "
           "[%s], 64;",
           "@%p0 cp.async.bulk.tensor.1d.shared::cta.global.mbarrier::complete_tx::bytes [%s+128], [%map, {0}], [%s];",
           wait_for("%s"),
           "mad.lo.u32 %r1, %t, 16, %s; ldmatrix.sync.aligned.m8n16.x1.shared.b8x16.b4x16_p64 {%r0}, [%r1+128]; "
           "st.global.b32 [%mine], %r0;"),
      32, {.block = {32, 1, 1}, .shared_bytes = 256, .memory = {values.bytes}},
      {.address = values.address(), .extents = {128}, .box = {128}, .element = Element::padded4, .rank = 1});
  for (int i = 0; i < 128; ++i) CHECK(field(fragments[i / 4], i % 4 * 8, 8) == values.get(i, 4));
}

TEST_CASE("mma.sync takes small types and scales from the lanes that CuTe says") {
  struct Form {
    std::string atom;
    std::string modifiers;
    const FloatFormat* a;
    const FloatFormat* b;
    int scales = 0;  ///< For each row.
  };
  const Form form =
      GENERATE(Form{"SM120_16x8x32_TN", "m16n8k32.row.col.kind::f8f6f4.f32.e2m1.e3m2.f32", &e2m1, &e3m2},
               Form{"SM120_16x8x32_TN_VS vec=32", "m16n8k32.row.col.kind::mxf8f6f4.block_scale.f32.e2m3.e2m1.f32.ue8m0",
                    &e2m3, &e2m1, 1},
               Form{"SM120_16x8x64_TN_VS vec=32", "m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0",
                    &e2m1, &e2m1, 2});
  INFO(form.modifiers);
  const Fields atom = oracle_cases(form.atom).at(form.atom);
  const int k = form.scales == 2 ? 64 : 32;
  const int bits = 256 / k;

  // Each lane has eight words: four of A, two of B, and the scales of each, from their third byte.
  Buffer registers{32 * 32};
  std::mt19937 random{1};
  const auto place = [&](const std::string& name, int rows, const FloatFormat& format, int word, int scale_word) {
    std::vector<double> values(rows * k);
    const PrintedLayout layout{atom.at(name + "Layout")};
    for (int i = 0; i < rows * k; ++i) {
      const Bits code = field(random(), 0, format.bits());
      values[layout(i)] = format.decode(code);
      registers.put((i % 32 * 8 + word) * 32 / bits + i / 32, bits, &format == &e2m1 && bits == 8 ? code << 2 : code);
    }
    const auto exponent = [](Bits row, Bits part) { return (row + part) % 3; };
    for (int i = 0; i < 32 * form.scales; ++i) {
      const Bits row = PrintedLayout{atom.at("SF" + name + "Layout")}(i % 32);
      registers.put((i % 32 * 8 + scale_word) * 4 + 2 + i / 32, 8, ue8m0.bias() + exponent(row, i / 32));
    }
    for (int i = 0; form.scales > 0 && i < rows * k; ++i) values[i] *= 1 << exponent(i % rows, i / rows / 32);
    return values;
  };
  const std::vector<double> a = place("A", 16, *form.a, 0, 6);
  const std::vector<double> b = place("B", 8, *form.b, 4, 7);
  const Words d =
      run_body(join("mad.wide.u32 %d0, %t, 32, %in; ld.global.v8.b32 {%r0, %r1, %r2, %r3, %r4, %r5, %r6, %r7}, [%d0]; "
                    "mma.sync.aligned.",
                    form.modifiers, "{%r0, %r1, %r2, %r3}, {%r0, %r1, %r2, %r3}, {%r4, %r5}, {1.0, 1.0, 1.0, 1.0}",
                    form.scales > 0 ? ", %r6, {2, 1}, %r7, {2, 3};" : ";",
                    "mad.wide.u32 %d0, %t, 16, %out; st.global.v4.b32 [%d0], {%r0, %r1, %r2, %r3};"),
               128, {.block = {32, 1, 1}, .memory = {registers.bytes}});
  for (int i = 0; i < 128; ++i) {
    const Bits at = PrintedLayout{atom.at("CLayout")}(i);
    double sum = 1;
    for (int j = 0; j < k; ++j) sum += a[at % 16 + 16 * j] * b[at / 16 + 8 * j];
    CHECK(f32.decode(d[i % 32 * 4 + i / 32]) == sum);
  }
}

}  // namespace
}  // namespace ptx_runner

// Instructions of one thread, at the edges of their definitions.
#include "tests/harness.hpp"

#include <cmath>
#include <sstream>

namespace ptx_runner {
namespace {

/// What `code` leaves in %r0.
std::uint32_t result_of(const std::string& code) { return run_body(code + "; st.global.b32 [%out], %r0;", 1)[0]; }

void check_results(std::initializer_list<std::pair<std::string, std::uint32_t>> cases) {
  for (const auto& [code, expected] : cases) {
    INFO(code);
    CHECK(result_of(code) == expected);
  }
}

TEST_CASE("integers wrap, shift and widen as the manual says") {
  check_results({{"mul.hi.s32 %r0, -2, 3", 0xffffffff},
                 {"mul.hi.u32 %r0, -2, 3", 2},
                 {"mul.hi.u64 %d0, -1, -1; cvt.u32.u64 %r0, %d0", 0xfffffffe},
                 {"mad.wide.s32 %d0, -65536, 65536, 5; mov.b64 {_, %r0}, %d0", 0xffffffff},
                 {"sub.cc.u32 %r1, 0, 1; subc.u32 %r0, 5, 1", 3},
                 {"mad.lo.cc.u32 %r1, -1, 1, 1; madc.hi.u32 %r0, -1, 2, 4", 6},
                 {"div.s32 %r0, -7, 2", 0xfffffffd},
                 {"rem.s32 %r0, -7, 2", 0xffffffff},
                 {"add.u32 %r1, -1, 3; shr.u32 %r0, %r1, 1", 1},
                 {"shr.s32 %r0, 0x80000000, 40", 0xffffffff},
                 {"shl.b32 %r0, 1, 32", 0},
                 {"shf.l.wrap.b32 %r0, 0x80000000, 1, 33", 3},
                 {"shf.r.clamp.b32 %r0, 7, 9, 33", 9},
                 {"lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x6a", 0x6a},
                 {"prmt.b32 %r0, 0x33221100, 0x77665580, 0xc714", 0xff771180},
                 {"bfe.s32 %r0, 0x0a00, 8, 4", 0xfffffffa},
                 {"bfe.u32 %r0, 0xf0000000, 30, 8", 3},
                 {"bfi.b32 %r0, 0xab, 0x11111111, 28, 8", 0xb1111111},
                 {"clz.b32 %r0, 0", 32},
                 {"popc.b32 %r0, -1", 32},
                 {"bfind.s32 %r0, -5", 2},
                 {"brev.b32 %r0, 6", 0x60000000},
                 {"min.u32 %r0, -1, 4", 4},
                 {"setp.lt.or.s32 %p0|%p1, -1, 0, 0; selp.b32 %r1, 1, 0, %p0; selp.b32 %r0, 9, %r1, %p1", 1},
                 {"mov.b32 %r0, 1; { .reg .b32 %r0; mov.b32 %r0, 2; }  add.u32 %r0, %r0, 4", 5},
                 {".local .b32 x[2]; cvta.local.u64 %d0, x; st.b8 [%d0+4], 0x80; ld.local.s8 %r0, [x+4]", 0xffffff80}});
}

TEST_CASE("floats round, flush and compare as the manual says") {
  check_results(
      {{"add.rp.f32 %r0, 0f3F800000, 0f00800000", 0x3f800001},
       {"add.rz.f32 %r0, 0f3F800000, 0f80800000", 0x3f7fffff},
       // The sum is just above a tie, by less than a double can hold.
       {"fma.rn.f32 %r0, 0f3F800800, 0f3F800800, 0f00800000", 0x3f801001},
       {"mul.ftz.f32 %r0, 0f80800000, 0f3F000000", 0x80000000},
       {"mov.b32 %r1, 0x3c004000; fma.rn.f16x2 %r0, %r1, %r1, %r1", 0x40004600},
       {"mov.b16 %h0, 0x4000; fma.rn.f32.bf16 %r0, %h0, %h0, 1.0", 0x40a00000},
       {"mov.b64 %d0, {0f3F800000, 0f40000000}; fma.rn.f32x2 %d0, %d0, %d0, %d0; mov.b64 {_, %r0}, %d0", 0x40c00000},
       {"max.f32 %r0, 1.0, 0f7FC00000, 2.0", 0x40000000},
       {"max.NaN.f32 %r0, 1.0, 0f7FC00000", 0x7fffffff},
       {"min.f32 %r0, 0.0, -0.0", 0x80000000},
       {"ex2.approx.ftz.f32 %r0, 3.0", 0x41000000},
       {"setp.ltu.f32 %p0, 0f7FC00000, 0.0; selp.b32 %r0, 1, 0, %p0", 1},
       {"cvt.rni.s32.f32 %r0, -2.5", 0xfffffffe},
       {"cvt.rzi.u32.f32 %r0, 0f7F000000", 0xffffffff},
       {"cvt.rn.f32.u64 %r0, 0x8000008000000001", 0x5f000001},
       {"cvt.sat.u8.s32 %r0, -4", 0},
       {"cvt.rna.tf32.f32 %r0, 0f3F801000", 0x3f802000},
       {"cvt.rn.f16x2.f32 %r0, 65520.0, 1.0", 0x7c003c00},
       {"cvt.rn.satfinite.e4m3x2.f32 %h0, 1000.0, -1.0; cvt.u32.u16 %r0, %h0", 0x7eb8},
       {".reg .b8 c; cvt.rn.satfinite.e2m1x2.f32 c, 6.0, -0.5; cvt.rn.f16x2.e2m1x2 %r0, c", 0x4600b800},
       {"mov.b16 %h0, 0x8000; cvt.rn.bf16x2.ue8m0x2 %r0, %h0", 0x40000040}});
}

TEST_CASE("small formats have the values that CUDA's headers give them") {
  for (const auto& [name, fields] : oracle_cases("decode")) {
    const Type type = type_named(setting(name, "type")).value();
    std::istringstream values{fields.at("Values")};
    Bits code = 0;
    for (std::string text; std::getline(values, text, ','); ++code) {
      INFO(name << ' ' << code);
      const auto expected = static_cast<float>(std::stod(text));
      CHECK((std::isnan(expected) ? std::isnan(type.value_of(code)) : type.value_of(code) == expected));
    }
  }
}

TEST_CASE("conversions to small formats round as CUDA's headers do") {
  for (const auto& [name, fields] : oracle_cases("encode")) {
    for (const auto& [input, code] : fields) {
      INFO(name << ' ' << input);
      CHECK(result_of(join("mov.b32 %r1, ", input, "; cvt.", setting(name, "round"),
                           setting(name, "satfinite") == "1" ? ".satfinite." : ".", setting(name, "type"),
                           "x2.f32 %h0, 0.0, %r1; cvt.u32.u16 %r0, %h0")) == std::stoul(code, nullptr, 16));
    }
  }
}

}  // namespace
}  // namespace ptx_runner

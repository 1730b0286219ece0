// The algebra against what CuTe prints, through the `cutejit layout` command.
#include "layout/calculator.hpp"
#include "support/sample.hpp"
#include "support/text.hpp"

using namespace cutejit;
using detail::evaluate_layout_expression;

namespace {

test::Outcome command(const std::string& expression, std::string_view input = {}) {
  return test::Sample::tool({"layout", expression}, input);
}

std::string refusal(const std::string& text) {
  return error_of<LayoutError>([&] { evaluate_layout_expression(text); });
}

}  // namespace

TEST_CASE("every expression of the oracle prints what CuTe prints") {
  const auto rows = test::read_table("oracle/layout_cases.tsv");
  REQUIRE(rows.size() > 500);
  std::string input;
  for (const auto& row : rows) input += row[0] + '\n';
  const test::Outcome outcome = command("-", input);
  CHECK(outcome.status == 0);
  std::istringstream lines{outcome.output};
  for (const auto& row : rows) {
    std::string printed;
    std::getline(lines, printed);
    CAPTURE(row[0]);
    CHECK(printed == row[1]);
  }
}

TEST_CASE("every expression that has no result is refused") {
  for (const auto& row : test::read_table("oracle/layout_errors.tsv")) {
    CAPTURE(row[0]);
    CHECK_THROWS_AS(evaluate_layout_expression(row[0]), LayoutError);
  }
  CHECK_THAT(refusal("composition((4,6,8):(2,3,5),6:3)"), Says("(4,6,8):(2,3,5)", "6:3"));
}

TEST_CASE("where CuTe is wrong, the result is right or there is none") {
  // One more step of the last mode reaches the cotarget.
  const std::map<std::string, std::string> right{{"complement((2,2):(1,3),36)", "7:6"},
                                                 {"complement((2,2):(2,6),60)", "(2,6):(1,12)"},
                                                 {"complement((2,2):(4,9),36)", "(4,3):(1,18)"},
                                                 {"complement((2,2):(9,3),16)", "(3,2):(1,18)"}};
  for (const auto& row : test::read_table("oracle/cute_wrong.tsv")) {
    CAPTURE(row[0]);
    if (right.contains(row[0])) {
      CHECK(evaluate_layout_expression(row[0]) == right.at(row[0]));
    } else {
      CHECK_THROWS_AS(evaluate_layout_expression(row[0]), LayoutError);
    }
  }
}

TEST_CASE("layouts are read as people paste them") {
  for (const char* text : {"(4,(2,3)):(1,(4,8))", " ( 4 , (2, 3) ) : (1, (4, 8))\r\n", "(_4,(_2,_3)):(_1,(_4,_8))",
                           "\t(4,(2,3)):(1,(4,8))"}) {
    CHECK(to_string(Layout::parse(text)) == "(4,(2,3)):(1,(4,8))");
  }
  CHECK(to_string(Layout::parse("(2,3):(_-1,-2)")) == "(2,3):(-1,-2)");
  CHECK(Layout::parse("(4):(1)") != Layout::parse("4:1"));
  const test::Outcome outcome = command("-", "\xEF\xBB\xBFsize((2,3))\r\n\r\nsize(\r\ncoalesce((2, 3) : (1, 2))");
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.output, Catch::Matchers::Matches("6\n\nerror: .*\n6:1\n"));
  CHECK(command("cosize((2,3):(1,4))").output == "10\n");
}

TEST_CASE("bad text is refused, with its cause") {
  CHECK_THAT(refusal(std::string(1000, '(')), Says("32"));
  CHECK_THAT(refusal(std::string(1000000, '1')), Says("4096"));
  CHECK_THAT(refusal("99999999999999999999:1"), Says("64"));
  CHECK_THAT(refusal("(4294967296,4294967296):(1,1)"), Says("2^62"));
  CHECK_THAT(refusal("(2,3):(1)"), Says("differ in nesting"));
  CHECK_THAT(refusal("-2:1"), Says("negative extent"));
  CHECK_THAT(refusal("(2,3):(1,2) x"), Says("column 13"));
  CHECK_THAT(refusal("coalece(4:1)"), Says("Did you mean coalesce?"));
  CHECK_THAT(refusal("size(4:1,2)"), Says("takes 1 argument"));
}

TEST_CASE("the atoms have CuTe's layouts") {
  std::map<std::pair<std::string, std::string>, std::string> ours;
  const auto mma = [&](const std::string& name, const MmaAtom& atom) {
    ours[{name, "Shape_MNK"}] = to_string(atom.shape_mnk);
    ours[{name, "ThrID"}] = to_string(make_layout(size<0>(atom.c_layout)));
    ours[{name, "ALayout"}] = to_string(atom.a_layout);
    ours[{name, "BLayout"}] = to_string(atom.b_layout);
    ours[{name, "CLayout"}] = to_string(atom.c_layout);
  };
  for (const int k : {8, 16}) {
    mma(fmt::format("SM80_16x8x{}_F16F16F16F16_TN", k), make_mma_atom<half_t, half_t, half_t>(k));
    mma(fmt::format("SM80_16x8x{}_F32F16F16F32_TN", k), make_mma_atom<half_t>(k));
    mma(fmt::format("SM80_16x8x{}_F32BF16BF16F32_TN", k), make_mma_atom<bfloat16_t>(k));
    mma(fmt::format("SM80_16x8x{}_F32TF32TF32F32_TN", k / 2), make_mma_atom<tfloat32_t>(k / 2));
  }
  mma("SM80_16x8x32_S32S8S8S32_TN", make_mma_atom<std::int8_t, std::int8_t, int>());
  mma("SM80_8x8x4_F64F64F64F64_TN", make_mma_atom<double, double, double>());
  mma("SM89_16x8x32_F32E4M3E4M3F32_TN", make_mma_atom<float_e4m3_t>());
  for (const auto& [letters, source] :
       {std::pair{"SS", OperandSource::Shared}, std::pair{"RS", OperandSource::Registers}}) {
    for (const int n : {8, 64, 128, 256})
      mma(fmt::format("SM90_64x{}x16_F32BF16BF16_{}", n, letters), make_wgmma_atom<bfloat16_t>(n, source));
    mma(fmt::format("SM90_64x128x8_F32TF32TF32_{}_TN", letters), make_wgmma_atom<tfloat32_t>(128, source));
    mma(fmt::format("SM90_64x128x32_F32E4M3E4M3_{}_TN", letters), make_wgmma_atom<float_e4m3_t>(128, source));
  }
  for (const auto& [width, bytes] :
       {std::pair{"INTER", 16}, std::pair{"SW32", 32}, std::pair{"SW64", 64}, std::pair{"SW128", 128}}) {
    for (const Major major : {Major::K, Major::MN}) {
      const std::string name = fmt::format("Layout_{}{}_Atom", major == Major::K ? "K_" : "MN_", width);
      const ComposedLayout atom = smem_layout_atom<half_t>(major, bytes);
      ours[{name, "Layout"}] = to_string(atom.layout);
      ours[{name, "ElementSwizzle"}] = to_string(atom.swizzle);
      ours[{name, "Swizzle"}] = to_string(smem_layout_atom<std::uint8_t>(major, bytes).swizzle);
    }
  }
  // CuTe gives these in bits.
  std::map<std::string, CopyAtom> copies;
  for (const int count : {1, 2, 4}) {
    copies.emplace(fmt::format("SM75_U32x{}_LDSM_N", count), make_copy_atom<half_t>(LdMatrix{count}));
    copies.emplace(fmt::format("SM75_U16x{}_LDSM_T", 2 * count), make_copy_atom<half_t>(LdMatrix{count, true}));
    copies.emplace(fmt::format("SM90_U32x{}_STSM_N", count), make_copy_atom<half_t>(StMatrix{count}));
    copies.emplace(fmt::format("SM90_U16x{}_STSM_T", 2 * count), make_copy_atom<half_t>(StMatrix{count, true}));
  }
  for (const auto& row : test::read_table("oracle/atoms.tsv")) {
    CAPTURE(row[0], row[1]);
    if (row[0].starts_with("SM100") || row[1] == "Printed") continue;
    if (const auto atom = copies.find(row[0]); atom == copies.end()) {
      CHECK(ours[{row[0], row[1]}] == row[2]);
    } else if (row[1] == "ThrID") {
      CHECK(make_layout(size<0>(atom->second.source_layout)) == Layout::parse(row[2]));
    } else {
      const Layout& side = row[1] == "SrcLayout" ? atom->second.source_layout : atom->second.destination_layout;
      CHECK(side == upcast(Layout::parse(row[2]), 16));
    }
  }
}

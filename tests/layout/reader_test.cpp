// The reader takes what CuteJIT, CuTe and CuTeDSL print, and gives it the values that they do.
#include "layout/calculator.hpp"
#include "support/sample.hpp"
#include "support/text.hpp"

#include <catch2/catch_get_random_seed.hpp>

using namespace cutejit;
using std::string;

namespace {

string calculate(const string& text) { return detail::evaluate_layout_expression(text); }

string refusal(const string& text) {
  return error_of<LayoutError>([&] { calculate(text); });
}

test::Outcome command(std::vector<string> arguments) {
  arguments.insert(arguments.begin(), "layout");
  return test::Sample::tool(std::move(arguments));
}

class Maker {
 public:
  explicit Maker(unsigned seed) : random_(seed) {}

  int below(int n) { return static_cast<int>(random_() % n); }

  Layout layout(bool basis, int levels = 3) {
    if (levels == 0 || below(3) == 0) {
      const int stride = below(40) - 8;
      return {below(5) + 1, basis ? Tuple::basis(below(4), stride) : Tuple(stride)};
    }
    std::vector<Layout> modes(below(4));
    for (Layout& mode : modes) mode = layout(basis, levels - 1);
    return make_layout(modes);
  }

  Swizzle swizzle() {
    const int bits = below(4);
    return {bits, below(4), (bits + below(3)) * (below(4) == 0 ? -1 : 1)};
  }

  Tiler tiler(int levels = 2) {
    std::vector<Tiler> modes;
    for (int count = below(4); count > 0; --count) {
      const int kind = below(levels > 0 ? 4 : 3);
      modes.push_back(kind == 0   ? Tiler(_)
                      : kind == 1 ? Tiler(below(9) + 1)
                      : kind == 2 ? layout(false)
                                  : tiler(levels - 1));
    }
    return Tiler(modes);
  }

  /// Two modes that fill a power of two, in either order.
  Layout compact() {
    const Shape shape{2 << below(4), 2 << below(4)};
    return below(2) == 0 ? make_layout(shape) : make_layout(shape, LayoutRight{});
  }

 private:
  std::mt19937 random_;
};

}  // namespace

TEST_CASE("whatever CuteJIT prints reads back as the same") {
  Maker make{Catch::getSeed()};
  for (int round = 0; round < 300; ++round) {
    const Layout layout = make.layout(round % 3 == 0);
    const ComposedLayout composed{make.swizzle(), make.layout(false)};
    for (const string& text : {fmt::to_string(layout), fmt::to_string(layout.stride()), fmt::to_string(composed),
                               fmt::to_string(composed.swizzle), fmt::to_string(make.tiler()),
                               fmt::to_string(make_identity_layout(layout.shape()))}) {
      REQUIRE(calculate(text) == text);
    }
    REQUIRE(Layout::parse(to_string(layout)) == layout);
    REQUIRE(Tuple::parse(to_string(layout.stride())) == layout.stride());
    REQUIRE(ComposedLayout::parse(to_string(composed)) == composed);
    const int i = make.below(static_cast<int>(size(composed).value()));
    REQUIRE(calculate(fmt::format("crd2idx({},{})", i, composed)) == fmt::to_string(composed(i)));
  }
}

TEST_CASE("a printed tensor reads as its layout") {
  const ComposedLayout swizzled{Swizzle{3, 3, 3}, make_layout({8, 64}, LayoutRight{})};
  const string printed = test::output_of([&] {
    test::trace_kernel([&] {
      print(make_smem_tensor<half_t>(swizzled));
      print(make_fragment<float>({2, 4}));
    });
  });
  const std::size_t end = printed.find('\n');
  CHECK(ComposedLayout::parse(printed.substr(0, end)) == swizzled);
  CHECK(Layout::parse(printed.substr(end)) == make_layout({2, 4}));
  CHECK(calculate("bf16\u00a0in\u00a0global\u00a0memory, (4,8):(8,1)") == "(4,8):(8,1)");
}

TEST_CASE("what CuTe prints has the values that CuTe gives it") {
  const auto rows = test::read_table("oracle/printed.tsv");
  REQUIRE(rows.size() > 30);
  for (const auto& row : rows) {
    const string read = calculate(row[0]);
    CAPTURE(row[0], read);
    CHECK(calculate(read) == read);
    std::istringstream samples{row[1]};
    int i = 0;
    char equals = 0;
    for (string value; samples >> i >> equals >> value;) {
      CHECK(calculate(fmt::format("crd2idx({},{})", i, row[0])) == value);
      CHECK(calculate(fmt::format("crd2idx({},{})", i, read)) == value);
    }
  }
}

TEST_CASE("tensors, tilers and labels are read as CuTe and CuTeDSL print them") {
  const string rows = "(8,64):(64,1)";
  const std::vector<std::pair<string, string>> cases{
      {"S<3,4,3> o 0 o " + rows, "Sw<3,4,3> o " + rows},
      {"Sw<3,4,3> o smem_ptr[16b](unset) o (_8,_64):(_64,_1)", "Sw<3,3,3> o " + rows},
      {"Sw<3,4,3> o smem_sparse<2>_ptr[16b](unset) o " + rows, "Sw<3,4,3> o " + rows},
      {"Sw<3,3,3> o M_0|(64&448)=64 o " + rows, "Sw<3,3,3> o 64 o " + rows},
      {"tensor<ptr<f32, smem, align<1024>, S<3,4,3>> o " + rows + ">", "Sw<3,2,3> o " + rows},
      {"tensor<ptr<f8E4M3FN, gmem> o " + rows + ">", rows},
      {"tensor<(0,16) o (4,2):(1@0,1@1)>", "(0,16) o (4,2):(1@0,1@1)"},
      {"tensor(raw_ptr(0x0000000000000400: f16, smem, align<1024>) o " + rows + ", data=", rows},
      {"raw_ptr(0x00007f0000000000: f32, gmem, align<4>) o " + rows + " = ( 1.0, 2.0 )", rows},
      {"Tensor<0x00007f0000000000@gmem o " + rows + ">", rows},
      {"!cute.layout<\"" + rows + "\">", rows},
      {"!cute.memref<bf16, smem, align<1024>, S<3,4,3>, \"" + rows + "\">", "Sw<3,3,3> o " + rows},
      {"gmem_ptr[32b](0x7f00) o " + rows + ":", rows},
      {"gmem_subptr[4b](0x1000.4) o (_2):(_4)", "(2):(4)"},
      {"tmem_[32b](0x0000.0000) o " + rows, rows},
      {"GMMA::DescriptorIterator o (_1,_2):(_0,_256)", "(1,2):(0,256)"},
      {"(_4,_2):(_1@1@0,_1@1)", "(4,2):(1@1@0,1@1)"},
      {"(_3:_3,(_2,_4):(_1,_8),_)", "[3:3,(2,4):(1,8),_]"},
      {"[4:1;8:1]", "[4:1,8:1]"},
      {"(None, 2)", "(_,2)"},
      {"  LayoutA_TV: ((_4,_8),_2):((_32,_1),_16)", "((4,8),2):((32,1),16)"}};
  for (const auto& [text, read] : cases) CHECK(calculate(text) == read);
  CHECK(calculate("crd2idx((0,4), Sw<3,4,3> o (32,8):(1,32))") == "144");
  CHECK(calculate("logical_divide((9,(4,8)):(59,(13,1)), (_3:_3,(_2,_4):(_1,_8)))") ==
        "((3,3),((2,4),(2,2))):((177,59),((13,2),(26,1)))");
  CHECK(calculate("size((_3:_3,(_2,_4):(_1,_8)))") == "24");
  CHECK(calculate("coalesce((2,2,3):(1@1@0,2@1@0,1@0@0))") == "(4,3):(1@1@0,1@0@0)");
}

TEST_CASE("the calculator's functions keep the values of a swizzled layout") {
  Maker make{Catch::getSeed()};
  for (int round = 0; round < 100; ++round) {
    const ComposedLayout a{make.swizzle(), make.compact()};
    const int rows = static_cast<int>(size<0>(a).value());
    const int row = make.below(rows);
    const int column = make.below(static_cast<int>(size<1>(a).value()));
    const int i = row + rows * column;
    const string value = fmt::to_string(a(i));
    const auto at = [](const auto& coord, const auto&... text) {
      return calculate(fmt::format("crd2idx({},{})", coord, (fmt::to_string(text) + ...)));
    };
    CAPTURE(fmt::to_string(a), i);
    REQUIRE(at(i, "coalesce(", a, ')') == value);
    REQUIRE(at(i, "composition(", a.swizzle, ',', a.layout, ')') == value);
    REQUIRE(at(column, "slice((", row, ",_),", a, ')') == value);
    REQUIRE(at(fmt::format("(({},0),({},{}))", row % 2, row / 2, column), "zipped_divide(", a, ",[2,1])") == value);
    REQUIRE(at(fmt::format("({},{})", row, column), "tile_to_shape(", a, ",(32,32))") == value);
    REQUIRE(at(i, "upcast(downcast(", a, ",4),4)") == value);
    REQUIRE(at(value, "left_inverse(", a, ')') == fmt::to_string(i));
    REQUIRE(std::stoi(calculate(fmt::format("cosize({})", a))) > a(i).value());
    const int reached = make.below(std::stoi(calculate(fmt::format("size(right_inverse({}))", a))));
    REQUIRE(at(reached, "composition(", a, ",right_inverse(", a, "))") == fmt::to_string(reached));
  }
  const string tile = "Sw<3,3,3> o (8,64):(64,1)";
  CHECK(calculate(fmt::format("size(right_inverse({}))", tile)) == "512");
  CHECK(calculate(fmt::format("complement({},1024)", tile)) == "2:512");
  CHECK(calculate("max_common_vector(Sw<3,3,3> o 512:1, 512:1)") == "8");
  CHECK(calculate("cosize(Sw<3,3,3> o 64 o 8:1)") == "8");
}

TEST_CASE("what has no value here is refused by name") {
  for (const char* text : {"(?{div=8},4):(1,?)", "(4,?):(16,1)", "tensor<ptr<f32, gmem> o (?{i64}):(1)>"})
    CHECK_THAT(refusal(text), Says("\"?\"", "run-time number"));
  CHECK_THAT(refusal("trans_counting_iter(0) o 4:1"), Says("trans_counting_iter", "function"));
  CHECK_THAT(refusal("Sw<3,0,3> o smem_ptr[32b](unset) o 8:1"), Says("Sw<3,0,3>", "split elements"));
  CHECK_THAT(refusal("Sw<3,4,3> o smem_ptr[6b](unset) o 8:1"), Says("power of two"));
  CHECK_THAT(refusal("Sw<3,4,3> o 0"), Says("a layout after it"));
  CHECK_THAT(refusal("1@0 o 4:1"), Says("1@0", "offset"));
  CHECK_THAT(refusal("complement(Sw<3,3,3> o 8:64)"), Says("no complement"));
  CHECK_THAT(refusal("logical_divide(64:1, Sw<1,0,1> o 4:1)"), Says("a tiler is made of plain layouts"));
  CHECK_THAT(refusal("cosize((4,2):(1@1@0,1@1))"), Says("1@1@0", "coordinates"));
  const auto unparsed = [](const char* text) { return error_of<LayoutError>([&] { Layout::parse(text); }); };
  CHECK_THAT(unparsed("Sw<3,4,3> o 8:1"), Says("swizzle", "ComposedLayout::parse"));
  CHECK_THAT(unparsed("ArithTuple(8,0) o (4,2):(1@0,1@1)"), Says("(8,0)", "offset"));
  CHECK_THAT(unparsed("(4,2):(1@1@0,1@1)"), Says("1@1@0", "a mode within a mode"));
  CHECK_THAT(unparsed("(4,2)"), Says("not a layout"));
}

TEST_CASE("swizzles, coordinates and tilers are drawn") {
  CHECK_THAT(command({"Sw<1,0,1> o _0 o (_2,_2):(_2,_1)", "--table"}).output, Says("0 | 0 1\n1 | 3 2\n"));
  CHECK_THAT(command({"Sw<1,0,1>", "--table"}).output, Says("0 | 0 1\n1 | 3 2\n"));
  CHECK_THAT(command({"ArithTuple(8,0) o (_2,_2):(_1@0,_1@1)", "--table"}).output, Says("1 | (9,0) (9,1)\n"));
  CHECK_THAT(command({"(_3:_3,(_2,_2):(_1,_8))", "--table"}).output, Says("0 | 0 3 6\n", "1 | 1 9\n"));
  const test::TemporaryFolder folder;
  CHECK(command({"Sw<3,4,3> o (32,8):(1,32)", "--svg", folder.path() / "a.svg"}).status == 0);
  CHECK_THAT(test::read_file(folder.path() / "a.svg"), Says("3,4,3", ">144<") && !Says("Sw<"));
}
